//! NIP-OA: an owner's signed statement that an agent is theirs.

use super::kind;
use crate::draft::sign_digest;
use crate::event::{is_signed_by, sha256};
use crate::{Event, Keys, PublicKey, keys};

/// The owner who attests the event's author, if the proof is valid for this very event.
pub fn proven_owner(event: &Event) -> Option<PublicKey> {
    if !matches!(event.kind, kind::PROFILE | kind::LIFECYCLE) {
        return None;
    }
    let mut tags = event.tags_named("auth");
    let ([_, owner_hex, conditions, signature], None) = (tags.next()?, tags.next()) else {
        return None;
    };
    let owner = keys::from_hex(owner_hex)
        .filter(|owner| owner.to_hex() == *owner_hex && *owner != event.author)?;
    let holds = clauses(conditions)?
        .iter()
        .all(|clause| clause.holds_for(event));
    (holds && is_signed_by(&owner, &digest(&event.author, conditions), signature)).then_some(owner)
}

/// The `auth` tag that an agent puts on its profile or its lifecycle events.
pub fn issue(
    owner: &Keys,
    agent: &PublicKey,
    conditions: &str,
) -> Result<[String; 4], &'static str> {
    if owner.public_key() == *agent {
        return Err("an agent cannot be its own owner");
    }
    clauses(conditions).ok_or(
        "conditions are clauses such as kind=0, created_at<T or created_at>T, joined by &",
    )?;
    Ok([
        "auth".into(),
        owner.public_key().to_hex(),
        conditions.into(),
        sign_digest(owner, &digest(agent, conditions)),
    ])
}

fn digest(agent: &PublicKey, conditions: &str) -> [u8; 32] {
    sha256(&format!("nostr:agent-auth:{agent}:{conditions}"))
}

enum Clause {
    Kind(u64),
    Before(u64),
    After(u64),
}

impl Clause {
    fn parse(text: &str) -> Option<Self> {
        let number = |prefix| {
            let digits = text.strip_prefix(prefix)?;
            digits
                .parse::<u64>()
                .ok()
                .filter(|number| number.to_string() == digits)
        };
        let before = || number("created_at<").map(Self::Before);
        number("kind=")
            .map(Self::Kind)
            .or_else(before)
            .or_else(|| number("created_at>").map(Self::After))
    }

    fn holds_for(&self, event: &Event) -> bool {
        match *self {
            Self::Kind(kind) => u64::from(event.kind) == kind,
            Self::Before(time) => event.created_at < time,
            Self::After(time) => event.created_at > time,
        }
    }
}

fn clauses(conditions: &str) -> Option<Vec<Clause>> {
    if conditions.is_empty() {
        Some(Vec::new())
    } else {
        conditions.split('&').map(Clause::parse).collect()
    }
}
