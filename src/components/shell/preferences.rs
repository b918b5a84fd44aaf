//! This browser's preferences, each relay's status, and the cache.

use countersign_core::feed::Job;
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::settings::Trusted;
use countersign_core::text;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::notices::phase_words;
use crate::app::app;
use crate::components::bits::{badge, button, checkbox, fact, live, note};
use crate::components::text::safe;
use crate::desk::Switch;
use crate::{browser, notify, saved};

#[component]
pub fn Preferences() -> impl IntoView {
    let app = app();
    let failure = RwSignal::new(None::<String>);
    let notification = move |label: &'static str, switch: Switch| {
        checkbox(
            label.into_any(),
            move || switch.is_on(),
            move |on| {
                spawn_local(async move {
                    let permitted = on && notify::permitted().await;
                    switch.set(permitted);
                    failure.try_set((on && !permitted).then(|| {
                        "The browser does not allow notifications from this site. Allow them in its site settings."
                            .into()
                    }));
                });
            },
        )
    };
    let clear_cache = move || {
        spawn_local(async move {
            app.trends.clear();
            match app.worker.run(Job::ClearCache).await {
                Ok(_) => browser::reload(),
                Err(cause) => {
                    _ = failure.try_set(Some(format!("The cache could not be cleared: {cause}")))
                }
            }
        });
    };
    let forget_settings = || {
        saved::set(saved::SETTINGS, "");
        browser::reload();
    };
    let keys_off = app.desk.single_keys_off;
    view! {
        {checkbox(
            "Single-key shortcuts".into_any(),
            move || !keys_off.is_on(),
            move |on| keys_off.set(!on),
        )}
        {notification("Notify me of new requests", app.desk.notify_requests)}
        {notification("Notify me of crashes", app.desk.notify_crashes)}
        {live(move || failure.get().map(|cause| note("danger", cause)))}
        <h3>"Relays"</h3>
        <dl class="facts relays">
            {live(move || app.store.sync.read().relays.iter().map(relay).collect_view())}
        </dl>
        {(app.settings.trust.admins == Trusted::Relay)
            .then(|| note(
                "",
                "The relay decides who is an admin, so this page cannot check the signer of a receipt.",
            ))}
        <h3>"Stored in this browser"</h3>
        <p class="muted">
            "The cache makes return visits quick, and keeps earlier versions and decisions that other relays drop. Clearing it loses those. It keeps your drafts and unsent decisions. This visit has verified "
            {move || text::count(app.store.sync.read().verified, "event")} "."
        </p>
        <div class="buttons">
            {button("", "Clear the cache", clear_cache)}
            {app.from_setup.then(|| button("", "Forget the settings", forget_settings))}
        </div>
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
