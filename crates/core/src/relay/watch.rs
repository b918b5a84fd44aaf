//! One query on one relay: its live subscription, its walks, and how far it is known to be complete.

use super::filter::Query;
use super::pace::backoff;
use super::walk::{Page, Walk};
use crate::{Millis, Seconds};

/// How far before its mark a catch-up goes before history counts as in. Publishers' clocks differ.
const CATCH_UP: Seconds = 15 * 60;
/// How far back the background sweep goes. Deployed relays take events backdated by this much.
const SWEEP: Seconds = 7 * 24 * 3600;
const MAX_WALKS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Live {
    Wanted,
    Asked,
    Open(String),
    NotNeeded,
}

pub(super) struct Failure {
    pub cause: String,
    pub retry_at: Millis,
    count: u32,
}

pub(super) struct Watch {
    pub query: Query,
    pub key: String,
    pub live: Live,
    /// The first one runs. Together they cover all that may be missing before `mark`.
    pub walks: Vec<Walk>,
    /// A page of the first walk is on its way.
    pub paging: bool,
    /// Something may have been missed since the walks began, so another must follow.
    needs_catch_up: Option<Seconds>,
    mark: Seconds,
    pub gap: Option<Seconds>,
    pub failure: Option<Failure>,
}

impl Watch {
    pub fn new(query: Query, checkpoint: Seconds) -> Self {
        let key = query.key();
        let live = Live::NotNeeded;
        let walks = Vec::new();
        let mut watch = Self {
            query,
            key,
            live,
            walks,
            paging: false,
            needs_catch_up: None,
            mark: checkpoint,
            gap: None,
            failure: None,
        };
        watch.restart();
        watch
    }

    /// The socket is new. Unfinished walks go on from where they were.
    pub fn restart(&mut self) {
        self.live = if self.query.live {
            Live::Wanted
        } else {
            Live::NotNeeded
        };
        self.paging = false;
        self.failure = None;
        self.distrust_recent();
    }

    /// Live events may have been missed from now on.
    pub fn distrust_recent(&mut self) {
        let from = [Some(self.mark), self.needs_catch_up, self.gap]
            .into_iter()
            .flatten()
            .min();
        self.needs_catch_up = from.filter(|_| self.query.history);
    }

    /// Call once the live subscriptions are open, so that nothing falls between them and the walk.
    pub fn begin_catch_up(&mut self) {
        let Some(from) = self.needs_catch_up.take_if(|_| !self.paging) else {
            return;
        };
        let mut walk = Walk::new(from.saturating_sub(SWEEP), from.saturating_sub(CATCH_UP));
        for sweep in self.walks.extract_if(.., |earlier| !earlier.is_urgent()) {
            walk.floor = walk.floor.min(sweep.floor);
        }
        if walk.floor == 0 && walk.urgent_to == 0 {
            self.walks.clear();
        }
        self.gap = None;
        self.walks.insert(0, walk);
    }

    /// Walks again from the top, in the background.
    pub fn recheck(&mut self, from: Seconds) {
        // A walk that has begun has passed the top already.
        if self.query.history && self.walks.len() < MAX_WALKS {
            self.walks
                .push(Walk::new(from.saturating_sub(CATCH_UP), Seconds::MAX));
        }
    }

    pub fn sweep(&mut self) {
        self.recheck(self.mark.saturating_sub(SWEEP));
    }

    pub fn take(&mut self, page: &Page) {
        let Some(walk) = self.walks.first_mut() else {
            return;
        };
        walk.take(page, &self.query);
        self.gap = self.gap.into_iter().chain(walk.gap).min();
        if walk.is_done() {
            self.walks.remove(0);
        } else if !walk.is_urgent() {
            self.walks.rotate_left(1);
        }
    }

    /// The viewer's clock may be fast, and an event may be dated ahead, so the mark trusts neither alone.
    pub fn heard(&mut self, created_at: Seconds, now: Millis) {
        self.mark = self.mark.max(created_at.min(now / 1000));
    }

    pub fn fail(&mut self, cause: String, now: Millis) {
        let count = self.failure.as_ref().map_or(1, |failure| failure.count + 1);
        self.failure = Some(Failure {
            cause,
            retry_at: now + backoff(count + 1),
            count,
        });
    }

    pub fn is_subscribed(&self) -> bool {
        matches!(self.live, Live::Open(_) | Live::NotNeeded)
    }

    pub fn is_loading(&self) -> bool {
        let urgent = |walk: &Walk| walk.urgent_to != Seconds::MAX && walk.is_urgent();
        !self.is_subscribed() || self.needs_catch_up.is_some() || self.walks.iter().any(urgent)
    }

    /// The second up to which nothing is missing.
    pub fn checkpoint(&self) -> Option<Seconds> {
        (self.query.history && !self.is_loading() && self.walks.is_empty() && self.gap.is_none())
            .then_some(self.mark)
    }
}
