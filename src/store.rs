//! `PanelRegistry`: the fold, made reactive.
//!
//! The fold itself is plain data. A trigger for each topic, and one for each panel on screen, say when to
//! read it again, so reactive nodes grow with the window and not with the data.

use countersign_core::Seconds;
use countersign_core::feed::{self, Sync};
use countersign_core::fold::{Fold, Panel};
use countersign_core::protocol::Address;
use countersign_core::relay::Phase;
use countersign_core::settings::Trust;
use countersign_core::verified::VerifiedEvent;
use leptos::prelude::*;

use crate::time;

#[derive(Clone, Copy)]
pub enum Topic {
    Requests,
    Definitions,
    Agents,
    Names,
    Problems,
}

impl Topic {
    pub const ALL: &[Self] = &[
        Self::Requests,
        Self::Definitions,
        Self::Agents,
        Self::Names,
        Self::Problems,
    ];
}

pub struct PanelRegistry {
    fold: StoredValue<Fold>,
    topics: [ArcTrigger; Topic::ALL.len()],
    panels: StoredValue<Vec<(Address, ArcTrigger)>>,
    /// Ticks once a second.
    pub now: RwSignal<Seconds>,
    pub sync: RwSignal<Sync>,
    pub phase: Memo<Phase>,
    pub no_storage: RwSignal<Option<String>>,
}

impl PanelRegistry {
    pub fn new(trust: Trust) -> Self {
        let sync = RwSignal::new(Sync::default());
        Self {
            fold: StoredValue::new(Fold::new(trust, time::now())),
            topics: Default::default(),
            panels: StoredValue::default(),
            now: RwSignal::new(time::now()),
            sync,
            phase: Memo::new(move |_| {
                Phase::merged(
                    &sync
                        .read()
                        .relays
                        .iter()
                        .map(|relay| relay.phase)
                        .collect::<Vec<_>>(),
                )
            }),
            no_storage: RwSignal::new(None),
        }
    }

    /// Reads the fold, and runs the caller again when one of `topics` changes.
    pub fn read<T>(&self, topics: &[Topic], read: impl FnOnce(&Fold) -> T) -> T {
        topics
            .iter()
            .for_each(|topic| self.topics[*topic as usize].track());
        self.peek(read)
    }

    /// Reads the fold as it is this instant, without subscribing.
    pub fn peek<T>(&self, read: impl FnOnce(&Fold) -> T) -> T {
        read(&self.fold.read_value())
    }

    /// Reads a live panel, and runs the caller again when that panel changes.
    pub fn panel<T>(&self, address: &Address, read: impl FnOnce(&Panel) -> Option<T>) -> Option<T> {
        self.track_panel(address);
        self.read(&[Topic::Definitions], |fold| read(fold.panel(address)?))
    }

    pub fn track_panel(&self, address: &Address) {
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
        self.publish();
    }

    pub fn advance_clock(&self) {
        self.fold.write_value().advance(time::now());
        self.now.set(time::now());
    }

    pub fn empty(&self) {
        let trust = self.peek(|fold| fold.trust().clone());
        self.fold.set_value(Fold::new(trust, time::now()));
    }

    /// Wakes the readers of what has changed, and gives the panels whose state did.
    pub fn publish(&self) -> Vec<Address> {
        let changes = self.fold.write_value().take_changes();
        let changed = [
            changes.requests,
            changes.definitions,
            changes.agents,
            changes.names,
            changes.problems,
        ];
        self.topics
            .iter()
            .zip(changed)
            .filter(|(_, changed)| *changed)
            .for_each(|(topic, _)| topic.notify());
        let panels = self.panels.read_value();
        panels
            .iter()
            .filter(|(address, _)| changes.states.contains(address))
            .for_each(|(_, panel)| panel.notify());
        changes.states
    }
}
