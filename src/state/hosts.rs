//! What a relay's host tells anyone, with no prompt: its agents. Our own server also says who is revoked,
//! which routes it has, and which events it lacks.

use countersign_core::feed::PageMessage;
use countersign_core::fold::{Fold, Listing};
use countersign_core::json::Json;
use countersign_core::protocol::kind;
use countersign_core::relay::Phase;
use countersign_core::settings::{Settings, Trusted};
use countersign_core::{Event, EventId, Millis, PublicKey, keys};
use leptos::task::spawn_local;

use super::api::Api;
use super::store::PanelRegistry;
use crate::platform::http::{self, HttpError, rows};
use crate::platform::time;
use crate::platform::worker::WorkerLink;
use crate::prelude::*;

const RELOAD_EVERY: Millis = 60_000;
/// However many events come from an agent that is not listed, the list is not fetched more often than this.
const MIN_PAUSE: Millis = 500;
const IDS_PER_CALL: usize = 1000;

pub struct Hosts {
    settings: &'static Settings,
    worker: &'static WorkerLink,
    store: &'static PanelRegistry,
    api: &'static Api,
    /// Nothing if the settings have no use for a list of agents, or no host has one.
    reload_at: StoredValue<Option<Millis>>,
    last_reload: StoredValue<Millis>,
    is_loading: StoredValue<bool>,
    /// The hosts that have turned out to be our own server.
    own_servers: StoredValue<Vec<String>>,
    outages: StoredValue<u32>,
    /// How many outages there had been when the page last compared what it holds with those servers.
    compared_after: StoredValue<Option<u32>>,
    /// The admins that our own server named when this page first asked.
    first_admins: StoredValue<Option<Vec<PublicKey>>>,
}

impl Hosts {
    pub fn new(
        settings: &'static Settings,
        worker: &'static WorkerLink,
        store: &'static PanelRegistry,
        api: &'static Api,
    ) -> Self {
        let needs_list = settings.api.is_some() || settings.trust.agents == Trusted::Relay;
        Self {
            settings,
            worker,
            store,
            api,
            reload_at: StoredValue::new(needs_list.then_some(0)),
            last_reload: StoredValue::default(),
            is_loading: StoredValue::default(),
            own_servers: StoredValue::default(),
            outages: StoredValue::default(),
            compared_after: StoredValue::default(),
            first_admins: StoredValue::default(),
        }
    }

    pub fn start(&'static self) {
        self.reload_listings_if_due();
        effect(move || match self.store.phase.get() {
            Phase::Connecting | Phase::Offline => *self.outages.write_value() += 1,
            Phase::Live if !self.has_compared() => self.reload_listings_soon(),
            _ => {}
        });
    }

    /// A relay that has a list takes events only from those on it. So news of anyone else means that ours is old.
    pub fn notice_unlisted_agent(&'static self, fold: &Fold, event: &Event) {
        let agent = match event.kind {
            kind::LIFECYCLE => event.tag("agent").and_then(keys::from_hex),
            kind::DECISION | kind::CHANNEL | kind::TEAM => None,
            _ if fold.person(&event.author).is_some() => None,
            _ if fold.trust().admins.listed().contains(&event.author) => None,
            _ => Some(event.author),
        };
        let Some(agent) = agent else { return };
        if fold
            .listing(&agent)
            .is_none_or(|listing| listing.is_revoked)
        {
            self.reload_listings_soon();
        }
    }

    pub fn reload_listings_soon(&'static self) {
        let soonest = self.last_reload.get_value() + MIN_PAUSE;
        if self.reload_at.get_value().is_some_and(|at| at > soonest) {
            self.reload_at.set_value(Some(soonest));
            spawn_local(async move {
                time::sleep(soonest.saturating_sub(time::millis()).min(MIN_PAUSE)).await;
                self.reload_listings_if_due();
            });
        }
    }

    pub fn reload_listings_if_due(&'static self) {
        let now = time::millis();
        if self.is_loading.get_value() || self.reload_at.get_value().is_none_or(|at| at > now) {
            return;
        }
        self.is_loading.set_value(true);
        self.last_reload.set_value(now);
        self.reload_at.set_value(Some(now + RELOAD_EVERY));
        spawn_local(async move {
            self.load_listings().await;
            if self.store.phase.get_untracked() == Phase::Live {
                self.find_lost_events().await;
            }
            self.is_loading.set_value(false);
            self.reload_listings_if_due();
        });
    }

    /// Other relays drop events as a matter of course. Ours never drops a request or a decision, so one that it lacks
    /// is lost. Until the next outage, only those that were lost are asked about again.
    async fn find_lost_events(&self) {
        let outages = self.outages.get_value();
        let ids = if self.has_compared() {
            self.store.peek(Fold::lost)
        } else {
            self.store.peek(Fold::worth_comparing)
        };
        if self.mark_lost(ids).await {
            self.compared_after.set_value(Some(outages));
        }
    }

    /// Marks those of these events that every server lacks as lost. Says whether the servers could be asked.
    pub async fn mark_lost(&self, ids: Vec<EventId>) -> bool {
        let hosts: Vec<String> = self
            .settings
            .relays
            .iter()
            .map(|relay| self.host_of(relay))
            .collect();
        if !hosts.iter().all(|host| self.is_own_server(host)) {
            return false;
        }
        let mut lost = ids.clone();
        for host in &hosts {
            let Ok(missing) = missing_at(host, &lost).await else {
                return false;
            };
            lost = missing;
        }
        self.store.change(|fold| fold.note_lost(&ids, lost));
        true
    }

    /// Whether the API is our own server's.
    pub fn has_own_api(&self) -> bool {
        self.settings
            .api
            .as_ref()
            .is_some_and(|api| self.is_own_server(api))
    }

    fn has_compared(&self) -> bool {
        self.compared_after.get_value() == Some(self.outages.get_value())
    }

    fn is_own_server(&self, host: &str) -> bool {
        self.own_servers.read_value().iter().any(|own| own == host)
    }

    async fn load_listings(&self) {
        let mut lists = Vec::new();
        for relay in &self.settings.relays {
            lists.push(self.load_list(&self.host_of(relay)).await);
        }
        self.api.note_hosts_asked();
        if lists.iter().all(|list| *list == Err(HttpError::NotFound)) {
            self.reload_at.set_value(None);
        }
        if lists.iter().all(Result::is_err) {
            return;
        }
        let all = lists.into_iter().filter_map(Result::ok).flatten();
        let (active, revoked): (Vec<_>, Vec<_>) = all.partition(|each| !each.is_revoked);
        // The first listing of an agent counts, so one that is active anywhere is active.
        let listings = [active, revoked].concat();
        let agents = listings.iter().map(|listing| listing.agent);
        let trusted = agents.filter(|agent| self.settings.trust.agents.admits(agent));
        self.worker.send(&PageMessage::Listed(
            trusted.map(|agent| agent.to_hex()).collect(),
        ));
        self.store.change(|fold| fold.set_listings(listings));
    }

    async fn load_list(&self, host: &str) -> Result<Vec<Listing>, HttpError> {
        let disclosure = get(&format!("{host}/api/agents/disclosure")).await?;
        let Some(Json::Array(active)) = disclosure.get("agents") else {
            return Err(HttpError::NotJson);
        };
        let active = active.iter().filter_map(|row| Listing::read(row, false));

        let about = match get(&format!("{host}/api/about")).await {
            Ok(about) if about.text("software") == Some("countersign") => about,
            Err(error) if self.is_own_server(host) => return Err(error),
            _ => return Ok(active.collect()),
        };
        if !self.is_own_server(host) {
            self.own_servers.write_value().push(host.to_owned());
        }
        if self.settings.api.as_deref() == Some(host) {
            self.api
                .note_routes(rows(&about, "routes").iter().map(Json::plain).collect());
            self.notice_new_admins(&about);
        }
        let revoked = rows(&about, "revoked")
            .iter()
            .filter_map(|row| Listing::read(row, true));
        Ok(active.chain(revoked).collect())
    }

    /// The server's word makes nobody an admin here. It only shows that the page must load its settings again.
    fn notice_new_admins(&self, about: &Json) {
        let named = rows(about, "admins").iter().filter_map(Json::as_str);
        let admins: Vec<PublicKey> = named.filter_map(keys::from_hex).collect();
        let first = self
            .first_admins
            .write_value()
            .get_or_insert(admins.clone())
            .clone();
        let is_new = |admin| !first.contains(admin) && !self.settings.trust.admins.admits(admin);
        let has_new_team = about.text("team").is_some() && self.settings.trust.team.is_none();
        self.store
            .has_old_settings
            .set(has_new_team || admins.iter().any(is_new));
    }

    /// Where a relay's public routes are: under `api` if the relay is too, as behind a proxy, and else at its origin.
    fn host_of(&self, relay: &str) -> String {
        let relay = relay.replacen("ws", "http", 1);
        if let Some(api) = &self.settings.api
            && let Some(rest) = relay.strip_prefix(api.as_str())
            && (rest.is_empty() || rest.starts_with(['/', '?']))
        {
            return api.clone();
        }
        let origin: Vec<&str> = relay.splitn(4, ['/', '?']).take(3).collect();
        origin.join("/")
    }
}

async fn missing_at(host: &str, ids: &[EventId]) -> Result<Vec<EventId>, HttpError> {
    let url = format!("{host}/api/missing");
    let mut missing = Vec::new();
    for some in ids.chunks(IDS_PER_CALL) {
        let ids = Json::Array(some.iter().map(|id| id.to_hex().into()).collect());
        let body = Json::object([("ids", ids)]).to_string();
        let reply = http::send(&url, &[], Some(&body)).await?;
        let ids = rows(&reply, "missing").iter().filter_map(Json::as_str);
        missing.extend(ids.filter_map(keys::event_id));
    }
    Ok(missing)
}

async fn get(url: &str) -> Result<Json, HttpError> {
    http::send(url, &[("Accept", "application/json")], None).await
}

pub fn use_hosts() -> &'static Hosts {
    expect_context()
}
