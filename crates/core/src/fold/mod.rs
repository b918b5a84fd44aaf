//! The fold: the view as a function of the set of events, the trust settings and the time.
//!
//! Events come in any order, from several relays, and again after each reconnect. So every update here is a
//! maximum or a set insertion, and an event that precedes its target waits to be joined.
//!
//! `apply.rs` is the way in. The other files each keep one subject, and answer the questions about it.

mod agents;
mod apply;
mod attachments;
mod awaited;
mod cases;
mod deciders;
mod drafting;
mod editions;
mod flags;
mod lifecycle;
mod lost;
mod names;
mod objection;
mod panel_state;
mod panels;
mod permission;
mod problems;
mod request_state;
mod resolution;
mod results;
mod review;
mod shards;
mod signs_of_life;
mod summary;
mod tally;
mod team;
mod verdict;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use agents::{Listing, Owner};
pub use attachments::Incomplete;
pub use flags::Flag;
pub use lifecycle::{LifecycleRow, Span};
pub use names::Name;
pub use objection::{Objection, Remedy, Unread};
pub use panels::Panel;
pub use permission::{ApiRole, Place, Signing};
pub use problems::Problem;
pub use request_state::RequestState;
pub use results::{ResultState, Run, TROUBLE_LASTS};
pub use review::{GRACE, ROW_CHARS, ROW_FIELDS, ROW_PRIORITY_CHARS, Review};
pub use signs_of_life::{Listening, Presence};
pub use summary::DaySummary;
pub use tally::{Count, Tally};
pub use team::{Harm, MAX_LEAD};
pub use verdict::{Fault, Judged, Mark, Resolution, Ruling, Verdict};

use crate::protocol::Address;
use crate::protocol::attachment::Part;
use crate::protocol::result::RunReport;
use crate::settings::Trust;
use crate::verified::VerifiedEvent;
use crate::{EventId, PublicKey, Seconds};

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
    pub team: bool,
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
    /// By the request that they name, held or not. Earliest first.
    results: shards::Shards<EventId, Vec<Arc<RunReport>>>,
    /// Oldest first.
    parts: Vec<Part>,
    panels: BTreeMap<Address, Panel>,
    /// When each was retired. That is all that is left of it, and keeps its older events from bringing it back.
    released_panels: HashMap<Address, Seconds>,
    agents: agents::Agents,
    signs_of_life: signs_of_life::SignsOfLife,
    names: names::Names,
    problems: problems::Problems,
    unplaced: team::Unplaced,
    /// Events dated too far ahead. They count once the clock nears them.
    early: Vec<VerifiedEvent>,
    /// From another server's API. They widen what this tab offers to sign, and never change a resolution.
    roles: Vec<(PublicKey, ApiRole)>,
    /// Requests and definitions that are held here, and that the server says it does not have.
    lost: HashSet<EventId>,
    changes: Changes,
}

impl Fold {
    pub fn new(trust: Trust, now: Seconds) -> Self {
        Self {
            cases: cases::Cases::new(trust.clone()),
            trust,
            now,
            results: Default::default(),
            parts: Vec::new(),
            panels: Default::default(),
            released_panels: HashMap::default(),
            agents: Default::default(),
            signs_of_life: Default::default(),
            names: Default::default(),
            problems: Default::default(),
            unplaced: Default::default(),
            early: Vec::new(),
            roles: Vec::new(),
            lost: HashSet::default(),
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
            pending: self.cases.indexes.pending.len(),
            agents: self.active_agents().len(),
        }
    }

    pub fn roles(&self) -> &[(PublicKey, ApiRole)] {
        &self.roles
    }

    pub fn set_roles(&mut self, roles: Vec<(PublicKey, ApiRole)>) {
        self.roles = roles;
        self.changes.requests = true;
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// Whether the settings or the team name this key.
    fn is_known(&self, key: &PublicKey) -> bool {
        self.trust.agents.listed().contains(key)
            || self.trust.admins.listed().contains(key)
            || self.person(key).is_some()
    }

    fn is_deleted(&self, author: PublicKey, id: EventId) -> bool {
        self.cases.deleted_at(author, id).is_some()
    }
}
