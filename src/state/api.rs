//! The governance HTTP API. A signed call costs a prompt, so only a click makes one.

use std::fmt;

use countersign_core::fold::ApiRole;
use countersign_core::json::Json;
use countersign_core::{Event, keys};

use super::account::Account;
use super::deployment::Deployment;
use super::prompts::{PromptError, Prompts, Purpose};
use super::store::PanelRegistry;
use crate::platform::api_call::ApiCall;
use crate::platform::http::{HttpError, rows};
use crate::prelude::*;

pub struct Api {
    deployment: &'static Deployment,
    account: &'static Account,
    prompts: &'static Prompts,
    store: &'static PanelRegistry,
    routes: RwSignal<Routes>,
}

/// Finding out whether a route exists costs a prompt, unless the server lists them.
#[derive(PartialEq, Eq)]
enum Routes {
    NotAskedYet,
    /// With those that have answered 404.
    Unlisted {
        lacking: Vec<&'static str>,
    },
    Listed(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiError {
    Prompt(PromptError),
    Http(HttpError),
}

impl ApiError {
    pub const NOT_FOUND: Self = Self::Http(HttpError::NotFound);
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Prompt(error) => error.fmt(f),
            Self::Http(error) => error.fmt(f),
        }
    }
}

impl Api {
    pub fn new(
        deployment: &'static Deployment,
        account: &'static Account,
        prompts: &'static Prompts,
        store: &'static PanelRegistry,
    ) -> Self {
        Self {
            deployment,
            account,
            prompts,
            store,
            routes: RwSignal::new(Routes::NotAskedYet),
        }
    }

    pub fn offers(&self, route: &str) -> bool {
        match &*self.routes.read() {
            Routes::NotAskedYet => false,
            Routes::Unlisted { lacking } => {
                self.deployment.settings.api.is_some() && !lacking.contains(&route)
            }
            Routes::Listed(routes) => routes.iter().any(|listed| listed == route),
        }
    }

    pub fn note_routes(&self, routes: Vec<String>) {
        self.routes.set(Routes::Listed(routes));
    }

    /// Every host has been asked, so if no list of routes has come, none will.
    pub fn note_hosts_asked(&self) {
        if *self.routes.read_untracked() == Routes::NotAskedYet {
            self.routes.set(Routes::Unlisted {
                lacking: Vec::new(),
            });
        }
    }

    /// Calls `/api/governance/<route><rest>`: a POST where there is a body, and else a GET.
    pub async fn call(
        &self,
        route: &'static str,
        rest: &str,
        body: Option<Json>,
    ) -> Result<Json, ApiError> {
        let call = self
            .deployment
            .api_call(&format!("governance/{route}{rest}"), body);
        let reply = call.send(Some(&self.authorize(&call).await?)).await;

        // Under a route that takes an id or a key, 404 may only mean that there is no such record.
        let names_a_record = rest.starts_with('/') || route == "agents/revoke";
        if reply == Err(HttpError::NotFound)
            && !names_a_record
            && let Routes::Unlisted { lacking } = &mut *self.routes.write()
        {
            lacking.push(route);
        }
        reply.map_err(ApiError::Http)
    }

    /// Gives how many roles there are.
    pub async fn load_roles(&self) -> Result<usize, ApiError> {
        let reply = self.call("roles", "", None).await?;
        let role = |row: &Json| {
            let holder = keys::parse(row.text("pubkey")?).ok()?;
            Some((holder, ApiRole::from_word(row.text("role")?)?))
        };
        let roles: Vec<_> = rows(&reply, "roles").iter().filter_map(role).collect();
        let count = roles.len();
        self.store.change(|fold| fold.set_roles(roles));
        Ok(count)
    }

    async fn authorize(&self, call: &ApiCall) -> Result<Event, ApiError> {
        let account = self.account.get_untracked();
        let signed = self
            .prompts
            .sign_for(Purpose::ApiCall, &|| call.draft(), account)
            .await;
        signed.map_err(ApiError::Prompt)
    }
}

/// Escapes only what a path's segment cannot hold, since DreamLab's API decodes nothing there.
pub fn path_segment(text: &str) -> String {
    let escaped = String::from(js_sys::encode_uri(text));
    escaped
        .replace('/', "%2F")
        .replace('?', "%3F")
        .replace('#', "%23")
}

pub fn use_api() -> &'static Api {
    expect_context()
}
