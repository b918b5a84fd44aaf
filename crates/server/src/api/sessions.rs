//! Signing in and out.

use axum::Json;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use serde_json::json;

use super::caller::Proof;
use super::{Answer, Shared};
use crate::now;

pub async fn open(
    State(server): Shared,
    headers: HeaderMap,
    proof: Proof,
) -> Answer<impl IntoResponse> {
    let caller = proof.spend_as_member(&server)?;
    Ok((
        server.open_session(&caller.key, &headers)?,
        Json(json!({ "ok": true })),
    ))
}

pub async fn end(State(server): Shared, headers: HeaderMap) -> Answer<impl IntoResponse> {
    Ok((server.end_session(&headers)?, Json(json!({ "ok": true }))))
}

/// Whether this browser's session is a member's, or that of a device which waits to be confirmed.
pub async fn describe(State(server): Shared, headers: HeaderMap) -> Answer {
    let key = server.caller_by_session(&headers)?;
    let joiners = server.read(|tables| tables.joiners(now()))?;
    Ok(Json(match key {
        Some(key) if server.intake.authority().is_member(&key) => {
            json!({ "state": "member", "pubkey": key })
        }
        Some(key) if joiners.iter().any(|joiner| joiner.key == key) => {
            json!({ "state": "waiting", "pubkey": key })
        }
        _ => json!({ "state": "none" }),
    }))
}
