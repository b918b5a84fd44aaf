//! Frames wait here, so that a relay's rate limit is never the reason for a gap.

use std::collections::VecDeque;

use crate::Millis;

/// `(frames, per)`, each a little under what deployed relays allow: 30 a second, and 50 in 5 seconds.
const USUAL: (usize, Millis) = (25, 1000);
const SLOW: (usize, Millis) = (45, 5250);

#[derive(Default)]
pub(super) struct Pace {
    pub slow: bool,
    sent: VecDeque<Millis>,
}

impl Pace {
    /// The earliest time at which another frame may go.
    pub fn free_at(&self) -> Millis {
        let windows = [Some(USUAL), self.slow.then_some(SLOW)]
            .into_iter()
            .flatten();
        windows
            .filter_map(|(frames, per)| Some(self.sent.iter().nth_back(frames - 1)? + per))
            .max()
            .unwrap_or(0)
    }

    pub fn forget(&mut self) {
        self.sent.clear();
    }

    pub fn note(&mut self, now: Millis) {
        if self.sent.len() == SLOW.0 {
            self.sent.pop_front();
        }
        self.sent.push_back(now);
    }
}

/// How long to wait after this many failures in a row.
pub(crate) fn backoff(failures: u32) -> Millis {
    (250 << failures.min(6)).min(10_000)
}
