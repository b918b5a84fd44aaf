//! Which `REQ` to send next: a fetch, then live events, then history, and when all is quiet, a
//! probe.

use super::{Connection, Output};
use crate::Millis;
use crate::relay::filter::Filter;
use crate::relay::page::Page;
use crate::relay::subscription::{Live, Subscription};

pub(super) const ANSWER_TIMEOUT: Millis = 10_000;
const MAX_PAGES_AT_ONCE: usize = 3;
const MAX_FILTERS: usize = 10;

/// One `REQ` frame that awaits its answer.
pub(super) struct Req {
    /// NIP-01 calls this the subscription id.
    pub id: String,
    pub purpose: Purpose,
    pub page: Page,
    pub deadline: Millis,
}

pub(super) enum Purpose {
    /// Opens live events for the subscription with this key.
    Live {
        key: String,
    },
    /// A page of that subscription's history.
    Page {
        key: String,
        /// It asks for one second more than it needs, in case `until` is exclusive.
        has_slack: bool,
    },
    /// Checks that live events have not been missed.
    Probe {
        found_news: bool,
    },
    Fetch {
        ticket: u32,
    },
}

/// A call of [`Connection::fetch`] that waits for its turn.
pub(super) struct Fetch {
    ticket: u32,
    filters: Vec<Filter>,
}

impl Req {
    pub fn serves(&self, subscription: &Subscription) -> bool {
        match &self.purpose {
            Purpose::Live { key } | Purpose::Page { key, .. } => *key == subscription.key,
            Purpose::Probe { .. } | Purpose::Fetch { .. } => false,
        }
    }
}

impl Connection {
    /// Asks once for stored events. It ends in an [`Output::Fetched`] with the same ticket.
    pub fn fetch(&mut self, ticket: u32, filters: Vec<Filter>) {
        if self.socket.is_closed() {
            self.fetch_ended(ticket, false);
        } else {
            self.fetches.push_back(Fetch { ticket, filters });
        }
    }

    pub(super) fn fetch_ended(&mut self, ticket: u32, complete: bool) {
        self.outputs.push_back(Output::Fetched { ticket, complete });
    }

    /// The socket is gone. Subscriptions start again by themselves, but fetches fail.
    pub(super) fn abandon_reqs(&mut self) {
        for req in std::mem::take(&mut self.reqs) {
            if let Purpose::Fetch { ticket } = req.purpose {
                self.fetch_ended(ticket, false);
            }
        }
        for fetch in std::mem::take(&mut self.fetches) {
            self.fetch_ended(fetch.ticket, false);
        }
    }

    /// The next `REQ` frame, if any is due.
    pub(super) fn next_req(&mut self, now: Millis) -> Option<String> {
        if let Some(Fetch { ticket, filters }) = self.fetches.pop_front() {
            return Some(self.begin_req(now, Purpose::Fetch { ticket }, filters));
        }
        if self.auth.is_under_way() {
            return None;
        }
        self.next_live_req(now)
            .or_else(|| self.next_page_req(now))
            .or_else(|| self.next_probe(now))
    }

    fn next_live_req(&mut self, now: Millis) -> Option<String> {
        let is_due =
            |each: &&mut Subscription| each.live == Live::Wanted && !each.is_backing_off(now);
        let subscription = self.subscriptions.iter_mut().find(is_due)?;
        subscription.live = Live::Requested;
        let key = subscription.key.clone();
        let filter = subscription.newest_few();
        Some(self.begin_req(now, Purpose::Live { key }, vec![filter]))
    }

    fn next_page_req(&mut self, now: Millis) -> Option<String> {
        // A query with no live events of its own relies on all the others'.
        let all_listen = self.subscriptions.iter().all(Subscription::is_listening);
        let may_page = |each: &&mut Subscription| {
            if each.query.live {
                each.is_listening()
            } else {
                all_listen
            }
        };
        for subscription in self.subscriptions.iter_mut().filter(may_page) {
            subscription.begin_catch_up();
        }
        let awaited = self.subscriptions.iter().filter(|each| each.awaits_page);
        if awaited.count() >= MAX_PAGES_AT_ONCE {
            return None;
        }
        let has_slack = !self.until_is_inclusive;
        for subscription in self.subscriptions.iter_mut().filter(may_page) {
            if let Some(filter) = subscription.request_page(now, has_slack.into()) {
                let key = subscription.key.clone();
                return Some(self.begin_req(now, Purpose::Page { key, has_slack }, vec![filter]));
            }
        }
        None
    }

    fn next_probe(&mut self, now: Millis) -> Option<String> {
        if !self.reqs.is_empty() || !self.liveness.is_probe_due(now) {
            return None;
        }
        let probed = self.subscriptions.iter().filter(|each| each.query.history);
        let filters = probed
            .take(MAX_FILTERS)
            .map(Subscription::newest_few)
            .collect();
        Some(self.begin_req(now, Purpose::Probe { found_news: false }, filters))
    }

    /// Gives the frame, and from now on awaits its answer.
    fn begin_req(&mut self, now: Millis, purpose: Purpose, filters: Vec<Filter>) -> String {
        self.reqs_sent += 1;
        let id = format!("c{}", self.reqs_sent);
        let mut frame = format!(r#"["REQ","{id}""#);
        for filter in &filters {
            frame.push(',');
            frame.push_str(&filter.json().to_string());
        }
        frame.push(']');

        let first_filter = filters.into_iter().next().unwrap_or_default();
        self.reqs.push(Req {
            id,
            purpose,
            page: Page::new(first_filter),
            deadline: now + ANSWER_TIMEOUT,
        });
        frame
    }
}
