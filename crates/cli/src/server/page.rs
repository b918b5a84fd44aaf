//! The page's files, and its settings.

use std::sync::Arc;

use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use countersign_core::settings::Trusted;
use rust_embed::Embed;
use serde_json::json;

use super::Server;

pub const PAGE_PATH: &str = "/community/governance/";

#[derive(Embed)]
#[folder = "$PAGE_FOLDER"]
#[allow_missing = true]
struct Files;

#[derive(Default)]
pub struct Site {
    pub title: String,
    pub public_url: Option<String>,
    /// Goes after the relay's address in the settings.
    pub relay_query: String,
    /// Goes at the end of the page's head.
    pub extra_head: &'static str,
}

pub fn routes() -> Router<Arc<Server>> {
    let add_slash = async |RawQuery(query): RawQuery| {
        Redirect::temporary(&query.map_or("governance/".into(), |query| format!("governance/?{query}")))
    };
    Router::new()
        .route(PAGE_PATH.trim_end_matches('/'), get(add_slash))
        .route(PAGE_PATH, get(index))
        .route(&format!("{PAGE_PATH}index.html"), get(index))
        .route(&format!("{PAGE_PATH}config.json"), get(settings))
        .route(&format!("{PAGE_PATH}{{file}}"), get(asset))
}

async fn index(State(server): State<Arc<Server>>) -> Response {
    let Some(file) = Files::get("index.html") else {
        return (StatusCode::NOT_FOUND, "The page is not built. Run scripts/build.").into_response();
    };
    let html = String::from_utf8_lossy(&file.data).replace("</head>", &format!("{}</head>", server.site.extra_head));
    ([(header::CACHE_CONTROL, "no-cache")], Html(html)).into_response()
}

async fn asset(Path(name): Path<String>) -> Response {
    let Some(file) = Files::get(&name) else { return StatusCode::NOT_FOUND.into_response() };
    let headers =
        [(header::CONTENT_TYPE, file.metadata.mimetype()), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    (headers, file.data).into_response()
}

/// Agents are left to the gate, so that one registered later just appears. Admins are pinned, so that receipts can be checked.
async fn settings(State(server): State<Arc<Server>>, headers: HeaderMap) -> impl IntoResponse {
    let origin = server.origin(&headers);
    let admins = match &server.ledger().fold().trust().admins {
        Trusted::Keys(keys) => json!(keys),
        Trusted::Relay => json!("relay"),
    };
    let relay = origin.replacen("http", "ws", 1) + &server.site.relay_query;
    let settings =
        json!({ "relays": [relay], "admins": admins, "agents": "relay", "api": origin, "title": server.site.title });
    ([(header::CACHE_CONTROL, "no-cache")], Json(settings))
}
