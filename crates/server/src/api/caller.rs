//! Who is calling. A handler's arguments say who may: [`Reader`], [`Signed`], [`Member`], or with [`Proof`], any key.

use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use countersign_core::protocol::nip98::Call;
use countersign_core::team::Role;
use countersign_core::{Event, PublicKey};
use serde::de::DeserializeOwned;

use super::{Answer, Failure, bad_request, forbidden};
use crate::{Server, now};

/// A call with a valid NIP-98 signature, by any key. It may be a replay until [`Proof::spend`] says otherwise.
pub struct Proof {
    token: Event,
    body: String,
}

/// A call with a valid, unused NIP-98 signature. On a private server, a member's.
pub struct Signed(pub Caller);

/// A call by someone in the team or an admin, with a session or a signature.
pub struct Member(pub Caller);

/// Anyone, or on a private server, a member. It holds the call's body.
pub struct Reader(pub String);

pub struct Caller {
    pub key: PublicKey,
    body: String,
}

impl Caller {
    pub fn body<T: DeserializeOwned>(&self) -> Answer<T> {
        serde_json::from_str(&self.body).map_err(bad_request)
    }

    pub fn must_be_owner(&self, server: &Server) -> Answer<()> {
        match server.intake.authority() {
            authority if authority.is_at_least(Role::Owner, &self.key) => Ok(()),
            _ if server.has_team() => Err(forbidden("only an owner may do this")),
            _ => Err(forbidden("only an admin may do this")),
        }
    }
}

impl Proof {
    pub fn key(&self) -> PublicKey {
        self.token.author
    }

    pub fn body<T: DeserializeOwned>(&self) -> Answer<T> {
        serde_json::from_str(&self.body).map_err(bad_request)
    }

    /// This writes to the disk, so it comes after the checks that turn outsiders away.
    pub fn spend(self, server: &Server) -> Answer<Caller> {
        let is_unused = server.write(|tables| {
            tables.forget_lapsed_tokens(now())?;
            tables.use_token(&self.token.id, self.token.created_at)
        })?;
        if !is_unused {
            return Err(unauthorized("it has been used before"));
        }
        Ok(Caller {
            key: self.token.author,
            body: self.body,
        })
    }

    pub fn spend_as_member(self, server: &Server) -> Answer<Caller> {
        must_be_member(server, &self.key())?;
        self.spend(server)
    }
}

impl FromRequest<Arc<Server>> for Proof {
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
        let body = body_of(request).await?;
        let call = Call {
            method: method.as_str(),
            url: &url,
            body: &body,
        };
        match call.refusal(&token, now()) {
            Some(cause) => Err(unauthorized(&cause.to_string())),
            None => Ok(Self { token, body }),
        }
    }
}

impl FromRequest<Arc<Server>> for Signed {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Answer<Self> {
        let proof = Proof::from_request(request, server).await?;
        if server.is_private {
            must_be_member(server, &proof.key())?;
        }
        proof.spend(server).map(Self)
    }
}

impl FromRequest<Arc<Server>> for Member {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Answer<Self> {
        if token(request.headers()).is_some() {
            let proof = Proof::from_request(request, server).await?;
            return proof.spend_as_member(server).map(Self);
        }
        let key = server.caller_by_session(request.headers())?;
        let key = key.ok_or_else(|| Failure(StatusCode::UNAUTHORIZED, "sign in first".into()))?;
        must_be_member(server, &key)?;
        Ok(Self(Caller {
            key,
            body: body_of(request).await?,
        }))
    }
}

impl FromRequest<Arc<Server>> for Reader {
    type Rejection = Failure;

    async fn from_request(request: Request, server: &Arc<Server>) -> Answer<Self> {
        if !server.is_private {
            return body_of(request).await.map(Self);
        }
        let Member(caller) = Member::from_request(request, server).await?;
        Ok(Self(caller.body))
    }
}

fn must_be_member(server: &Server, key: &PublicKey) -> Answer<()> {
    if server.intake.authority().is_member(key) {
        Ok(())
    } else {
        Err(forbidden("this key is not in the team"))
    }
}

async fn body_of(request: Request) -> Answer<String> {
    String::from_request(request, &())
        .await
        .map_err(|rejection| bad_request(rejection.body_text()))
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
