//! Paging backwards through history.
//!
//! A short page proves nothing, since caps are silent. So a walk repeats its oldest second until a page
//! brings nothing older. If one second may hold more than a page, a [`Crowd`] asks for it in parts.

use super::filter::{Filter, Query};
use super::frame::Hint;
use crate::{Event, Seconds};

const FIRST_LIMIT: usize = 500;
const MAX_LIMIT: usize = 4000;
/// Without other evidence, a page shorter than this was not cut by a cap.
const SMALLEST_CAP: usize = 10;
const MAX_PARTS: usize = 200;

/// What came in answer to one request.
#[derive(Clone, Debug, Default)]
pub(super) struct Page {
    pub asked: Filter,
    count: usize,
    oldest: Option<Seconds>,
    /// How many events share the oldest second.
    at_oldest: usize,
    /// The relay sent an event dated exactly `until`. Most do, and some never.
    pub reached_until: bool,
    pub hint: Option<Hint>,
}

impl Page {
    pub fn new(asked: Filter) -> Self {
        Self {
            asked,
            ..Self::default()
        }
    }

    pub fn add(&mut self, event: &Event) {
        let at = event.created_at;
        if self.asked.since.is_some_and(|since| at < since)
            || self.asked.until.is_some_and(|until| at > until)
        {
            return;
        }
        self.count += 1;
        self.reached_until |= self.asked.until == Some(at);
        if self.oldest.is_none_or(|oldest| at < oldest) {
            self.oldest = Some(at);
            self.at_oldest = 0;
        }
        self.at_oldest += usize::from(self.oldest == Some(at));
    }

    fn is_full(&self) -> bool {
        self.count >= self.asked.limit || self.hint == Some(Hint::More)
    }
}

/// A second whose events alone filled a page.
struct Crowd {
    second: Seconds,
    cap: usize,
    /// There is evidence that the page was cut.
    proven: bool,
    parts: Vec<Filter>,
    found: usize,
    /// Some part that cannot be split further still filled a page.
    stuck: bool,
}

impl Crowd {
    fn take(&mut self, page: &Page, query: &Query) {
        let Some(part) = self.parts.pop() else { return };
        self.cap = self.cap.max(page.count);
        let passed = page.oldest.is_none_or(|oldest| oldest < self.second);
        if passed || page.hint == Some(Hint::Finish) || (page.count < self.cap && !page.is_full()) {
            self.found += if passed { 0 } else { page.count };
            return;
        }
        let authors = if part.authors.is_empty() {
            &query.authors_that_matter
        } else {
            &part.authors
        };
        if part.kinds.len() > 1 {
            self.parts.extend(part.kinds.iter().map(|&kind| Filter {
                kinds: vec![kind],
                ..part.clone()
            }));
        } else if part.authors.len() != 1 && (1..=MAX_PARTS).contains(&authors.len()) {
            self.parts
                .extend(authors.iter().map(|&author| part.clone().by(&[author])));
        } else {
            self.found += page.count;
            self.stuck = true;
        }
    }
}

pub(super) struct Walk {
    /// Events before this are known already.
    pub floor: Seconds,
    /// Until the walk has passed this second, history is not in. Below it, the walk sweeps for backdated events.
    pub urgent_to: Seconds,
    /// The newest second that may still have unseen events. Nothing before the first page.
    cursor: Option<Seconds>,
    limit: usize,
    /// The size of the last page, if it began before its oldest second and so may have been cut there.
    last_size: Option<usize>,
    /// A second that we stepped past. The next page shows whether it was cut.
    suspect: Option<Crowd>,
    crowd: Option<Crowd>,
    at_end: bool,
    /// The oldest second whose events could not all be fetched.
    pub gap: Option<Seconds>,
}

impl Walk {
    pub fn new(floor: Seconds, urgent_to: Seconds) -> Self {
        Self {
            floor,
            urgent_to,
            cursor: None,
            limit: FIRST_LIMIT,
            last_size: None,
            suspect: None,
            crowd: None,
            at_end: false,
            gap: None,
        }
    }

    pub fn is_done(&self) -> bool {
        self.at_end && self.crowd.is_none()
    }

    pub fn is_urgent(&self) -> bool {
        let crowded = self
            .suspect
            .iter()
            .chain(&self.crowd)
            .map(|crowd| crowd.second)
            .max();
        crowded
            .or(self.cursor)
            .is_none_or(|second| second >= self.urgent_to)
    }

    /// `slack` is 1 until the relay has shown that its `until` is inclusive.
    pub fn next_filter(&self, query: &Query, slack: Seconds) -> Filter {
        let (filter, second) = match self
            .crowd
            .as_ref()
            .and_then(|crowd| Some((crowd.parts.last()?, crowd.second)))
        {
            Some((part, second)) => (part, Some(second)),
            None => (&query.filter, self.cursor),
        };
        Filter {
            since: (self.floor > 0).then_some(self.floor),
            until: second.map(|at| at + slack),
            limit: self.limit,
            ..filter.clone()
        }
    }

    pub fn take(&mut self, page: &Page, query: &Query) {
        match &mut self.crowd {
            Some(crowd) => crowd.take(page, query),
            None => self.advance(page, query),
        }
        if let Some(crowd) = self.crowd.take_if(|crowd| crowd.parts.is_empty())
            && crowd.stuck
            && (crowd.proven || crowd.found > crowd.cap)
        {
            self.gap = Some(crowd.second);
        }
    }

    fn advance(&mut self, page: &Page, query: &Query) {
        if let Some(mut suspect) = self.suspect.take() {
            suspect.proven |= page.count > 0;
            self.crowd = (suspect.proven || suspect.cap >= SMALLEST_CAP).then_some(suspect);
        }
        let last_size = std::mem::replace(
            &mut self.last_size,
            (page.at_oldest < page.count).then_some(page.count),
        );
        let Some(oldest) = page.oldest.filter(|_| page.hint != Some(Hint::Finish)) else {
            self.at_end = true;
            self.gap = if page.hint == Some(Hint::More) {
                Some(self.floor)
            } else {
                self.gap
            };
            return;
        };
        let may_grow = page.count >= self.limit && self.limit < MAX_LIMIT;
        if may_grow {
            self.limit *= 2;
        }
        if may_grow || self.cursor.is_none_or(|cursor| oldest < cursor) {
            self.cursor = Some(oldest);
            return;
        }
        let proven = page.is_full() || last_size == Some(page.count);
        let suspect = Crowd {
            second: oldest,
            cap: page.count,
            proven,
            parts: vec![query.filter.clone()],
            found: 0,
            stuck: false,
        };
        self.cursor = oldest.checked_sub(1).filter(|&next| next >= self.floor);
        if self.cursor.is_some() {
            self.suspect = Some(suspect);
        } else {
            self.at_end = true;
            self.crowd = (suspect.proven || suspect.cap >= SMALLEST_CAP).then_some(suspect);
        }
    }
}
