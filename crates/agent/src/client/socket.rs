//! Opening a WebSocket to a relay, and learning its limits and its time on the way.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use countersign_core::relay::Limits;
use futures_util::future::maybe_done;
use hyper::header::{AGE, AUTHORIZATION, DATE, HeaderMap};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{WebSocketStream, client_async};

use super::stream::{self, Stream};
use super::{RelayAddress, http};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The document is asked for together with the socket, and gets this much longer.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(1);

pub type Socket = WebSocketStream<Stream>;

pub struct Opened {
    pub socket: Socket,
    /// How many seconds the relay's clock is ahead of ours, if it told the time.
    pub clock_lead: Option<i64>,
    /// Nothing if its web server did not answer.
    pub limits: Option<Limits>,
}

/// With `reads_limits`, it also asks for the relay's NIP-11 document.
pub async fn open(relay: &RelayAddress, reads_limits: bool) -> Result<Opened> {
    let mut reading = pin!(maybe_done(async {
        if reads_limits {
            http::document(relay).await.ok()
        } else {
            None
        }
    }));
    let mut opening = pin!(timeout(CONNECT_TIMEOUT, websocket(relay)));
    let opened = tokio::select! {
        biased;
        opened = &mut opening => opened,
        () = &mut reading => opening.await,
    };
    let mut opened = opened.map_err(|_| anyhow!("no answer"))??;
    let _ = timeout(DOCUMENT_TIMEOUT, &mut reading).await;
    if let Some(response) = reading.take_output().flatten() {
        opened.limits = Some(Limits::read(response.body()));
        opened.clock_lead = opened.clock_lead.or(clock_lead(response.headers()));
    }
    Ok(opened)
}

async fn websocket(relay: &RelayAddress) -> Result<Opened> {
    let mut request = relay
        .http
        .to_string()
        .replacen("http", "ws", 1)
        .into_client_request()?;
    if let Some(credentials) = &relay.authorization {
        request
            .headers_mut()
            .insert(AUTHORIZATION, credentials.clone());
    }
    let (socket, response) = client_async(request, stream::open(relay).await?).await?;
    Ok(Opened {
        socket,
        clock_lead: clock_lead(response.headers()),
        limits: None,
    })
}

fn clock_lead(headers: &HeaderMap) -> Option<i64> {
    // An answer from a cache has the date on which it was stored.
    if headers.contains_key(AGE) {
        return None;
    }
    let theirs = httpdate::parse_http_date(headers.get(DATE)?.to_str().ok()?).ok()?;
    Some(match theirs.duration_since(SystemTime::now()) {
        Ok(ahead) => ahead.as_secs().cast_signed(),
        Err(behind) => -behind.duration().as_secs().cast_signed(),
    })
}
