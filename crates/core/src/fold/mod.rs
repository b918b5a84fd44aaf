//! The fold: the view as a function of the set of events, the trust settings and the time.
//!
//! Events come in any order, from several relays, and again after each reconnect. So every update here is a
//! maximum or a set insertion, and an event that precedes its target waits to be joined.

mod agents;
mod cases;
mod lifecycle;
mod lost;
mod names;
mod objection;
mod panels;
mod permission;
mod problems;
mod resolution;
mod review;
mod shards;
mod state;

use std::collections::{BTreeMap, BTreeSet};

pub use agents::{Listing, Owner};
pub use cases::RequestState;
pub use lifecycle::{LifecycleRow, Span};
pub use names::Name;
pub use objection::{Objection, Remedy, Unread};
pub use panels::Panel;
pub use permission::{Place, Role, Signing};
pub use problems::Problem;
pub use resolution::{Fault, Judged, Mark, Resolution, Ruling, Verdict};
pub use review::{Flag, GRACE, ROW_CHARS, ROW_FIELDS, ROW_PRIORITY_CHARS, Review};

use crate::json::Json;
use crate::protocol::decision::Decision;
use crate::protocol::definition::Definition;
use crate::protocol::kind::SignedBy;
use crate::protocol::lifecycle::{self as report, Report};
use crate::protocol::request::Request;
use crate::protocol::{self, Address, MISSING_D, kind};
use crate::settings::Trust;
use crate::verified::VerifiedEvent;
use crate::{Event, EventId, PublicKey, Seconds, keys};

const MAX_EARLY: usize = 500;

/// What has changed since the page last asked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub requests: bool,
    /// A panel came, went or was defined anew.
    pub definitions: bool,
    /// The panels whose state or last press changed.
    pub states: Vec<Address>,
    pub agents: bool,
    pub names: bool,
    pub problems: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub panels: usize,
    pub pending: usize,
    pub agents: usize,
}

pub struct Fold {
    trust: Trust,
    now: Seconds,
    cases: cases::Cases,
    panels: BTreeMap<Address, Panel>,
    agents: agents::Agents,
    names: names::Names,
    problems: problems::Problems,
    /// Events dated too far ahead. They count once the clock nears them.
    early: Vec<VerifiedEvent>,
    /// From another server's API. They widen what this tab offers to sign, and never change a resolution.
    roles: Vec<(PublicKey, Role)>,
    /// Requests and definitions that are held here, and that the server says it does not have.
    lost: BTreeSet<EventId>,
    changes: Changes,
}

impl Fold {
    pub fn new(trust: Trust, now: Seconds) -> Self {
        Self {
            cases: cases::Cases::new(trust.clone()),
            trust,
            now,
            panels: Default::default(),
            agents: Default::default(),
            names: Default::default(),
            problems: Default::default(),
            early: Vec::new(),
            roles: Vec::new(),
            lost: BTreeSet::new(),
            changes: Changes::default(),
        }
    }

    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    pub fn now(&self) -> Seconds {
        self.now
    }

    pub fn figures(&self) -> Figures {
        Figures {
            panels: self.panels().count(),
            pending: self.cases.pending.len(),
            agents: self.active_agents().len(),
        }
    }

    pub fn roles(&self) -> &[(PublicKey, Role)] {
        &self.roles
    }

    pub fn set_roles(&mut self, roles: Vec<(PublicKey, Role)>) {
        self.roles = roles;
        self.changes.requests = true;
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Moves the clock, in either direction.
    pub fn advance(&mut self, now: Seconds) {
        let before = std::mem::replace(&mut self.now, now);
        self.changes.requests |= self.cases.cross_deadlines(before, now);
        let due: Vec<VerifiedEvent> = self
            .early
            .extract_if(.., |verified| !protocol::is_early(&verified.event, now))
            .collect();
        for verified in due {
            self.problems.remove(&verified.event);
            self.changes.problems = true;
            self.apply(&verified);
        }
    }

    pub fn apply(&mut self, verified: &VerifiedEvent) {
        let event = &verified.event;
        let outcome = match kind::signed_by(event.kind) {
            Some(SignedBy::AnyoneKnown | SignedBy::Relay) => self.apply_companion(verified),
            Some(SignedBy::AgentOrOwner) => self.apply_report(verified),
            Some(SignedBy::Admin) if !self.trust.was_admin_at(&event.author, event.created_at) => {
                let cause = if self.trust.is_former_admin(&event.author) {
                    "It is dated after its signer stopped being an admin."
                } else {
                    "Its signer is not among the admins in the settings."
                };
                return self.list(Problem::untrusted(event, cause));
            }
            Some(SignedBy::Admin) => self.apply_decision(event),
            Some(SignedBy::Agent) if !self.trust.agents.admits(&event.author) => {
                return self.list(Problem::untrusted(
                    event,
                    "Its author is not among the agents in the settings.",
                ));
            }
            Some(SignedBy::Agent) => self.apply_from_agent(verified),
            None => Ok(()),
        };
        let Err(cause) = outcome else { return };
        let trusted = event.kind != kind::LIFECYCLE
            || self.is_known(&event.author)
            || self.trusts_lifecycle_of(&event.author);
        self.list(Problem {
            trusted,
            ..Problem::new(event, cause)
        });
        if protocol::is_early(event, self.now)
            && self.early.len() < MAX_EARLY
            && !self.early.contains(verified)
        {
            self.early.push(verified.clone());
        }
    }

    fn list(&mut self, problem: Problem) {
        self.problems.insert(problem);
        self.changes.problems = true;
    }

    fn is_known(&self, key: &PublicKey) -> bool {
        self.trust.agents.listed().contains(key) || self.trust.admins.listed().contains(key)
    }

    fn content(&self, event: &Event) -> Result<Json, String> {
        protocol::content(event, self.now).map_err(|unusable| unusable.cause().to_owned())
    }

    /// Anyone may publish these, and one that has no effect is no problem.
    fn apply_companion(&mut self, verified: &VerifiedEvent) -> Result<(), String> {
        let event = &verified.event;
        if let Some(cause) = protocol::past_limit(event, self.now) {
            return if self.is_known(&event.author) {
                Err(cause)
            } else {
                Ok(())
            };
        }
        match event.kind {
            kind::DELETION => self.apply_deletion(event),
            kind::CHANNEL => self.changes.names |= self.names.note_channel(event),
            _ if self.names.note_profile(verified) => {
                (self.changes.names, self.changes.agents) = (true, true)
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_deletion(&mut self, event: &Event) {
        for id in event
            .tags_named("e")
            .filter_map(|tag| keys::event_id(tag.get(1)?))
        {
            self.cases
                .delete(event.author, id, event.created_at, self.now);
            self.changes.definitions |= self
                .panels
                .values()
                .any(|panel| panel.definition_id() == Some(id));
        }
        let addresses = event
            .tags_named("a")
            .filter_map(|tag| Address::from_tag(tag.get(1)?));
        for (kind, address) in addresses.filter(|(_, address)| address.author == event.author) {
            match kind {
                kind::REQUEST => self.cases.withdraw(address, event.created_at, self.now),
                kind::DEFINITION => self.retire(address, event.created_at),
                _ => {}
            }
        }
        self.changes.requests = true;
    }

    fn apply_report(&mut self, verified: &VerifiedEvent) -> Result<(), String> {
        if report::is_ours(&verified.event) {
            let report = Report::read(&verified.event, &self.content(&verified.event)?)?;
            self.changes.agents |= self.agents.insert(report, verified.owner);
        }
        Ok(())
    }

    fn apply_decision(&mut self, event: &Event) -> Result<(), String> {
        let d = event.d().ok_or(MISSING_D)?;
        let content = self.content(event)?;
        let decision = self
            .cases
            .add_decision(Decision::read(event, &content)?, d, self.now);
        self.changes.requests = true;
        if let (None, Some(agent)) = (
            content.get("outcome"),
            event.tag("p").and_then(keys::from_hex),
        ) {
            self.panel_to_change(Address::new(agent, d))
                .note_press(decision);
        }
        Ok(())
    }

    fn apply_from_agent(&mut self, verified: &VerifiedEvent) -> Result<(), String> {
        let event = &verified.event;
        let d = event.d().ok_or(MISSING_D)?;
        let address = || Address::new(event.author, d);
        match event.kind {
            kind::REQUEST => {
                let content = protocol::content(event, self.now);
                self.changes.agents |= !self.cases.tallies.contains_key(&event.author);
                self.cases.add_request(
                    Request::read(event, d, &content, &self.trust.timeouts),
                    self.now,
                );
                self.changes.requests = true;
                content.map_err(|unusable| unusable.cause().to_owned())?;
            }
            kind::RETIREMENT => match protocol::past_limit(event, self.now) {
                Some(cause) => return Err(cause),
                None => self.retire(address(), event.created_at),
            },
            kind::DEFINITION => {
                let content = self.content(event)?;
                let flaws = Definition::read(&content, d).flaws;
                if !flaws.is_empty() {
                    self.list(Problem {
                        flaws,
                        ..Problem::new(
                            event,
                            "The definition is flawed, so its panel shows in a plain form.".into(),
                        )
                    });
                }
                if !self.agents.panel_authors.contains(&event.author) {
                    self.agents.panel_authors.push(event.author);
                    self.changes.agents = true;
                }
                self.changes.definitions |= self.panel_to_change(address()).define(event, content);
            }
            _ => {
                let content = self.content(event)?;
                self.changes.definitions |=
                    self.panel_to_change(address()).update(verified, content);
            }
        }
        Ok(())
    }

    fn retire(&mut self, address: Address, at: Seconds) {
        self.panel_to_change(address).retire(at);
        self.changes.definitions = true;
    }

    fn panel_to_change(&mut self, address: Address) -> &mut Panel {
        if !self.changes.states.contains(&address) {
            self.changes.states.push(address.clone());
        }
        self.panels
            .entry(address)
            .or_insert_with_key(|address| Panel::new(address.clone()))
    }

    fn is_deleted(&self, author: PublicKey, id: EventId) -> bool {
        self.cases.deleted_at(author, id).is_some()
    }
}
