//! NIP-98: who is calling.

use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use countersign_core::protocol::nip98::Call;
use countersign_core::{Event, PublicKey};
use serde::de::DeserializeOwned;

use super::{Answer, Failure, bad_request};
use crate::{Server, now};

/// A call with a valid, unused NIP-98 signature.
pub struct Signed {
    pub by: PublicKey,
    body: String,
}

impl FromRequest<Arc<Server>> for Signed {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Answer<Self> {
        let token = token(request.headers()).ok_or_else(|| {
            unauthorized("the Authorization header must be `Nostr <base64 of the event>`")
        })?;
        let method = request.method().clone();
        let url = format!(
            "{}{}",
            server.site.base_url(request.headers()),
            request.uri()
        );
        let body = String::from_request(request, server)
            .await
            .map_err(|rejection| bad_request(rejection.body_text()))?;
        if let Some(cause) = (Call {
            method: method.as_str(),
            url: &url,
            body: &body,
        })
        .refusal(&token, now())
        {
            return Err(unauthorized(&cause.to_string()));
        }
        let is_unused = server.write(|tables| {
            tables.forget_lapsed_tokens(now())?;
            tables.use_token(&token.id, token.created_at)
        })?;
        if is_unused {
            Ok(Self {
                by: token.author,
                body,
            })
        } else {
            Err(unauthorized("it has been used before"))
        }
    }
}

impl Signed {
    pub fn admins_body<T: DeserializeOwned>(&self, server: &Server) -> Answer<T> {
        if !server.intake.trust().admins.admits(&self.by) {
            return Err(Failure(
                StatusCode::FORBIDDEN,
                "only an admin may do this".into(),
            ));
        }
        serde_json::from_str(&self.body).map_err(bad_request)
    }
}

fn token(headers: &HeaderMap) -> Option<Event> {
    let encoded = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .strip_prefix("Nostr ")?;
    let bytes = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    Event::parse(str::from_utf8(&bytes).ok()?).ok()
}

fn unauthorized(cause: &str) -> Failure {
    Failure(
        StatusCode::UNAUTHORIZED,
        format!("the NIP-98 event is refused: {cause}"),
    )
}
