//! The parts of a running page, and the wiring between them.

use std::time::Duration;

use countersign_core::feed::{PageMessage, WorkerMessage};
use countersign_core::relay::Phase;
use countersign_core::settings::Settings;
use leptos::prelude::*;
use web_sys::{HtmlElement, Worker};

use crate::account::Account;
use crate::api::Api;
use crate::decide::Attempts;
use crate::desk::Desk;
use crate::post::Post;
use crate::public_facts::PublicFacts;
use crate::rhythm::Rhythm;
use crate::route::Navigator;
use crate::signer::Signer;
use crate::store::PanelRegistry;
use crate::trends::Trends;
use crate::worker::{Message, WorkerLink};
use crate::{browser, notify};

/// Where the page is mounted.
pub struct Host {
    pub root: HtmlElement,
    pub worker: Worker,
    pub embedded: bool,
    /// The settings are the ones that the set-up screen kept.
    pub from_setup: bool,
}

pub struct App {
    pub settings: Settings,
    pub embedded: bool,
    pub from_setup: bool,
    pub root: StoredValue<HtmlElement, LocalStorage>,
    pub worker: WorkerLink,
    pub store: PanelRegistry,
    pub route: Navigator,
    pub account: Account,
    pub signer: Signer,
    pub attempts: Attempts,
    pub post: Post,
    pub api: Api,
    pub public_facts: PublicFacts,
    pub desk: Desk,
    pub trends: Trends,
    rhythm: Rhythm,
}

pub fn app() -> &'static App {
    expect_context()
}

impl App {
    /// Call this outside any view. A signer's prompt may outlast its row, or the whole element, so these signals
    /// are never disposed.
    pub fn lasting(host: Host, settings: Settings) -> &'static Self {
        let owner = Owner::new();
        let app = owner.with(|| Box::leak(Box::new(Self::new(host, settings))));
        std::mem::forget(owner);
        app
    }

    /// Runs the page, until the current view is taken down.
    pub fn run(&'static self, settings_text: String) {
        provide_context(self);
        self.worker.listen(move |message| self.hear(message));
        self.worker.send(&PageMessage::Start(settings_text));
        self.route.follow_history();
        self.follow_account();
        let tick = set_interval_with_handle(move || self.tick(), Duration::from_secs(1));
        let online = window_event_listener(leptos::ev::online, move |_| {
            self.worker.send(&PageMessage::Retry { sign_in: false })
        });
        on_cleanup(move || {
            tick.iter().for_each(|tick| tick.clear());
            online.remove();
            self.attempts.cancel_all();
            self.store.empty();
        });
        self.load_public_facts();
    }

    fn new(host: Host, settings: Settings) -> Self {
        let account = Account::load();
        Self {
            embedded: host.embedded,
            from_setup: host.from_setup,
            root: StoredValue::new_local(host.root),
            worker: WorkerLink::new(host.worker),
            store: PanelRegistry::new(settings.trust.clone()),
            route: Navigator::new(),
            account,
            signer: Signer::new(),
            attempts: Attempts::default(),
            post: Post::default(),
            api: Api::default(),
            public_facts: PublicFacts::default(),
            desk: Desk::new(account),
            trends: Trends::load(),
            rhythm: Rhythm::default(),
            settings,
        }
    }

    fn hear(&'static self, message: Message) {
        match message {
            Message::Events(batch) => {
                self.store.apply(&batch, |fold, verified| {
                    notify::consider(self, fold, verified);
                    self.notice_unlisted_agent(fold, &verified.event);
                });
                let is_blank = self.store.phase.get_untracked() != Phase::Live
                    && self.desk.listed.read_untracked().is_empty();
                self.rhythm
                    .heard(batch.len(), is_blank, move || self.publish());
            }
            Message::WorkerMessage(WorkerMessage::Sync(sync)) => {
                // A status must not show before the events that made it true. Counters may.
                if sync.relays != self.store.sync.read_untracked().relays {
                    self.publish();
                }
                self.store.sync.set(sync);
                self.send_what_is_due();
            }
            Message::WorkerMessage(WorkerMessage::Published { id, relay, reply }) => {
                self.relay_replied(&id, relay, reply)
            }
            Message::WorkerMessage(WorkerMessage::Kept { id, entry }) => {
                self.post.restore(&id, entry)
            }
            Message::WorkerMessage(WorkerMessage::Sign {
                relay,
                created_at,
                tags,
            }) => self.authenticate(relay, created_at, tags),
            Message::WorkerMessage(WorkerMessage::Done(ticket, outcome)) => {
                self.worker.finish(ticket, outcome)
            }
            Message::WorkerMessage(WorkerMessage::NoStorage(cause)) => {
                self.store.no_storage.set(Some(cause))
            }
            Message::WorkerMessage(WorkerMessage::Panicked(cause)) => {
                browser::report_failure(&cause)
            }
        }
    }

    /// Shows what the fold has taken in.
    pub fn publish(&self) {
        let changed_panels = self.store.publish();
        self.store
            .peek(|fold| self.trends.note(fold, &changed_panels));
    }

    fn tick(&'static self) {
        self.store.advance_clock();
        self.publish();
        self.send_what_is_due();
        self.trends.save_if_due();
        self.reload_listings_if_due();
    }
}
