//! Opening a WebSocket to a relay, and learning its limits and its time on the way.

use std::pin::pin;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use countersign_core::json::Json;
use countersign_core::relay::Limits;
use futures_util::future::maybe_done;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::Request;
use hyper::body::Bytes;
use hyper::header::{ACCEPT, AGE, AUTHORIZATION, DATE, HOST, HeaderMap};
use hyper_util::rt::TokioIo;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::{WebSocketStream, client_async};

use super::RelayAddress;
use super::stream::{self, Stream};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The document is asked for together with the socket, and gets this much longer.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_DOCUMENT_BYTES: usize = 256 * 1024;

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
            document(relay).await.ok()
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
    if let Some((headers, body)) = reading.take_output().flatten() {
        let document = Json::parse(&String::from_utf8_lossy(&body)).unwrap_or_default();
        opened.limits = Some(Limits::read(&document));
        opened.clock_lead = opened.clock_lead.or(clock_lead(&headers));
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

async fn document(relay: &RelayAddress) -> Result<(HeaderMap, Bytes)> {
    let path = relay
        .http
        .path_and_query()
        .map_or("/", |path| path.as_str());
    let host = relay.http.authority().map_or("", |host| host.as_str());
    let mut request = Request::get(path)
        .header(HOST, host)
        .header(ACCEPT, "application/nostr+json");
    if let Some(credentials) = &relay.authorization {
        request = request.header(AUTHORIZATION, credentials);
    }
    let stream = TokioIo::new(stream::open(relay).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    // It ends when the sender and the answer are dropped.
    tokio::spawn(connection);
    let response = sender
        .send_request(request.body(Empty::<Bytes>::new())?)
        .await?;
    let (head, body) = response.into_parts();
    let body = Limited::new(body, MAX_DOCUMENT_BYTES)
        .collect()
        .await
        .map_err(|error| anyhow!(error))?;
    Ok((head.headers, body.to_bytes()))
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
