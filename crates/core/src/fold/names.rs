//! What to call a key or a channel. Anyone can take any name, so a shared one is shown with its key.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::agents::in_key_order;
use super::{Fold, Listing};
use crate::json::Json;
use crate::text::{self, Piece};
use crate::verified::VerifiedEvent;
use crate::{Event, EventId, PublicKey, Seconds, keys};

const MAX_NAME_CHARS: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name {
    /// With a shortened npub after it, where it is shared.
    pub text: String,
    pub is_shared: bool,
}

struct Named {
    recency: (Seconds, Reverse<EventId>),
    name: Option<String>,
    /// The name as a reader would take it, for telling when two look alike.
    looks_like: String,
    owner: Option<PublicKey>,
}

impl Named {
    fn new(event: &Event, name: Option<&str>, owner: Option<PublicKey>) -> Self {
        let name = name.map(|name| text::shorten(name.trim(), MAX_NAME_CHARS));
        Self {
            recency: (event.created_at, Reverse(event.id)),
            looks_like: looks(name.as_deref().unwrap_or_default()),
            name,
            owner,
        }
    }

    fn is_newer_than(&self, held: Option<&Self>) -> bool {
        held.is_none_or(|held| held.recency < self.recency)
    }
}

/// The name without its case, its spaces and its hidden characters.
fn looks(name: &str) -> String {
    let mut visible = String::new();
    for piece in text::reveal(name) {
        if let Piece::Plain(plain) = piece {
            visible.extend(plain.split_whitespace());
        }
    }
    visible.to_lowercase()
}

#[derive(Default)]
pub(super) struct Names {
    profiles: HashMap<PublicKey, Named>,
    /// By channel id. The feed takes these only from the relay's own key.
    channels: Vec<(String, Named)>,
}

impl Names {
    /// Says whether the profile is its author's newest.
    pub fn note_profile(&mut self, verified: &VerifiedEvent) -> bool {
        let content = Json::parse(&verified.event.content).unwrap_or_default();
        let name = ["display_name", "name"]
            .iter()
            .filter_map(|key| content.text(key))
            .find(|name| !name.trim().is_empty());
        let profile = Named::new(&verified.event, name, verified.owner);
        let is_newest = profile.is_newer_than(self.profiles.get(&verified.event.author));
        if is_newest {
            self.profiles.insert(verified.event.author, profile);
        }
        is_newest
    }

    pub fn note_channel(&mut self, event: &Event) -> bool {
        let Some(id) = event.d() else { return false };
        let channel = Named::new(
            event,
            event.tag("name").filter(|name| !name.trim().is_empty()),
            None,
        );
        let is_newest = channel.is_newer_than(self.channel(id));
        if is_newest {
            self.channels.retain(|(held, _)| held != id);
            self.channels.push((id.to_owned(), channel));
        }
        is_newest
    }

    fn channel(&self, id: &str) -> Option<&Named> {
        self.channels
            .iter()
            .find(|(held, _)| held == id)
            .map(|(_, channel)| channel)
    }

    pub fn attested_owner(&self, agent: &PublicKey) -> Option<PublicKey> {
        self.profiles.get(agent)?.owner
    }
}

impl Fold {
    fn profile_name(&self, key: &PublicKey) -> Option<&str> {
        self.names.profiles.get(key)?.name.as_deref()
    }

    fn registered_name(&self, key: &PublicKey) -> Option<&str> {
        let name = self.listing(key)?.name.trim();
        (!name.is_empty()).then_some(name)
    }

    /// The team's name for a person comes before what a key calls itself.
    pub fn name(&self, key: &PublicKey) -> Name {
        let in_team = self.person(key).map(|person| person.name.as_str());
        let Some(name) = in_team
            .or_else(|| self.profile_name(key))
            .or_else(|| self.registered_name(key))
        else {
            return Name {
                text: keys::short_npub(key),
                is_shared: false,
            };
        };
        let is_shared = self.another_key_looks_like(key, name);
        let text = if is_shared {
            format!("{name} ({})", keys::short_npub(key))
        } else {
            name.to_owned()
        };
        Name { text, is_shared }
    }

    fn another_key_looks_like(&self, key: &PublicKey, name: &str) -> bool {
        let looks_like = looks(name);
        let own_id = self.person(key).map(|person| &person.id);
        let people = self.team().map_or(&[][..], |team| &team.people);
        let in_team = people
            .iter()
            .any(|other| Some(&other.id) != own_id && looks(&other.name) == looks_like);
        // An owner gave a person their name. It is an agent that takes it who must be told apart.
        if in_team || own_id.is_some() {
            return in_team;
        }
        let by_profile = self.names.profiles.iter().any(|(other, profile)| {
            other != key && profile.name.is_some() && profile.looks_like == looks_like
        });
        let is_namesake = |other: &Listing| {
            other.agent != *key
                && self.profile_name(&other.agent).is_none()
                && looks(&other.name) == looks_like
        };
        by_profile || self.agents.registry().iter().any(is_namesake)
    }

    pub fn channel_name<'a>(&'a self, id: &'a str) -> &'a str {
        self.names
            .channel(id)
            .and_then(|channel| channel.name.as_deref())
            .unwrap_or(id)
    }

    /// The people who can be chosen by name: the team's, by one key each, or else admins, holders of roles, and others
    /// with a profile.
    pub fn people(&self) -> Vec<PublicKey> {
        if let Some(team) = self.team() {
            return team
                .people
                .iter()
                .filter_map(|person| person.keys().next())
                .collect();
        }
        let agents = self.known_agents();
        let with_profiles = self
            .names
            .profiles
            .keys()
            .filter(|key| !agents.contains(key));
        let admins = self.trust.admins.listed().iter();
        let with_roles = self.roles().iter().map(|(holder, _)| holder);
        let all = admins.chain(with_roles).chain(with_profiles);
        in_key_order(all.copied().collect())
    }
}
