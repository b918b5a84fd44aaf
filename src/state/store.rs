//! The store, `PanelRegistry`: the fold, made reactive.
//!
//! The fold itself is plain data. A trigger for each topic, and one for each panel on screen, say when to
//! read it again, so reactive nodes grow with the window and not with the data.

use countersign_core::Seconds;
use countersign_core::feed::Depth;
use countersign_core::feed::{self, Sync};
use countersign_core::fold::{Fold, Objection, Panel};
use countersign_core::protocol::Address;
use countersign_core::relay::Phase;
use countersign_core::settings::Trust;
use countersign_core::verified::VerifiedEvent;
use countersign_reactive::unsubscribe_on_cleanup;

use super::trends::Trends;
use crate::platform::time;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub enum Topic {
    Requests,
    Definitions,
    Agents,
    Names,
    Problems,
    Team,
}

impl Topic {
    pub const ALL: &[Self] = &[
        Self::Requests,
        Self::Definitions,
        Self::Agents,
        Self::Names,
        Self::Problems,
        Self::Team,
    ];
}

/// The store: the whole fold, made reactive. It holds requests and agents as well as panels.
pub struct PanelRegistry {
    fold: StoredValue<Fold>,
    topics: [ArcTrigger; Topic::ALL.len()],
    panels: StoredValue<Vec<(Address, ArcTrigger)>>,
    /// Ticks once a second.
    pub now: RwSignal<Seconds>,
    pub sync: RwSignal<Sync>,
    /// That of the relays alone.
    pub relays_phase: Memo<Phase>,
    /// The same, but not live while a view lacks something.
    pub phase: Memo<Phase>,
    /// The greatest that a view has needed.
    pub depth: RwSignal<Depth>,
    /// How many requests are being fetched for a link.
    pub look_ups: RwSignal<usize>,
    /// Why the browser stores nothing, if that is so.
    pub no_storage: RwSignal<Option<String>>,
    /// The server has gained an admin or a team since the page loaded, so their decisions do not count here.
    pub has_old_settings: RwSignal<bool>,
    pub trends: Trends,
}

impl PanelRegistry {
    pub fn new(trust: Trust) -> Self {
        let sync = RwSignal::new(Sync::default());
        let has_old_settings = RwSignal::new(false);
        let (depth, look_ups) = (RwSignal::new(Depth::Current), RwSignal::new(0));
        let relays_phase = Memo::new(move |_| {
            let phases: Vec<Phase> = sync.read().relays.iter().map(|relay| relay.phase).collect();
            Phase::merged(&phases)
        });
        Self {
            fold: StoredValue::new(Fold::new(trust, time::now())),
            topics: Default::default(),
            panels: StoredValue::default(),
            now: RwSignal::new(time::now()),
            sync,
            relays_phase,
            phase: Memo::new(move |_| match relays_phase.get() {
                Phase::Live if has_old_settings.get() => Phase::Incomplete,
                Phase::Live if look_ups.get() > 0 || depth.get() > sync.read().depth => {
                    Phase::Loading
                }
                phase => phase,
            }),
            depth,
            look_ups,
            no_storage: RwSignal::new(None),
            has_old_settings,
            trends: Trends::load(),
        }
    }

    /// Reads the fold, and runs the caller again when one of `topics` changes.
    pub fn read<T>(&self, topics: &[Topic], read: impl FnOnce(&Fold) -> T) -> T {
        unsubscribe_on_cleanup();
        for topic in topics {
            self.topics[*topic as usize].track();
        }
        self.peek(read)
    }

    /// Reads the fold as it is this instant, without subscribing.
    pub fn peek<T>(&self, read: impl FnOnce(&Fold) -> T) -> T {
        read(&self.fold.read_value())
    }

    /// Reads a live panel, and runs the caller again when that panel changes.
    pub fn panel<T>(&self, address: &Address, read: impl FnOnce(&Panel) -> Option<T>) -> Option<T> {
        self.read(&[Topic::Definitions], |fold| {
            let panel = fold.panel(address)?;
            self.track_panel(address);
            read(panel)
        })
    }

    fn track_panel(&self, address: &Address) {
        let mut panels = self.panels.write_value();
        let at = panels
            .iter()
            .position(|(watched, _)| watched == address)
            .unwrap_or_else(|| {
                panels.push((address.clone(), ArcTrigger::new()));
                panels.len() - 1
            });
        panels[at].1.track();
    }

    pub fn apply(&self, batch: &str, mut then: impl FnMut(&Fold, &VerifiedEvent)) {
        let mut fold = self.fold.write_value();
        for verified in feed::verified_events(batch) {
            fold.apply(&verified);
            then(&fold, &verified);
        }
    }

    pub fn change(&self, change: impl FnOnce(&mut Fold)) {
        change(&mut self.fold.write_value());
        self.wake_readers();
    }

    pub fn set_sync(&self, sync: Sync) {
        self.fold.write_value().set_listening(sync.listening);
        self.sync.set(sync);
    }

    pub fn advance_clock(&self) {
        self.fold.write_value().advance(time::now());
        self.now.set(time::now());
        // Each reader has just been woken, and will subscribe again. Those that have gone will not.
        self.now.clear_subscribers();
    }

    pub fn empty(&self) {
        let trust = self.peek(|fold| fold.trust().clone());
        self.fold.set_value(Fold::new(trust, time::now()));
    }

    pub fn explain(&self, objection: &Objection) -> String {
        self.peek(|fold| fold.explain(objection))
    }

    /// Wakes the readers of what has changed.
    pub fn wake_readers(&self) {
        let changes = self.fold.write_value().take_changes();
        self.peek(|fold| self.trends.note(fold, &changes.states));
        let topics = [
            (Topic::Requests, changes.requests),
            (Topic::Definitions, changes.definitions),
            (Topic::Agents, changes.agents),
            (Topic::Names, changes.names),
            (Topic::Problems, changes.problems),
            (Topic::Team, changes.team),
        ];
        for (topic, has_changed) in topics {
            if has_changed {
                self.topics[topic as usize].notify();
            }
        }
        // A reader that is woken asks for its panel again, so only a panel that is still read keeps a trigger.
        let has_changed = |(address, _): &mut (Address, _)| {
            changes.definitions || changes.states.contains(address)
        };
        for (_, trigger) in self.panels.write_value().extract_if(.., has_changed) {
            trigger.notify();
        }
    }
}

pub fn use_store() -> &'static PanelRegistry {
    expect_context()
}
