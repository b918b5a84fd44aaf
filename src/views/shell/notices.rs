//! The connection, and whatever else is wrong with the page as a whole.

use countersign_core::EventId;
use countersign_core::feed::PageMessage;
use countersign_core::fold::Objection;
use countersign_core::outbox::Delivery;
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::settings::SettingsError;

use super::account::{SignIn, account_notes};
use crate::platform::worker::use_worker;
use crate::platform::{browser, time};
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::deployment::use_settings;
use crate::state::dialogs::{Dialog, use_dialogs};
use crate::state::progress::Progress;
use crate::state::prompts::{Purpose, use_prompts};
use crate::state::send_queue::use_send_queue;
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, button, icon, keyed, live, note, safe, when};
use crate::views::parts::link;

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
    let store = use_store();
    let dialogs = use_dialogs();
    let class = move || format!("connection quiet {}", store.phase.get().word());
    view! {
        <button
            class=class
            title="Connection"
            on:click=move |_| dialogs.open.set(Some(Dialog::Preferences))
        >
            {move || icon(
                if matches!(store.phase.get(), Phase::Incomplete | Phase::Offline) {
                    Icon::Alert
                } else {
                    Icon::Live
                },
            )}
            <span>{move || phase_words(store.phase.get())}</span>
        </button>
    }
}

#[component]
pub fn Notices(sign_in: SignIn) -> impl IntoView {
    let store = use_store();
    let prompts = use_prompts();
    let send_queue = use_send_queue();
    let settings = use_settings();
    let relays = Memo::new(move |_| store.sync.read().relays.clone());
    let no_storage = |cause| {
        note(
            "warning",
            format!(
                "This browser is not storing anything ({cause}). The page works from memory, and a reload loses decisions that no server has taken yet."
            ),
        )
    };
    let lost = Memo::new(move |_| {
        store.read(&[Topic::Requests, Topic::Definitions], |fold| {
            fold.lost().len()
        })
    });
    let other_prompt = move || {
        let purpose = match prompts.open_purpose()? {
            Purpose::RelaySignIn(relay) => format!("sign you in to {relay}"),
            Purpose::ApiCall => "sign a call to the API".into(),
            Purpose::TeamChange => "sign a change to the team".into(),
        };
        let words = format!("Waiting for your signer to {purpose}…");
        Some(note(
            "busy",
            view! {
                <span>{words}</span>
                {button("", "Cancel", move || prompts.cancel())}
            },
        ))
    };
    let undelivered = move || {
        let outbox = send_queue.outbox.read();
        let stuck = outbox.entries().iter().rev().filter(|entry| {
            let delivery = store.read(&[Topic::Requests], |fold| {
                entry.delivery(fold, &settings.relays)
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
                    .filter_map(|relay| trouble(relay, settings.relays.len()))
                    .collect_view()
            })} {live(move || lost_note(lost.get()))}
            {when(move || store.has_old_settings.get(), old_settings_note)} {live(other_prompt)}
            {live(team_note)} {live(move || store.no_storage.get().map(no_storage))}
            {account_notes(sign_in)} {settings.warnings.iter().map(settings_warning).collect_view()}
            {prompts.why_framed().map(|cause| note("warning", cause))}
            {keyed(undelivered, |entry| (move || undelivered_note(entry)).into_any())}
        </div>
    }
}

fn settings_warning(warning: &SettingsError) -> AnyView {
    note("warning", safe(&format!("Check the setting {warning}.")))
}

fn team_note() -> Option<AnyView> {
    let store = use_store();
    let objection = store.read(&[Topic::Team], |fold| {
        if fold.is_forked() {
            return Some(Objection::Forked);
        }
        (fold.lacks_team() && store.phase.get() == Phase::Live).then_some(Objection::TeamUnknown)
    })?;
    Some(note("danger", store.explain(&objection)))
}

fn old_settings_note() -> AnyView {
    let words = "The server has a new admin, or now has a team. This page may miss decisions until it is reloaded.";
    note(
        "warning",
        view! {
            <span>{words}</span>
            {button("", "Reload", browser::reload)}
        },
    )
}

fn lost_note(count: usize) -> Option<AnyView> {
    let words = format!(
        "The server no longer has {count} of the requests, decisions and panels shown here, so the page will not sign for them. \
        Its data may have been lost or restored. Export what you need, and then clear the cache in Preferences."
    );
    (count > 0).then(|| note("danger", words))
}

fn trouble(relay: &RelayStatus, relays: usize) -> Option<AnyView> {
    let prompts = use_prompts();
    let worker = use_worker();
    let retry = |sign_in| {
        let url = relay.url.clone();
        button("", "Retry", move || {
            // The prompt for the socket that closed may still be open.
            if sign_in && prompts.open_purpose() == Some(Purpose::RelaySignIn(url.clone())) {
                prompts.cancel();
            }
            worker.send(&PageMessage::Retry { sign_in });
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
    let send_queue = use_send_queue();
    let store = use_store();
    let settings = use_settings();
    let account = use_account();
    let outbox = send_queue.outbox.read();
    let entry = outbox.entry(&id)?;
    let target = entry.decision.target;
    let delivery = store.read(&[Topic::Requests], |fold| {
        entry.delivery(fold, &settings.relays)
    });
    let title = store.peek(|fold| Some(fold.request(&target)?.body().title));
    let (key, value) = if entry.is_press {
        ("panel", entry.address.to_string())
    } else {
        ("request", target.to_hex())
    };
    let title = countersign_core::text::shorten(title.as_ref().unwrap_or(&entry.address.d), 60);
    let progress = Progress::Signed(delivery);
    let dismiss = if progress.is_busy() {
        button("", "Stop sending", move || send_queue.stop_sending(id))
    } else {
        button("", "Dismiss", move || send_queue.dismiss(id))
    };
    let signer = (account.get() != Some(entry.decision.signer)).then(|| {
        format!(
            " (signed by {})",
            store.peek(|fold| fold.name(&entry.decision.signer).text)
        )
    });
    Some(note(
        "warning",
        view! {
            <span>
                {link("", move |route| route.only(key, &value), safe(&title))}
                {signer.as_deref().map(safe)} ": " {safe(&progress.message()?)}
            </span>
            {dismiss}
        },
    ))
}
