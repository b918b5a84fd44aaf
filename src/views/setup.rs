//! What shows in place of the page when there are no settings, or wrong ones.

use countersign_core::json::Json;
use countersign_core::settings::{Settings, SettingsError};
use leptos::prelude::*;

use crate::platform::{browser, storage};
use crate::ui::{live, note, safe, text_box};

#[component]
pub fn BadSettings(error: SettingsError) -> impl IntoView {
    view! {
        <main class="countersign alone">
            <h1>"The settings need mending"</h1>
            {note("danger", safe(&error.to_string()))}
            <p>
                "They are in config.json, beside this page, or in the element's settings attribute. Correct them, and reload."
            </p>
        </main>
    }
}

#[component]
pub fn Setup() -> impl IntoView {
    let relays = RwSignal::new(String::new());
    let admins = RwSignal::new(String::new());
    let agents = RwSignal::new(String::new());

    let failure = RwSignal::new(None::<String>);
    let save = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let text = Json::object([
            ("relays", list(&relays.get())),
            ("admins", list(&admins.get())),
            ("agents", list(&agents.get())),
        ])
        .to_string();
        match Settings::parse(&text) {
            Err(error) => failure.set(Some(error.to_string())),
            Ok(_) if storage::set(storage::SETTINGS, &text) => browser::reload(),
            Ok(_) => failure.set(Some(
                "This browser will not store the settings. Put them in config.json, beside this page.".into(),
            )),
        }
    };
    view! {
        <main class="countersign alone">
            <h1>"Set up Countersign"</h1>
            <p class="muted">
                "These answers stay in this browser. To set the page up for everyone, put a config.json beside it. Separate several values with commas."
            </p>
            <form on:submit=save>
                {text_box("Relays", "wss://relay.example.org", relays)}
                {text_box("Admins: the public keys that may decide", "npub1…", admins)}
                {text_box("Agents: the public keys that may ask", "npub1…", agents)}
                <p class="muted">
                    "If your one relay has its own gate for admins or agents, enter the word relay in place of their keys."
                </p> {live(move || failure.get().map(|cause| note("danger", safe(&cause))))}
                <button class="primary">"Open the page"</button>
            </form>
        </main>
    }
}

/// Values as people paste them: with commas, spaces, quotes or brackets between.
fn list(typed: &str) -> Json {
    let values =
        typed.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"' | '\'' | '“' | '”'));
    let values = values
        .map(|value| value.trim_start_matches('['))
        .map(|value| {
            if value.contains('[') {
                value
            } else {
                value.trim_end_matches(']')
            }
        });
    let mut values: Vec<Json> = values
        .filter(|value| !value.is_empty())
        .map(Json::from)
        .collect();
    if values.len() > 1 {
        Json::Array(values)
    } else {
        values.pop().unwrap_or_default()
    }
}
