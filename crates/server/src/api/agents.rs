//! Listing, registering and revoking agents.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use countersign_core::team::{MAX_NAME_CHARS, Role};
use countersign_core::{PublicKey, keys};
use serde::Deserialize;
use serde_json::{Value, json};

use super::caller::{Reader, Signed};
use super::{Answer, Failure, Parameters, Shared, bad_request};
use crate::{Registration, Server, admission, now};

fn agent_key(hex: &str) -> Answer<PublicKey> {
    keys::from_hex(hex)
        .filter(|key| key.to_hex() == hex)
        .ok_or_else(|| bad_request("pubkey must be 64 lower-case hex digits"))
}

/// What any reader may know of the active agents, or of the revoked ones.
pub fn public_list(server: &Server, active: bool) -> Answer<Vec<Value>> {
    let agents = server
        .read(|tables| tables.registrations())?
        .into_iter()
        .filter(|agent| agent.active == active);
    Ok(agents
        .map(|agent| json!({ "pubkey": agent.pubkey, "name": agent.name, "registered_by": agent.registered_by }))
        .collect())
}

pub async fn disclosure(State(server): Shared, _: Reader) -> Answer {
    Ok(Json(json!({ "agents": public_list(&server, true)? })))
}

pub async fn check_whitelist(State(server): Shared, Query(query): Parameters, _: Reader) -> Answer {
    let key = agent_key(query.get("pubkey").map_or("", String::as_str))?;
    let authority = server.intake.authority();
    let is_known = server.read(|tables| admission::is_known(tables, &authority, &key))?;
    Ok(Json(
        json!({ "isAdmin": authority.is_at_least(Role::Approver, &key), "isWhitelisted": is_known }),
    ))
}

pub async fn list(State(server): Shared, _: Signed) -> Answer {
    let row = |agent: &Registration| {
        let mut row = json!(agent);
        // Clients of this API read `active` as a number.
        row["active"] = u8::from(agent.active).into();
        row
    };
    let agents = server.read(|tables| tables.registrations())?;
    Ok(Json(
        json!({ "agents": agents.iter().map(row).collect::<Vec<_>>() }),
    ))
}

#[derive(Deserialize)]
struct NewAgent {
    pubkey: String,
    #[serde(default)]
    name: String,
    description: Option<String>,
    rate_limit_per_min: Option<f64>,
}

/// A revoked agent comes back with whatever the call leaves out, even an empty name.
pub async fn register(
    State(server): Shared,
    Signed(call): Signed,
) -> Answer<(StatusCode, Json<Value>)> {
    call.must_be_owner(&server)?;
    let new: NewAgent = call.body()?;
    let key = agent_key(&new.pubkey)?;
    let name = new.name.trim();
    let revoked = server
        .read(|tables| tables.registration(&key))?
        .filter(|agent| !agent.active);
    if name.chars().count() > MAX_NAME_CHARS || (name.is_empty() && revoked.is_none()) {
        return Err(bad_request(format!(
            "name must have 1 to {MAX_NAME_CHARS} characters"
        )));
    }
    if new
        .rate_limit_per_min
        .is_some_and(|rate| rate < 1.0 || rate.fract() != 0.0)
    {
        return Err(bad_request(
            "rate_limit_per_min must be a whole number above 0",
        ));
    }
    let before = revoked.unwrap_or_else(|| Registration::new(key, name, now()));
    let agent = Registration {
        pubkey: key,
        name: if name.is_empty() {
            before.name
        } else {
            name.to_owned()
        },
        description: new.description.unwrap_or(before.description),
        registered_by: Some(call.key),
        registered_at: now(),
        rate_limit_per_min: new
            .rate_limit_per_min
            .map_or(before.rate_limit_per_min, |rate| rate as u32),
        active: true,
    };
    server.write(|tables| tables.register(&agent))?;
    Ok((
        StatusCode::CREATED,
        Json(json!({ "ok": true, "pubkey": new.pubkey })),
    ))
}

#[derive(Deserialize)]
struct NamedAgent {
    pubkey: String,
}

pub async fn revoke(State(server): Shared, Signed(call): Signed) -> Answer {
    call.must_be_owner(&server)?;
    let NamedAgent { pubkey } = call.body()?;
    let key = agent_key(&pubkey)?;
    let agent = server.read(|tables| tables.registration(&key))?;
    let agent = agent.ok_or_else(|| Failure(StatusCode::NOT_FOUND, "no such agent".into()))?;
    server.write(|tables| {
        tables.register(&Registration {
            active: false,
            ..agent
        })
    })?;
    server.intake.recheck_access();
    Ok(Json(json!({ "ok": true, "pubkey": pubkey })))
}
