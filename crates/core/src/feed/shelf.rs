//! What the cache keeps: all that [`retention`] asks for, and the latest few events that did not count.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::cast::{STRANGER_QUOTA, Standing};
use crate::protocol::{self, Address, kind};
use crate::verified::VerifiedEvent;
use crate::{Event, EventId, Seconds, retention};

/// What has to be written, in one transaction, to bring the disk up to date.
#[derive(Debug, Default)]
pub struct Unsaved {
    /// Records that are kept for good, their ids, and the newest one's date.
    pub log: String,
    pub log_ids: Vec<u8>,
    pub newest: Seconds,
    /// Records that may be dropped later, by id. No text means that the time has come.
    pub loose: HashMap<EventId, Option<String>>,
}

/// The events of one second that set one thing.
struct Winners {
    second: Seconds,
    ids: Vec<EventId>,
}

#[derive(Default)]
pub(super) struct Shelf {
    pub known: HashSet<EventId>,
    /// For each panel or profile, what each of its parts was last set by.
    slots: HashMap<Address, HashMap<String, Winners>>,
    /// How many slots each loose event holds.
    holds: HashMap<EventId, usize>,
    /// Strangers' and faulty events. Only the latest are kept.
    oddments: VecDeque<VerifiedEvent>,
    pub unsaved: Unsaved,
}

impl Shelf {
    pub fn file(
        &mut self,
        verified: &VerifiedEvent,
        standing: Standing,
        on_disk: bool,
        now: Seconds,
    ) {
        let event = &verified.event;
        self.known.insert(event.id);
        if standing == Standing::Trusted && kind::cached(event.kind) == kind::Keep::ForGood {
            verified.write(&mut self.unsaved.log);
            self.unsaved.log_ids.extend(event.id.as_bytes());
            self.unsaved.newest = self.unsaved.newest.max(event.created_at);
            if on_disk {
                self.unsaved.loose.insert(event.id, None);
            }
            return;
        }
        if !on_disk {
            let mut text = String::new();
            verified.write(&mut text);
            self.unsaved.loose.insert(event.id, Some(text));
        }
        match retention::slots(event)
            .filter(|_| standing == Standing::Trusted && !protocol::is_early(event, now))
        {
            Some(slots) => self.claim(event, slots),
            None => self.oddments.push_back(verified.clone()),
        }
        if self.oddments.len() > STRANGER_QUOTA
            && let Some(oldest) = self.oddments.pop_front()
        {
            self.drop_loose(oldest.event.id);
        }
    }

    /// Files anew the strangers' events whose authors have since become trusted.
    pub fn promote(&mut self, standing: impl Fn(&Event) -> Standing, now: Seconds) {
        for verified in std::mem::take(&mut self.oddments) {
            self.file(&verified, standing(&verified.event), true, now);
        }
    }

    fn claim(&mut self, event: &Event, names: Vec<String>) {
        let slots = self
            .slots
            .entry(Address::new(event.author, retention::subject(event)))
            .or_default();
        let second = event.created_at;
        let mut losers = Vec::new();
        if event.kind == kind::SNAPSHOT {
            let erased = slots.extract_if(|name, winners| {
                !retention::wins(name, winners.second, None, Some(second))
            });
            losers.extend(erased.flat_map(|(_, winners)| winners.ids));
        }
        let snapshot = slots
            .get(&retention::snapshot_slot())
            .map(|winners| winners.second);
        let mut held = 1;
        for name in names {
            if !retention::wins(
                &name,
                second,
                slots.get(&name).map(|winners| winners.second),
                snapshot,
            ) {
                continue;
            }
            let winners = slots.entry(name).or_insert(Winners {
                second,
                ids: Vec::new(),
            });
            if winners.second < second {
                winners.second = second;
                losers.append(&mut winners.ids);
            }
            winners.ids.push(event.id);
            held += 1;
        }
        self.holds.insert(event.id, held);
        for id in losers.into_iter().chain([event.id]) {
            let holds = self.holds.entry(id).or_insert(1);
            *holds -= 1;
            if *holds == 0 {
                self.holds.remove(&id);
                self.drop_loose(id);
            }
        }
    }

    fn drop_loose(&mut self, id: EventId) {
        self.known.remove(&id);
        self.unsaved.loose.insert(id, None);
    }
}
