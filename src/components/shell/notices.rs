//! The connection, and whatever else is wrong with the page as a whole.

use countersign_core::feed::PageMessage;
use countersign_core::fold::Fold;
use countersign_core::outbox::Delivery;
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::{EventId, keys};
use leptos::prelude::*;

use crate::app::app;
use crate::components::bits::{button, keyed, link, live, note};
use crate::components::text::safe;
use crate::decide::Progress;
use crate::desk::Dialog;
use crate::store::Topic;
use crate::time;

const MAX_UNDELIVERED: usize = 5;

pub fn phase_words(phase: Phase) -> &'static str {
    match phase {
        Phase::Connecting => "Connecting",
        Phase::Loading => "Catching up",
        Phase::Live => "Live",
        Phase::Incomplete => "Incomplete",
        Phase::Offline => "Offline",
    }
}

#[component]
pub fn Connection() -> impl IntoView {
    let app = app();
    let class = move || format!("connection quiet {}", app.store.phase.get().word());
    view! {
        <button
            class=class
            title="Relays"
            on:click=move |_| app.desk.dialog.set(Some(Dialog::Preferences))
        >
            {move || phase_words(app.store.phase.get())}
        </button>
    }
}

#[component]
pub fn Notices() -> impl IntoView {
    let app = app();
    let relays = Memo::new(move |_| app.store.sync.read().relays.clone());
    let no_storage = |cause| {
        note(
            "warning",
            format!(
                "This browser is not storing anything ({cause}). The page works from memory, and a reload loses decisions that no relay has taken yet."
            ),
        )
    };
    let lost = Memo::new(move |_| {
        app.store
            .read(&[Topic::Requests, Topic::Definitions], Fold::lost_count)
    });
    let errand = move || {
        let words = format!(
            "Waiting for your signer to {}…",
            app.signer.errand.read().as_ref()?.0
        );
        Some(note(
            "busy",
            view! {
                <span>{words}</span>
                {button("", "Cancel", move || app.signer.cancel_errand())}
            },
        ))
    };
    let undelivered = move || {
        let outbox = app.post.outbox.read();
        let stuck = outbox.entries().iter().rev().filter(|entry| {
            let delivery = app.store.read(&[Topic::Requests], |fold| {
                entry.delivery(fold, &app.settings.relays)
            });
            // A later answer to the same request makes this one history.
            let is_latest = || {
                outbox
                    .entries()
                    .iter()
                    .rfind(|other| other.decision.target == entry.decision.target)
                    .is_some_and(|latest| latest.decision.id == entry.decision.id)
            };
            !matches!(delivery, Delivery::Taken | Delivery::Sending) && is_latest()
        });
        stuck
            .take(MAX_UNDELIVERED)
            .map(|entry| entry.decision.id)
            .collect()
    };
    view! {
        <div class="notices">
            {live(move || {
                relays
                    .read()
                    .iter()
                    .filter_map(|relay| trouble(relay, app.settings.relays.len()))
                    .collect_view()
            })} {live(move || lost_note(lost.get()))} {live(errand)}
            {live(move || app.store.no_storage.get().map(no_storage))}
            {app.framing_objection().map(|cause| note("warning", cause))}
            {keyed(undelivered, |entry| (move || undelivered_note(entry)).into_any())}
        </div>
    }
}

fn lost_note(count: usize) -> Option<AnyView> {
    let words = format!(
        "The server no longer has {count} of the open requests and panels shown here, so the page will not sign for them. \
        Its data may have been lost or restored. Export what you need, and then clear the cache in Preferences."
    );
    (count > 0).then(|| note("danger", words))
}

fn trouble(relay: &RelayStatus, relays: usize) -> Option<AnyView> {
    let app = app();
    let retry = |sign_in| {
        let url = relay.url.clone();
        button("", "Retry", move || {
            // The prompt for the socket that closed may still be open.
            if app
                .signer
                .errand
                .read()
                .as_ref()
                .is_some_and(|(purpose, _)| sign_in && purpose.ends_with(&url))
            {
                app.signer.cancel_errand();
            }
            app.worker.send(&PageMessage::Retry { sign_in });
        })
    };
    let (tone, words, retry) = match (
        relay.phase,
        &relay.auth_failure,
        relay.trouble.as_deref().unwrap_or_default(),
    ) {
        (_, Some(cause), _) => (
            "danger",
            format!("wants you to sign in to it. {cause}"),
            Some(retry(true)),
        ),
        (Phase::Offline, _, cause) => (
            "danger",
            format!(
                "has been offline since {}. {cause}",
                time::date(relay.offline_since?)
            ),
            Some(retry(false)),
        ),
        (Phase::Incomplete, _, cause) => (
            "warning",
            format!("has not sent all of its history. {cause}"),
            None,
        ),
        (Phase::Connecting | Phase::Loading, ..) if relays > 1 => {
            ("", "is still loading.".into(), None)
        }
        _ => return None,
    };
    Some(note(
        tone,
        view! {
            <span>
                <strong>{relay.url.clone()}</strong>
                " "
                {safe(&words)}
            </span>
            {retry}
        },
    ))
}

fn undelivered_note(id: EventId) -> Option<AnyView> {
    let app = app();
    let outbox = app.post.outbox.read();
    let entry = outbox.entry(&id)?;
    let target = entry.decision.target;
    let (delivery, title) = app.store.read(&[Topic::Requests], |fold| {
        (
            entry.delivery(fold, &app.settings.relays),
            fold.request(&target).map(|request| request.body().title),
        )
    });
    let (key, value) = if entry.is_press {
        ("panel", entry.address.to_string())
    } else {
        ("request", target.to_hex())
    };
    let title = countersign_core::text::shorten(title.as_ref().unwrap_or(&entry.address.d), 60);
    let progress = Progress::Signed(delivery);
    let dismiss = if progress.is_busy() {
        button("", "Stop sending", move || app.stop_sending(id))
    } else {
        button("", "Dismiss", move || app.dismiss(id))
    };
    let signer = (app.account.get() != Some(entry.decision.signer))
        .then(|| format!(" (signed by {})", keys::short_npub(&entry.decision.signer)));
    Some(note(
        "warning",
        view! {
            <span>
                {link("", move |route| route.only(key, &value), safe(&title))} {signer} ": "
                {safe(&progress.message()?)}
            </span>
            {dismiss}
        },
    ))
}
