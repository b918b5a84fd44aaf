//! Kind 44201: an agent started, stopped or crashed.

use std::cmp::Reverse;
use std::sync::Arc;

use super::words;
use crate::json::Json;
use crate::{Event, EventId, PublicKey, Seconds, keys};

words!(AgentStatus { Crashed = "crashed", Stopped = "stopped", Running = "running", Unknown = "unknown" });

/// Each known type, the status after it, and what it says of the agent. Within one second, the first five
/// happen in this order, and the rest after them.
pub const TYPES: [(&str, AgentStatus, &str); 10] = [
    ("stopped", AgentStatus::Stopped, "stopped"),
    ("shutdown", AgentStatus::Stopped, "shut down"),
    ("crashed", AgentStatus::Crashed, "was reported crashed"),
    ("started", AgentStatus::Running, "started"),
    ("restarted", AgentStatus::Running, "restarted"),
    (
        "turn_cancelled",
        AgentStatus::Running,
        "had its turn cancelled",
    ),
    (
        "turn_cancel_noop",
        AgentStatus::Running,
        "was told to cancel, and had no turn running",
    ),
    (
        "session_rotated",
        AgentStatus::Running,
        "dropped its context while idle",
    ),
    (
        "session_rotate_noop",
        AgentStatus::Running,
        "was told to drop its context, and had none",
    ),
    (
        "session_rotated_in_flight",
        AgentStatus::Running,
        "had its turn stopped and its context dropped",
    ),
];
const ORDERED_TYPES: usize = 5;

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub id: EventId,
    pub signer: PublicKey,
    pub created_at: Seconds,
    pub agent: PublicKey,
    pub channel: String,
    /// Content's `type`, as written.
    pub what: String,
    /// A claim, which is shown only where it names the proven owner.
    pub actor: Option<PublicKey>,
    pub raw: Arc<str>,
}

/// Other proposals use the same kind, without an `agent` tag.
pub fn is_ours(event: &Event) -> bool {
    event.tags_named("agent").next().is_some()
}

impl Report {
    pub fn read(event: &Event, content: &Json) -> Result<Self, String> {
        let only = |name| match (event.tags_named(name).count(), event.tag(name)) {
            (1, Some(value)) => Ok(value),
            (1, None) => Err(format!("Its `{name}` tag has no value.")),
            (found, _) => Err(format!(
                "It needs exactly one `{name}` tag, and has {found}."
            )),
        };
        let channel = only("h")?;
        let _ = only("p")?;
        let agent = only("agent")?;
        if content.text("agent") != Some(agent) {
            return Err("Its content's `agent` must equal its `agent` tag.".into());
        }
        Ok(Self {
            id: event.id,
            signer: event.author,
            created_at: event.created_at,
            agent: keys::from_hex(agent).ok_or("Its `agent` tag must be a public key in hex.")?,
            channel: channel.to_owned(),
            what: content
                .text("type")
                .ok_or("Its content needs a `type`, such as \"started\".")?
                .to_owned(),
            actor: content.text("actor").and_then(keys::from_hex),
            raw: event.raw.clone(),
        })
    }

    fn known(&self) -> Option<usize> {
        TYPES.iter().position(|(word, ..)| *word == self.what)
    }

    pub fn order(&self) -> (Seconds, usize, Reverse<EventId>) {
        (
            self.created_at,
            self.known()
                .map_or(ORDERED_TYPES, |at| at.min(ORDERED_TYPES)),
            Reverse(self.id),
        )
    }

    /// Nothing where the type leaves the status as it was.
    pub fn status(&self) -> Option<AgentStatus> {
        self.known().map(|at| TYPES[at].1)
    }

    /// Completes a sentence that starts with the agent's name.
    pub fn predicate(&self) -> String {
        self.known().map_or_else(
            || format!("reported “{}”", self.what),
            |at| TYPES[at].2.to_owned(),
        )
    }

    /// Whether the type is one that a person's command brings about.
    pub fn follows_a_command(&self) -> bool {
        self.known().is_some_and(|at| at >= ORDERED_TYPES)
    }
}
