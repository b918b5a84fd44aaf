//! A panel's state: the newest snapshot, and each later diff's keys.
//!
//! Each key holds the stamp of the event that set it, so events may come in any order and memory does not
//! grow with their number.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::json::Json;
use crate::protocol::kind;
use crate::verified::VerifiedEvent;
use crate::{EventId, Seconds};

/// The order in which state events apply. Fields compare from the top down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp {
    created_at: Seconds,
    arrival: u64,
    is_diff: bool,
    id: Reverse<EventId>,
}

impl Stamp {
    pub fn of(verified: &VerifiedEvent) -> Self {
        let event = &verified.event;
        Self {
            created_at: event.created_at,
            arrival: verified.arrival,
            is_diff: event.kind == kind::DIFF,
            id: Reverse(event.id),
        }
    }
}

#[derive(Default)]
pub(super) struct StampedMap {
    values: BTreeMap<String, (Stamp, Arc<Json>)>,
    /// The newest snapshot, and its keys in the author's order.
    snapshot: Option<(Stamp, Vec<String>)>,
}

impl StampedMap {
    pub fn apply(&mut self, stamp: Stamp, object: Json) {
        let Json::Object(entries) = object else {
            return;
        };
        if self
            .snapshot
            .as_ref()
            .is_some_and(|(newest, _)| *newest >= stamp)
        {
            return;
        }
        if !stamp.is_diff {
            self.values.retain(|_, (set_by, _)| *set_by > stamp);
            self.snapshot = Some((stamp, entries.iter().map(|(key, _)| key.clone()).collect()));
        }
        for (key, value) in entries {
            if self
                .values
                .get(&key)
                .is_none_or(|(set_by, _)| *set_by <= stamp)
            {
                self.values.insert(key, (stamp, Arc::new(value)));
            }
        }
    }

    pub fn forget_through(&mut self, second: Seconds) {
        self.values
            .retain(|_, (set_by, _)| set_by.created_at > second);
        self.snapshot
            .take_if(|(stamp, _)| stamp.created_at <= second);
    }

    pub fn get(&self, key: &str) -> Option<&Arc<Json>> {
        self.values.get(key).map(|(_, value)| value)
    }

    pub fn set_since(&self, second: Seconds) -> impl Iterator<Item = (&str, &Json)> {
        let recent = self
            .values
            .iter()
            .filter(move |(_, (set_by, _))| set_by.created_at >= second);
        recent.map(|(key, (_, value))| (key.as_str(), &**value))
    }

    /// The keys that have a value: those of `first`, then the snapshot's in its order, then the rest by name.
    pub fn keys<'a>(&'a self, first: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let mut left: Vec<(&str, bool)> =
            self.values.keys().map(|key| (key.as_str(), true)).collect();
        let in_snapshot = self.snapshot.iter().flat_map(|(_, keys)| keys);
        let all = first.chain(in_snapshot.chain(self.values.keys()).map(String::as_str));
        all.filter(|key| {
            left.binary_search_by_key(key, |(name, _)| name)
                .is_ok_and(|at| std::mem::take(&mut left[at].1))
        })
        .collect()
    }

    pub fn changed_at(&self) -> Option<Seconds> {
        let stamps = self
            .values
            .values()
            .map(|(stamp, _)| stamp)
            .chain(self.snapshot.iter().map(|(stamp, _)| stamp));
        stamps.map(|stamp| stamp.created_at).max()
    }
}
