//! Whose events matter, and so what to ask relays for.
//!
//! The cast grows as events prove owners and, behind a relay's gate, reveal agents. Everyone else is a
//! stranger, and gets a small quota: enough for a misconfigured agent to be seen, too little for a flood.

use crate::protocol::kind::{self, SignedBy};
use crate::protocol::lifecycle;
use crate::relay::{Filter, Query};
use crate::settings::{Settings, Trust, Trusted};
use crate::verified::VerifiedEvent;
use crate::{Event, PublicKey, keys};

pub(super) const STRANGER_QUOTA: usize = 500;
const QUOTA_PER_STRANGER: usize = 20;
/// Deployed relays refuse a filter with more values than about 90.
const FILTER_VALUES: usize = 80;
/// Deployed relays allow 20 subscriptions, and each `FILTER_VALUES` people take one.
const MAX_PEOPLE: usize = 12 * FILTER_VALUES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Trusted,
    Stranger,
    /// Of no use, and no problem.
    Irrelevant,
}

pub(super) struct Cast {
    trust: Trust,
    channels: Vec<String>,
    /// In order of discovery, so that a newcomer changes only the last query.
    pub people: Vec<PublicKey>,
    /// Named by strangers' reports. Their profiles may yet prove an owner.
    rumoured: Vec<PublicKey>,
    /// Where the relay lists its agents: the `(agent, owner)` proofs of those that it does not list yet.
    unlisted_proofs: Option<Vec<(PublicKey, PublicKey)>>,
    pub relay_keys: Vec<PublicKey>,
    strangers: Vec<PublicKey>,
    /// Once strangers have used up their quota, relays are asked only for trusted authors.
    flooded: bool,
    pub changed: bool,
}

impl Cast {
    pub fn new(settings: &Settings) -> Self {
        let trust = settings.trust.clone();
        let owners = trust.owners.iter().map(|(_, owner)| owner);
        let listed: Vec<_> = trust
            .agents
            .listed()
            .iter()
            .chain(&trust.deciders())
            .chain(owners)
            .copied()
            .collect();
        let (people, rumoured, unlisted_proofs, relay_keys, strangers) = Default::default();
        let channels = settings.channels.clone();
        let mut cast = Self {
            trust,
            channels,
            people,
            rumoured,
            unlisted_proofs,
            relay_keys,
            strangers,
            flooded: false,
            changed: true,
        };
        listed.into_iter().for_each(|key| cast.add(key));
        cast
    }

    pub fn add(&mut self, key: PublicKey) {
        if !self.people.contains(&key) {
            self.people.push(key);
            self.changed = true;
        }
    }

    pub fn add_listed(&mut self, agents: impl Iterator<Item = PublicKey>) {
        agents.for_each(|agent| self.add(agent));
        let proofs = self.unlisted_proofs.get_or_insert_default();
        let now_listed: Vec<_> = proofs
            .extract_if(.., |(agent, _)| self.people.contains(agent))
            .collect();
        now_listed
            .into_iter()
            .for_each(|(_, owner)| self.add(owner));
    }

    pub fn standing(&self, event: &Event) -> Standing {
        let author = &event.author;
        let trusted_if = |trusted, otherwise| {
            if trusted {
                Standing::Trusted
            } else {
                otherwise
            }
        };
        let is_known = self.people.contains(author);
        match kind::signed_by(event.kind) {
            Some(SignedBy::Admin) => trusted_if(
                self.trust.was_admin_at(author, event.created_at),
                Standing::Stranger,
            ),
            Some(SignedBy::Agent) => {
                trusted_if(self.trust.agents.admits(author), Standing::Stranger)
            }
            Some(SignedBy::AgentOrOwner) if lifecycle::is_ours(event) => {
                trusted_if(is_known, Standing::Stranger)
            }
            Some(SignedBy::AnyoneKnown)
                if event.kind == kind::PROFILE && self.rumoured.contains(author) =>
            {
                trusted_if(is_known, Standing::Stranger)
            }
            Some(SignedBy::AnyoneKnown) => trusted_if(is_known, Standing::Irrelevant),
            Some(SignedBy::Relay) => {
                trusted_if(self.relay_keys.contains(author), Standing::Irrelevant)
            }
            Some(SignedBy::AgentOrOwner) | None => Standing::Irrelevant,
        }
    }

    /// Takes one place in the strangers' quota, if there is one.
    pub fn make_room_for(&mut self, stranger: PublicKey) -> bool {
        let full = self.strangers.len() >= STRANGER_QUOTA;
        let has_room = !full
            && self
                .strangers
                .iter()
                .filter(|key| **key == stranger)
                .count()
                < QUOTA_PER_STRANGER;
        self.strangers.extend(has_room.then_some(stranger));
        has_room
    }

    pub fn note_flood(&mut self) {
        self.changed |= !std::mem::replace(&mut self.flooded, true);
    }

    pub fn learn(&mut self, verified: &VerifiedEvent, standing: Standing) {
        let event = &verified.event;
        let gated = self.trust.agents == Trusted::Relay;
        if standing == Standing::Trusted && event.kind != kind::CHANNEL {
            self.add(event.author);
        }
        if let Some(owner) = verified
            .owner
            .filter(|_| self.trust.agents.admits(&event.author))
        {
            // Anyone can attest a key of their own, so where there is a list, a proof admits no stranger.
            match self
                .unlisted_proofs
                .as_mut()
                .filter(|_| standing == Standing::Stranger)
            {
                Some(proofs) => proofs.push((event.author, owner)),
                None => [event.author, owner]
                    .into_iter()
                    .for_each(|key| self.add(key)),
            }
        }
        let named = event
            .tag("agent")
            .and_then(keys::from_hex)
            .filter(|_| gated && event.kind == kind::LIFECYCLE);
        if let Some(agent) =
            named.filter(|agent| !self.people.contains(agent) && !self.rumoured.contains(agent))
            && self.rumoured.len() < FILTER_VALUES
        {
            self.rumoured.push(agent);
            self.changed = true;
        }
    }

    pub fn queries(&self) -> Vec<Query> {
        let governance = Filter::kinds(&kind::governance());
        let agents = &self.trust.agents;
        let admins = &self.trust.admins;
        let all_listed = *agents != Trusted::Relay && *admins != Trusted::Relay;
        let signers = if all_listed {
            [agents.listed(), &self.trust.deciders()].concat()
        } else {
            Vec::new()
        };
        let mut queries: Vec<Query> = if self.flooded && !signers.is_empty() {
            signers
                .chunks(FILTER_VALUES)
                .map(|authors| Query::all_of(governance.clone().by(authors)))
                .collect()
        } else {
            vec![Query {
                authors_that_matter: signers,
                ..Query::all_of(governance)
            }]
        };
        // Asking by author fetches the reports that a person's new standing admits.
        let personal = Filter::kinds(&kind::personal());
        let people = &self.people[..self.people.len().min(MAX_PEOPLE)];
        queries.extend(
            people
                .chunks(FILTER_VALUES)
                .map(|authors| Query::all_of(personal.clone().by(authors))),
        );
        queries.extend(
            (!self.rumoured.is_empty())
                .then(|| Query::all_of(Filter::kinds(&[kind::PROFILE]).by(&self.rumoured))),
        );
        // A Buzz relay delivers a channel's events live only to a filter that names that channel alone.
        let in_channels = |channels: &[String]| {
            Query::all_of(Filter::kinds(&[kind::LIFECYCLE]).tagged('h', channels))
        };
        queries.extend(self.channels.chunks(1).map(|channel| Query {
            history: false,
            ..in_channels(channel)
        }));
        for channels in self.channels.chunks(FILTER_VALUES) {
            queries.push(Query {
                live: false,
                authors_that_matter: people.to_vec(),
                ..in_channels(channels)
            });
            let names = Filter::kinds(&[kind::CHANNEL])
                .by(&self.relay_keys)
                .tagged('d', channels);
            queries.extend((!self.relay_keys.is_empty()).then(|| Query::all_of(names)));
        }
        queries
    }
}
