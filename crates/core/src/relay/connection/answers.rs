//! What the answer to a `REQ` means: its events, its end, a refusal, or silence.

use super::reqs::{ANSWER_TIMEOUT, Purpose, Req};
use super::{Connection, Queued};
use crate::relay::frame::Hint;
use crate::relay::page::Page;
use crate::relay::subscription::{Live, Subscription};
use crate::relay::trouble::Trouble;
use crate::{Event, Millis};

impl Connection {
    /// Whether events that come under this id are live ones, rather than history.
    pub fn is_live_subscription(&self, req_id: &str) -> bool {
        self.subscriptions
            .iter()
            .any(|each| each.is_live_under(req_id))
    }

    pub(super) fn event_arrived(
        &mut self,
        now: Millis,
        req_id: &str,
        event: &Event,
        is_news: bool,
    ) {
        if let Some(at) = self.reqs.iter().position(|req| req.id == req_id) {
            self.stored_event_arrived(now, at, event, is_news);
        } else if let Some(subscription) = self.live_under(req_id) {
            subscription.saw_event(event.created_at, now);
            self.liveness.heard_live_event(now, event.created_at);
        }
    }

    fn stored_event_arrived(&mut self, now: Millis, at: usize, event: &Event, is_news: bool) {
        // A relay answers in turn, so while one page flows, those asked for after it are not late.
        for req in &mut self.reqs[at..] {
            req.deadline = now + ANSWER_TIMEOUT;
        }
        let req = &mut self.reqs[at];
        req.page.add(event);
        match &mut req.purpose {
            Purpose::Page { key, .. } => {
                if let Some(subscription) = with_key(&mut self.subscriptions, key) {
                    subscription.saw_event(event.created_at, now);
                }
            }
            Purpose::Probe { found_news } => *found_news |= is_news,
            Purpose::Live { .. } | Purpose::Fetch { .. } => {}
        }
    }

    /// The relay has sent all the stored events that it will.
    pub(super) fn req_answered(&mut self, now: Millis, req_id: &str, hint: Option<Hint>) {
        let Some(mut req) = self.take_req(req_id) else {
            return;
        };
        req.page.hint = hint;
        if !matches!(req.purpose, Purpose::Live { .. }) {
            self.queue.push_back(Queued::Close {
                req_id: req.id.clone(),
            });
        }
        match req.purpose {
            Purpose::Live { key } => {
                if let Some(subscription) = with_key(&mut self.subscriptions, &key) {
                    subscription.live = Live::Open { req_id: req.id };
                    subscription.clear_failure();
                }
            }
            Purpose::Page { key, has_slack } => self.page_arrived(&key, &req.page, has_slack),
            Purpose::Probe { found_news: true } => self.close(now, Trouble::StoppedSendingLive),
            Purpose::Probe { found_news: false } => self.probe_found_nothing(now),
            Purpose::Fetch { ticket } => self.fetch_ended(ticket, true),
        }
    }

    fn page_arrived(&mut self, key: &str, page: &Page, has_slack: bool) {
        self.until_is_inclusive |= page.reached_until;
        self.failures = 0;
        let Some(subscription) = with_key(&mut self.subscriptions, key) else {
            return;
        };
        subscription.awaits_page = false;
        subscription.clear_failure();
        // If the extra second took up room on this page, the page is asked for again without it.
        let slack_took_room = has_slack && page.reached_until;
        if !slack_took_room {
            subscription.take_page(page);
        }
    }

    fn probe_found_nothing(&mut self, now: Millis) {
        let is_sweep_due = self.liveness.count_quiet_probe(now);
        if is_sweep_due {
            for subscription in &mut self.subscriptions {
                subscription.sweep();
            }
        }
    }

    pub(super) fn req_refused(&mut self, now: Millis, req_id: &str, message: &str) {
        let cause = Trouble::ReqRefused(message.to_owned());
        if let Some(req) = self.take_req(req_id) {
            self.req_failed(now, req.purpose, cause);
        } else if let Some(subscription) = self.live_under(req_id) {
            let key = subscription.key.clone();
            self.req_failed(now, Purpose::Live { key }, cause);
        }
    }

    /// Fails if the relay has fallen silent altogether.
    pub(super) fn give_up_on_late_reqs(&mut self, now: Millis) -> Result<(), Trouble> {
        while let Some(at) = self.reqs.iter().position(|req| req.deadline <= now) {
            if self.last_frame + ANSWER_TIMEOUT <= now {
                return Err(Trouble::StoppedAnswering);
            }
            let req = self.reqs.remove(at);
            self.queue.push_back(Queued::Close { req_id: req.id });
            let last_notice = self.last_notice.clone();
            self.req_failed(now, req.purpose, Trouble::ReqTimedOut { last_notice });
        }
        Ok(())
    }

    fn req_failed(&mut self, now: Millis, purpose: Purpose, cause: Trouble) {
        match purpose {
            Purpose::Live { key } => {
                let Some(subscription) = with_key(&mut self.subscriptions, &key) else {
                    return;
                };
                subscription.live = Live::Wanted;
                subscription.fail(cause, now);
                for subscription in &mut self.subscriptions {
                    subscription.need_catch_up();
                }
            }
            Purpose::Page { key, .. } => {
                if let Some(subscription) = with_key(&mut self.subscriptions, &key) {
                    subscription.awaits_page = false;
                    subscription.fail(cause, now);
                }
            }
            // A probe repeats each filter, so it fails with any that is known to be refused.
            Purpose::Probe { .. } if self.first_failure().is_some() => {
                self.liveness.postpone_probe(now)
            }
            Purpose::Probe { .. } => self.close(now, cause),
            Purpose::Fetch { ticket } => self.fetch_ended(ticket, false),
        }
    }

    fn take_req(&mut self, req_id: &str) -> Option<Req> {
        let at = self.reqs.iter().position(|req| req.id == req_id)?;
        Some(self.reqs.remove(at))
    }

    fn live_under(&mut self, req_id: &str) -> Option<&mut Subscription> {
        self.subscriptions
            .iter_mut()
            .find(|each| each.is_live_under(req_id))
    }
}

fn with_key<'a>(all: &'a mut [Subscription], key: &str) -> Option<&'a mut Subscription> {
    all.iter_mut().find(|each| each.key == key)
}
