//! One HTTP call to a relay's web server, by the same way as its socket.

use anyhow::{Result, anyhow};
use http_body_util::{BodyExt, Limited};
use hyper::Response;
use hyper::body::Bytes;
use hyper::header::{AUTHORIZATION, HOST};
use hyper::http::request::Builder;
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
