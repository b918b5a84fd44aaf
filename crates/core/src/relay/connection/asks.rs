//! Requests for events: which to send next, and what each answer or failure means.

use super::{ANSWER_TIMEOUT, BURST, Connection, OK_TIMEOUT, Output, PROBE_AFTER};
use crate::relay::filter::Filter;
use crate::relay::frame::Hint;
use crate::relay::walk::Page;
use crate::relay::watch::{Live, Watch};
use crate::{Event, Millis, Seconds};

/// How many stored events a live subscription or a probe asks for.
const GLANCE: usize = 10;
const MAX_PAGES_AT_ONCE: usize = 3;
const MAX_FILTERS: usize = 10;
/// A probe sees only the newest events. After this many with no live event, a sweep looks for backdated ones.
const PROBES_PER_SWEEP: u32 = 30;

pub(super) enum Purpose {
    /// By the key of the watch, as is `Page`.
    Live(String),
    Page(String),
    Probe {
        found_news: bool,
    },
    Fetch(u32),
}

pub(super) struct Ask {
    pub subscription: String,
    pub purpose: Purpose,
    page: Page,
    /// It asks for one second more than it needs, in case `until` is exclusive.
    has_slack: bool,
    pub deadline: Millis,
}

impl Connection {
    pub(super) fn heard(&mut self, now: Millis, subscription: &str, event: &Event, is_news: bool) {
        let mut key = None;
        if let Some(at) = self
            .asks
            .iter()
            .position(|ask| ask.subscription == subscription)
        {
            // A relay answers in turn, so while one page flows, those asked after it are not late.
            self.asks[at..]
                .iter_mut()
                .for_each(|ask| ask.deadline = now + ANSWER_TIMEOUT);
            let ask = &mut self.asks[at];
            ask.page.add(event);
            match &mut ask.purpose {
                Purpose::Page(watched) => key = Some(&*watched),
                Purpose::Probe { found_news } => *found_news |= is_news,
                Purpose::Live(_) | Purpose::Fetch(_) => {}
            }
        }
        let is_live =
            |watch: &Watch| matches!(&watch.live, Live::Open(open) if open == subscription);
        let Some(watch) = self
            .watches
            .iter_mut()
            .find(|watch| Some(&watch.key) == key || is_live(watch))
        else {
            return;
        };
        watch.heard(event.created_at, now);
        if key.is_none() {
            self.last_proof = now;
            self.quiet_probes = 0;
            self.burst = (self.burst.0 + 1, self.burst.1.min(event.created_at));
            self.recheck_at = self
                .recheck_at
                .or((self.burst.0 >= BURST).then_some(now + PROBE_AFTER));
        }
    }

    pub(super) fn take_ask(&mut self, subscription: &str) -> Option<Ask> {
        self.asks
            .iter()
            .position(|ask| ask.subscription == subscription)
            .map(|at| self.asks.remove(at))
    }

    fn watch(&mut self, key: &str) -> Option<&mut Watch> {
        self.watches.iter_mut().find(|watch| watch.key == key)
    }

    pub(super) fn answered(&mut self, now: Millis, mut ask: Ask, hint: Option<Hint>) {
        if !matches!(ask.purpose, Purpose::Live(_)) {
            self.unsubscribe(&ask.subscription);
        }
        match ask.purpose {
            Purpose::Live(key) => {
                let Some(watch) = self.watch(&key) else {
                    return;
                };
                watch.live = Live::Open(ask.subscription);
                watch.failure = None;
            }
            Purpose::Page(key) => {
                // The slack second took up room on this page, so it is asked for again without.
                let had_slack = ask.page.reached_until && ask.has_slack;
                self.until_is_inclusive |= ask.page.reached_until;
                self.failures = 0;
                ask.page.hint = hint;
                let Some(watch) = self.watch(&key) else {
                    return;
                };
                watch.paging = false;
                watch.failure = None;
                if !had_slack {
                    watch.take(&ask.page);
                }
            }
            Purpose::Probe { found_news: true } => {
                self.closed(now, "The relay stopped sending live events.")
            }
            Purpose::Probe { .. } => {
                self.last_proof = now;
                self.quiet_probes = (self.quiet_probes + 1) % PROBES_PER_SWEEP;
                if self.quiet_probes == 0 {
                    self.watches.iter_mut().for_each(Watch::sweep);
                }
            }
            Purpose::Fetch(ticket) => self.outputs.push_back(Output::Fetched {
                ticket,
                complete: true,
            }),
        }
    }

    pub(super) fn failed(&mut self, now: Millis, purpose: Purpose, cause: String) {
        match purpose {
            Purpose::Live(key) => {
                let Some(watch) = self.watch(&key) else {
                    return;
                };
                watch.live = Live::Wanted;
                watch.fail(cause, now);
                self.watches.iter_mut().for_each(Watch::distrust_recent);
            }
            Purpose::Page(key) => {
                let Some(watch) = self.watch(&key) else {
                    return;
                };
                watch.paging = false;
                watch.fail(cause, now);
            }
            // The probe repeats each filter, so one that is known to be refused sinks it.
            Purpose::Probe { .. } if self.watches.iter().any(|watch| watch.failure.is_some()) => {
                self.last_proof = now
            }
            Purpose::Probe { .. } => self.closed(now, &cause),
            Purpose::Fetch(ticket) => self.outputs.push_back(Output::Fetched {
                ticket,
                complete: false,
            }),
        }
    }

    pub(super) fn unsubscribe(&mut self, subscription: &str) {
        self.queue
            .push_back((format!("[\"CLOSE\",\"{subscription}\"]"), None));
    }

    pub(super) fn next_frame(&mut self, now: Millis) -> Option<String> {
        if let Some((frame, id)) = self.queue.pop_front() {
            self.notice.take_if(|_| id.is_some());
            self.awaiting_ok.extend(id.map(|id| (id, now + OK_TIMEOUT)));
            return Some(frame);
        }
        let (purpose, filters) = match self.fetches.pop_front() {
            Some((ticket, filters)) => (Purpose::Fetch(ticket), filters),
            None if self.auth.is_under_way() => return None,
            None => self.next_ask(now)?,
        };
        self.asked += 1;
        let has_slack = matches!(purpose, Purpose::Page(_)) && !self.until_is_inclusive;
        let subscription = format!("c{}", self.asked);
        let frame = filters
            .iter()
            .fold(format!("[\"REQ\",\"{subscription}\""), |frame, filter| {
                format!("{frame},{}", filter.json())
            });
        let page = Page::new(filters.into_iter().next().unwrap_or_default());
        self.asks.push(Ask {
            subscription,
            purpose,
            page,
            has_slack,
            deadline: now + ANSWER_TIMEOUT,
        });
        Some(frame + "]")
    }

    fn next_ask(&mut self, now: Millis) -> Option<(Purpose, Vec<Filter>)> {
        let is_due = |watch: &Watch| {
            watch
                .failure
                .as_ref()
                .is_none_or(|failure| failure.retry_at <= now)
        };
        let glance = |watch: &Watch| Filter {
            limit: GLANCE,
            ..watch.query.filter.clone()
        };
        if let Some(watch) = self
            .watches
            .iter_mut()
            .find(|watch| watch.live == Live::Wanted && is_due(watch))
        {
            watch.live = Live::Asked;
            return Some((Purpose::Live(watch.key.clone()), vec![glance(watch)]));
        }
        // A query without a live subscription of its own relies on all the others'.
        let all_subscribed = self.watches.iter().all(Watch::is_subscribed);
        let may_walk = |watch: &Watch| {
            if watch.query.live {
                watch.is_subscribed()
            } else {
                all_subscribed
            }
        };
        self.watches
            .iter_mut()
            .filter(|watch| may_walk(watch))
            .for_each(Watch::begin_catch_up);
        let room = self.watches.iter().filter(|watch| watch.paging).count() < MAX_PAGES_AT_ONCE;
        let ready = |watch: &&mut Watch| {
            room && !watch.paging && !watch.walks.is_empty() && may_walk(watch) && is_due(watch)
        };
        if let Some(watch) = self.watches.iter_mut().find(ready) {
            watch.paging = true;
            let filter =
                watch.walks[0].next_filter(&watch.query, Seconds::from(!self.until_is_inclusive));
            return Some((Purpose::Page(watch.key.clone()), vec![filter]));
        }
        let is_idle = self.asks.is_empty() && self.last_proof + PROBE_AFTER <= now;
        let probed = self
            .watches
            .iter()
            .filter(|watch| watch.query.history)
            .take(MAX_FILTERS)
            .map(glance);
        is_idle.then(|| (Purpose::Probe { found_news: false }, probed.collect()))
    }
}
