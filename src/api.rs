//! The governance HTTP API. A signed call costs a prompt, so only a click makes one.

use countersign_core::feed::Command;
use countersign_core::json::Json;
use countersign_core::protocol::nip98::Call;
use countersign_core::registry::{Listing, Role};
use countersign_core::settings::Trusted;
use countersign_core::{Seconds, keys, text};
use gloo_net::http::{Request, Response};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::app::App;
use crate::time;

const LISTINGS_EVERY: Seconds = 60;
const TIMEOUT_MILLIS: u32 = 20_000;

#[derive(Default)]
pub struct Api {
    /// Routes that answered 404, and whose features are hidden.
    lacking: RwSignal<Vec<&'static str>>,
    listings_due: StoredValue<Option<Seconds>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiError {
    NotFound,
    Other(String),
}

impl ApiError {
    pub fn message(&self) -> String {
        match self {
            Self::NotFound => "The server has no such record, or does not offer this.".into(),
            Self::Other(message) => message.clone(),
        }
    }
}

impl App {
    pub fn offers(&self, route: &str) -> bool {
        self.settings.api.is_some() && !self.api.lacking.read().contains(&route)
    }

    /// Calls `/api/governance/<route><rest>`: a POST where there is a body, else a GET.
    pub async fn call(&self, route: &'static str, rest: &str, body: Option<Json>) -> Result<Json, ApiError> {
        let written = format!("{}/api/governance/{route}{rest}", self.settings.api.as_deref().unwrap_or_default());
        // The signature must name the address as the browser will spell it.
        let url = crate::browser::web_link(&written).map_or(written, |(url, _)| url);
        let text = body.as_ref().map(Json::to_string).unwrap_or_default();
        let call = Call { method: if body.is_some() { "POST" } else { "GET" }, url: &url, body: &text };
        let nonce = format!("{}-{}", time::millis(), (js_sys::Math::random() * 1e15) as u64);
        let (draft, account) = (|| call.draft(&nonce, time::now()), self.signer.account.get_untracked());
        let event =
            self.sign_errand("sign a call to the API".into(), &draft, account).await.map_err(ApiError::Other)?;
        let bytes: String = event.raw.bytes().map(char::from).collect();
        let authorization = format!("Nostr {}", window().btoa(&bytes).unwrap_or_default());
        let request = if body.is_some() {
            Request::post(&url).header("Content-Type", "application/json")
        } else {
            Request::get(&url)
        };
        let request = request
            .header("Authorization", &authorization)
            .abort_signal(Some(&web_sys::AbortSignal::timeout_with_u32(TIMEOUT_MILLIS)));
        let sent = match if body.is_some() { request.body(text) } else { request.build() } {
            Ok(request) => request.send().await.ok(),
            Err(_) => None,
        };
        let unreachable =
            "The API could not be reached. It may be down, or it may not allow this page's origin (CORS).";
        let outcome = read(sent.ok_or_else(|| ApiError::Other(unreachable.into()))?).await;
        // Under a route that takes an id or a key, 404 may only mean that there is no such record.
        if outcome == Err(ApiError::NotFound) && !rest.starts_with('/') && route != "agents/revoke" {
            self.api.lacking.write().push(route);
        }
        outcome
    }

    pub async fn load_roles(&self) -> Result<usize, ApiError> {
        let reply = self.call("roles", "", None).await?;
        let role = |row: &Json| Some((keys::parse(row.text("pubkey")?).ok()?, Role::from_word(row.text("role")?)?));
        let roles: Vec<_> = rows(&reply, "roles").iter().filter_map(role).collect();
        let count = roles.len();
        self.store.change(|registry| registry.set_roles(roles));
        Ok(count)
    }

    /// Fetches what the relays tell anyone, where the settings have a use for it.
    pub fn load_public_facts(&'static self) {
        if self.settings.api.is_some() || self.settings.trust.agents == Trusted::Relay {
            self.load_listings();
        }
        for relay in self.settings.relays.iter().filter(|_| !self.settings.channels.is_empty()) {
            spawn_local(async move {
                let about = loop {
                    match public(&relay.replacen("ws", "http", 1), "application/nostr+json").await {
                        Err(ApiError::Other(_)) => time::sleep(LISTINGS_EVERY * 1000).await,
                        answer => break answer.unwrap_or_default(),
                    }
                };
                about.text("self").into_iter().for_each(|key| self.worker.send(&Command::RelayKey(key.to_owned())));
            });
        }
    }

    pub fn reload_listings_if_due(&'static self) {
        if self.api.listings_due.write_value().take_if(|due| *due <= time::now()).is_some() {
            self.load_listings();
        }
    }

    pub fn load_listings(&'static self) {
        spawn_local(async move {
            let mut listings: Option<Vec<Listing>> = None;
            let mut worth_asking_again = false;
            for relay in &self.settings.relays {
                let origin: Vec<&str> = relay.splitn(4, ['/', '?']).take(3).collect();
                let reply = public(
                    &format!("{}/api/agents/disclosure", origin.join("/").replacen("ws", "http", 1)),
                    "application/json",
                )
                .await;
                worth_asking_again |= reply != Err(ApiError::NotFound);
                if let Some(Json::Array(agents)) = reply.unwrap_or_default().get("agents") {
                    listings.get_or_insert_default().extend(agents.iter().filter_map(listing));
                }
            }
            self.api.listings_due.set_value(worth_asking_again.then(|| time::now() + LISTINGS_EVERY));
            let Some(listings) = listings else { return };
            let trusted = listings.iter().filter(|listing| self.settings.trust.agents.admits(&listing.agent));
            self.worker.send(&Command::Listed(trusted.map(|listing| listing.agent.to_hex()).collect()));
            self.store.change(|registry| registry.set_listings(listings));
        });
    }
}

pub fn rows<'a>(reply: &'a Json, key: &str) -> &'a [Json] {
    reply.get(key).map_or(&[], Json::items)
}

fn listing(row: &Json) -> Option<Listing> {
    let key = |name| keys::parse(row.text(name)?).ok();
    Some(Listing {
        agent: key("pubkey")?,
        name: text::shorten(row.text("name").unwrap_or_default(), 200),
        registered_by: key("registered_by"),
    })
}

async fn public(url: &str, accept: &str) -> Result<Json, ApiError> {
    let request = Request::get(url)
        .header("Accept", accept)
        .abort_signal(Some(&web_sys::AbortSignal::timeout_with_u32(TIMEOUT_MILLIS)));
    read(request.send().await.map_err(|_| ApiError::Other(String::new()))?).await
}

async fn read(response: Response) -> Result<Json, ApiError> {
    let reply = response.text().await.ok().and_then(|text| Json::parse(&text).ok());
    let meaning = match (response.status(), reply.as_ref()) {
        (200..300, Some(reply)) => return Ok(reply.clone()),
        (404, _) => return Err(ApiError::NotFound),
        (200..300, None) => "The API's answer is not JSON. Check the api setting".to_owned(),
        (400, _) => "The API did not accept the input".into(),
        (401, _) => {
            "The API did not accept the signature. Check your clock, and approve the prompt within a minute".into()
        }
        (403, _) => "The API does not allow your key to do this".into(),
        (429, _) => "The API has had too many calls. Wait a minute, and try again".into(),
        (status, _) => format!("The API failed with status {status}"),
    };
    let said = reply
        .as_ref()
        .and_then(|reply| reply.text("error"))
        .map(|words| format!(" (it said: {})", text::shorten(words, 200)));
    Err(ApiError::Other(format!("{meaning}{}.", said.unwrap_or_default())))
}
