//! The way in to the relay. Each event passes the gate first, and reaches the ledger before its `OK` goes out.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Json;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use countersign_core::Event;
use countersign_core::protocol::MAX_CONTENT_BYTES;
use countersign_core::relay::{Frame, MAX_FRAME_BYTES};
use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::task::block_in_place;

use super::{PAGE_PATH, Server, gate, relay};
use crate::clock;

/// `/` is the relay to a WebSocket, NIP-11 to those who ask for it, and the way to the page for anyone else.
pub async fn enter(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    const NIP_11: &str = "application/nostr+json";
    if let Ok(upgrade) = upgrade {
        return upgrade
            .max_message_size(MAX_FRAME_BYTES)
            .on_upgrade(|socket| async move { _ = converse(&server, socket).await });
    }
    if !headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok())
        .is_some_and(|accept| accept.contains(NIP_11))
    {
        return Redirect::temporary(&PAGE_PATH[1..]).into_response();
    }
    let about = json!({
        "name": server.site.title,
        "description": "A relay for agents' requests and admins' decisions",
        "software": "countersign",
        "version": env!("CARGO_PKG_VERSION"),
        "supported_nips": [1, 9, 11, 40],
        "limitation": {
            "auth_required": false,
            "restricted_writes": true,
            "max_message_length": MAX_FRAME_BYTES,
            "max_content_length": MAX_CONTENT_BYTES,
            "max_subscriptions": relay::MAX_SUBSCRIPTIONS,
            "max_limit": relay::MAX_LIMIT,
        },
    });
    ([(header::CONTENT_TYPE, NIP_11)], Json(about)).into_response()
}

async fn converse(server: &Server, mut client: WebSocket) -> Result<()> {
    let mut relay = server.relay.connect().await;
    // One event at a time, so that the gate judges each with the one before it on record.
    let mut awaiting_ok: Option<Event> = None;
    loop {
        tokio::select! {
            message = client.recv(), if awaiting_ok.is_none() => {
                let Message::Text(text) = message.context("the client left")?? else { continue };
                match screen(server, &text) {
                    Ok(event) => {
                        awaiting_ok = event;
                        relay.send(text.as_str().into()).await?;
                    }
                    Err(refusal) => client.send(refusal.to_string().into()).await?,
                }
            }
            message = relay.next() => {
                let text = message.context("the relay hung up")??.into_text()?;
                if awaiting_ok.is_some() && let Ok(Frame::Ok { accepted, .. }) = Frame::parse(&text) {
                    let taken = awaiting_ok.take().filter(|_| accepted);
                    block_in_place(|| server.ledger().record(taken)).inspect_err(|error| eprintln!("error: the ledger cannot be written: {error:#}"))?;
                }
                // A client that has left is noticed on reading, once its last event is on record.
                let _ = client.send(text.as_str().into()).await;
            }
        }
    }
}

/// The event in a frame that may pass, if it has one. Otherwise, the frame to answer with.
fn screen(server: &Server, text: &str) -> Result<Option<Event>, serde_json::Value> {
    let notice = |cause: String| json!(["NOTICE", format!("invalid: {cause}")]);
    let parts: Vec<&RawValue> = serde_json::from_str(text).map_err(|error| notice(error.to_string()))?;
    let verb: Option<String> = parts.first().and_then(|verb| serde_json::from_str(verb.get()).ok());
    let event = match (verb.as_deref(), &parts[..]) {
        (Some("REQ" | "CLOSE" | "COUNT"), _) => return Ok(None),
        (Some("EVENT"), [_, event]) => Event::parse(event.get()).map_err(|error| notice(error.to_string()))?,
        _ => return Err(notice("this relay takes EVENT, REQ, CLOSE and COUNT".into())),
    };
    let verdict = if event.is_genuine() {
        gate::admit(&mut server.ledger(), &event, clock::now())
    } else {
        Err("invalid: bad id or signature".into())
    };
    verdict.map_err(|words| json!(["OK", event.id.to_hex(), false, words])).map(|()| Some(event))
}
