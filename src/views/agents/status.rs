//! What an agent's card says of it now.

use countersign_core::fold::{Fold, Presence};
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::{PublicKey, Seconds};

use crate::platform::time;
use crate::ui::{Icon, capitalized};

/// An agent that gives no signs of life, and reported longer ago than this, may have died without a word.
const CURRENT_FOR: Seconds = 3600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status {
    pub reported: AgentStatus,
    reported_at: Option<Seconds>,
    presence: Option<Presence>,
    /// The page is live, and the report or a sign of life is fresh.
    pub is_current: bool,
}

impl Status {
    pub fn of(fold: &Fold, agent: &PublicKey, is_live: bool) -> Self {
        let (reported, reported_at) = fold.status(agent);
        let presence = fold.presence(agent);
        let is_fresh = match presence {
            Some(presence) => presence != Presence::Unconfirmed,
            None => reported_at.is_some_and(|at| fold.now() < at + CURRENT_FOR),
        };
        Self {
            reported,
            reported_at,
            presence,
            is_current: is_live && is_fresh,
        }
    }

    pub fn is_silent(self) -> bool {
        matches!(self.presence, Some(Presence::Silent { .. }))
    }

    pub fn tone(self) -> &'static str {
        match self.reported {
            _ if self.is_silent() => "warning",
            AgentStatus::Crashed => "danger",
            AgentStatus::Stopped => "firm",
            AgentStatus::Running if self.is_current => "good",
            AgentStatus::Running | AgentStatus::Unknown => "",
        }
    }

    pub fn sign(self) -> Icon {
        if self.is_silent() {
            Icon::Alert
        } else {
            sign_of(self.reported)
        }
    }

    pub fn words(self, now: Seconds) -> String {
        let Some(at) = self.reported_at else {
            return "Status unknown: no report".into();
        };
        let word = self.reported.word();
        let ago = time::ago(at, now);
        if let Some(Presence::Silent { since, or_earlier }) = self.presence {
            let doubt = if or_earlier { " or earlier" } else { "" };
            let since = time::clock_time(since, now);
            format!("Silent since {since}{doubt}, last report {ago}")
        } else if self.is_current {
            format!("{}, reported {ago}", capitalized(word))
        } else {
            format!("Last reported {word}, {ago}")
        }
    }
}

pub fn sign_of(status: AgentStatus) -> Icon {
    match status {
        AgentStatus::Running => Icon::Running,
        AgentStatus::Stopped => Icon::Stopped,
        AgentStatus::Crashed => Icon::Failed,
        AgentStatus::Unknown => Icon::Unknown,
    }
}
