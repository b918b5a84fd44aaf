//! The socket: opening it, its deadlines, and what arrives on it.

mod asks;

use std::collections::VecDeque;

use super::auth::Auth;
use super::filter::{Filter, Query};
use super::frame::{Frame, Reply, is_rate_limit, wants_auth};
use super::pace::{Pace, backoff};
use super::status::{Phase, RelayStatus};
use super::watch::{Live, Watch};
use crate::protocol::kind;
use crate::{Draft, Event, EventId, Millis, Seconds};
use asks::{Ask, Purpose};

const CONNECT_TIMEOUT: Millis = 8000;
const ANSWER_TIMEOUT: Millis = 10_000;
const OK_TIMEOUT: Millis = 5000;
/// Some relays say only `NOTICE` when they drop a request, so after one we wait no longer than this.
const TIMEOUT_AFTER_NOTICE: Millis = 1500;
const PROBE_AFTER: Millis = 20_000;
const CLOCK_JITTER: Millis = 1000;
/// A relay may drop live events for a reader that lags. After this many, history is checked again.
const BURST: usize = 500;
const QUIET_AFTER_BURST: Millis = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Open a new socket, and hear no more from the old one.
    Open,
    Close,
    Send(String),
    /// Have this signed, and pass the result to [`Connection::authenticate`].
    Sign(Draft),
    Published(EventId, Reply),
    Fetched {
        ticket: u32,
        complete: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Socket {
    Closed { retry_at: Millis },
    Opening { give_up_at: Millis },
    Open,
}

pub struct Connection {
    url: String,
    socket: Socket,
    failures: u32,
    /// Since when, and why.
    outage: Option<(Seconds, String)>,
    auth: Auth,
    pace: Pace,
    watches: Vec<Watch>,
    asks: Vec<Ask>,
    asked: u64,
    fetches: VecDeque<(u32, Vec<Filter>)>,
    /// Frames that go before any request, with the id of the event where they carry one.
    queue: VecDeque<(String, Option<EventId>)>,
    awaiting_ok: Vec<(EventId, Millis)>,
    notice: Option<String>,
    until_is_inclusive: bool,
    last_frame: Millis,
    /// When the relay last showed that it delivers.
    last_proof: Millis,
    quiet_probes: u32,
    /// How many live events came since history was last checked, and the oldest one's second.
    burst: (usize, Seconds),
    /// The latest time for that check, if the burst never pauses.
    recheck_at: Option<Millis>,
    last_poll: Millis,
    outputs: VecDeque<Output>,
}

impl Connection {
    pub fn new(url: &str, slow: bool) -> Self {
        let mut pace = Pace::default();
        pace.slow = slow;
        Self {
            url: url.to_owned(),
            socket: Socket::Closed { retry_at: 0 },
            failures: 0,
            outage: None,
            auth: Auth::default(),
            pace,
            watches: Vec::new(),
            asks: Vec::new(),
            asked: 0,
            fetches: VecDeque::new(),
            queue: VecDeque::new(),
            awaiting_ok: Vec::new(),
            notice: None,
            until_is_inclusive: false,
            last_frame: 0,
            last_proof: 0,
            quiet_probes: 0,
            burst: (0, Seconds::MAX),
            recheck_at: None,
            last_poll: 0,
            outputs: VecDeque::new(),
        }
    }

    /// Follows exactly these queries. A new one resumes from the checkpoint for its key.
    pub fn follow(&mut self, queries: &[Query], checkpoint: &dyn Fn(&str) -> Seconds) {
        let mut old = std::mem::take(&mut self.watches);
        for query in queries {
            let kept = old
                .iter()
                .position(|watch| watch.query == *query)
                .map(|at| old.swap_remove(at));
            self.watches
                .push(kept.unwrap_or_else(|| Watch::new(query.clone(), checkpoint(&query.key()))));
        }
        for watch in old {
            let is_its = |ask: &mut Ask| matches!(&ask.purpose, Purpose::Live(key) | Purpose::Page(key) if *key == watch.key);
            let mut open: Vec<String> = self
                .asks
                .extract_if(.., is_its)
                .map(|ask| ask.subscription)
                .collect();
            open.extend(if let Live::Open(subscription) = watch.live {
                Some(subscription)
            } else {
                None
            });
            open.iter()
                .for_each(|subscription| self.unsubscribe(subscription));
        }
    }

    pub fn opened(&mut self, now: Millis) {
        self.socket = Socket::Open;
        self.outage = None;
        self.last_frame = now;
        self.last_proof = now;
    }

    pub fn closed(&mut self, now: Millis, cause: &str) {
        if matches!(self.socket, Socket::Closed { .. }) {
            return;
        }
        self.socket = Socket::Closed {
            retry_at: now + backoff(self.failures),
        };
        self.failures += 1;
        self.outage = Some((
            self.outage.as_ref().map_or(now / 1000, |(since, _)| *since),
            cause.to_owned(),
        ));
        self.auth.socket_closed();
        self.watches.iter_mut().for_each(Watch::restart);
        self.outputs.push_back(Output::Close);
        let unanswered = self
            .queue
            .drain(..)
            .filter_map(|(_, id)| id)
            .chain(self.awaiting_ok.drain(..).map(|(id, _)| id));
        self.outputs
            .extend(unanswered.map(|id| Output::Published(id, Reply::Later(cause.to_owned()))));
        let asked = self.asks.drain(..).filter_map(|ask| {
            if let Purpose::Fetch(ticket) = ask.purpose {
                Some(ticket)
            } else {
                None
            }
        });
        let tickets = asked.chain(self.fetches.drain(..).map(|(ticket, _)| ticket));
        self.outputs.extend(tickets.map(|ticket| Output::Fetched {
            ticket,
            complete: false,
        }));
    }

    /// A person asked, or the network came back: reconnect at once, and with `sign_in`, prompt again.
    pub fn retry(&mut self, now: Millis, sign_in: bool) {
        if sign_in && self.auth.failure().is_some() {
            // Some relays give one try for each socket.
            self.closed(now, "Signing in again.");
            self.auth = Auth::default();
        }
        if let Socket::Closed { retry_at } = &mut self.socket {
            *retry_at = now;
        }
        self.retry_watches(now);
    }

    pub fn publish(&mut self, event: &Event) {
        if self.socket == Socket::Open {
            self.queue
                .push_back((format!("[\"EVENT\",{}]", event.raw), Some(event.id)));
        } else {
            self.outputs.push_back(Output::Published(
                event.id,
                Reply::Later("not connected".into()),
            ));
        }
    }

    /// Asks once for stored events.
    pub fn fetch(&mut self, ticket: u32, filters: Vec<Filter>) {
        if matches!(self.socket, Socket::Closed { .. }) {
            self.outputs.push_back(Output::Fetched {
                ticket,
                complete: false,
            });
        } else {
            self.fetches.push_back((ticket, filters));
        }
    }

    pub fn authenticate(&mut self, now: Millis, signed: Result<Event, String>) {
        match signed {
            _ if !self.auth.is_signing() => {}
            // The answer to an earlier socket's prompt must not use up this one's only try.
            Ok(event) if !self.auth.is_for_this_prompt(&event) => {}
            Ok(event) => {
                self.auth.sent(event.id, now);
                self.pace.note(now);
                self.outputs
                    .push_back(Output::Send(format!("[\"AUTH\",{}]", event.raw)));
            }
            Err(cause) => self.auth.fail(cause),
        }
    }

    pub fn is_live_subscription(&self, subscription: &str) -> bool {
        self.watches
            .iter()
            .any(|watch| matches!(&watch.live, Live::Open(open) if open == subscription))
    }

    /// `is_news` says of an event that it is genuine and was not known before.
    pub fn receive(&mut self, now: Millis, frame: &Frame, is_news: bool) {
        self.last_frame = now;
        match frame {
            Frame::Event {
                subscription,
                event,
            } => self.heard(now, subscription, event, is_news),
            Frame::EndOfStored { subscription, hint } => {
                if let Some(ask) = self.take_ask(subscription) {
                    self.answered(now, ask, *hint);
                }
            }
            Frame::Closed {
                subscription,
                message,
            } => {
                self.heed(now, message);
                let cause = format!("The relay refused to send events: {message}");
                if let Some(ask) = self.take_ask(subscription) {
                    self.failed(now, ask.purpose, cause);
                } else if let Some(watch) = self
                    .watches
                    .iter()
                    .find(|watch| watch.live == Live::Open(subscription.clone()))
                {
                    self.failed(now, Purpose::Live(watch.key.clone()), cause);
                }
            }
            Frame::Ok {
                id,
                accepted,
                message,
            } => {
                if self.auth.answered(now, *id, *accepted, message) {
                    return self.retry_watches(now);
                }
                self.heed(now, message);
                self.failures = 0;
                self.awaiting_ok.retain(|(awaited, _)| awaited != id);
                self.outputs.push_back(Output::Published(
                    *id,
                    Reply::from_ok(*accepted, message.clone()),
                ));
            }
            Frame::Notice(message) => {
                self.heed(now, message);
                self.notice = Some(message.clone());
                let deadlines = self
                    .asks
                    .iter_mut()
                    .map(|ask| &mut ask.deadline)
                    .chain(self.awaiting_ok.iter_mut().map(|(_, at)| at));
                deadlines
                    .for_each(|deadline| *deadline = (now + TIMEOUT_AFTER_NOTICE).min(*deadline));
            }
            Frame::Auth { challenge } => self.auth.challenged(challenge),
            Frame::Other => {}
        }
    }

    /// The next thing to do. Call it until it gives nothing: after each input, and at [`Connection::deadline`].
    pub fn poll(&mut self, now: Millis) -> Option<Output> {
        if std::mem::replace(&mut self.last_poll, now) > now + CLOCK_JITTER {
            self.start_over(now);
        }
        if self.outputs.is_empty() {
            self.check_deadlines(now);
        }
        if let Some(output) = self.outputs.pop_front() {
            return Some(output);
        }
        if self.socket != Socket::Open {
            return None;
        }
        if let Some(challenge) = self.auth.prompt(now) {
            let draft = Draft::new(kind::RELAY_AUTH, now / 1000, "")
                .tag(&["relay", &self.url])
                .tag(&["challenge", &challenge]);
            return Some(Output::Sign(draft));
        }
        let frame = (self.pace.free_at() <= now).then(|| self.next_frame(now))??;
        self.pace.note(now);
        Some(Output::Send(frame))
    }

    /// When [`Connection::poll`] next has something to do, if nothing happens before.
    pub fn deadline(&self, now: Millis) -> Millis {
        match self.socket {
            Socket::Closed { retry_at: at } | Socket::Opening { give_up_at: at } => at,
            Socket::Open => {
                let answers = self
                    .asks
                    .iter()
                    .map(|ask| ask.deadline)
                    .chain(self.awaiting_ok.iter().map(|(_, at)| *at));
                let retries = self
                    .watches
                    .iter()
                    .filter_map(|watch| Some(watch.failure.as_ref()?.retry_at));
                let timers = [self.pace.free_at(), self.last_proof + PROBE_AFTER]
                    .into_iter()
                    .chain(self.auth.deadline());
                let quiet = self
                    .recheck_at
                    .map(|at| at.min(self.last_proof + QUIET_AFTER_BURST));
                answers
                    .chain(retries)
                    .chain(timers)
                    .chain(quiet)
                    .filter(|&at| at > now)
                    .min()
                    .unwrap_or(now + PROBE_AFTER)
            }
        }
    }

    pub fn status(&self) -> RelayStatus {
        let failure = || {
            self.watches
                .iter()
                .find_map(|watch| Some(watch.failure.as_ref()?.cause.clone()))
        };
        let gap = self.watches.iter().any(|watch| watch.gap.is_some());
        let gap = || {
            gap.then(|| {
                "One second holds more events than the relay sends at once, so some may be missing."
                    .to_owned()
            })
        };
        let (phase, trouble) = match (&self.outage, failure().or_else(gap)) {
            (Some((_, cause)), _) => (Phase::Offline, Some(cause.clone())),
            _ if self.socket != Socket::Open => (Phase::Connecting, None),
            (_, Some(_)) if self.auth.is_under_way() => (Phase::Loading, None),
            (_, Some(trouble)) => (Phase::Incomplete, Some(trouble)),
            _ if self.watches.iter().any(Watch::is_loading) => (Phase::Loading, None),
            _ => (Phase::Live, None),
        };
        let offline_since = self.outage.as_ref().map(|(since, _)| *since);
        let auth_failure = self.auth.failure().cloned();
        RelayStatus {
            url: self.url.clone(),
            phase,
            trouble,
            offline_since,
            auth_failure,
        }
    }

    /// Each query's key, and the second up to which it is complete, if it is.
    pub fn checkpoints(&self) -> impl Iterator<Item = (&str, Option<Seconds>)> {
        self.watches
            .iter()
            .map(|watch| (watch.key.as_str(), watch.checkpoint()))
    }

    /// The clock was set back, so every deadline lies too far ahead.
    fn start_over(&mut self, now: Millis) {
        self.pace.forget();
        self.closed(now, "The computer's clock was set back.");
        self.retry(now, false);
    }

    fn heed(&mut self, now: Millis, message: &str) {
        self.pace.slow |= is_rate_limit(message);
        if wants_auth(message) {
            self.auth.want(now);
        }
    }

    fn retry_watches(&mut self, now: Millis) {
        self.watches
            .iter_mut()
            .filter_map(|watch| watch.failure.as_mut())
            .for_each(|failure| failure.retry_at = now);
    }

    fn check_deadlines(&mut self, now: Millis) {
        match self.socket {
            Socket::Closed { retry_at } if retry_at <= now => {
                self.socket = Socket::Opening {
                    give_up_at: now + CONNECT_TIMEOUT,
                };
                self.outputs.push_back(Output::Open);
            }
            Socket::Opening { give_up_at } if give_up_at <= now => {
                self.closed(now, "The relay did not answer.")
            }
            _ => {}
        }
        if self.auth.deadline().is_some_and(|deadline| deadline <= now) {
            self.auth
                .fail("The relay did not answer the sign-in.".into());
        }
        for (id, _) in self
            .awaiting_ok
            .extract_if(.., |(_, deadline)| *deadline <= now)
        {
            let said = self.notice.clone().unwrap_or_else(|| "no answer".into());
            self.outputs
                .push_back(Output::Published(id, Reply::Later(said)));
        }
        while let Some(at) = self.asks.iter().position(|ask| ask.deadline <= now) {
            if self.last_frame + ANSWER_TIMEOUT <= now {
                return self.closed(now, "The relay stopped answering.");
            }
            let ask = self.asks.remove(at);
            self.unsubscribe(&ask.subscription);
            let said = self
                .notice
                .as_ref()
                .map(|notice| format!("The relay sent no events, and said: {notice}"));
            self.failed(
                now,
                ask.purpose,
                said.unwrap_or_else(|| "The relay did not answer a request for events.".into()),
            );
        }
        if self
            .recheck_at
            .is_some_and(|at| at.min(self.last_proof + QUIET_AFTER_BURST) <= now)
        {
            self.recheck_at = None;
            let (_, from) = std::mem::replace(&mut self.burst, (0, Seconds::MAX));
            self.watches
                .iter_mut()
                .for_each(|watch| watch.recheck(from));
        }
    }
}
