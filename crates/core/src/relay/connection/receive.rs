//! Passing each frame from the relay to the part that it concerns.

use super::Connection;
use crate::Millis;
use crate::relay::frame::{Frame, Reply, is_rate_limit, wants_auth};

/// Some relays say only `NOTICE` when they drop a frame, so after one we wait no longer than this.
const TIMEOUT_AFTER_NOTICE: Millis = 1500;

impl Connection {
    /// `is_news` says of an event that it is genuine and was not known before.
    pub fn receive(&mut self, now: Millis, frame: &Frame, is_news: bool) {
        self.last_frame = now;
        match frame {
            Frame::Event {
                subscription,
                event,
            } => self.event_arrived(now, subscription, event, is_news),
            Frame::EndOfStored { subscription, hint } => {
                self.req_answered(now, subscription, *hint)
            }
            Frame::Closed {
                subscription,
                message,
            } => {
                self.adapt_to(now, message);
                self.req_refused(now, subscription, message);
            }
            Frame::Ok {
                id,
                accepted,
                message,
            } => {
                let signed_in = self.auth.answered(now, *id, *accepted, message);
                if signed_in {
                    self.retry_subscriptions(now);
                } else {
                    self.adapt_to(now, message);
                    self.event_answered(*id, Reply::from_ok(*accepted, message.clone()));
                }
            }
            Frame::Notice(message) => {
                self.adapt_to(now, message);
                self.last_notice = Some(message.clone());
                self.expect_answers_by(now + TIMEOUT_AFTER_NOTICE);
            }
            Frame::Auth { challenge } => self.auth.challenged(challenge),
            Frame::Other => {}
        }
    }

    /// Slows down or signs in, if the relay's message asks for that.
    fn adapt_to(&mut self, now: Millis, message: &str) {
        if is_rate_limit(message) {
            self.pace.slow_down();
        }
        if wants_auth(message) {
            self.auth.want(now);
        }
    }

    fn expect_answers_by(&mut self, latest: Millis) {
        for req in &mut self.reqs {
            req.deadline = req.deadline.min(latest);
        }
        for ok in &mut self.awaited_oks {
            ok.deadline = ok.deadline.min(latest);
        }
    }
}
