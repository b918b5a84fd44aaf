//! Who is at the other end of a socket, and what they may read.

use countersign_core::protocol::kind;
use countersign_core::{Event, PublicKey, Seconds};

use crate::filter::Share;
use crate::session::origin_of;
use crate::token::Token;
use crate::{Server, admission};

/// How far from the server's clock a NIP-42 event may be dated.
const AUTH_WINDOW: Seconds = 600;
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

pub enum Identity {
    Nobody,
    Session(Token),
    /// Proved by NIP-42.
    Key(PublicKey),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Nothing,
    Part(Share),
    Everything,
}

impl Server {
    pub(crate) fn access_of(&self, identity: &Identity) -> rusqlite::Result<Access> {
        let key = match identity {
            _ if !self.is_private => return Ok(Access::Everything),
            Identity::Nobody => None,
            Identity::Session(token) => self.session_key(token)?,
            Identity::Key(key) => Some(*key),
        };
        let authority = self.intake.authority();
        match (key, identity) {
            (Some(key), _) if authority.is_member(&key) => Ok(Access::Everything),
            (Some(key), Identity::Key(_)) => self.read(|tables| {
                // An agent's proven owner is let in to report on it.
                if !admission::is_known(tables, &authority, &key)? {
                    return Ok(Access::Nothing);
                }
                let has_team = tables.active_agent(&key)?.is_some();
                Ok(Access::Part(Share { key, has_team }))
            }),
            _ => Ok(Access::Nothing),
        }
    }
}

/// Why an event does not answer a NIP-42 challenge.
pub fn auth_fault(event: &Event, challenge: &str, base_url: &str, now: Seconds) -> Option<String> {
    // Another relay could pass our challenge on as its own, so the event must name us. On our own machine, that may
    // be without the proxy.
    let named = event.tag("relay").and_then(origin_of);
    let names_us = named.is_some_and(|named| {
        LOOPBACK.contains(&named.1.as_str()) || Some(named) == origin_of(base_url)
    });
    if event.kind != kind::RELAY_AUTH || event.tag("challenge") != Some(challenge) {
        Some("it does not answer this connection's challenge".into())
    } else if !names_us {
        Some(format!(
            "its relay tag must be {}",
            base_url.replacen("http", "ws", 1)
        ))
    } else if event.created_at.abs_diff(now) > AUTH_WINDOW {
        Some(format!(
            "it must be dated within {AUTH_WINDOW} s of the server's clock"
        ))
    } else if !event.is_genuine() {
        Some("bad id or signature".into())
    } else {
        None
    }
}
