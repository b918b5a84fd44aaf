//! Making one-time links, and finding the one that a token belongs to.

use std::fmt::Write;
use std::net::{IpAddr, SocketAddr};

use axum::Json;
use axum::extract::{ConnectInfo, FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use countersign_core::Seconds;
use countersign_core::team::Role;
use countersign_core::team::joining::Purpose;
use qrcode::{Color, QrCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::caller::Member;
use super::{Answer, Failure, Shared, bad_request, forbidden};
use crate::authority::Authority;
use crate::store::Link;
use crate::token::Token;
use crate::{Server, now};

pub const LINK_LIFE: Seconds = 24 * 3600;

/// The caller's address. A proxy on our own machine says whose call it passes on.
pub struct Peer(IpAddr);

impl<S: Sync> FromRequestParts<S> for Peer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let connection = parts.extensions.get::<ConnectInfo<SocketAddr>>();
        let direct = connection
            .ok_or_else(|| bad_request("the caller has no address"))?
            .ip()
            .to_canonical();
        // The caller may have written all but the last, which the proxy added.
        let line = parts.headers.get_all("x-forwarded-for").iter().next_back();
        let forwarded =
            line.and_then(|line| line.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        Ok(Self(
            forwarded.filter(|_| direct.is_loopback()).unwrap_or(direct),
        ))
    }
}

#[derive(Deserialize)]
struct Wanted {
    purpose: String,
    role: Option<String>,
    person: Option<String>,
}

pub async fn make(State(server): Shared, Member(caller): Member) -> Answer {
    let wanted: Wanted = caller.body()?;
    let purpose = Purpose::from_word(&wanted.purpose).filter(|purpose| *purpose != Purpose::Setup);
    let purpose = purpose.ok_or_else(|| bad_request("purpose must be invite, device or agent"))?;
    let role = Role::from_word(wanted.role.as_deref().unwrap_or("approver"));
    let link = Link {
        purpose,
        role: role.ok_or_else(|| bad_request("role must be viewer, approver or owner"))?,
        person: wanted.person.filter(|_| purpose == Purpose::Device),
        made_by: Some(caller.key),
        expires_at: now() + LINK_LIFE,
    };
    if !is_backed(&server.intake.authority(), &link) {
        return Err(forbidden(
            "only an owner of a team makes links, but for a link for one's own further device",
        ));
    }
    let token = Token::random();
    server.write(|tables| tables.add_link(&token, &link, now()))?;
    let url = server.site.link(purpose, &token);
    Ok(Json(
        json!({ "link": url, "expires_at": link.expires_at, "qr": qr_code(&url) }),
    ))
}

/// Whether its maker may make this link today.
fn is_backed(authority: &Authority, link: &Link) -> bool {
    let Some(team) = authority.team() else {
        return link.purpose == Purpose::Setup;
    };
    let Some(maker) = link.made_by.and_then(|key| team.person(&key)) else {
        return false;
    };
    match link.purpose {
        Purpose::Device => {
            let person = link.person.as_ref().and_then(|id| team.person_with_id(id));
            person.is_some_and(|person| maker.role == Role::Owner || person.id == maker.id)
        }
        _ => maker.role == Role::Owner,
    }
}

/// The link that a token belongs to, if it is for one of these purposes.
pub fn find(
    server: &Server,
    Peer(from): Peer,
    token: &Token,
    purposes: &[Purpose],
) -> Answer<Link> {
    let link = server.read(|tables| tables.link(token, now()))?;
    let is_usable = |link: &Link| {
        let is_in_time = link.purpose != Purpose::Setup || server.awaits_setup();
        is_in_time
            && purposes.contains(&link.purpose)
            && is_backed(&server.intake.authority(), link)
    };
    match server.guesses.limit(from, now(), || link.filter(is_usable)) {
        Ok(link) => link.ok_or_else(used),
        Err(wait) => Err(Failure(
            StatusCode::TOO_MANY_REQUESTS,
            format!("too many wrong links were tried. Wait {wait} s"),
        )),
    }
}

pub fn used() -> Failure {
    Failure(
        StatusCode::GONE,
        "this link has been used, or has expired. Ask for a new one".into(),
    )
}

#[derive(Deserialize)]
struct Presented {
    token: Token,
}

/// What a link is for. The page asks before it makes a passkey, and the link is not used up.
pub async fn describe(State(server): Shared, peer: Peer, body: String) -> Answer {
    let Presented { token } = serde_json::from_str(&body).map_err(bad_request)?;
    let link = find(&server, peer, &token, Purpose::ALL)?;
    let authority = server.intake.authority();
    let team = authority.team();
    let person = link.person.and_then(|id| team?.person_with_id(&id));
    Ok(Json(json!({
        "purpose": link.purpose.word(),
        "team": team.map(|team| &team.name),
        "role": link.role.word(),
        "name": person.map(|person| &person.name),
    })))
}

/// The code's width in squares, and an SVG path of its dark ones. Made here, it adds nothing to the page's size.
fn qr_code(text: &str) -> Option<Value> {
    let code = QrCode::new(text).ok()?;
    let width = code.width();
    let mut path = String::new();
    for (at, colour) in code.to_colors().into_iter().enumerate() {
        if colour == Color::Dark {
            write!(path, "M{} {}h1v1h-1z", at % width, at / width).ok()?;
        }
    }
    Some(json!({ "width": width, "path": path }))
}
