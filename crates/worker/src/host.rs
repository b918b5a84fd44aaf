//! Drives the feed: passes it what happens, does what it asks, and wakes it when it is due.

use std::cell::RefCell;

use countersign_core::Millis;
use countersign_core::feed::{Feed, Job, Output, PageMessage, WorkerMessage};
use countersign_core::settings::Settings;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::cache::Cache;
use crate::database::{Stored, describe};
use crate::outbox::Outbox;
use crate::page;
use crate::socket::{Heard, Socket};

/// A lone event goes to the page at once. In a burst, events wait this long for company.
const BATCH_EVERY: Millis = 8;
const SAVE_EVERY: Millis = 250;
const SAVE_AT_BYTES: usize = 1 << 20;

thread_local! {
    static HOST: RefCell<Option<Host>> = const { RefCell::new(None) };
    /// Commands that came while the cache was being read.
    static EARLY: RefCell<Vec<PageMessage>> = const { RefCell::new(Vec::new()) };
}

struct Host {
    feed: Feed,
    relays: Vec<String>,
    /// Names the storage for this set of relays.
    relay_set: String,
    sockets: Vec<Option<Socket>>,
    /// Nothing while a save is under way, and for good once one has failed.
    cache: Option<Cache>,
    storage_failed: bool,
    outbox: Option<Outbox>,
    /// When the counters and the cache next need a look, if anything has happened.
    chores_at: Option<Millis>,
    last_batch: Millis,
    alarm: Option<(Millis, i32)>,
    ring: Closure<dyn Fn()>,
}

pub fn start(settings: &Settings) {
    let mut feed = Feed::new(settings);
    let relays = settings.relays.clone();
    let mut sorted = relays.clone();
    sorted.sort_unstable();
    let relay_set = sorted.join(" ");
    spawn_local(async move {
        let outbox = or_report(Outbox::restore(&relay_set).await);
        let cache = or_report(Cache::restore(&relay_set, &mut feed).await);
        let ring = Closure::new(|| with_host(|host, _| host.alarm = None));
        let sockets = relays.iter().map(|_| None).collect();
        let storage_failed = cache.is_none();
        let (chores_at, last_batch, alarm) = Default::default();
        HOST.set(Some(Host {
            feed,
            relays,
            relay_set,
            sockets,
            cache,
            storage_failed,
            outbox,
            chores_at,
            last_batch,
            alarm,
            ring,
        }));
        with_host(|_, _| ());
        EARLY.take().into_iter().for_each(command);
    });
}

pub fn command(command: PageMessage) {
    if HOST.with_borrow(Option::is_none) {
        return EARLY.with_borrow_mut(|early| early.push(command));
    }
    with_host(|host, now| {
        if let Some((ticket, job)) = host.feed.command(now, command) {
            host.use_disk(ticket, job);
        }
    });
}

fn or_report<T>(outcome: Stored<T>) -> Option<T> {
    outcome
        .inspect_err(|error| page::report(&WorkerMessage::NoStorage(describe(error))))
        .ok()
}

fn with_host(act: impl FnOnce(&mut Host, Millis)) {
    HOST.with_borrow_mut(|host| {
        let (Some(host), now) = (host, js_sys::Date::now() as Millis) else {
            return;
        };
        act(host, now);
        host.run(now);
    });
}

fn hear(relay: usize, heard: Heard) {
    with_host(|host, now| {
        host.chores_at.get_or_insert(now + SAVE_EVERY);
        match heard {
            Heard::Opened => host.feed.opened(now, relay),
            Heard::Frame(text) => host.feed.receive(now, relay, &text),
            Heard::Refused(why) => host.feed.refuse(why),
            Heard::Closed => host
                .feed
                .closed(now, relay, "The connection failed or was closed."),
        }
    });
}

impl Host {
    fn run(&mut self, now: Millis) {
        while let Some(output) = self.feed.poll(now) {
            match output {
                Output::Open(relay) => {
                    match Socket::open(&self.relays[relay], move |heard| hear(relay, heard)) {
                        Ok(socket) => self.sockets[relay] = Some(socket),
                        Err(error) => self.feed.closed(now, relay, &describe(&error)),
                    }
                }
                Output::Close(relay) => self.sockets[relay] = None,
                Output::Send(relay, frame) => self.sockets[relay]
                    .iter()
                    .for_each(|socket| socket.send(&frame)),
                Output::WorkerMessage(report) => {
                    self.deliver(now);
                    page::report(&report);
                }
            }
        }
        if now.abs_diff(self.last_batch) >= BATCH_EVERY {
            self.deliver(now);
        }
        if self.chores_at.take_if(|at| *at <= now).is_some()
            || (self.cache.is_some() && self.feed.unsaved_len() >= SAVE_AT_BYTES)
        {
            self.deliver(now);
            self.feed.changed_sync().iter().for_each(page::report);
            self.save(now);
        }
        let batch_at = (self.feed.batch_len() > 0).then_some(self.last_batch + BATCH_EVERY);
        self.wake_at(
            [batch_at, self.chores_at]
                .into_iter()
                .flatten()
                .fold(self.feed.deadline(now), Millis::min),
            now,
        );
    }

    fn deliver(&mut self, now: Millis) {
        if self.feed.batch_len() > 0 {
            page::deliver(&self.feed.take_batch().as_bytes().into());
            self.last_batch = now;
        }
    }

    fn wake_at(&mut self, at: Millis, now: Millis) {
        if self.alarm.is_some_and(|(set_for, _)| set_for <= at) {
            return;
        }
        self.alarm
            .iter()
            .for_each(|(_, timer)| page::scope().clear_timeout_with_handle(*timer));
        let delay = at.saturating_sub(now).min(60_000) as i32;
        let timer = page::scope().set_timeout_with_callback_and_timeout_and_arguments_0(
            self.ring.as_ref().unchecked_ref(),
            delay,
        );
        self.alarm = timer.ok().map(|timer| (at, timer));
    }

    fn save(&mut self, now: Millis) {
        let Some(mut cache) = self.cache.take() else {
            if self.storage_failed {
                self.feed.take_unsaved();
            } else {
                self.chores_at = Some(now + SAVE_EVERY);
            }
            return;
        };
        let (unsaved, progress) = self.feed.take_unsaved();
        spawn_local(async move {
            let saved = or_report(cache.save(unsaved, progress).await);
            with_host(|host, _| {
                (host.storage_failed, host.cache) = (saved.is_none(), saved.map(|()| cache))
            });
        });
    }

    fn use_disk(&mut self, ticket: u32, job: Job) {
        let outbox = self.outbox.clone();
        let relay_set = self.relay_set.clone();
        spawn_local(async move {
            let outcome = match (job, outbox) {
                (Job::Keep { id, entry }, Some(outbox)) => outbox.keep(id, entry).await,
                (Job::ClearCache, _) => Cache::clear(&relay_set).await,
                _ => Err("storage is unavailable".into()),
            };
            page::report(&WorkerMessage::Done(
                ticket,
                outcome
                    .map(|()| String::new())
                    .map_err(|error| describe(&error)),
            ));
        });
    }
}
