//! The relay: NIP-01 over a WebSocket, served from the store. On a private server, also NIP-42.
//!
//! A subscription gets what was stored up to some position, and then each later arrival, so it misses nothing and
//! hears nothing twice. A client that cannot keep up is disconnected, and finds the rest when it comes back.

mod pace;
mod subscriptions;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use countersign_core::protocol::{MAX_CONTENT_BYTES, MAX_SECONDS_AHEAD, MAX_TAGS, kind};
use countersign_core::relay::MAX_FRAME_BYTES;
use countersign_core::{Event, keys};
use futures_util::SinkExt;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::watch;
use tokio::time::{Instant, interval_at, timeout};

use crate::admission::WellFormed;
use crate::authority::Authority;
use crate::connections::Seat;
use crate::filter::MAX_LIMIT;
use crate::reader::{Access, Identity, auth_fault};
use crate::token::Token;
use crate::{Server, Taken, now};
use pace::Pace;
use subscriptions::{MAX_FILTERS, MAX_NAME_CHARS, MAX_SUBSCRIPTIONS, NotServed, Subscriptions};

const NIP_11: &str = "application/nostr+json";
const SIGN_IN_FIRST: &str = "auth-required: this server is private";
/// A client that takes nothing for this long has fallen behind.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);
/// A ping finds a client that has gone without a word. One that has not signed in by then must connect again.
const PING_EVERY: Duration = Duration::from_secs(150);
/// Most connections are gates that only wait, and the library's own 128 KiB each would be most of our memory.
const BUFFER_BYTES: usize = 8 * 1024;

/// `/` is the relay to a WebSocket, NIP-11 to those who ask for it, and the way to the page for anyone else.
pub async fn enter(
    State(server): State<Arc<Server>>,
    Extension(seat): Extension<Arc<Seat>>,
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
            .max_frame_size(MAX_FRAME_BYTES)
            .read_buffer_size(BUFFER_BYTES)
            .write_buffer_size(4 * BUFFER_BYTES)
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
                    subscriptions: Subscriptions::default(),
                    pace: Pace::default(),
                    _seat: seat,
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

struct Client {
    server: Arc<Server>,
    socket: WebSocket,
    base_url: String,
    challenge: Token,
    identity: Identity,
    access: Access,
    /// Wakes when someone may have lost their access.
    changes: watch::Receiver<Authority>,
    subscriptions: Subscriptions,
    pace: Pace,
    _seat: Arc<Seat>,
}

impl Client {
    async fn converse(mut self) -> Result<()> {
        let mut arrivals = self.server.intake.subscribe();
        self.access = self.server.access_of(&self.identity)?;
        if self.access == Access::Nothing {
            self.send(json!(["AUTH", self.challenge.reveal()])).await?;
        }
        let server = self.server.clone();
        let mut stopping = std::pin::pin!(server.stopping());
        let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        loop {
            timeout(SEND_TIMEOUT, self.socket.flush()).await??;
            tokio::select! {
                biased;
                () = &mut stopping => return self.close(close_code::AWAY, "the server is stopping").await,
                _ = pings.tick() => match self.access {
                    Access::Nothing => return self.close(close_code::POLICY, "nobody has signed in").await,
                    _ => timeout(SEND_TIMEOUT, self.socket.feed(Message::Ping(Default::default()))).await??,
                },
                _ = self.changes.changed() => self.check_access().await?,
                arrival = arrivals.recv() => match arrival {
                    Ok(arrival) => self.pass_on(&arrival).await?,
                    Err(RecvError::Lagged(_)) if self.subscriptions.is_empty() => {}
                    Err(_) => {
                        server.note_refusal("connection", "a subscriber", "it fell too far behind");
                        self.send(json!(["NOTICE", "error: you fell too far behind. Connect again"])).await?;
                        return Ok(timeout(SEND_TIMEOUT, self.socket.close()).await??);
                    }
                },
                message = async { self.pace.turn().await; self.socket.recv().await } => {
                    self.pace.count_frame();
                    if let Message::Text(frame) = message.context("the client left")?? {
                        self.hear(&frame).await?;
                    }
                }
            }
        }
    }

    async fn close(&mut self, code: u16, reason: &'static str) -> Result<()> {
        let goodbye = Message::Close(Some(CloseFrame {
            code,
            reason: reason.into(),
        }));
        Ok(timeout(SEND_TIMEOUT, self.socket.send(goodbye)).await??)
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
            self.server.note_refusal("invalid", "a sign-in", &fault);
            return Ok(json!(["OK", event.id, false, format!("invalid: {fault}")]));
        }
        let identity = Identity::Key(event.author);
        let access = self.server.access_of(&identity)?;
        if access == Access::Nothing {
            let words = "restricted: this key is neither in the team nor an active agent";
            self.server.note_refusal(
                "restricted",
                &format!("a sign-in from {}", keys::npub(&event.author)),
                words,
            );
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

    async fn hear(&mut self, frame: &str) -> Result<()> {
        let parts: Vec<&RawValue> = serde_json::from_str(frame).unwrap_or_default();
        let text = |at: usize| serde_json::from_str::<String>(parts.get(at)?.get()).ok();
        let (name, outcome) = match (text(0).as_deref(), text(1), &parts[..]) {
            (Some("EVENT"), _, [_, event]) => {
                let answer = self.take(event.get()).await;
                return self.send(answer).await;
            }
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
        if self.access != Access::Nothing {
            self.server
                .note_refusal("invalid", "a subscription", &words);
        }
        self.send(json!(["CLOSED", name, words])).await
    }

    /// Gives the frame that answers an event.
    async fn take(&mut self, raw: &str) -> Value {
        if self.access == Access::Nothing {
            return answer_unread(raw, SIGN_IN_FIRST);
        }
        let event = match Event::parse(raw) {
            Ok(event) => event,
            Err(malformed) => {
                // The parser's words may quote the content.
                self.server
                    .note_refusal("invalid", "an event", "it is malformed");
                return answer_unread(raw, &format!("invalid: {malformed}"));
            }
        };
        let id = event.id;
        let kind = kind::name(event.kind);
        let author = event.author;
        let taken = async {
            self.server
                .queue
                .take(WellFormed::check(event, now())?)
                .await
        }
        .await;
        // Its author's allowance has paid for it.
        if matches!(taken, Ok(Taken::Stored)) {
            self.pace.forgive_frame();
        }
        match taken {
            Ok(Taken::Stored | Taken::PassedOn) => json!(["OK", id, true, ""]),
            Ok(Taken::Duplicate) => json!(["OK", id, true, "duplicate: already have this event"]),
            Ok(Taken::Outdated) => json!([
                "OK",
                id,
                true,
                "duplicate: newer events have replaced this one"
            ]),
            Err(refusal) => {
                self.server.note_refusal(
                    refusal.prefix(),
                    &format!("{kind} {id} from {}", keys::npub(&author)),
                    &refusal.to_string(),
                );
                json!(["OK", id, false, refusal.to_string()])
            }
        }
    }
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
