//! The governance API, behind NIP-98, and the routes beside it. `caller.rs` has who may call what.

mod agents;
mod caller;
mod cases;
mod joining;
mod links;
mod sessions;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any, get, post};
use axum::{Extension, Json, Router};
use countersign_core::keys;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Server;
pub use caller::Reader;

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
        .route("/api/session", get(sessions::describe).post(sessions::open))
        .route("/api/session/end", post(sessions::end))
        .route("/api/team/links", post(links::make))
        .route("/api/team/link", post(links::describe))
        .route("/api/team/setup", post(joining::set_up))
        .route("/api/team/join", post(joining::ask_to_join))
        .route("/api/team/joiners", get(joining::waiting))
        .route("/api/team/decline", post(joining::decline))
        .route("/api/team/agent", post(joining::connect_agent))
        .route(
            "/api/{*rest}",
            any(async || Failure(StatusCode::NOT_FOUND, "no such route".into())),
        );
    for (path, handler) in signed_routes() {
        router = router.route(&format!("/api/governance/{path}"), handler);
    }
    router
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_response(forbid_caching))
}

/// A shared cache must not give one caller's answer to another.
async fn forbid_caching(mut response: Response) -> Response {
    response
        .headers_mut()
        .insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// Tells the page what it cannot ask another server: which routes exist, who is revoked, and who has the say.
async fn about(State(server): Shared, _: Reader) -> Answer {
    let trust = server.intake.authority().trust_for_pages();
    Ok(Json(json!({
        "software": "countersign",
        "routes": signed_routes().map(|(path, _)| path),
        "admins": trust.admins.listed(),
        "team": trust.team,
        "revoked": agents::public_list(&server, false)?,
    })))
}

#[derive(Deserialize)]
struct Ids {
    ids: Vec<String>,
}

/// Says which of these events the record lacks. A request leaves it only when the data is lost or restored.
async fn missing(State(server): Shared, Reader(body): Reader) -> Answer {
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

#[derive(Clone)]
pub struct Failure(StatusCode, String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (
            self.0,
            Extension(self.clone()),
            Json(json!({ "error": self.1 })),
        )
            .into_response()
    }
}

pub async fn note_failure(State(server): Shared, request: Request, next: Next) -> Response {
    let what = format!("{} {}", request.method(), request.uri().path());
    let response = next.run(request).await;
    match response.extensions().get() {
        // A parser's words may quote the body, and that may hold a token.
        Some(Failure(StatusCode::BAD_REQUEST, _)) => {
            server.note_refusal("call", &what, "it is malformed")
        }
        Some(Failure(status, cause)) => server.note_refusal(
            if status.is_server_error() {
                "error"
            } else {
                "call"
            },
            &what,
            cause,
        ),
        None => {}
    }
    response
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        let cause = format!("the server could not use its disk, which may be full ({error})");
        Self(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

fn bad_request(cause: impl ToString) -> Failure {
    Failure(StatusCode::BAD_REQUEST, cause.to_string())
}

fn forbidden(cause: &str) -> Failure {
    Failure(StatusCode::FORBIDDEN, cause.to_owned())
}
