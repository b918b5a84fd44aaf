//! Signs of life are passed on and never stored. Only each agent's newest is remembered.

use std::collections::HashMap;

use countersign_core::verified::VerifiedEvent;
use countersign_core::{Event, PublicKey, Seconds};

use crate::admission::Refusal;

/// How far a sign's date may be from the server's clock.
const MAX_SKEW: Seconds = 15 * 60;

#[derive(Default)]
pub struct NewestSigns(HashMap<PublicKey, VerifiedEvent>);

impl NewestSigns {
    /// Anyone can send an old sign again. That must neither revive its agent nor use up its allowance.
    pub fn is_news(&self, sign: &Event, now: Seconds) -> Result<bool, Refusal> {
        if sign.created_at.abs_diff(now) > MAX_SKEW {
            let cause = "A sign of life must be dated within 15 minutes of now. Check the clock.";
            return Err(Refusal::Invalid(cause.into()));
        }
        let newest = self.0.get(&sign.author);
        Ok(newest.is_none_or(|newest| newest.event.created_at < sign.created_at))
    }

    pub fn note(&mut self, sign: &Event, now: Seconds) {
        // An arrival is in microseconds.
        self.0.insert(
            sign.author,
            VerifiedEvent {
                event: sign.clone(),
                arrival: now * 1_000_000,
                owner: None,
            },
        );
    }

    pub fn of(&self, agent: &PublicKey) -> Option<&VerifiedEvent> {
        self.0.get(agent)
    }
}
