//! The relay's registry of agents, for admins. Each button costs one signer prompt.

use std::pin::Pin;

use countersign_core::json::Json;
use countersign_core::{PublicKey, keys, text};
use leptos::task::spawn_local;

use super::registry_form::{Form, agent_key};
use crate::platform::http::rows;
use crate::prelude::*;
use crate::state::announcer::use_announcer;
use crate::state::api::{ApiError, use_api};
use crate::state::focus::use_focus;
use crate::state::hosts::use_hosts;
use crate::ui::{badge, button, expander, live, note, pages, safe, slice, when};
use crate::views::parts::name;

const PAGE: usize = 20;

/// Why a button did nothing.
enum Failure {
    /// With the words for what is wrong in the form.
    Input(String),
    Api(ApiError),
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl Failure {
    fn words(self) -> String {
        match self {
            Self::Input(words) => words,
            Self::Api(error) => error.to_string(),
        }
    }
}

#[derive(Clone, Copy)]
struct Admin {
    /// The registry's rows, once they have been asked for.
    listed: RwSignal<Vec<Json>>,
    busy: RwSignal<bool>,
    /// The agent whose revocation waits for Confirm.
    revoking: RwSignal<Option<PublicKey>>,
    outcome: RwSignal<Option<Result<String, String>>>,
}

#[component]
pub fn RegistryAdmin() -> impl IntoView {
    let api = use_api();
    let admin = Admin {
        listed: RwSignal::default(),
        busy: RwSignal::default(),
        revoking: RwSignal::default(),
        outcome: RwSignal::default(),
    };
    let form = Form::default();
    let offered = move |route: &'static str,
                        label: &'static str,
                        class: &'static str,
                        act: fn(Admin, Form)| {
        when(
            move || api.offers(route),
            move || button(class, label, move || act(admin, form)),
        )
    };
    let (range, controls) = pages(PAGE, move || admin.listed.read().len());
    let outcome = move || {
        admin.outcome.get().map(|outcome| {
            outcome.map_or_else(
                |cause| note("danger", safe(&cause)),
                |done| note("", safe(&done)),
            )
        })
    };
    view! {
        <h3>"Registry"</h3>
        <fieldset class="card registry" disabled=move || admin.busy.get()>
            {form.view()}
            <div class="buttons">
                {offered(
                    "agents/register",
                    "Register",
                    "primary",
                    |admin, form| admin.register(form),
                )}
                {offered("agents/provision", "Provision", "", |admin, form| admin.provision(form))}
                {offered(
                    "agents/revoke",
                    "Revoke",
                    "destructive",
                    |admin, form| admin.ask_to_revoke(&form.key.get()),
                )} {offered("agents", "List the registry", "", |admin, _| admin.list())}
                {offered("roles", "Load roles", "", |admin, _| admin.load_roles())}
            </div>
            {live(move || admin.revoking.get().map(|agent| admin.confirmation(agent)))}
            {when(
                move || admin.busy.get(),
                || note("busy", "Waiting for your signer and the server…"),
            )}
            {live(outcome)}
            <ul class="lines">
                {live(move || {
                    slice(&admin.listed.read(), range.get())
                        .iter()
                        .map(|row| admin.row(row))
                        .collect_view()
                })}
            </ul>
            {controls}
        </fieldset>
    }
}

fn rate_of(row: &Json) -> Option<u64> {
    row.get("rate_limit_per_min")
        .and_then(Json::as_f64)
        .map(|rate| rate as u64)
}

impl Admin {
    fn run(self, work: Pin<Box<dyn Future<Output = Result<String, Failure>>>>) {
        let announcer = use_announcer();
        self.busy.set(true);
        self.revoking.set(None);
        self.outcome.set(None);
        spawn_local(async move {
            let outcome = work.await.map_err(|error| error.words());
            announcer.say(outcome.as_ref().unwrap_or_else(|cause| cause));
            self.busy.set(false);
            self.outcome.set(Some(outcome));
        });
    }

    /// Posts a change, and shows it in the list without another prompt.
    fn change(
        self,
        route: &'static str,
        body: Result<Json, String>,
        active: bool,
        done: &'static str,
    ) {
        let api = use_api();
        let hosts = use_hosts();
        self.run(Box::pin(async move {
            let body = body.map_err(Failure::Input)?;
            api.call(route, "", Some(body.clone())).await?;
            hosts.reload_listings_soon();
            self.listed.update(|listed| {
                let at = listed
                    .iter()
                    .position(|row| row.get("pubkey") == body.get("pubkey"));
                // Registering again replaces all of a row's settings.
                let mut row = at
                    .map(|at| listed.remove(at))
                    .filter(|_| !active)
                    .unwrap_or(body);
                row.set("active", Json::Bool(active));
                listed.insert(at.unwrap_or(0), row);
            });
            Ok(done.to_owned())
        }));
    }

    fn register(self, form: Form) {
        let may_provision = use_api().offers("agents/provision");
        if may_provision && form.has_cohorts() {
            return self.provision(form);
        }
        let done = if may_provision {
            "The agent is registered. On some relays, such as DreamLab's, it cannot write until it is provisioned: \
                give it a cohort, and press Provision."
        } else {
            "The agent is registered."
        };
        self.change("agents/register", form.registration(), true, done);
    }

    /// The one call does both.
    fn provision(self, form: Form) {
        let done = "The agent is registered and provisioned.";
        self.change("agents/provision", form.provision(), true, done);
    }

    fn reactivate(self, row: &Json) {
        let kept = ["pubkey", "name", "description"]
            .map(|key| (key, row.text(key).unwrap_or_default().into()));
        let mut body = Json::object(kept);
        if let Some(rate) = rate_of(row) {
            body.set("rate_limit_per_min", rate.into());
        }
        self.change(
            "agents/register",
            Ok(body),
            true,
            "The agent is active again.",
        );
    }

    fn ask_to_revoke(self, typed: &str) {
        let agent = agent_key(typed);
        self.revoking.set(agent.as_ref().ok().copied());
        self.outcome.set(agent.err().map(Err));
        use_focus().soon(&[".registry .note button"]);
    }

    fn confirmation(self, agent: PublicKey) -> AnyView {
        let revoke = move || {
            let body = Json::object([("pubkey", agent.to_hex().into())]);
            self.change(
                "agents/revoke",
                Ok(body),
                false,
                "The agent is revoked. Registering it again brings it back.",
            );
        };
        let question = view! {
            <span>
                "Revoke " <strong>{name(agent)}</strong>
                "? It can publish nothing more, and its open requests cannot be approved. Its past stays."
            </span>
            {button("", "Cancel", move || self.revoking.set(None))}
            {button("destructive", "Confirm", revoke)}
        };
        note("warning", question)
    }

    fn list(self) {
        let api = use_api();
        self.run(Box::pin(async move {
            let listed = rows(&api.call("agents", "", None).await?, "agents").to_vec();
            let count = text::count(listed.len(), "agent");
            self.listed.set(listed);
            Ok(format!("The registry has {count}."))
        }));
    }

    fn load_roles(self) {
        let api = use_api();
        self.run(Box::pin(async move {
            Ok(format!(
                "Loaded {}. A higher role can now add its refusal to a lower one's decision.",
                text::count(api.load_roles().await?, "role")
            ))
        }));
    }

    fn row(self, row: &Json) -> AnyView {
        let key = row.text("pubkey").unwrap_or_default().to_owned();
        let active = row.get("active").is_some_and(|active| {
            *active == Json::Bool(true) || active.as_f64().is_some_and(|number| number != 0.0)
        });
        let rate =
            rate_of(row).map(|rate| format!("{} a minute", text::count(rate as usize, "message")));
        let listed = row.clone();
        let npub = keys::parse(&key)
            .map(|key| keys::npub(&key))
            .unwrap_or_default();
        view! {
            <li>
                <p class="heading">
                    <strong>{safe(row.text("name").unwrap_or_default())}</strong>
                    {if active { badge("good", "Active") } else { badge("warning", "Revoked") }}
                    {rate}
                    {if active {
                        button("quiet", "Revoke", move || self.ask_to_revoke(&key))
                    } else {
                        button("quiet", "Reactivate", move || self.reactivate(&listed))
                    }}
                </p>
                <p>{safe(row.text("description").unwrap_or_default())}</p>
                {expander("Key", move || view! { <code>{npub.clone()}</code> })}
            </li>
        }
    }
}
