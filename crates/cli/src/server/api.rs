//! The governance API, behind NIP-98, and its two public routes.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequest, Path, Query, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use countersign_core::protocol::nip98::Call;
use countersign_core::{Event, PublicKey, keys};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::task::block_in_place;

use super::{Registration, Server, cases};
use crate::clock;

const MAX_BODY_BYTES: usize = 16 * 1024;
const MAX_NAME_CHARS: usize = 200;
const PAGE: usize = 100;

type Shared = State<Arc<Server>>;
type Parameters = Query<HashMap<String, String>>;
type Answer<T = Json<Value>> = Result<T, Failure>;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/api/agents/disclosure", get(disclosure))
        .route("/api/check-whitelist", get(check_whitelist))
        .route("/api/governance/agents", get(agents))
        .route("/api/governance/agents/register", post(register))
        .route("/api/governance/agents/revoke", post(revoke))
        .route("/api/governance/cases", get(all_cases))
        .route("/api/governance/cases/{id}", get(one_case))
        .route("/api/governance/decisions", get(decisions))
        .route("/api/{*rest}", any(async || Failure(StatusCode::NOT_FOUND, "no such route".into())))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

struct Failure(StatusCode, String);

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        eprintln!("error: the ledger cannot be written: {error:#}");
        Self(StatusCode::INTERNAL_SERVER_ERROR, "the server could not write to its disk".into())
    }
}

fn bad_request(cause: impl ToString) -> Failure {
    Failure(StatusCode::BAD_REQUEST, cause.to_string())
}

/// A call with a valid, unused NIP-98 signature.
struct Signed {
    by: PublicKey,
    body: String,
}

impl FromRequest<Arc<Server>> for Signed {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Answer<Self> {
        let unauthorized =
            |cause: &str| Failure(StatusCode::UNAUTHORIZED, format!("the NIP-98 event is refused: {cause}"));
        let encoded =
            request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Nostr "));
        let token = encoded
            .and_then(|encoded| Event::parse(str::from_utf8(&BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?).ok());
        let token =
            token.ok_or_else(|| unauthorized("the Authorization header must be `Nostr <base64 of the event>`"))?;
        let (method, url) =
            (request.method().clone(), format!("{}{}", server.origin(request.headers()), request.uri()));
        let body =
            String::from_request(request, server).await.map_err(|rejection| bad_request(rejection.body_text()))?;
        if let Some(cause) = (Call { method: method.as_str(), url: &url, body: &body }).refusal(&token, clock::now()) {
            return Err(unauthorized(&cause));
        }
        if !block_in_place(|| server.ledger().use_token(&token, clock::now()))? {
            return Err(unauthorized("it has been used before"));
        }
        Ok(Self { by: token.author, body })
    }
}

impl Signed {
    fn admins_body<T: DeserializeOwned>(&self, server: &Server) -> Answer<T> {
        if !server.ledger().is_admin(&self.by) {
            return Err(Failure(StatusCode::FORBIDDEN, "only an admin may do this".into()));
        }
        serde_json::from_str(&self.body).map_err(bad_request)
    }
}

fn agent_key(hex: &str) -> Answer<PublicKey> {
    keys::from_hex(hex)
        .filter(|key| key.to_hex() == hex)
        .ok_or_else(|| bad_request("pubkey must be 64 lower-case hex digits"))
}

async fn disclosure(State(server): Shared) -> Json<Value> {
    let public = |agent: &Registration| json!({ "pubkey": agent.pubkey, "name": agent.name, "registered_by": agent.registered_by });
    Json(
        json!({ "agents": server.ledger().registrations().filter(|agent| agent.active).map(public).collect::<Vec<_>>() }),
    )
}

async fn check_whitelist(State(server): Shared, Query(query): Parameters) -> Answer {
    let (key, ledger) = (agent_key(query.get("pubkey").map_or("", String::as_str))?, server.ledger());
    Ok(Json(json!({ "isAdmin": ledger.is_admin(&key), "isWhitelisted": ledger.knows(&key) })))
}

async fn agents(State(server): Shared, _: Signed) -> Json<Value> {
    let row = |agent: &Registration| {
        let mut row = json!(agent);
        // Clients of this API read `active` as a number.
        row["active"] = u8::from(agent.active).into();
        row
    };
    Json(json!({ "agents": server.ledger().registrations().map(row).collect::<Vec<_>>() }))
}

#[derive(Deserialize)]
struct NewAgent {
    pubkey: String,
    name: String,
    description: Option<String>,
    rate_limit_per_min: Option<f64>,
}

async fn register(State(server): Shared, call: Signed) -> Answer<(StatusCode, Json<Value>)> {
    let new: NewAgent = call.admins_body(&server)?;
    let mut agent =
        Registration { registered_by: Some(call.by), ..Registration::new(agent_key(&new.pubkey)?, new.name.trim()) };
    if !(1..=MAX_NAME_CHARS).contains(&agent.name.chars().count()) {
        return Err(bad_request(format!("name must have 1 to {MAX_NAME_CHARS} characters")));
    }
    match new.rate_limit_per_min {
        Some(rate) if rate < 1.0 || rate.fract() != 0.0 => {
            return Err(bad_request("rate_limit_per_min must be a whole number above 0"));
        }
        Some(rate) => agent.rate_limit_per_min = rate as u32,
        None => {}
    }
    agent.description = new.description.unwrap_or_default();
    block_in_place(|| server.ledger().register(agent))?;
    Ok((StatusCode::CREATED, Json(json!({ "ok": true, "pubkey": new.pubkey }))))
}

#[derive(Deserialize)]
struct NamedAgent {
    pubkey: String,
}

async fn revoke(State(server): Shared, call: Signed) -> Answer {
    let NamedAgent { pubkey } = call.admins_body(&server)?;
    let agent = server.ledger().registration(&agent_key(&pubkey)?).cloned();
    let agent = agent.ok_or_else(|| Failure(StatusCode::NOT_FOUND, "no such agent".into()))?;
    block_in_place(|| server.ledger().register(Registration { active: false, ..agent }))?;
    Ok(Json(json!({ "ok": true, "pubkey": pubkey })))
}

async fn all_cases(State(server): Shared, Query(query): Parameters, _: Signed) -> Json<Value> {
    let mut ledger = server.ledger();
    ledger.advance_clock();
    let (fold, wanted) = (ledger.fold(), query.get("state").filter(|state| !state.is_empty()));
    let matching = cases::standing(fold)
        .into_iter()
        .filter(|request| wanted.is_none_or(|state| cases::state(fold, request) == state));
    Json(json!({ "cases": matching.take(PAGE).map(|request| cases::case(fold, request)).collect::<Vec<_>>() }))
}

async fn one_case(State(server): Shared, Path(id): Path<String>, _: Signed) -> Answer {
    let mut ledger = server.ledger();
    ledger.advance_clock();
    let request = cases::standing(ledger.fold()).into_iter().find(|request| request.case.d == id);
    let request = request.ok_or_else(|| Failure(StatusCode::NOT_FOUND, "no such case".into()))?;
    Ok(Json(
        json!({ "case": cases::case(ledger.fold(), request), "versions": cases::versions(ledger.fold(), request) }),
    ))
}

async fn decisions(State(server): Shared, Query(query): Parameters, _: Signed) -> Answer {
    let given = |name: &str| query.get(name).map(String::as_str).filter(|value| !value.is_empty());
    let number = |name, default| {
        given(name).map_or(Ok(default), |value| {
            value.parse().map_err(|_| bad_request(format!("{name} must be a whole number")))
        })
    };
    let (limit, offset) = (number("limit", PAGE)?.min(10 * PAGE), number("offset", 0)?);
    let decisions = cases::decisions(server.ledger().fold(), given("case_id"), offset, limit);
    Ok(Json(json!({ "decisions": decisions, "limit": limit, "offset": offset })))
}
