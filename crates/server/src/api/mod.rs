//! The governance API, behind NIP-98, and the public routes beside it.

mod agents;
mod cases;
mod signed;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get, post};
use axum::{Json, Router};
use countersign_core::keys;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Server, log};

/// Room for a thousand event ids.
const MAX_BODY_BYTES: usize = 80 * 1024;

type Shared = State<Arc<Server>>;
type Parameters = Query<HashMap<String, String>>;
type Answer<T = Json<Value>> = Result<T, Failure>;

/// What is under `/api/governance/`.
fn signed_routes() -> [(&'static str, MethodRouter<Arc<Server>>); 6] {
    [
        ("agents", get(agents::list)),
        ("agents/register", post(agents::register)),
        ("agents/revoke", post(agents::revoke)),
        ("cases", get(cases::list)),
        ("cases/{id}", get(cases::one)),
        ("decisions", get(cases::decisions)),
    ]
}

pub fn routes() -> Router<Arc<Server>> {
    let mut router = Router::new()
        .route("/api/agents/disclosure", get(agents::disclosure))
        .route("/api/check-whitelist", get(agents::check_whitelist))
        .route("/api/about", get(about))
        .route("/api/missing", post(missing))
        .route(
            "/api/{*rest}",
            any(async || Failure(StatusCode::NOT_FOUND, "no such route".into())),
        );
    for (path, handler) in signed_routes() {
        router = router.route(&format!("/api/governance/{path}"), handler);
    }
    router.layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

/// Tells the page what it cannot ask another server: which routes exist, who is revoked, and who is an admin.
async fn about(State(server): Shared) -> Answer {
    let routes = signed_routes().map(|(path, _)| path);
    Ok(Json(
        json!({ "software": "countersign", "routes": routes, "admins": server.intake.trust().admins.listed(), "revoked": agents::public_list(&server, false)? }),
    ))
}

#[derive(Deserialize)]
struct Ids {
    ids: Vec<String>,
}

/// Says which of these events the record lacks. A request leaves it only when the data is lost or restored.
async fn missing(State(server): Shared, body: String) -> Answer {
    let Ids { ids } = serde_json::from_str(&body).map_err(bad_request)?;
    let ids: Option<Vec<_>> = ids.iter().map(|id| keys::event_id(id)).collect();
    let ids = ids.ok_or_else(|| bad_request("ids must be event ids in hex"))?;
    let mut missing = Vec::new();
    server.read(|tables| {
        for id in ids {
            if !tables.holds(&id)? {
                missing.push(id);
            }
        }
        Ok(())
    })?;
    Ok(Json(json!({ "missing": missing })))
}

pub struct Failure(StatusCode, String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let cause = format!("the server could not use its disk, which may be full ({error})");
        log::line(&format!("error: {cause}"));
        Self(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

fn bad_request(cause: impl ToString) -> Failure {
    Failure(StatusCode::BAD_REQUEST, cause.to_string())
}
