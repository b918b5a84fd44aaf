//! What an admin types to register an agent, and the body that the API takes for it.

use countersign_core::json::Json;
use countersign_core::{PublicKey, keys};

use crate::prelude::*;
use crate::state::api::use_api;
use crate::ui::{text_box, when};

#[derive(Clone, Copy, Default)]
pub struct Form {
    pub key: RwSignal<String>,
    name: RwSignal<String>,
    description: RwSignal<String>,
    rate: RwSignal<String>,
    cohorts: RwSignal<String>,
}

pub fn agent_key(typed: &str) -> Result<PublicKey, String> {
    keys::parse(typed).map_err(|error| format!("Agent's public key: {error}."))
}

fn trimmed(input: RwSignal<String>) -> String {
    input.read().trim().to_owned()
}

impl Form {
    pub fn view(self) -> AnyView {
        let api = use_api();
        let may_provision = move || api.offers("agents/provision");
        let hint = "With a cohort, one step both registers the agent and provisions it, which lets it write.";
        view! {
            <div class="form">
                {text_box("Agent's public key", "npub1…, hex or did:nostr:…", self.key)}
                {text_box("Name", "", self.name)}
                {text_box("Description", "optional", self.description)}
                {text_box("Messages a minute", "60", self.rate)}
                {when(
                    may_provision,
                    move || text_box("Cohorts", "separate with commas", self.cohorts),
                )}
            </div>
            {when(may_provision, move || view! { <p class="muted">{hint}</p> })}
        }
    }

    pub fn has_cohorts(self) -> bool {
        !self.cohorts().is_empty()
    }

    /// The body for `agents/register`, or what is wrong in the form.
    pub fn registration(self) -> Result<Json, String> {
        let key = agent_key(&self.key.read())?;
        let name = trimmed(self.name);
        if name.is_empty() {
            return Err("Give the agent a name.".into());
        }
        let mut body = Json::object([
            ("pubkey", key.to_hex().into()),
            ("name", name.into()),
            ("description", trimmed(self.description).into()),
        ]);
        let rate = trimmed(self.rate);
        match rate.parse::<u64>() {
            Ok(rate) if rate > 0 => body.set("rate_limit_per_min", rate.into()),
            _ if rate.is_empty() => {}
            _ => return Err("Messages a minute must be a whole number above 0.".into()),
        }
        Ok(body)
    }

    /// The same for `agents/provision`.
    pub fn provision(self) -> Result<Json, String> {
        let mut body = self.registration()?;
        if !self.has_cohorts() {
            return Err("Provisioning needs at least one cohort.".into());
        }
        body.set("cohorts", Json::Array(self.cohorts()));
        Ok(body)
    }

    fn cohorts(self) -> Vec<Json> {
        let typed = self.cohorts.read();
        let names = typed.split(',').map(str::trim);
        names
            .filter(|name| !name.is_empty())
            .map(Json::from)
            .collect()
    }
}
