//! A simulated relay with a feed attached, on a fake clock.

use std::collections::VecDeque;

use countersign_core::feed::{self, Feed, Output, PageMessage, WorkerMessage};
use countersign_core::fold::Fold;
use countersign_core::outbox::{Outbox, Step};
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::settings::Settings;
use countersign_core::{Event, EventId, Millis};
use fastrand::Rng;
use serde_json::{Value, json};

use super::NOW;

pub const URL: &str = "ws://relay.test";

/// Each chance is in a hundred.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    pub ignores: u8,
    pub refuses: u8,
    pub hangs_up: u8,
    pub repeats: u8,
    pub shuffles: bool,
}

pub struct World {
    pub now: Millis,
    pub rng: Rng,
    pub faults: Faults,
    pub cap: usize,
    pub until_is_exclusive: bool,
    pub stored: Vec<Event>,
    pub feed: Feed,
    pub fold: Fold,
    pub outbox: Outbox,
    pub statuses: Vec<RelayStatus>,
    /// When each frame reached the relay, and the frame.
    pub heard: Vec<(Millis, Value)>,
    subscriptions: Option<Vec<(Value, Vec<Value>)>>,
    to_feed: VecDeque<String>,
    refreshing: Vec<EventId>,
}

pub fn settings(more: Value) -> Settings {
    let trust = super::trust();
    let mut settings = json!({ "relays": [URL], "admins": trust.admins.listed(), "agents": trust.agents.listed() });
    settings
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().cloned().unwrap_or_default());
    Settings::parse(&settings.to_string()).unwrap()
}

impl World {
    pub fn new(seed: u64, settings: &Settings, stored: Vec<Event>) -> Self {
        Self {
            now: NOW * 1000,
            rng: Rng::with_seed(seed),
            faults: Faults::default(),
            cap: usize::MAX,
            until_is_exclusive: false,
            stored,
            feed: Feed::new(settings),
            fold: Fold::new(settings.trust.clone(), NOW),
            outbox: Outbox::default(),
            statuses: Vec::new(),
            heard: Vec::new(),
            subscriptions: None,
            to_feed: VecDeque::new(),
            refreshing: Vec::new(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.statuses
            .first()
            .map_or(Phase::Connecting, |status| status.phase)
    }

    pub fn publish(&mut self, event: &Event) {
        self.stored.push(event.clone());
        for (id, filters) in self.subscriptions.clone().unwrap_or_default() {
            if filters.iter().any(|filter| self.matches(filter, event)) {
                self.to_feed
                    .push_back(format!(r#"["EVENT",{id},{}]"#, event.raw));
            }
        }
    }

    pub fn hang_up(&mut self) {
        self.subscriptions = None;
        self.to_feed = VecDeque::new();
        self.feed.closed(self.now, 0, "hung up");
    }

    pub fn run(&mut self, duration: Millis) {
        let end = self.now + duration;
        while self.now < end {
            self.step();
            let owes = self.outbox.entries().iter().any(|entry| {
                entry
                    .replies()
                    .iter()
                    .all(|(_, reply)| matches!(reply, countersign_core::relay::Reply::Later(_)))
            });
            let next = if self.to_feed.is_empty() {
                self.feed.deadline(self.now)
            } else {
                self.now
            };
            self.now = next
                .min(if owes { self.now + 1000 } else { end })
                .clamp(self.now + 1, end);
        }
    }

    fn step(&mut self) {
        if let Some(frame) = self.to_feed.pop_front() {
            self.feed.receive(self.now, 0, &frame);
        }
        for step in self.outbox.steps(self.now, &self.fold, &self.statuses) {
            let command = match step {
                Step::Send { event, relays } => PageMessage::Publish { event, relays },
                Step::Refresh {
                    entry,
                    relays,
                    address,
                    target,
                } => {
                    self.refreshing.push(entry);
                    let job = feed::Job::Refresh {
                        relays,
                        agent: address.author.to_hex(),
                        d: address.d,
                        target: target.to_hex(),
                    };
                    PageMessage::Job(self.refreshing.len() as u32 - 1, job)
                }
                Step::Keep { .. } => continue,
            };
            self.feed.command(self.now, command);
        }
        loop {
            let output = self.feed.poll(self.now);
            feed::verified_events(&self.feed.take_batch())
                .for_each(|verified| self.fold.apply(&verified));
            match output {
                None => return,
                Some(Output::Open(_)) => {
                    self.subscriptions = Some(Vec::new());
                    self.feed.opened(self.now, 0);
                }
                Some(Output::Close(_)) => {
                    (self.subscriptions, self.to_feed) = (None, VecDeque::new())
                }
                Some(Output::Send(_, frame)) => self.hear(&frame),
                Some(Output::WorkerMessage(WorkerMessage::Sync(sync))) => {
                    self.statuses = sync.relays
                }
                Some(Output::WorkerMessage(WorkerMessage::Published { id, relay, reply })) => {
                    _ = self
                        .outbox
                        .replied(self.now, &id.parse().unwrap(), relay, reply)
                }
                Some(Output::WorkerMessage(WorkerMessage::Done(ticket, outcome))) => {
                    let answered = outcome
                        .unwrap_or_default()
                        .lines()
                        .map(str::to_owned)
                        .collect();
                    self.outbox
                        .refreshed(self.now, &self.refreshing[ticket as usize], answered)
                }
                Some(Output::WorkerMessage(_)) => {}
            }
        }
    }

    fn happens(&mut self, chance: u8) -> bool {
        self.rng.u8(..100) < chance
    }

    fn hear(&mut self, text: &str) {
        let frame: Value = serde_json::from_str(text).unwrap();
        self.heard.push((self.now, frame.clone()));
        if self.subscriptions.is_none() || self.happens(self.faults.ignores) {
            return;
        }
        if self.happens(self.faults.hangs_up) {
            return self.hang_up();
        }
        let subject = &frame[1];
        let refuses = self.happens(self.faults.refuses);
        let answer = match frame[0].as_str().unwrap() {
            "CLOSE" => {
                return self
                    .subscriptions
                    .iter_mut()
                    .for_each(|all| all.retain(|(id, _)| id != subject));
            }
            _ if refuses && self.rng.bool() => json!(["NOTICE", "rate limit exceeded"]),
            "EVENT" if refuses => json!(["OK", subject["id"], false, "rate-limited: slow down"]),
            "EVENT" => {
                let event = Event::parse(&text[9..text.len() - 1]).unwrap();
                let is_new = !self.stored.contains(&event);
                self.stored.extend(is_new.then_some(event));
                json!([
                    "OK",
                    subject["id"],
                    is_new,
                    if is_new { "" } else { "duplicate: have it" }
                ])
            }
            _ => {
                let filters = frame.as_array().unwrap()[2..].to_vec();
                filters
                    .iter()
                    .for_each(|filter| self.serve(subject, filter, refuses));
                self.subscriptions
                    .iter_mut()
                    .filter(|_| !refuses)
                    .for_each(|all| all.push((subject.clone(), filters.clone())));
                if refuses {
                    json!(["CLOSED", subject, "error: half-way"])
                } else {
                    json!(["EOSE", subject])
                }
            }
        };
        self.to_feed.push_back(answer.to_string());
    }

    fn serve(&mut self, id: &Value, filter: &Value, only_half: bool) {
        let mut found: Vec<&Event> = self
            .stored
            .iter()
            .filter(|event| self.matches(filter, event))
            .collect();
        found.sort_by_key(|event| (std::cmp::Reverse(event.created_at), event.id));
        found.truncate(self.cap.min(filter["limit"].as_u64().unwrap() as usize));
        found.truncate(found.len() >> usize::from(only_half));
        let mut frames: Vec<String> = found
            .iter()
            .map(|event| format!(r#"["EVENT",{id},{}]"#, event.raw))
            .collect();
        if self.happens(self.faults.repeats) {
            frames.extend(frames.first().cloned());
        }
        if self.faults.shuffles {
            self.rng.shuffle(&mut frames);
        }
        self.to_feed.extend(frames);
    }

    fn matches(&self, filter: &Value, event: &Event) -> bool {
        filter.as_object().unwrap().iter().all(|(key, wanted)| {
            let has = |value: Value| wanted.as_array().unwrap().contains(&value);
            match key.as_str() {
                "kinds" => has(event.kind.into()),
                "authors" => has(event.author.to_hex().into()),
                "since" => event.created_at >= wanted.as_u64().unwrap(),
                "until" => {
                    event.created_at + u64::from(self.until_is_exclusive)
                        <= wanted.as_u64().unwrap()
                }
                "limit" => true,
                tag => event
                    .tags
                    .iter()
                    .any(|each| each[0] == tag[1..] && has(each[1].as_str().into())),
            }
        })
    }
}
