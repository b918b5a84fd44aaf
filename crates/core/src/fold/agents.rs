//! Who is an agent, who owns it, and whose word about it counts.
//!
//! A proof of ownership may come after the report that needs it. So all reports are kept, and judged when read.

use std::sync::Arc;

use foldhash::HashMap;

use super::Fold;
use crate::PublicKey;
use crate::json::Json;
use crate::protocol::lifecycle::Report;
use crate::settings::Trusted;
use crate::sort::sorted;
use crate::{keys, text};

/// An agent in the relay's registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    pub agent: PublicKey,
    pub name: String,
    pub registered_by: Option<PublicKey>,
    /// Its past stands, and it may publish nothing more.
    pub is_revoked: bool,
}

impl Listing {
    /// Reads a row of a relay's public list.
    pub fn read(row: &Json, is_revoked: bool) -> Option<Self> {
        let key = |name| keys::parse(row.text(name)?).ok();
        Some(Self {
            agent: key("pubkey")?,
            name: text::shorten(row.text("name").unwrap_or_default(), 200),
            registered_by: key("registered_by"),
            is_revoked,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub key: PublicKey,
    /// False where the proof is the `owners` setting.
    pub attested: bool,
}

#[derive(Default)]
pub(super) struct Log {
    /// Oldest first.
    pub reports: Vec<Arc<Report>>,
    /// Owners attested on the agent's own reports, in key order.
    owners: Vec<PublicKey>,
}

#[derive(Default)]
pub(super) struct Agents {
    pub logs: HashMap<PublicKey, Log>,
    pub listings: Option<Vec<Listing>>,
    /// Every key that has defined a panel, retired or not.
    pub panel_authors: Vec<PublicKey>,
}

impl Agents {
    /// Says whether the report is new.
    pub fn insert(&mut self, report: Report, owner: Option<PublicKey>) -> bool {
        let log = self.logs.entry(report.agent).or_default();
        if report.signer == report.agent
            && let Some(owner) = owner
            && let Err(at) = log.owners.binary_search(&owner)
        {
            log.owners.insert(at, owner);
        }
        let place = log
            .reports
            .binary_search_by_key(&report.order(), |held| held.order());
        let Err(at) = place else {
            return false;
        };
        log.reports.insert(at, Arc::new(report));
        true
    }

    /// Empty where the relay has no registry.
    pub fn registry(&self) -> &[Listing] {
        self.listings.as_deref().unwrap_or_default()
    }
}

impl Fold {
    pub fn set_listings(&mut self, listings: Vec<Listing>) {
        self.agents.listings = Some(listings);
        self.changes.agents = true;
        self.changes.names = true;
    }

    pub fn listing(&self, agent: &PublicKey) -> Option<&Listing> {
        let registry = self.agents.registry();
        registry.iter().find(|listing| listing.agent == *agent)
    }

    /// The relay has a registry, and this agent is not in it.
    pub fn is_unregistered(&self, agent: &PublicKey) -> bool {
        self.agents.listings.is_some() && self.listing(agent).is_none()
    }

    pub fn is_revoked(&self, agent: &PublicKey) -> bool {
        self.listing(agent)
            .is_some_and(|listing| listing.is_revoked)
    }

    /// Each owner once: those in the settings, then the one on the profile, then those on reports.
    pub fn owners(&self, agent: &PublicKey) -> Vec<Owner> {
        let mut owners = Vec::<Owner>::new();
        let mut add = |owner: Owner| {
            if owners.iter().all(|held| held.key != owner.key) {
                owners.push(owner);
            }
        };
        for &(owned, key) in &self.trust.owners {
            if owned == *agent {
                add(Owner {
                    key,
                    attested: false,
                });
            }
        }
        if let Some(key) = self.names.attested_owner(agent) {
            add(Owner {
                key,
                attested: true,
            });
        }
        if let Some(log) = self.agents.logs.get(agent) {
            for &key in &log.owners {
                add(Owner {
                    key,
                    attested: true,
                });
            }
        }
        owners
    }

    /// Relays' gates often miss lifecycle events, so `"relay"` alone does not vouch for them.
    pub(super) fn trusts_lifecycle_of(&self, agent: &PublicKey) -> bool {
        match (&self.trust.agents, &self.agents.listings) {
            (Trusted::Keys(keys), _) => keys.contains(agent),
            (Trusted::Relay, Some(_)) => self.listing(agent).is_some(),
            (Trusted::Relay, None) => {
                let has_published = self.cases.indexes.has_asked(agent)
                    || self.agents.panel_authors.contains(agent);
                has_published || !self.owners(agent).is_empty()
            }
        }
    }

    /// The keys whose reports about this agent count.
    pub(super) fn reporters(&self, agent: &PublicKey) -> Vec<PublicKey> {
        if !self.trusts_lifecycle_of(agent) {
            return Vec::new();
        }
        let owners = self.owners(agent).into_iter().map(|owner| owner.key);
        owners.chain([*agent]).collect()
    }

    /// The reports about an agent that count, oldest first.
    pub fn reports(
        &self,
        agent: &PublicKey,
    ) -> impl DoubleEndedIterator<Item = &Arc<Report>> + use<'_> {
        let reporters = self.reporters(agent);
        let all = self
            .agents
            .logs
            .get(agent)
            .map_or(&[][..], |log| &log.reports);
        all.iter()
            .filter(move |report| reporters.contains(&report.signer))
    }

    /// Agents that have a live panel, a standing request or a lifecycle row, in key order.
    pub fn active_agents(&self) -> Vec<PublicKey> {
        let with_requests = self.cases.indexes.pending_counts.keys();
        let with_reports = self
            .agents
            .logs
            .keys()
            .filter(|agent| self.reports(agent).next().is_some());
        let with_panels = self.panels().map(|panel| &panel.address.author);
        let all = with_requests.chain(with_reports).chain(with_panels);
        in_key_order(all.copied().collect())
    }

    /// The active agents, and those that are expected but silent.
    pub fn known_agents(&self) -> Vec<PublicKey> {
        let mut all = self.active_agents();
        for listing in self.agents.registry() {
            if self.trust.agents.admits(&listing.agent) {
                all.push(listing.agent);
            }
        }
        all.extend(self.trust.agents.listed());
        in_key_order(all)
    }
}

pub(super) fn in_key_order(keys: Vec<PublicKey>) -> Vec<PublicKey> {
    let mut keys = sorted(keys);
    keys.dedup();
    keys
}
