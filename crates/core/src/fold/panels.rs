//! A panel: its newest definition, its state, and its retirement.

use std::cmp::Reverse;
use std::sync::Arc;

use super::state::{Stamp, StampedMap};
use super::{Fold, Problem};
use crate::json::Json;
use crate::protocol::decision::Decision;
use crate::protocol::definition::Definition;
use crate::protocol::request::has_high_stakes;
use crate::protocol::{Address, definition_patch, kind};
use crate::verified::VerifiedEvent;
use crate::{Event, EventId, Seconds};

const PRESSES_KEPT: usize = 8;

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
    /// The diffs that change the definition, and not the state.
    patches: StampedMap,
    definition: Option<Arc<Definition>>,
    state: StampedMap,
    retired_at: Option<Seconds>,
    /// The newest decisions that may be presses of its buttons, earliest first.
    presses: Vec<Arc<Decision>>,
}

impl Panel {
    pub(super) fn new(address: Address) -> Self {
        Self {
            address,
            declared: None,
            patches: StampedMap::default(),
            definition: None,
            state: StampedMap::default(),
            retired_at: None,
            presses: Vec::new(),
        }
    }

    /// Whether its agent has ever defined or retired it.
    pub(super) fn has_existed(&self) -> bool {
        self.declared.is_some() || self.retired_at.is_some()
    }

    pub(super) fn outlives_retirement(&self, created_at: Seconds) -> bool {
        self.retired_at < Some(created_at)
    }

    /// Says whether the definition changed, as does `update`.
    pub(super) fn define(&mut self, event: &Event, content: Json) -> bool {
        let newest = self
            .declared
            .as_ref()
            .map(|held| (held.created_at, Reverse(held.id)));
        let wins = newest < Some((event.created_at, Reverse(event.id)))
            && self.outlives_retirement(event.created_at);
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

    /// State may come before its definition, so a publisher looks here.
    pub fn panel_even_if_undefined(&self, address: &Address) -> Option<&Panel> {
        self.panels.get(address)
    }

    fn is_live(&self, panel: &Panel) -> bool {
        panel
            .definition_id()
            .is_some_and(|id| !self.is_deleted(panel.address.author, id))
    }

    pub fn last_press<'a>(&self, panel: &'a Panel) -> Option<&'a Arc<Decision>> {
        let mut presses = panel.presses.iter().rev();
        presses.find(|press| {
            self.request(&press.target).is_none() && panel.outlives_retirement(press.created_at)
        })
    }
}
