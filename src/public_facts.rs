//! What a relay's host tells anyone, with no prompt: its agents and its key. Our own server also says who is revoked,
//! which routes it has, and which events it lacks.

use std::collections::BTreeSet;

use countersign_core::feed::PageMessage;
use countersign_core::fold::{Fold, Listing};
use countersign_core::json::Json;
use countersign_core::protocol::kind;
use countersign_core::relay::Phase;
use countersign_core::settings::Trusted;
use countersign_core::{Event, EventId, Millis, keys, text};
use gloo_net::http::Request;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::api::{ApiError, read, rows, timeout};
use crate::app::App;
use crate::time;

const RELOAD_EVERY: Millis = 60_000;
/// However many events come from an agent that is not listed, the list is not fetched more often than this.
const MIN_PAUSE: Millis = 500;
const IDS_PER_CALL: usize = 1000;

#[derive(Default)]
pub struct PublicFacts {
    /// Nothing if no host has a list, or before the first is asked for.
    reload_at: StoredValue<Option<Millis>>,
    last_reload: StoredValue<Millis>,
    is_loading: StoredValue<bool>,
    /// The hosts that have turned out to be our own server.
    own_servers: StoredValue<Vec<String>>,
    outages: StoredValue<u32>,
    /// How many outages there had been when the page last compared what it holds with those servers.
    compared_after: StoredValue<Option<u32>>,
}

impl PublicFacts {
    fn has_compared(&self) -> bool {
        self.compared_after.get_value() == Some(self.outages.get_value())
    }
}

impl App {
    /// Fetches what the settings have a use for.
    pub fn load_public_facts(&'static self) {
        if self.settings.api.is_some() || self.settings.trust.agents == Trusted::Relay {
            self.public_facts.reload_at.set_value(Some(0));
            self.reload_listings_if_due();
        }
        if !self.settings.channels.is_empty() {
            for relay in &self.settings.relays {
                spawn_local(self.load_relay_key(relay));
            }
        }
        Effect::new(move || match self.store.phase.get() {
            Phase::Connecting | Phase::Offline => *self.public_facts.outages.write_value() += 1,
            Phase::Live if !self.public_facts.has_compared() => self.reload_listings_soon(),
            _ => {}
        });
    }

    async fn load_relay_key(&self, relay: &str) {
        let about = loop {
            match get(&relay.replacen("ws", "http", 1), "application/nostr+json").await {
                Err(ApiError::Other(_)) => time::sleep(RELOAD_EVERY).await,
                answer => break answer.unwrap_or_default(),
            }
        };
        if let Some(key) = about.text("self") {
            self.worker.send(&PageMessage::RelayKey(key.to_owned()));
        }
    }

    /// A relay that has a list takes events only from those on it. So news of anyone else means that ours is old.
    pub fn notice_unlisted_agent(&'static self, fold: &Fold, event: &Event) {
        let agent = match event.kind {
            kind::LIFECYCLE => event.tag("agent").and_then(keys::from_hex),
            kind::DECISION | kind::CHANNEL => None,
            _ => Some(event.author).filter(|author| !fold.trust().admins.listed().contains(author)),
        };
        if agent.is_some_and(|agent| {
            fold.listing(&agent)
                .is_none_or(|listing| listing.is_revoked)
        }) {
            self.reload_listings_soon();
        }
    }

    pub fn reload_listings_soon(&'static self) {
        let soonest = self.public_facts.last_reload.get_value() + MIN_PAUSE;
        if self
            .public_facts
            .reload_at
            .get_value()
            .is_some_and(|at| at > soonest)
        {
            self.public_facts.reload_at.set_value(Some(soonest));
            spawn_local(async move {
                time::sleep(soonest.saturating_sub(time::millis()).min(MIN_PAUSE)).await;
                self.reload_listings_if_due();
            });
        }
    }

    pub fn reload_listings_if_due(&'static self) {
        let facts = &self.public_facts;
        let now = time::millis();
        if facts.is_loading.get_value() || facts.reload_at.get_value().is_none_or(|at| at > now) {
            return;
        }
        facts.is_loading.set_value(true);
        facts.last_reload.set_value(now);
        facts.reload_at.set_value(Some(now + RELOAD_EVERY));
        spawn_local(async move {
            self.load_listings().await;
            if self.store.phase.get_untracked() == Phase::Live {
                self.find_lost_events().await;
            }
            facts.is_loading.set_value(false);
            self.reload_listings_if_due();
        });
    }

    async fn load_listings(&self) {
        let mut lists = Vec::new();
        for relay in &self.settings.relays {
            lists.push(self.load_list(&self.host_of(relay)).await);
        }
        self.api.note_hosts_asked();
        if lists.iter().all(|list| *list == Err(ApiError::NotFound)) {
            self.public_facts.reload_at.set_value(None);
        }
        if lists.iter().all(Result::is_err) {
            return;
        }
        let (active, revoked): (Vec<_>, Vec<_>) = lists
            .into_iter()
            .flatten()
            .flatten()
            .partition(|each| !each.is_revoked);
        // The first listing of an agent counts, so one that is active anywhere is active.
        let listings = [active, revoked].concat();
        let trusted = listings
            .iter()
            .filter(|listing| self.settings.trust.agents.admits(&listing.agent));
        self.worker.send(&PageMessage::Listed(
            trusted.map(|listing| listing.agent.to_hex()).collect(),
        ));
        self.store.change(|fold| fold.set_listings(listings));
    }

    async fn load_list(&self, host: &str) -> Result<Vec<Listing>, ApiError> {
        let disclosure = get(&format!("{host}/api/agents/disclosure"), "application/json").await?;
        let Some(Json::Array(active)) = disclosure.get("agents") else {
            return Err(ApiError::Other("The list of agents is no list.".into()));
        };
        let mut listings: Vec<Listing> = active
            .iter()
            .filter_map(|row| listing(row, false))
            .collect();

        let is_known = self
            .public_facts
            .own_servers
            .read_value()
            .iter()
            .any(|own| own == host);
        let about = match get(&format!("{host}/api/about"), "application/json").await {
            Ok(about) if about.text("software") == Some("countersign") => about,
            Err(error) if is_known => return Err(error),
            _ => return Ok(listings),
        };
        if !is_known {
            self.public_facts
                .own_servers
                .write_value()
                .push(host.to_owned());
        }
        if self.settings.api.as_deref() == Some(host) {
            self.api
                .note_routes(rows(&about, "routes").iter().map(Json::plain).collect());
        }
        listings.extend(
            rows(&about, "revoked")
                .iter()
                .filter_map(|row| listing(row, true)),
        );
        Ok(listings)
    }

    /// Where a relay's public routes are: under `api` if the relay is too, as behind a proxy, and else at its origin.
    fn host_of(&self, relay: &str) -> String {
        let relay = relay.replacen("ws", "http", 1);
        let holds_relay = |api: &&String| {
            relay
                .strip_prefix(api.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
        };
        match self.settings.api.as_ref().filter(holds_relay) {
            Some(api) => api.clone(),
            None => relay
                .splitn(4, ['/', '?'])
                .take(3)
                .collect::<Vec<_>>()
                .join("/"),
        }
    }

    /// Other relays drop events as a matter of course. Ours never drops a request, so one that it lacks is lost.
    /// Until the next outage, only those that were lost are asked about again.
    pub async fn find_lost_events(&self) {
        let facts = &self.public_facts;
        let hosts: Vec<String> = self
            .settings
            .relays
            .iter()
            .map(|relay| self.host_of(relay))
            .collect();
        let all_are_ours = hosts
            .iter()
            .all(|host| facts.own_servers.read_value().contains(host));
        if !all_are_ours {
            return;
        }
        let had_compared = facts.has_compared();
        // Until the page is live, the cache may have more to come.
        let outages =
            (self.store.phase.get_untracked() == Phase::Live).then(|| facts.outages.get_value());
        let mut lost = self.store.peek(|fold| {
            fold.answerable()
                .into_iter()
                .filter(|id| !had_compared || fold.is_lost(id))
                .collect()
        });
        for host in &hosts {
            match missing_at(host, lost).await {
                Some(missing) => lost = missing,
                None => return,
            }
        }
        facts.compared_after.set_value(outages);
        self.store
            .change(|fold| fold.set_lost(BTreeSet::from_iter(lost)));
    }
}

async fn missing_at(host: &str, ids: Vec<EventId>) -> Option<Vec<EventId>> {
    let mut missing = Vec::new();
    for some in ids.chunks(IDS_PER_CALL) {
        let body = Json::object([(
            "ids",
            Json::Array(some.iter().map(|id| id.to_hex().into()).collect()),
        )]);
        let request = Request::post(&format!("{host}/api/missing")).abort_signal(Some(&timeout()));
        let reply = read(request.body(body.to_string()).ok()?.send().await.ok()?)
            .await
            .ok()?;
        missing.extend(
            rows(&reply, "missing")
                .iter()
                .filter_map(|id| keys::event_id(id.as_str()?)),
        );
    }
    Some(missing)
}

fn listing(row: &Json, is_revoked: bool) -> Option<Listing> {
    let key = |name| keys::parse(row.text(name)?).ok();
    Some(Listing {
        agent: key("pubkey")?,
        name: text::shorten(row.text("name").unwrap_or_default(), 200),
        registered_by: key("registered_by"),
        is_revoked,
    })
}

async fn get(url: &str, accept: &str) -> Result<Json, ApiError> {
    let request = Request::get(url)
        .header("Accept", accept)
        .abort_signal(Some(&timeout()));
    read(
        request
            .send()
            .await
            .map_err(|_| ApiError::Other("The host could not be reached.".into()))?,
    )
    .await
}
