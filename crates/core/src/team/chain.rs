//! The versions of one team, put in order from a pin.
//!
//! The versions before the pin are proved by their ids, and those after it by an owner's signature. They may come in
//! any order, and the *line* that they form is the same.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Person, Role, Team, TeamError, Version};
use crate::protocol::kind;
use crate::protocol::request::Request;
use crate::relay::Filter;
use crate::{Event, EventId, PublicKey, Seconds};

#[derive(Clone)]
pub struct Chain {
    pin: EventId,
    /// Every version that has been seen, valid or not, in the order of their ids.
    held: Vec<Arc<Version>>,
    /// From the first version to the newest. Empty until the pin and all before it are held.
    line: Vec<Arc<Version>>,
    /// Two valid versions follow the last one in the line.
    is_forked: bool,
    /// For each request that the line lists as open, the place of the last version that does.
    listed: HashMap<EventId, usize>,
}

impl Chain {
    pub fn new(pin: EventId) -> Self {
        Self {
            pin,
            held: Vec::new(),
            line: Vec::new(),
            is_forked: false,
            listed: HashMap::default(),
        }
    }

    /// Takes any event, and keeps it if it is a genuine version.
    pub fn hear(&mut self, event: &Event) {
        if event.kind == kind::TEAM
            && self.get(&event.id).is_none()
            && event.is_genuine()
            && let Ok(version) = Version::read(event)
        {
            self.insert(Arc::new(version));
        }
    }

    /// Gives the first place in the line from which requests may now be judged otherwise, if there is one.
    pub fn insert(&mut self, version: Arc<Version>) -> Option<usize> {
        let at = self
            .held
            .binary_search_by_key(&version.id, |held| held.id)
            .err()?;
        self.held.insert(at, version.clone());

        let length = self.line.len();
        let was_forked = self.is_forked;
        if length == 0 {
            self.link_to_pin();
        } else {
            let before = self.place(&version.previous()?)?;
            let is_past_pin = Some(before) >= self.place(&self.pin);
            if !is_past_pin || version.check_after(Some(&self.line[before])).is_err() {
                return None;
            }
            if before + 1 < length {
                self.cut_after(before);
            }
        }
        self.extend();
        if self.is_forked {
            return (!was_forked || self.line.len() != length).then_some(0);
        }
        (self.line.len() > length).then_some(length)
    }

    fn link_to_pin(&mut self) {
        let back: Vec<Arc<Version>> = self.back_from_pin().cloned().collect();
        let is_valid = |at: usize| {
            back[at]
                .check_after(back.get(at + 1).map(Arc::as_ref))
                .is_ok()
        };
        if (0..back.len()).all(is_valid) {
            for version in back.into_iter().rev() {
                self.push(version);
            }
        }
    }

    /// The pin, and then each version before it, for as long as they are held.
    fn back_from_pin(&self) -> impl Iterator<Item = &Arc<Version>> {
        std::iter::successors(self.get(&self.pin), |later| self.get(&later.previous()?))
    }

    fn extend(&mut self) {
        while let Some(last) = self.line.last() {
            let mut next = self
                .held
                .iter()
                .filter(|each| each.check_after(Some(last)).is_ok());
            let Some(first) = next.next().cloned() else {
                return;
            };
            if next.next().is_some() {
                self.is_forked = true;
                return;
            }
            self.push(first);
        }
    }

    fn push(&mut self, version: Arc<Version>) {
        for request in &version.open {
            self.listed.insert(*request, self.line.len());
        }
        self.line.push(version);
    }

    fn cut_after(&mut self, place: usize) {
        self.listed.clear();
        for version in std::mem::take(&mut self.line).into_iter().take(place + 1) {
            self.push(version);
        }
    }

    fn get(&self, id: &EventId) -> Option<&Arc<Version>> {
        let at = self.held.binary_search_by_key(id, |held| held.id).ok()?;
        Some(&self.held[at])
    }

    fn place(&self, id: &EventId) -> Option<usize> {
        self.line.iter().rposition(|version| version.id == *id)
    }

    pub fn pin(&self) -> EventId {
        self.pin
    }

    /// The id of the first version, once the pin is held.
    pub fn root(&self) -> Option<EventId> {
        Some(self.get(&self.pin)?.root())
    }

    pub fn line(&self) -> &[Arc<Version>] {
        &self.line
    }

    pub fn newest(&self) -> Option<&Arc<Version>> {
        self.line.last()
    }

    /// The team as it is today.
    pub fn team(&self) -> Option<&Team> {
        Some(&self.newest()?.team)
    }

    pub fn is_forked(&self) -> bool {
        self.is_forked
    }

    /// The id of the version that is needed next to link the pin to the first one.
    pub fn missing(&self) -> Option<EventId> {
        match self.back_from_pin().last() {
            Some(earliest) => earliest.previous(),
            None => Some(self.pin),
        }
    }

    /// What to ask a relay for. They change once the pin is held.
    pub fn filters(&self) -> [Filter; 2] {
        let first = self.root().unwrap_or(self.pin);
        let versions = Filter::kinds(&[kind::TEAM]);
        [
            Filter {
                ids: vec![first],
                ..versions.clone()
            },
            versions.tagged('e', &[first.to_hex()]),
        ]
    }

    /// This team's versions that may not follow the one that they name, each with the cause.
    pub fn invalid(&self) -> Vec<(&Version, TeamError)> {
        let mut invalid = Vec::new();
        for version in &self.held {
            let before = version.previous().and_then(|id| self.get(&id));
            let can_be_judged = before.is_some() || version.link.is_none();
            if Some(version.root()) == self.root()
                && can_be_judged
                && let Err(cause) = version.check_after(before.map(Arc::as_ref))
            {
                invalid.push((&**version, cause));
            }
        }
        invalid
    }

    /// The place of the one version that judges a request. Nothing while the version that it names is not in the line.
    pub fn judge(&self, request: &Request) -> Option<usize> {
        self.newest()?;
        let named = match &request.team {
            Some(id) => self.place(id)?,
            None => 0,
        };
        let listed = self.listed.get(&request.id).copied().unwrap_or(0);
        Some(self.place_on(request.created_at).max(named).max(listed))
    }

    /// Whether a request is judged by the newest version, or by one of a run before it that all have today's team.
    pub fn is_judged_as_today(&self, request: &Request) -> bool {
        self.judge(request).is_some_and(|place| {
            let since = &self.line[place..];
            since
                .iter()
                .all(|version| Some(&version.team) == self.team())
        })
    }

    /// The place of the last version that is dated no later than this second, or else of the first.
    pub fn place_on(&self, second: Seconds) -> usize {
        let later = self
            .line
            .partition_point(|version| version.created_at <= second);
        later.saturating_sub(1)
    }

    /// Whether a key could decide at this second. In the second of a change, it is enough that it could before or after.
    pub fn could_decide_at(&self, key: &PublicKey, second: Seconds) -> bool {
        let during = self.place_on(second.saturating_sub(1))..=self.place_on(second);
        let versions = self.line.get(during).unwrap_or_default();
        versions
            .iter()
            .any(|version| version.team.is_at_least(Role::Approver, key))
    }

    /// Whether any version gives the key this role, or a greater one.
    pub fn has_ever_been(&self, role: Role, key: &PublicKey) -> bool {
        let mut versions = self.line.iter().rev();
        versions.any(|version| version.team.is_at_least(role, key))
    }

    /// Whose key this is or last was, as the newest version that has them describes them.
    pub fn person(&self, key: &PublicKey) -> Option<&Person> {
        let teams = || self.line.iter().rev().map(|version| &version.team);
        let holder = teams().find_map(|team| team.person(key))?;
        let is_holder = |person: &&Person| holder.keys().any(|key| person.has_key(&key));
        let same = teams().find_map(|team| team.person_with_id(&holder.id).filter(is_holder));
        same.or(Some(holder))
    }
}
