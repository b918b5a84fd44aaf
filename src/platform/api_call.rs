//! A call to a server's API. It goes with a signature, or with our own server's session cookie.

use countersign_core::json::Json;
use countersign_core::protocol::nip98::Call;
use countersign_core::{Draft, Event};
use leptos::prelude::window;

use super::http::{self, HttpError};
use super::{browser, time};

/// A call to the API, which may be signed for.
pub struct ApiCall {
    url: String,
    body: Option<String>,
}

impl ApiCall {
    /// A POST to `<base>/api/<route>` where there is a body, and else a GET.
    pub fn new(base: &str, route: &str, body: Option<Json>) -> Self {
        let written = format!("{base}/api/{route}");
        Self {
            // The signature must name the address as the browser will spell it.
            url: browser::web_link(&written).map_or(written, |(url, _)| url),
            body: body.map(|json| json.to_string()),
        }
    }

    /// What NIP-98 has the caller sign.
    pub fn draft(&self) -> Draft {
        let call = Call {
            method: if self.body.is_some() { "POST" } else { "GET" },
            url: &self.url,
            body: self.body.as_deref().unwrap_or_default(),
        };
        let nonce = format!(
            "{}-{}",
            time::millis(),
            (js_sys::Math::random() * 1e15) as u64
        );
        call.draft(&nonce, time::now())
    }

    pub async fn send(&self, signed: Option<&Event>) -> Result<Json, HttpError> {
        let authorization = signed.map(|event| {
            // `btoa` takes a character for each byte.
            let bytes: String = event.raw.bytes().map(char::from).collect();
            format!("Nostr {}", window().btoa(&bytes).unwrap_or_default())
        });
        let mut headers = Vec::new();
        if let Some(authorization) = &authorization {
            headers.push(("Authorization", authorization.as_str()));
        }
        if self.body.is_some() {
            headers.push(("Content-Type", "application/json"));
        }
        http::send(&self.url, &headers, self.body.as_deref()).await
    }
}
