//! Whether an agent that promised signs of life is giving them.
//!
//! Nobody stores a sign of life, so its absence means something only while the page was listening.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Fold;
use crate::protocol::lifecycle::AgentStatus;
use crate::verified::VerifiedEvent;
use crate::{PublicKey, Seconds};

/// An agent is silent once it has missed this many signs in a row.
const MISSED_SIGNS: Seconds = 3;
/// An idle connection is probed every 20 s. With no frame for this long, it is deaf or the computer is asleep.
const TRUSTED_FOR: Seconds = 30;

/// An unbroken stretch in which any sign of life would have arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listening {
    pub since: Seconds,
    /// When a relay last sent a frame.
    pub confirmed_at: Seconds,
}

impl Listening {
    pub fn new(now: Seconds) -> Self {
        Self {
            since: now,
            confirmed_at: now,
        }
    }

    /// A frame has come. After a gap, or with the clock set back, the stretch begins anew.
    pub fn confirm(&mut self, now: Seconds) {
        if !(self.confirmed_at..=self.until()).contains(&now) {
            self.since = now;
        }
        self.confirmed_at = now;
    }

    fn until(self) -> Seconds {
        self.confirmed_at + TRUSTED_FOR
    }
}

/// What is known of a running agent that promised signs of life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It gave a sign or a report lately.
    Heard,
    /// The page has not listened for long enough to say.
    Unconfirmed,
    Silent {
        since: Seconds,
        /// The page began to listen only then.
        or_earlier: bool,
    },
}

struct Sign {
    created_at: Seconds,
    /// By the viewer's clock, which may differ from the agent's.
    heard_at: Seconds,
}

#[derive(Default)]
pub(super) struct SignsOfLife {
    newest: HashMap<PublicKey, Sign>,
    listening: Option<Listening>,
}

impl SignsOfLife {
    /// Anyone can send an old sign again, so only a newer one counts.
    pub fn note(&mut self, verified: &VerifiedEvent) {
        let event = &verified.event;
        let held = self.newest.get(&event.author);
        if held.is_none_or(|held| held.created_at < event.created_at) {
            let sign = Sign {
                created_at: event.created_at,
                heard_at: verified.arrival / 1_000_000,
            };
            self.newest.insert(event.author, sign);
        }
    }
}

impl Fold {
    pub fn set_listening(&mut self, listening: Option<Listening>) {
        self.signs_of_life.listening = listening;
    }

    /// Nothing unless the agent is reported running, and has promised signs of life.
    pub fn presence(&self, agent: &PublicKey) -> Option<Presence> {
        let report = self.status_report(agent)?;
        if report.status() != Some(AgentStatus::Running) {
            return None;
        }
        let patience = self.promised_period(agent)?.saturating_mul(MISSED_SIGNS);
        // A report that is dated ahead must not put off the verdict.
        let reported_at =
            Some(report.created_at).filter(|&at| at.saturating_sub(patience) <= self.now);
        let sign = self.signs_of_life.newest.get(agent);
        let heard_at = sign.map(|sign| sign.heard_at).max(reported_at).unwrap_or(0);

        // Both ends are whole seconds, so only a greater difference is sure to be that long.
        if self.now.saturating_sub(heard_at) <= patience {
            return Some(Presence::Heard);
        }
        let Some(listening) = self.signs_of_life.listening else {
            return Some(Presence::Unconfirmed);
        };
        let since = heard_at.max(listening.since);
        let listened_for = self.now.min(listening.until()).saturating_sub(since);
        Some(if listened_for > patience {
            Presence::Silent {
                since,
                or_earlier: since > heard_at,
            }
        } else {
            Presence::Unconfirmed
        })
    }

    pub fn is_silent(&self, agent: &PublicKey) -> bool {
        matches!(self.presence(agent), Some(Presence::Silent { .. }))
    }

    /// A promise holds until the process ends, or another starts.
    fn promised_period(&self, agent: &PublicKey) -> Option<Seconds> {
        let mut newest_first = self.reports(agent).rev();
        let decisive = newest_first
            .find(|report| report.heartbeat_secs.is_some() || report.starts_or_ends_a_process())?;
        decisive.heartbeat_secs
    }
}
