//! A panel: its newest definition, its state, and its retirement.

use std::cmp::Reverse;
use std::sync::Arc;

use super::editions::Editions;
use super::panel_state::{Stamp, StampedMap};
use super::{Fold, Problem};
use crate::json::Json;
use crate::protocol::decision::Decision;
use crate::protocol::definition::Definition;
use crate::protocol::request::has_high_stakes;
use crate::protocol::{Address, definition_patch, kind};
use crate::verified::VerifiedEvent;
use crate::{Event, EventId, Seconds};

/// A chat shows the replies among these.
const PRESSES_KEPT: usize = 200;

/// The definition as its event gave it, before any patch.
struct Declared {
    id: EventId,
    created_at: Seconds,
    content: Json,
    raw: Arc<str>,
    high_stakes: bool,
}

pub struct Panel {
    pub address: Address,
    declared: Option<Declared>,
    editions: Editions,
    /// The diffs that change the definition, and not the state.
    patches: StampedMap,
    definition: Option<Arc<Definition>>,
    state: StampedMap,
    retired_at: Option<Seconds>,
    /// The newest decisions that may be presses of its buttons, earliest first.
    presses: Vec<Arc<Decision>>,
}

impl Panel {
    fn new(address: Address, retired_at: Option<Seconds>) -> Self {
        Self {
            address,
            declared: None,
            editions: Editions::default(),
            patches: StampedMap::default(),
            definition: None,
            state: StampedMap::default(),
            retired_at,
            presses: Vec::new(),
        }
    }

    fn outlives_retirement(&self, created_at: Seconds) -> bool {
        self.retired_at < Some(created_at)
    }

    fn holds_nothing(&self) -> bool {
        self.declared.is_none()
            && self.state.changed_at().is_none()
            && self.patches.changed_at().is_none()
            && self.presses.is_empty()
    }

    /// Says whether the definition changed, as does `update`.
    pub(super) fn define(&mut self, event: &Event, content: Json) -> bool {
        if !self.outlives_retirement(event.created_at) {
            return false;
        }
        self.editions.insert(event.created_at, event.id, &content);
        let newest = self
            .declared
            .as_ref()
            .map(|held| (held.created_at, Reverse(held.id)));
        let wins = newest < Some((event.created_at, Reverse(event.id)));
        if wins {
            self.declared = Some(Declared {
                id: event.id,
                created_at: event.created_at,
                content,
                raw: event.raw.clone(),
                high_stakes: has_high_stakes(event),
            });
            self.redefine();
        }
        wins
    }

    pub(super) fn update(&mut self, verified: &VerifiedEvent, content: Json) -> bool {
        if !self.outlives_retirement(verified.event.created_at) {
            return false;
        }
        let stamp = Stamp::of(verified);
        if verified.event.kind == kind::DIFF
            && let Some(patch) = definition_patch(&content)
        {
            self.patches.apply(stamp, patch.clone());
            self.redefine();
            return true;
        }
        self.state.apply(stamp, content);
        false
    }

    pub(super) fn retire(&mut self, at: Seconds) {
        self.retired_at = self.retired_at.max(Some(at));
        self.declared.take_if(|declared| declared.created_at <= at);
        self.editions.forget_through(at);
        self.presses.retain(|press| press.created_at > at);
        self.state.forget_through(at);
        self.patches.forget_through(at);
        self.redefine();
    }

    fn redefine(&mut self) {
        let Some(declared) = &self.declared else {
            self.definition = None;
            return;
        };
        let mut patched = declared.content.clone();
        for (key, value) in self.patches.set_since(declared.created_at) {
            patched.set(key, value.clone());
        }
        let definition = Definition::read_patched(&declared.content, &patched, &self.address.d);
        self.definition = Some(Arc::new(definition));
    }

    /// The flaws of the definition as it stands, which a patch may have caused.
    pub(super) fn problem(&self) -> Option<Problem> {
        let declared = self.declared.as_ref()?;
        let flaws = &self.definition.as_ref()?.flaws;
        if flaws.is_empty() {
            return None;
        }
        let mut patches = self.patches.set_since(declared.created_at);
        let cause = if patches.next().is_none() {
            "The definition is flawed, so its panel shows in a plain form."
        } else {
            "With its updates, the definition is flawed, so its panel shows in a plain form."
        };
        Some(Problem {
            id: declared.id,
            author: self.address.author,
            kind: kind::DEFINITION,
            d: Some(self.address.d.clone()),
            created_at: declared.created_at,
            trusted: true,
            cause: cause.into(),
            flaws: flaws.clone(),
            raw: declared.raw.clone(),
        })
    }

    pub(super) fn note_press(&mut self, press: Arc<Decision>) {
        if !self.outlives_retirement(press.created_at) {
            return;
        }
        let place = self
            .presses
            .binary_search_by_key(&press.order(), |held| held.order());
        if let Err(at) = place {
            self.presses.insert(at, press);
        }
        if self.presses.len() > PRESSES_KEPT {
            self.presses.remove(0);
        }
    }

    pub fn definition(&self) -> Option<&Arc<Definition>> {
        self.definition.as_ref()
    }

    pub fn definition_id(&self) -> Option<EventId> {
        self.declared.as_ref().map(|declared| declared.id)
    }

    /// Whether this definition is the one that stands, or says the same.
    pub(super) fn is_defined_as(&self, definition: EventId) -> bool {
        self.definition_id()
            .is_some_and(|standing| self.editions.say_the_same(standing, definition))
    }

    pub fn defined_at(&self) -> Seconds {
        self.declared
            .as_ref()
            .map_or(0, |declared| declared.created_at)
    }

    pub(super) fn has_high_stakes(&self) -> bool {
        self.declared
            .as_ref()
            .is_some_and(|declared| declared.high_stakes)
    }

    pub fn value(&self, key: &str) -> Option<&Arc<Json>> {
        self.state.get(key)
    }

    pub fn set_at(&self, key: &str) -> Option<Seconds> {
        self.state.set_at(key)
    }

    /// The state's keys, declared fields first.
    pub fn keys(&self) -> Vec<&str> {
        let declared = match &self.definition {
            Some(definition) => definition.fields.as_slice(),
            None => &[],
        };
        self.state
            .keys(declared.iter().map(|field| field.name.as_str()))
    }

    pub fn state(&self) -> Json {
        let mut entries = Vec::new();
        for key in self.keys() {
            if let Some(value) = self.value(key) {
                entries.push((key.to_owned(), Json::clone(value)));
            }
        }
        Json::Object(entries)
    }

    pub fn changed_at(&self) -> Seconds {
        self.state.changed_at().unwrap_or(0).max(self.defined_at())
    }
}

impl Fold {
    /// The live panels, by author and `d`.
    pub fn panels(&self) -> impl Iterator<Item = &Panel> {
        self.panels.values().filter(|panel| self.is_live(panel))
    }

    pub fn panel(&self, address: &Address) -> Option<&Panel> {
        self.panels.get(address).filter(|panel| self.is_live(panel))
    }

    /// Whether it is held in any form: live, retired, or as state that came before its definition.
    pub fn has_heard_of_panel(&self, address: &Address) -> bool {
        self.panels.contains_key(address) || self.is_released(address)
    }

    /// Whether its agent has ever defined or retired it.
    pub(super) fn has_panel_existed(&self, address: &Address) -> bool {
        let is_declared = |panel: &Panel| panel.declared.is_some();
        self.panels.get(address).is_some_and(is_declared) || self.retired_at(address).is_some()
    }

    pub(super) fn retired_at(&self, address: &Address) -> Option<Seconds> {
        match self.panels.get(address) {
            Some(panel) => panel.retired_at,
            None => self.released_panels.get(address).copied(),
        }
    }

    /// Whether it was retired, and nothing has come for it since.
    pub fn is_released(&self, address: &Address) -> bool {
        self.released_panels.contains_key(address)
    }

    /// Every change to a panel goes through here, so that one that is left with nothing is released.
    pub(super) fn change_panel<T>(
        &mut self,
        address: Address,
        change: impl FnOnce(&mut Panel) -> T,
    ) -> T {
        let panel = self.panel_to_change(&address);
        let outcome = change(panel);
        if let Some(retired_at) = panel.retired_at
            && panel.holds_nothing()
        {
            self.panels.remove(&address);
            self.released_panels.insert(address, retired_at);
        }
        outcome
    }

    fn panel_to_change(&mut self, address: &Address) -> &mut Panel {
        if !self.changes.states.contains(address) {
            self.changes.states.push(address.clone());
        }
        self.panels
            .entry(address.clone())
            .or_insert_with(|| Panel::new(address.clone(), self.released_panels.remove(address)))
    }

    fn is_live(&self, panel: &Panel) -> bool {
        panel
            .definition_id()
            .is_some_and(|id| !self.is_deleted(panel.address.author, id))
    }

    /// The latest presses of a panel's buttons, earliest first.
    pub fn presses<'a>(
        &self,
        panel: &'a Panel,
    ) -> impl DoubleEndedIterator<Item = &'a Arc<Decision>> {
        let presses = panel.presses.iter();
        presses.filter(|press| {
            let had_a_say = self
                .chain()
                .is_none_or(|chain| chain.could_decide_at(&press.signer, press.created_at));
            had_a_say && self.request(&press.target).is_none()
        })
    }
}
