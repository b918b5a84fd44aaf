//! The governance HTTP API. A signed call costs a prompt, so only a click makes one.

use countersign_core::fold::Role;
use countersign_core::json::Json;
use countersign_core::protocol::nip98::Call;
use countersign_core::{keys, text};
use gloo_net::http::{Request, Response};
use leptos::prelude::*;

use crate::app::App;
use crate::time;

const TIMEOUT_MILLIS: u32 = 20_000;

#[derive(Default)]
pub struct Api {
    /// Routes that answered 404, and whose features are hidden.
    lacking: RwSignal<Vec<&'static str>>,
    routes: RwSignal<Routes>,
}

/// Finding out whether a route exists costs a prompt, unless the server lists them.
#[derive(Default, PartialEq, Eq)]
enum Routes {
    #[default]
    NotAskedYet,
    Unlisted,
    Listed(Vec<String>),
}

impl Api {
    pub fn note_routes(&self, routes: Vec<String>) {
        self.routes.set(Routes::Listed(routes));
    }

    pub fn note_hosts_asked(&self) {
        if *self.routes.read_untracked() == Routes::NotAskedYet {
            self.routes.set(Routes::Unlisted);
        }
    }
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
        match &*self.api.routes.read() {
            Routes::NotAskedYet => false,
            Routes::Unlisted => {
                self.settings.api.is_some() && !self.api.lacking.read().contains(&route)
            }
            Routes::Listed(routes) => routes.iter().any(|listed| listed == route),
        }
    }

    /// Calls `/api/governance/<route><rest>`: a POST where there is a body, else a GET.
    pub async fn call(
        &self,
        route: &'static str,
        rest: &str,
        body: Option<Json>,
    ) -> Result<Json, ApiError> {
        let written = format!(
            "{}/api/governance/{route}{rest}",
            self.settings.api.as_deref().unwrap_or_default()
        );
        // The signature must name the address as the browser will spell it.
        let url = crate::browser::web_link(&written).map_or(written, |(url, _)| url);
        let text = body.as_ref().map(Json::to_string).unwrap_or_default();
        let call = Call {
            method: if body.is_some() { "POST" } else { "GET" },
            url: &url,
            body: &text,
        };
        let nonce = format!(
            "{}-{}",
            time::millis(),
            (js_sys::Math::random() * 1e15) as u64
        );
        let draft = || call.draft(&nonce, time::now());
        let account = self.account.get_untracked();
        let event = self
            .sign_errand("sign a call to the API".into(), &draft, account)
            .await
            .map_err(ApiError::Other)?;
        let bytes: String = event.raw.bytes().map(char::from).collect();
        let authorization = format!("Nostr {}", window().btoa(&bytes).unwrap_or_default());
        let request = if body.is_some() {
            Request::post(&url).header("Content-Type", "application/json")
        } else {
            Request::get(&url)
        };
        let request = request
            .header("Authorization", &authorization)
            .abort_signal(Some(&timeout()));
        let sent = match if body.is_some() {
            request.body(text)
        } else {
            request.build()
        } {
            Ok(request) => request.send().await.ok(),
            Err(_) => None,
        };
        let unreachable = "The API could not be reached. It may be down, or it may not allow this page's origin (CORS).";
        let outcome = read(sent.ok_or_else(|| ApiError::Other(unreachable.into()))?).await;
        // Under a route that takes an id or a key, 404 may only mean that there is no such record.
        if outcome == Err(ApiError::NotFound) && !rest.starts_with('/') && route != "agents/revoke"
        {
            self.api.lacking.write().push(route);
        }
        outcome
    }

    pub async fn load_roles(&self) -> Result<usize, ApiError> {
        let reply = self.call("roles", "", None).await?;
        let role = |row: &Json| {
            Some((
                keys::parse(row.text("pubkey")?).ok()?,
                Role::from_word(row.text("role")?)?,
            ))
        };
        let roles: Vec<_> = rows(&reply, "roles").iter().filter_map(role).collect();
        let count = roles.len();
        self.store.change(|fold| fold.set_roles(roles));
        Ok(count)
    }
}

pub fn rows<'a>(reply: &'a Json, key: &str) -> &'a [Json] {
    reply.get(key).map_or(&[], Json::items)
}

pub fn timeout() -> web_sys::AbortSignal {
    web_sys::AbortSignal::timeout_with_u32(TIMEOUT_MILLIS)
}

pub async fn read(response: Response) -> Result<Json, ApiError> {
    let reply = response
        .text()
        .await
        .ok()
        .and_then(|text| Json::parse(&text).ok());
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
    Err(ApiError::Other(format!(
        "{meaning}{}.",
        said.unwrap_or_default()
    )))
}
