//! The relay: NIP-01 over a WebSocket, served from the store. On a private server, also NIP-42.
//!
//! A subscription gets what was stored up to some position, and then each later arrival, so it misses nothing and
//! hears nothing twice. A client that cannot keep up is disconnected, and finds the rest when it comes back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Json;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use countersign_core::protocol::{MAX_CONTENT_BYTES, MAX_SECONDS_AHEAD, MAX_TAGS, kind};
use countersign_core::relay::MAX_FRAME_BYTES;
use countersign_core::{Event, json::quote, keys};
use futures_util::SinkExt;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio::time::timeout;

use crate::authority::Authority;
use crate::filter::{Filter, MAX_LIMIT};
use crate::intake::Arrival;
use crate::reader::{Access, Identity, auth_fault};
use crate::store::Position;
use crate::token::Token;
use crate::{Server, Taken, now};

const NIP_11: &str = "application/nostr+json";
const SIGN_IN_FIRST: &str = "auth-required: this server is private";
const MAX_SUBSCRIPTIONS: usize = 200;
const MAX_FILTERS: usize = 20;
const MAX_NAME_CHARS: usize = 64;
/// A client that takes nothing for this long has fallen behind.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// Stored events are read this many at a time, so that a slow client holds little memory and no database.
const EVENTS_PER_READ: usize = 64;

/// `/` is the relay to a WebSocket, NIP-11 to those who ask for it, and the way to the page for anyone else.
pub async fn enter(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Response {
    if let Ok(upgrade) = upgrade {
        let identity = server
            .session_token(&headers)
            .map_or(Identity::Nobody, Identity::Session);
        let base_url = server.site.base_url(&headers);
        return upgrade
            .max_message_size(MAX_FRAME_BYTES)
            .on_upgrade(|socket| async move {
                // However it ends, the client has only to connect again.
                let _ = Client {
                    changes: server.intake.watch_access(),
                    server,
                    socket,
                    base_url,
                    challenge: Token::random(),
                    identity,
                    access: Access::Nothing,
                    subscriptions: HashMap::new(),
                }
                .converse()
                .await;
            });
    }
    let accept = headers
        .get(header::ACCEPT)
        .and_then(|accept| accept.to_str().ok());
    if accept.is_some_and(|accept| accept.contains(NIP_11)) {
        ([(header::CONTENT_TYPE, NIP_11)], Json(about(&server))).into_response()
    } else {
        server.site.redirect_from_root(&headers).into_response()
    }
}

fn about(server: &Server) -> Value {
    json!({
        "name": server.site.title(),
        "description": "A record of agents' requests and admins' decisions. No version of either is replaced, deleted or expired.",
        "software": "countersign",
        "version": env!("CARGO_PKG_VERSION"),
        "supported_nips": if server.is_private { &[1, 11, 42, 45, 70][..] } else { &[1, 11, 45, 70] },
        "limitation": {
            "auth_required": server.is_private,
            "restricted_writes": true,
            "max_message_length": MAX_FRAME_BYTES,
            "max_content_length": MAX_CONTENT_BYTES,
            "max_event_tags": MAX_TAGS,
            "created_at_upper_limit": MAX_SECONDS_AHEAD,
            "max_subscriptions": MAX_SUBSCRIPTIONS,
            "max_subid_length": MAX_NAME_CHARS,
            "max_filters": MAX_FILTERS,
            "max_limit": MAX_LIMIT,
            "default_limit": MAX_LIMIT,
        },
    })
}

struct Subscription {
    filters: Vec<Filter>,
    /// Everything up to here was stored when it began.
    began_at: Position,
}

struct Client {
    server: Arc<Server>,
    socket: WebSocket,
    base_url: String,
    challenge: Token,
    identity: Identity,
    access: Access,
    /// Wakes when someone may have lost their access.
    changes: watch::Receiver<Authority>,
    subscriptions: HashMap<String, Subscription>,
}

impl Client {
    async fn converse(mut self) -> Result<()> {
        let mut arrivals = self.server.intake.subscribe();
        self.access = self.server.access_of(&self.identity)?;
        if self.access == Access::Nothing {
            self.send(json!(["AUTH", self.challenge.reveal()])).await?;
        }
        loop {
            timeout(SEND_TIMEOUT, self.socket.flush()).await??;
            tokio::select! {
                biased;
                _ = self.changes.changed() => self.check_access().await?,
                arrival = arrivals.recv() => match arrival {
                    Ok(arrival) => self.pass_on(&arrival).await?,
                    Err(RecvError::Lagged(_)) if self.subscriptions.is_empty() => {}
                    Err(_) => {
                        self.send(json!(["NOTICE", "error: you fell too far behind. Connect again"])).await?;
                        return Ok(timeout(SEND_TIMEOUT, self.socket.close()).await??);
                    }
                },
                message = self.socket.recv() => {
                    if let Message::Text(frame) = message.context("the client left")?? {
                        self.hear(&frame).await?;
                    }
                }
            }
        }
    }

    /// Ends the conversation if the reader no longer has the access that they had.
    async fn check_access(&mut self) -> Result<()> {
        self.changes.mark_unchanged();
        if self.access == Access::Nothing || self.server.access_of(&self.identity)? == self.access {
            return Ok(());
        }
        self.send(json!(["NOTICE", "restricted: your access has ended"]))
            .await?;
        timeout(SEND_TIMEOUT, self.socket.close()).await??;
        bail!("the reader's access has ended")
    }

    /// Gives the frame that answers a NIP-42 event.
    fn sign_in(&mut self, raw: &str) -> Result<Value> {
        let event = match Event::parse(raw) {
            Ok(event) => event,
            Err(malformed) => return Ok(answer_unread(raw, &format!("invalid: {malformed}"))),
        };
        if let Some(fault) = auth_fault(
            &event,
            self.challenge.reveal(),
            &self.base_url,
            &self.server.site,
            now(),
        ) {
            return Ok(json!(["OK", event.id, false, format!("invalid: {fault}")]));
        }
        let identity = Identity::Key(event.author);
        let access = self.server.access_of(&identity)?;
        if access == Access::Nothing {
            let words = "restricted: this key is neither in the team nor an active agent";
            let line = format!(
                "refused sign-in from {}: {words}",
                keys::npub(&event.author)
            );
            self.server.refusals.line("restricted", &line, now());
            return Ok(json!(["OK", event.id, false, words]));
        }
        // They were opened for someone else.
        if access != self.access {
            self.subscriptions.clear();
        }
        self.identity = identity;
        self.access = access;
        Ok(json!(["OK", event.id, true, ""]))
    }

    /// Queues a frame. The loop above flushes.
    async fn send(&mut self, frame: impl ToString) -> Result<()> {
        Ok(timeout(SEND_TIMEOUT, self.socket.feed(frame.to_string().into())).await??)
    }

    async fn send_event(&mut self, subscription: &str, raw: &str) -> Result<()> {
        self.send(format!(r#"["EVENT",{},{raw}]"#, quote(subscription)))
            .await
    }

    async fn pass_on(&mut self, arrival: &Arrival) -> Result<()> {
        let wanting = self.subscriptions.iter().filter(|(_, subscription)| {
            arrival.position.is_none_or(|at| at > subscription.began_at)
                && subscription
                    .filters
                    .iter()
                    .any(|filter| filter.matches(&arrival.envelope))
        });
        let names: Vec<String> = wanting.map(|(name, _)| name.clone()).collect();
        for name in names {
            self.send_event(&name, &arrival.raw).await?;
        }
        Ok(())
    }

    async fn hear(&mut self, frame: &str) -> Result<()> {
        let parts: Vec<&RawValue> = serde_json::from_str(frame).unwrap_or_default();
        let text = |at: usize| serde_json::from_str::<String>(parts.get(at)?.get()).ok();
        let (name, outcome) = match (text(0).as_deref(), text(1), &parts[..]) {
            (Some("EVENT"), _, [_, event]) => return self.send(self.take(event.get())).await,
            (Some("AUTH"), _, [_, event]) if self.server.is_private => {
                let answer = self.sign_in(event.get())?;
                return self.send(answer).await;
            }
            (Some("CLOSE"), Some(name), _) => {
                self.subscriptions.remove(&name);
                return Ok(());
            }
            (Some("REQ"), Some(name), [_, _, filters @ ..]) => {
                (name.clone(), self.subscribe(&name, filters).await)
            }
            (Some("COUNT"), Some(name), [_, _, filters @ ..]) => {
                (name.clone(), self.count(&name, filters).await)
            }
            _ => {
                return self
                    .send(json!([
                        "NOTICE",
                        "invalid: this relay takes EVENT, REQ, CLOSE and COUNT"
                    ]))
                    .await;
            }
        };
        let words = match outcome {
            Ok(()) => return Ok(()),
            Err(NotServed::ClientGone(error)) => return Err(error),
            Err(NotServed::Private) => SIGN_IN_FIRST.to_owned(),
            Err(NotServed::Invalid(cause)) => format!("invalid: {cause}"),
            Err(NotServed::Disk(error)) => {
                format!("error: the server could not read its disk ({error})")
            }
        };
        self.send(json!(["CLOSED", name, words])).await
    }

    /// Gives the frame that answers an event.
    fn take(&self, raw: &str) -> Value {
        if self.access == Access::Nothing {
            return answer_unread(raw, SIGN_IN_FIRST);
        }
        let event = match Event::parse(raw) {
            Ok(event) => event,
            Err(malformed) => return answer_unread(raw, &format!("invalid: {malformed}")),
        };
        let id = event.id;
        let kind = kind::name(event.kind);
        let author = event.author;
        match block_in_place(|| self.server.intake.take(event, now())) {
            Ok(Taken::Stored | Taken::PassedOn) => json!(["OK", id, true, ""]),
            Ok(Taken::Duplicate) => json!(["OK", id, true, "duplicate: already have this event"]),
            Ok(Taken::Outdated) => json!([
                "OK",
                id,
                true,
                "duplicate: newer events have replaced this one"
            ]),
            Err(refusal) => {
                let line = format!(
                    "refused {kind} {id} from {}: {refusal}",
                    keys::npub(&author)
                );
                self.server.refusals.line(refusal.prefix(), &line, now());
                json!(["OK", id, false, refusal.to_string()])
            }
        }
    }

    async fn subscribe(&mut self, name: &str, filters: &[&RawValue]) -> Result<(), NotServed> {
        self.subscriptions.remove(name);
        if self.subscriptions.len() >= MAX_SUBSCRIPTIONS {
            return Err(NotServed::Invalid(format!(
                "a connection may have {MAX_SUBSCRIPTIONS} subscriptions at most"
            )));
        }
        let filters = read_filters(name, filters, self.access)?;
        let (began_at, positions) = self
            .server
            .read(|tables| Ok((tables.last_position()?, tables.positions(&filters)?)))?;
        for some in positions.chunks(EVENTS_PER_READ) {
            if self.changes.has_changed().unwrap_or(true) {
                self.check_access().await?;
            }
            // One that has gone meanwhile was replaced, and what replaced it will arrive live.
            let events: Vec<_> = self.server.read(|tables| {
                some.iter()
                    .map(|position| tables.raw_at(*position))
                    .collect()
            })?;
            for raw in events.into_iter().flatten() {
                self.send_event(name, &raw).await?;
            }
        }
        self.subscriptions
            .insert(name.to_owned(), Subscription { filters, began_at });
        Ok(self.send(json!(["EOSE", name])).await?)
    }

    async fn count(&mut self, name: &str, filters: &[&RawValue]) -> Result<(), NotServed> {
        let mut filters = read_filters(name, filters, self.access)?;
        for filter in &mut filters {
            filter.limit = None;
        }
        let count = self.server.read(|tables| tables.positions(&filters))?.len();
        Ok(self
            .send(json!(["COUNT", name, { "count": count }]))
            .await?)
    }
}

/// Why a request for events did not get them all.
enum NotServed {
    Private,
    Invalid(String),
    Disk(rusqlite::Error),
    ClientGone(anyhow::Error),
}

impl From<rusqlite::Error> for NotServed {
    fn from(error: rusqlite::Error) -> Self {
        Self::Disk(error)
    }
}

impl From<anyhow::Error> for NotServed {
    fn from(error: anyhow::Error) -> Self {
        Self::ClientGone(error)
    }
}

fn read_filters(
    name: &str,
    filters: &[&RawValue],
    access: Access,
) -> Result<Vec<Filter>, NotServed> {
    let share = match access {
        Access::Nothing => return Err(NotServed::Private),
        Access::Part(share) => Some(share),
        Access::Everything => None,
    };
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
        return Err(NotServed::Invalid(format!(
            "a subscription's id must have 1 to {MAX_NAME_CHARS} characters"
        )));
    }
    if !(1..=MAX_FILTERS).contains(&filters.len()) {
        return Err(NotServed::Invalid(format!(
            "give 1 to {MAX_FILTERS} filters"
        )));
    }
    let read = |raw: &&RawValue| {
        let filter = Filter::read(&serde_json::from_str(raw.get()).unwrap_or_default());
        Ok(Filter {
            share,
            ..filter.map_err(NotServed::Invalid)?
        })
    };
    filters.iter().map(read).collect()
}

/// A client waits for an `OK`, so it gets one wherever the event names an id.
fn answer_unread(raw: &str, cause: &str) -> Value {
    match countersign_core::json::Json::parse(raw)
        .unwrap_or_default()
        .text("id")
    {
        Some(id) => json!(["OK", id, false, cause]),
        None => json!(["NOTICE", cause]),
    }
}
