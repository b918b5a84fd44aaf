//! One HTTP call to a relay's web server, by the same way as its socket.

use std::time::Duration;

use anyhow::{Result, anyhow};
use countersign_core::json::Json;
use http_body_util::{BodyExt, Limited};
use hyper::body::Bytes;
use hyper::header::{ACCEPT, AUTHORIZATION, HOST};
use hyper::http::request::Builder;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;

use super::{RelayAddress, stream};

const MAX_ANSWER_BYTES: usize = 256 * 1024;

pub async fn send(relay: &RelayAddress, request: Builder, body: String) -> Result<Response<Bytes>> {
    let host = relay.http.authority().map_or("", |host| host.as_str());
    let mut request = request.header(HOST, host).body(body)?;
    if let Some(credentials) = &relay.authorization {
        request
            .headers_mut()
            .entry(AUTHORIZATION)
            .or_insert(credentials.clone());
    }
    let stream = TokioIo::new(stream::open(relay).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    // It ends when the sender and the answer are dropped.
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = Limited::new(body, MAX_ANSWER_BYTES)
        .collect()
        .await
        .map_err(|error| anyhow!(error))?;
    Ok(Response::from_parts(head, body.to_bytes()))
}

/// The relay's NIP-11 document.
pub async fn document(relay: &RelayAddress) -> Result<Response<Json>> {
    let path = relay
        .http
        .path_and_query()
        .map_or("/", |path| path.as_str());
    let request = Request::get(path).header(ACCEPT, "application/nostr+json");
    let response = send(relay, request, String::new()).await?;
    Ok(response.map(|body| Json::parse(&String::from_utf8_lossy(&body)).unwrap_or_default()))
}

/// Whether each relay says that it is `countersign serve`.
pub async fn are_our_servers(relays: &[RelayAddress], patience: Duration) -> bool {
    for relay in relays {
        let Ok(Ok(response)) = tokio::time::timeout(patience, document(relay)).await else {
            return false;
        };
        if response.body().text("software") != Some("countersign") {
            return false;
        }
    }
    true
}
