//! Every relay's events, merged into one verified stream. This is all of the worker but its IO.
//!
//! Sockets, verification and the cache share this one owner, so that a status never overtakes its events and
//! a checkpoint is saved only with them.

mod cast;
mod message;
mod shelf;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

pub use message::{Job, PageMessage, Refusals, Sync, WorkerMessage};
pub use shelf::Unsaved;

use crate::protocol::kind;
use crate::relay::{self, Connection, Filter, Frame, Refused, Reply};
use crate::settings::Settings;
use crate::verified::{self, VerifiedEvent};
use crate::{Event, EventId, Millis, Seconds, json, keys};
use cast::{Cast, STRANGER_QUOTA, Standing};
use shelf::Shelf;

/// The cast grows in bursts while history loads, and each change costs a walk.
const CAST_SETTLE: Millis = 300;
/// Once one relay has answered a refresh, a slow one gets this much longer.
const REFRESH_PATIENCE: Millis = 1000;
const REFRESH_LIMIT: usize = 200;
/// A server that has migrated from format 1 serves old events that it did not serve before. So checkpoints from that
/// time, which have no edition, are dropped, and history is walked once more.
const HISTORY_EDITION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Output {
    /// Each by the relay's place in the settings.
    Open(usize),
    Close(usize),
    Send(usize, String),
    /// Deliver the batch first.
    WorkerMessage(WorkerMessage),
}

/// What the cache holds besides events.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Progress {
    /// The trust settings under which `people` were found.
    trust: String,
    people: Vec<String>,
    /// `(relay, query key, second)`.
    checkpoints: Vec<(String, String, Seconds)>,
    /// The [`HISTORY_EDITION`] that the checkpoints vouch for.
    #[serde(default)]
    edition: u32,
}

struct Refresh {
    ticket: u32,
    waiting_for: usize,
    answered: Vec<String>,
    /// Set once a relay has answered.
    settle_at: Option<Millis>,
}

pub struct Feed {
    urls: Vec<String>,
    connections: Vec<Connection>,
    cast: Cast,
    follow_at: Option<Millis>,
    shelf: Shelf,
    progress: Progress,
    batch: String,
    last_arrival: u64,
    publishing: Vec<Event>,
    refreshes: Vec<Refresh>,
    sync: Sync,
    reported: Sync,
    outputs: VecDeque<Output>,
}

impl Feed {
    pub fn new(settings: &Settings) -> Self {
        let cast = Cast::new(settings);
        let trust = settings.trust.fingerprint();
        Self {
            urls: settings.relays.clone(),
            connections: settings
                .relays
                .iter()
                .map(|url| Connection::new(url, !settings.channels.is_empty()))
                .collect(),
            cast,
            follow_at: Some(0),
            shelf: Shelf::default(),
            progress: Progress {
                trust,
                edition: HISTORY_EDITION,
                ..Progress::default()
            },
            batch: String::new(),
            last_arrival: 0,
            publishing: Vec::new(),
            refreshes: Vec::new(),
            sync: Sync::default(),
            reported: Sync::default(),
            outputs: VecDeque::new(),
        }
    }

    /// Restore the cache before the first poll: people first, and checkpoints once every event is read.
    pub fn restore_people(&mut self, progress: &str) {
        let people = self
            .usable(progress)
            .map(|saved| saved.people)
            .unwrap_or_default();
        people
            .iter()
            .filter_map(|key| keys::from_hex(key))
            .for_each(|key| self.cast.add(key));
    }

    pub fn restore_checkpoints(&mut self, progress: &str) {
        let saved = self
            .usable(progress)
            .filter(|saved| saved.edition == HISTORY_EDITION);
        self.progress.checkpoints = saved.map(|saved| saved.checkpoints).unwrap_or_default();
    }

    /// Under other trust settings, history is walked again.
    fn usable(&self, progress: &str) -> Option<Progress> {
        serde_json::from_str(progress)
            .ok()
            .filter(|saved: &Progress| saved.trust == self.progress.trust)
    }

    pub fn restore_log_ids(&mut self, ids: &[u8]) {
        self.shelf.known.extend(
            ids.as_chunks()
                .0
                .iter()
                .map(|&id| EventId::from_byte_array(id)),
        );
    }

    pub fn restore_loose(&mut self, now: Millis, text: &str) {
        if let Some(verified) = VerifiedEvent::read(text) {
            let standing = if verified.event.kind == kind::CHANNEL {
                Standing::Trusted
            } else {
                self.cast.standing(&verified.event)
            };
            self.last_arrival = self.last_arrival.max(verified.arrival);
            self.keep(now, &verified, standing, true);
        }
    }

    /// The events since the last call, and the progress that they make true.
    pub fn take_unsaved(&mut self) -> (Unsaved, String) {
        let mut checkpoints = Vec::new();
        for (url, connection) in self.urls.iter().zip(&self.connections) {
            for (key, second) in connection.checkpoints() {
                checkpoints.push((
                    url.clone(),
                    key.to_owned(),
                    second.unwrap_or_else(|| self.progress.checkpoint(url, key)),
                ));
            }
        }
        self.progress.checkpoints = checkpoints;
        self.progress.people = self.cast.people.iter().map(|key| key.to_hex()).collect();
        (
            std::mem::take(&mut self.shelf.unsaved),
            json::serialize(&self.progress),
        )
    }

    pub fn unsaved_len(&self) -> usize {
        self.shelf.unsaved.log.len()
    }

    pub fn batch_len(&self) -> usize {
        self.batch.len()
    }

    /// The records for the page.
    pub fn take_batch(&mut self) -> String {
        std::mem::take(&mut self.batch)
    }

    pub fn opened(&mut self, now: Millis, relay: usize) {
        self.connections[relay].opened(now);
    }

    pub fn closed(&mut self, now: Millis, relay: usize, cause: &str) {
        self.connections[relay].closed(now, cause);
    }

    pub fn refuse(&mut self, why: Refused) {
        match why {
            Refused::TooLarge => self.sync.refused.too_large += 1,
            Refused::Malformed => self.sync.refused.malformed += 1,
        }
    }

    pub fn receive(&mut self, now: Millis, relay: usize, text: &str) {
        let frame = match Frame::parse(text) {
            Ok(frame) => frame,
            Err(why) => return self.refuse(why),
        };
        let is_news = match &frame {
            Frame::Event {
                subscription,
                event,
            } => self.admit(
                now,
                event,
                self.connections[relay].is_live_subscription(subscription),
            ),
            _ => false,
        };
        self.connections[relay].receive(now, &frame, is_news);
    }

    /// Says whether the event is trusted, genuine and new.
    fn admit(&mut self, now: Millis, event: &Event, live: bool) -> bool {
        if self.shelf.known.contains(&event.id) {
            return false;
        }
        let standing = self.cast.standing(event);
        match standing {
            Standing::Irrelevant => return false,
            Standing::Stranger if !self.cast.make_room_for(event.author) => {
                self.sync.refused.strangers += 1;
                if self.sync.refused.strangers >= STRANGER_QUOTA {
                    self.cast.note_flood();
                }
                return false;
            }
            Standing::Stranger | Standing::Trusted => {}
        }
        // Arrivals follow the clock, so that they keep rising across visits and tabs.
        self.last_arrival = (self.last_arrival + 1).max(now * 1000);
        self.sync.verified += 1;
        let Some(verified) =
            VerifiedEvent::verify(event.clone(), if live { self.last_arrival } else { 0 })
        else {
            self.sync.refused.forged += 1;
            return false;
        };
        self.keep(now, &verified, standing, false);
        standing == Standing::Trusted && self.shelf.known.contains(&event.id)
    }

    fn keep(&mut self, now: Millis, verified: &VerifiedEvent, standing: Standing, on_disk: bool) {
        verified.write(&mut self.batch);
        self.cast.learn(verified, standing);
        self.shelf.file(verified, standing, on_disk, now / 1000);
    }

    /// Takes every command but those about the disk, and gives those back.
    pub fn command(&mut self, now: Millis, command: PageMessage) -> Option<(u32, Job)> {
        match command {
            PageMessage::Start(_) => {}
            PageMessage::Listed(agents) => self
                .cast
                .add_listed(agents.iter().filter_map(|key| keys::from_hex(key))),
            PageMessage::RelayKey(key) => {
                self.cast.relay_keys.extend(keys::from_hex(&key));
                self.cast.changed = true;
            }
            PageMessage::Publish { event, relays } => {
                let event = Event::parse(&event).ok()?;
                let chosen = self
                    .urls
                    .iter()
                    .zip(&mut self.connections)
                    .filter(|(url, _)| relays.contains(url));
                chosen.for_each(|(_, connection)| connection.publish(&event));
                if !self.publishing.contains(&event) {
                    self.publishing.push(event);
                }
            }
            PageMessage::Authenticate { relay, signed } => {
                let signed =
                    signed.and_then(|raw| Event::parse(&raw).map_err(|error| error.to_string()));
                self.connections[self.urls.iter().position(|url| *url == relay)?]
                    .authenticate(now, signed);
            }
            PageMessage::Retry { sign_in } => self
                .connections
                .iter_mut()
                .for_each(|connection| connection.retry(now, sign_in)),
            PageMessage::Job(ticket, Job::Verify(events)) => {
                let mut genuine = String::new();
                events
                    .iter()
                    .filter_map(|raw| VerifiedEvent::verify(Event::parse(raw).ok()?, 0))
                    .for_each(|verified| verified.write(&mut genuine));
                self.outputs
                    .push_back(Output::WorkerMessage(WorkerMessage::Done(
                        ticket,
                        Ok(genuine),
                    )));
            }
            PageMessage::Job(
                ticket,
                Job::Refresh {
                    relays,
                    agent,
                    d,
                    target,
                },
            ) => self.refresh(ticket, &relays, &agent, d, target),
            PageMessage::Job(ticket, job) => return Some((ticket, job)),
        }
        None
    }

    fn refresh(&mut self, ticket: u32, relays: &[String], agent: &str, d: String, target: String) {
        let agent = Vec::from_iter(keys::from_hex(agent));
        let filters = [
            Filter::kinds(&[kind::REQUEST, kind::DEFINITION, kind::RETIREMENT])
                .by(&agent)
                .tagged('d', &[d]),
            Filter::kinds(&[kind::DECISION, kind::DELETION]).tagged('e', &[target]),
            Filter::kinds(&[kind::DELETION]).by(&agent),
        ];
        let filters = filters.map(|filter| Filter {
            limit: REFRESH_LIMIT,
            ..filter
        });
        let mut refresh = Refresh {
            ticket,
            waiting_for: 0,
            answered: Vec::new(),
            settle_at: None,
        };
        for (_, connection) in self
            .urls
            .iter()
            .zip(&mut self.connections)
            .filter(|(url, _)| relays.contains(url))
        {
            connection.fetch(ticket, filters.to_vec());
            refresh.waiting_for += 1;
        }
        self.refreshes.push(refresh);
    }

    /// The next thing to do. Call it until it gives nothing: after each input, and at [`Feed::deadline`].
    pub fn poll(&mut self, now: Millis) -> Option<Output> {
        if self.outputs.is_empty() {
            self.follow_cast(now);
            (0..self.connections.len()).for_each(|relay| self.drain(now, relay));
            self.settle_refreshes(now);
            self.report_status();
        }
        self.outputs.pop_front()
    }

    pub fn deadline(&self, now: Millis) -> Millis {
        let timers = self
            .refreshes
            .iter()
            .filter_map(|refresh| refresh.settle_at)
            .chain(self.follow_at);
        self.connections
            .iter()
            .map(|connection| connection.deadline(now))
            .chain(timers)
            .min()
            .unwrap_or(now)
    }

    /// The counters change with each event, so they are reported with a status, or when this is called.
    pub fn changed_sync(&mut self) -> Option<WorkerMessage> {
        (self.sync != self.reported).then(|| {
            self.reported = self.sync.clone();
            WorkerMessage::Sync(self.sync.clone())
        })
    }

    fn follow_cast(&mut self, now: Millis) {
        if self.cast.changed {
            self.follow_at.get_or_insert(now + CAST_SETTLE);
        }
        if self.follow_at.take_if(|at| *at <= now).is_some() {
            self.cast.changed = false;
            self.shelf
                .promote(|event| self.cast.standing(event), now / 1000);
            let queries = self.cast.queries();
            for (url, connection) in self.urls.iter().zip(&mut self.connections) {
                connection.follow(&queries, &|key| self.progress.checkpoint(url, key));
            }
        }
    }

    fn drain(&mut self, now: Millis, relay: usize) {
        while let Some(output) = self.connections[relay].poll(now) {
            let url = || self.urls[relay].clone();
            let output = match output {
                relay::Output::Open => Output::Open(relay),
                relay::Output::Close => Output::Close(relay),
                relay::Output::Send(frame) => Output::Send(relay, frame),
                relay::Output::Sign(draft) => Output::WorkerMessage(WorkerMessage::Sign {
                    relay: url(),
                    created_at: draft.created_at,
                    tags: draft.tags,
                }),
                relay::Output::Published(id, reply) => {
                    let Some(event) = self.publishing.iter().find(|event| event.id == id).cloned()
                    else {
                        continue;
                    };
                    let report = WorkerMessage::Published {
                        id: id.to_hex(),
                        relay: url(),
                        reply: reply.clone(),
                    };
                    if reply == Reply::Accepted {
                        self.admit(now, &event, true);
                    }
                    Output::WorkerMessage(report)
                }
                relay::Output::Fetched { ticket, complete } => {
                    if let Some(refresh) = self
                        .refreshes
                        .iter_mut()
                        .find(|refresh| refresh.ticket == ticket)
                    {
                        refresh.waiting_for -= 1;
                        refresh.answered.extend(complete.then(url));
                        refresh.settle_at = refresh
                            .settle_at
                            .or(complete.then_some(now + REFRESH_PATIENCE));
                    }
                    continue;
                }
            };
            self.outputs.push_back(output);
        }
    }

    fn settle_refreshes(&mut self, now: Millis) {
        let is_over = |refresh: &mut Refresh| {
            refresh.waiting_for == 0 || refresh.settle_at.is_some_and(|at| at <= now)
        };
        for refresh in self.refreshes.extract_if(.., is_over) {
            let outcome = refresh
                .settle_at
                .map(|_| refresh.answered.join("\n"))
                .ok_or_else(|| "No relay answered.".to_owned());
            self.outputs
                .push_back(Output::WorkerMessage(WorkerMessage::Done(
                    refresh.ticket,
                    outcome,
                )));
        }
    }

    fn report_status(&mut self) {
        self.sync.relays = self.connections.iter().map(Connection::status).collect();
        // A new member of the cast may have withdrawn requests or reported crashes that are not in yet.
        for status in self
            .sync
            .relays
            .iter_mut()
            .filter(|status| self.cast.changed && status.phase == relay::Phase::Live)
        {
            status.phase = relay::Phase::Loading;
        }
        if self.sync.relays != self.reported.relays {
            let report = self.changed_sync();
            self.outputs.extend(report.map(Output::WorkerMessage));
        }
    }
}

impl Progress {
    fn checkpoint(&self, url: &str, key: &str) -> Seconds {
        self.checkpoints
            .iter()
            .find(|(relay, query, _)| relay == url && query == key)
            .map_or(0, |(.., second)| *second)
    }
}

/// The records in a batch.
pub fn verified_events(batch: &str) -> impl Iterator<Item = VerifiedEvent> {
    batch
        .split_terminator(verified::END)
        .filter_map(VerifiedEvent::read)
}
