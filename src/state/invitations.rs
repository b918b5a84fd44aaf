//! One-time links, and the people and devices that have used one and wait for an owner.

use countersign_core::json::Json;
use countersign_core::team::joining::Purpose;
use countersign_core::team::{Device, Person, Role, Team};
use countersign_core::{Millis, PublicKey, keys};
use leptos::task::spawn_local;

use super::account::Account;
use super::navigation::Navigation;
use super::route::Screen;
use super::session::Sessions;
use super::store::PanelRegistry;
use crate::platform::http::{HttpError, rows};
use crate::platform::time;
use crate::prelude::*;

/// How often an owner's page asks who waits: in the Team view, and elsewhere.
const WATCHING: Millis = 900;
const ELSEWHERE: Millis = 15_000;

#[derive(Clone, PartialEq, Eq)]
pub struct Link {
    pub purpose: Purpose,
    pub url: String,
    /// The QR code's width in squares, and its SVG path.
    pub qr_width: String,
    pub qr_path: String,
}

#[derive(Clone, PartialEq, Eq)]
pub struct Joiner {
    pub device: Device,
    pub name: String,
    pub role: Role,
    /// For a further device: the id of its person.
    pub person: Option<String>,
}

impl Joiner {
    fn read(row: &Json) -> Option<Self> {
        Some(Self {
            device: Device {
                key: keys::from_hex(row.text("pubkey")?)?,
                label: row.text("device")?.to_owned(),
            },
            name: row.text("name")?.to_owned(),
            role: Role::from_word(row.text("role")?)?,
            person: row.text("person").map(str::to_owned),
        })
    }

    /// Their person as confirming would leave them. Nothing for a device of someone who has left.
    pub fn confirmed_in(&self, team: &Team) -> Option<Person> {
        let Some(id) = &self.person else {
            return Some(Person {
                id: team.unused_id(&self.device.key),
                ..Person::new(&self.name, self.role, self.device.clone())
            });
        };
        let mut person = team.person_with_id(id)?.clone();
        person.add_device(self.device.key, &self.device.label);
        Some(person)
    }
}

pub struct Invitations {
    pub sessions: &'static Sessions,
    pub store: &'static PanelRegistry,
    pub account: &'static Account,
    pub navigation: &'static Navigation,
    /// The last link that was made. It is shown once, and kept nowhere.
    pub link: RwSignal<Option<Link>>,
    pub joiners: RwSignal<Vec<Joiner>>,
    /// The server will not say who waits until this browser has a session.
    pub lacks_session: RwSignal<bool>,
    pub last_asked: StoredValue<Millis>,
}

impl Invitations {
    pub fn are_offered(&self) -> bool {
        self.sessions.are_offered() && self.sessions.deployment.settings.trust.team.is_some()
    }

    /// `about` is the role for a person, or the person's id for a device.
    pub async fn make_link(&self, purpose: Purpose, about: &str) -> Result<(), String> {
        let mut body = Json::object([("purpose", purpose.word().into())]);
        match purpose {
            Purpose::Person => body.set("role", about.into()),
            Purpose::Device => body.set("person", about.into()),
            _ => {}
        }
        let reply = self.sessions.call("links", Some(body)).await?;
        let mut url = reply.text("link").unwrap_or_default().to_owned();
        // An agent gets the newest version that the owner's page has checked.
        if purpose == Purpose::Agent {
            let pin = self.store.peek(|fold| Some(fold.chain()?.newest()?.id));
            url = format!("{url}.{}", pin.ok_or("The team is still loading.")?);
        }
        let of_code = |key| Some(reply.get("qr")?.get(key)?.plain());
        self.link.set(Some(Link {
            purpose,
            url,
            qr_width: of_code("width").unwrap_or_default(),
            qr_path: of_code("path").unwrap_or_default(),
        }));
        self.lacks_session.set(false);
        Ok(())
    }

    pub async fn decline(&self, key: PublicKey) -> Result<(), String> {
        self.sessions
            .call(
                "decline",
                Some(Json::object([("pubkey", key.to_hex().into())])),
            )
            .await?;
        self.joiners
            .write()
            .retain(|joiner| joiner.device.key != key);
        Ok(())
    }

    pub fn ask_who_waits_if_due(&'static self) {
        let is_watching = self.navigation.screen.get_untracked() == Screen::Team;
        let pause = if is_watching { WATCHING } else { ELSEWHERE };
        let may_ask = self.are_offered()
            && untrack(|| self.account.owner().is_some() && !self.lacks_session.get());
        if !may_ask || self.last_asked.get_value() + pause > time::millis() {
            return;
        }
        self.last_asked.set_value(time::millis());
        spawn_local(async move {
            match self
                .sessions
                .deployment
                .api_call("team/joiners", None)
                .send(None)
                .await
            {
                Ok(reply) => self.note_joiners(&reply),
                Err(HttpError::Status(401, _)) => self.lacks_session.set(true),
                Err(_) => {}
            }
        });
    }

    /// For a click, since it may have to open a session.
    pub async fn ask_who_waits(&self) -> Result<(), String> {
        self.note_joiners(&self.sessions.call("joiners", None).await?);
        self.lacks_session.set(false);
        Ok(())
    }

    fn note_joiners(&self, reply: &Json) {
        let joiners: Vec<Joiner> = rows(reply, "joiners")
            .iter()
            .filter_map(Joiner::read)
            .collect();
        let before = self.joiners.get_untracked();
        // Someone has used a link, and most likely the one on screen.
        if joiners.iter().any(|joiner| !before.contains(joiner)) {
            self.link
                .update(|link| _ = link.take_if(|link| link.purpose != Purpose::Agent));
        }
        if joiners != before {
            self.joiners.set(joiners);
        }
    }

    pub fn forget(&self) {
        self.link.set(None);
        self.joiners.set(Vec::new());
        self.lacks_session.set(false);
    }
}

pub fn use_invitations() -> &'static Invitations {
    expect_context()
}
