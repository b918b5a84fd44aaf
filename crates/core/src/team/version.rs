//! Kind 4410: one signed version of the team.

use std::sync::Arc;

use super::{Role, Team, TeamError, list};
use crate::json::Json;
use crate::protocol::{self, MAX_CONTENT_BYTES, kind};
use crate::{Draft, Event, EventId, Millis, PublicKey, Seconds, keys};

/// How many open requests one version lists.
pub const MAX_OPEN: usize = 800;
/// An id in a list, with its quotes and its comma.
const LISTED_ID_BYTES: usize = 67;

/// Where a later version belongs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub root: EventId,
    pub previous: EventId,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Version {
    pub id: EventId,
    pub signer: PublicKey,
    pub created_at: Seconds,
    /// Nothing for the first version.
    pub link: Option<Link>,
    pub team: Team,
    /// The requests that were open when it was signed. It judges them.
    pub open: Vec<EventId>,
    /// `open` has room for no more.
    pub is_full: bool,
    pub raw: Arc<str>,
}

impl Version {
    pub fn read(event: &Event) -> Result<Self, TeamError> {
        if protocol::oversize(event).is_some() {
            return Err(TeamError::TooLarge);
        }
        let content = Json::parse(&event.content).ok().filter(Json::is_object);
        let content = content.ok_or(TeamError::Shape("Its content must be a JSON object"))?;
        const OPEN: &str = "`open` must be a list of requests' ids";
        let mut open = Vec::new();
        for id in list(&content, "open", OPEN)? {
            let id = id.as_str().and_then(keys::event_id);
            open.push(id.ok_or(TeamError::Shape(OPEN))?);
        }
        let has_room = event.content.len() + LISTED_ID_BYTES <= MAX_CONTENT_BYTES;
        Ok(Self {
            id: event.id,
            signer: event.author,
            created_at: event.created_at,
            link: read_link(event)?,
            team: Team::read(&content)?,
            is_full: open.len() >= MAX_OPEN || !has_room,
            open,
            raw: event.raw.clone(),
        })
    }

    /// A version that lists as many of `open` as it has room for, the first ones first.
    pub fn draft(
        team: &Team,
        link: Option<Link>,
        open: &[EventId],
        at: Seconds,
    ) -> Result<Draft, TeamError> {
        team.check()?;
        let mut content = team.json();
        content.set("open", Json::Array(Vec::new()));
        // The first id needs no comma.
        let spare = (MAX_CONTENT_BYTES + 1).saturating_sub(content.to_string().len());
        let room = (spare / LISTED_ID_BYTES).min(MAX_OPEN);
        if room == 0 {
            return Err(TeamError::TooLarge);
        }
        let listed = open.iter().take(room).map(|id| id.to_hex().into());
        content.set("open", Json::Array(listed.collect()));

        let draft = Draft::new(kind::TEAM, at, content);
        Ok(match link {
            None => draft,
            Some(link) => draft.tag(&["e", &link.root.to_hex(), "", "root"]).tag(&[
                "e",
                &link.previous.to_hex(),
                "",
                "previous",
            ]),
        })
    }

    pub fn root(&self) -> EventId {
        self.link.map_or(self.id, |link| link.root)
    }

    pub fn previous(&self) -> Option<EventId> {
        self.link.map(|link| link.previous)
    }

    /// The link of a version that follows this one.
    pub fn link_to(&self) -> Link {
        Link {
            root: self.root(),
            previous: self.id,
        }
    }

    /// Whether it may follow `before`, or with nothing before it, be the first.
    pub fn check_after(&self, before: Option<&Self>) -> Result<(), TeamError> {
        if self.link != before.map(Self::link_to) {
            return Err(TeamError::BadLink);
        }
        let before = before.unwrap_or(self);
        if !before.team.is_at_least(Role::Owner, &self.signer) {
            return Err(TeamError::NotByOwner);
        }
        if self.created_at < before.created_at {
            return Err(TeamError::Backdated);
        }
        Ok(())
    }
}

/// A version is often dated a second ahead. Until then, our server would refuse requests that do not name it.
pub fn wait_before_sending(version: &Draft, now: Millis) -> Millis {
    (version.created_at * 1000).saturating_sub(now).min(2000)
}

/// The id of the first version of the team that an event claims to be of, whether or not it is valid.
pub fn root_of(event: &Event) -> EventId {
    marked(event, "root").unwrap_or(event.id)
}

fn read_link(event: &Event) -> Result<Option<Link>, TeamError> {
    let count = event.tags_named("e").count();
    match (count, marked(event, "root"), marked(event, "previous")) {
        (0, ..) => Ok(None),
        (2, Some(root), Some(previous)) => Ok(Some(Link { root, previous })),
        _ => Err(TeamError::BadLink),
    }
}

fn marked(event: &Event, marker: &str) -> Option<EventId> {
    let mut tags = event.tags_named("e");
    let tag = tags.find(|tag| tag.get(3).is_some_and(|written| written == marker))?;
    keys::event_id(&tag[1])
}
