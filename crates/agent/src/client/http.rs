//! One HTTP call to a relay's web server, by the same way as its socket.

use std::time::Duration;

use anyhow::{Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use countersign_core::Keys;
use countersign_core::fold::Listing;
use countersign_core::json::Json;
use countersign_core::protocol::nip98::Call;
use countersign_core::relay::Limits;
use http_body_util::{BodyExt, Limited};
use hyper::body::Bytes;
use hyper::header::{ACCEPT, AUTHORIZATION, HOST};
use hyper::http::request::Builder;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;

use super::{PATIENCE, RelayAddress, stream};
use crate::clock;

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

/// Calls a route of our server's API, signed with NIP-98. With a body, it is a POST.
pub async fn call(
    relay: &RelayAddress,
    url: &str,
    body: String,
    keys: &Keys,
) -> Result<Response<Bytes>> {
    let method = if body.is_empty() { "GET" } else { "POST" };
    // The server takes no proof twice, and two calls may fall within one second.
    let nonce = format!("{:016x}", fastrand::u64(..));
    let proof = Call {
        method,
        url,
        body: &body,
    }
    .draft(&nonce, clock::now())
    .sign(keys);
    let request = Request::builder()
        .method(method)
        .uri(url.parse::<hyper::Uri>()?.path());
    let request = request.header(
        AUTHORIZATION,
        format!("Nostr {}", BASE64_STANDARD.encode(&*proof.raw)),
    );
    tokio::time::timeout(PATIENCE, send(relay, request, body))
        .await
        .map_err(|_| anyhow!("no answer"))?
}

/// The agents that a relay's public list names, and those that our server has revoked. Nothing where it has no list, or will not say.
pub async fn listed_agents(relay: &RelayAddress, keys: &Keys) -> Option<Vec<Listing>> {
    let read = async |route: &str, key: &str, is_revoked: bool| {
        let origin = relay.http.to_string();
        let url = format!("{}/api/{route}", origin.trim_end_matches('/'));
        let reply = call(relay, &url, String::new(), keys).await.ok()?;
        let reply = Json::parse(&String::from_utf8_lossy(reply.body())).ok()?;
        let rows = reply.get(key)?.items().iter();
        Some(
            rows.filter_map(|row| Listing::read(row, is_revoked))
                .collect::<Vec<_>>(),
        )
    };
    let active = read("agents/disclosure", "agents", false).await?;
    let revoked = read("about", "revoked", true).await.unwrap_or_default();
    Some([active, revoked].concat())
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
        if !Limits::read(response.body()).is_our_server {
            return false;
        }
    }
    true
}
