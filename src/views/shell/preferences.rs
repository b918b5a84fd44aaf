//! This browser's preferences, each relay's status, and the cache.

use countersign_core::feed::Job;
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::settings::Trusted;
use countersign_core::text;
use leptos::task::spawn_local;

use super::notices::phase_words;
use crate::platform::worker::use_worker;
use crate::platform::{browser, notifier, storage};
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::deployment::{use_deployment, use_settings};
use crate::state::preferences::{Switch, use_preferences};
use crate::state::store::use_store;
use crate::ui::{badge, button, checkbox, fact, live, note, safe};
use crate::views::parts::{name, person_mark};
use crate::views::setup::SetupForm;

#[component]
pub fn Preferences() -> impl IntoView {
    let store = use_store();
    let worker = use_worker();
    let preferences = use_preferences();
    let settings = use_settings();
    let deployment = use_deployment();
    let failure = RwSignal::new(None::<String>);
    let notification = move |label: &'static str, switch: Switch| {
        checkbox(
            label.into_any(),
            move || switch.is_on(),
            move |on| {
                spawn_local(async move {
                    let permitted = on && notifier::is_permitted().await;
                    switch.set(permitted);
                    failure.set((on && !permitted).then(|| {
                        "The browser does not allow notifications from this site. Allow them in its site settings."
                            .into()
                    }));
                });
            },
        )
    };
    let clear_cache = move || {
        spawn_local(async move {
            store.trends.clear();
            match worker.run(Job::ClearCache).await {
                Ok(_) => browser::reload(),
                Err(cause) => failure.set(Some(format!("The cache could not be cleared: {cause}"))),
            }
        });
    };
    let keys_off = preferences.single_keys_off;
    let account = use_account();
    let signed_in = move || {
        let key = account.get()?;
        Some(view! {
            <p class="heading">
                {person_mark(key)} <span>"Signed in as " <strong>{name(key)}</strong></span>
            </p>
        })
    };
    view! {
        {live(signed_in)}
        {checkbox(
            "Single-key shortcuts".into_any(),
            move || !keys_off.is_on(),
            move |on| keys_off.set(!on),
        )}
        {notification("Notify me of new requests", preferences.notify_requests)}
        {notification("Notify me of crashes", preferences.notify_crashes)}
        {live(move || failure.get().map(|cause| note("danger", cause)))}
        <h3>"Connection"</h3>
        <dl class="facts relays">
            {live(move || store.sync.read().relays.iter().map(relay).collect_view())}
        </dl>
        {(settings.trust.admins == Trusted::Relay)
            .then(|| note(
                "",
                "The server decides who is an admin, so this page cannot check the signer of a receipt.",
            ))}
        <h3>"Stored in this browser"</h3>
        <p class="muted">
            "The cache makes return visits quick, and keeps earlier versions and decisions that some servers drop. Clearing it loses those. It keeps your drafts and unsent decisions. This visit has verified "
            {move || text::count(store.sync.read().verified, "signature")} "."
        </p>
        <div class="buttons">{button("", "Clear the cache", clear_cache)}</div>
        {deployment.setup_folder.as_deref().map(kept_settings)}
    }
}

fn kept_settings(folder: &'static str) -> AnyView {
    let forget = || {
        storage::forget_setup(folder);
        browser::reload();
    };
    view! {
        <h3>"Settings"</h3>
        <SetupForm folder=folder.to_owned() action="Save the settings" />
        <div class="buttons">{button("", "Forget the settings", forget)}</div>
    }
}

fn relay(status: &RelayStatus) -> AnyView {
    let tone = match status.phase {
        Phase::Live => "confirmed",
        Phase::Offline => "danger",
        _ => "warning",
    };
    fact(
        status.url.clone(),
        view! {
            {badge(tone, phase_words(status.phase))}
            " "
            {status.trouble.as_deref().map(safe)}
        },
    )
}
