//! Checking a receipt, with no relay.

use countersign_core::fold::{Judged, Mark};
use countersign_core::receipt::{self, Proof};
use countersign_core::settings::Trusted;
use countersign_core::{PublicKey, keys};
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DragEvent, FileList, HtmlInputElement};

use crate::app::{App, app};
use crate::components::bits::{fact, note};
use crate::components::json_view;
use crate::components::text::{capitalized, long, name, safe};
use crate::desk::Dialog;
use crate::time;

pub fn dropped(app: &'static App, event: &DragEvent) {
    let files = event
        .data_transfer()
        .and_then(|transfer| transfer.files())
        .filter(|files| files.length() > 0);
    if files.is_some() {
        event.prevent_default();
        check(app, files);
    }
}

#[component]
pub fn ReceiptPicker() -> impl IntoView {
    let app = app();
    let picked = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        check(app, input.files());
        input.set_value("");
    };
    view! {
        <label class="button quiet">
            "Check a receipt"
            <input class="unseen" type="file" accept=".json,application/json" on:change=picked />
        </label>
    }
}

fn check(app: &'static App, files: Option<FileList>) {
    let Some(file) = files.and_then(|files| files.get(0)) else {
        return;
    };
    spawn_local(async move {
        let outcome = async {
            // One byte past the limit is enough to be refused for it.
            let head = file
                .slice_with_i32_and_i32(0, receipt::MAX_BYTES as i32 + 1)
                .map_err(|_| UNREADABLE)?;
            let text = JsFuture::from(head.text())
                .await
                .ok()
                .and_then(|text| text.as_string())
                .ok_or(UNREADABLE)?;
            let events = receipt::read(&text)?;
            let genuine = app
                .worker
                .verify(events.iter().map(|event| event.raw.to_string()).collect())
                .await;
            receipt::judge(&events, &genuine, &app.settings.trust)
        };
        app.desk.receipt.set(Some((file.name(), outcome.await)));
        app.desk.dialog.set(Some(Dialog::Receipt));
    });
}

const UNREADABLE: &str = "The file could not be read.";

#[component]
pub fn ReceiptCheck() -> impl IntoView {
    let receipt = app().desk.receipt;
    move || {
        receipt.read().as_ref().map(|(file, outcome)| {
            let verdict = match outcome {
                Ok(proof) => proven(proof),
                Err(cause) => note(
                    "danger",
                    view! {
                        <span>
                            <strong>"This receipt proves nothing. "</strong>
                            {safe(cause)}
                        </span>
                    },
                ),
            };
            view! {
                <p class="muted">{safe(file)}</p>
                {verdict}
            }
        })
    }
}

fn proven(proof: &Proof) -> AnyView {
    let trust = &app().settings.trust;
    let body = proof.request.body();
    let statement = proof.ruling.decision.statement();
    let agent = proof.request.case.author;
    let person = |key: PublicKey| {
        view! {
            {name(key)}
            " "
            <code>{keys::npub(&key)}</code>
        }
    };
    let other = |line: &Judged| {
        let statement = line.decision.statement();
        fact(
            line.mark.label(),
            view! {
                {safe(&statement.action)}
                " by "
                {name(line.decision.signer)}
                ": "
                {long(&statement.reason)}
            },
        )
    };
    let proves = match trust.admins {
        Trusted::Keys(_) => note(
            "",
            view! {
                <span>
                    <strong>"The signatures are valid. "</strong>
                    "This proves that one of this page's admins signed this decision on exactly this request."
                </span>
            },
        ),
        Trusted::Relay => note(
            "warning",
            view! {
                <span>
                    <strong>"The signatures are valid, but the signer cannot be checked. "</strong>
                    "This page leaves it to the relay to say who is an admin, and anyone can sign a file like this."
                </span>
            },
        ),
    };
    view! {
        {proves}
        {(!trust.agents.admits(&agent))
            .then(|| note("warning", "The request's author is not one of this page's agents."))}
        {proof.caveats().into_iter().map(|caveat| note("warning", caveat)).collect_view()}
        <dl class="facts">
            {fact("Resolution", view! { <strong>{capitalized(&proof.ruling.summary())}</strong> })}
            {fact(
                "Decision",
                view! {
                    {safe(&statement.action)}
                    " "
                    {statement.argument.as_deref().map(long)}
                },
            )} {fact("Signed by", person(proof.ruling.decision.signer))}
            {fact("Dated", time::date(proof.ruling.decision.created_at))}
            {fact("Reason", long(&statement.reason))} {fact("Request", long(&body.title))}
            {fact("Asked by", person(agent))}
            {body.fields.map(|fields| fact("Fields", json_view::fields(&fields, &[])))}
            {proof
                .history
                .iter()
                .filter(|line| line.mark != Mark::Stands)
                .map(other)
                .collect_view()}
        </dl>
        <p class="muted">{receipt::DOES_NOT_PROVE}</p>
    }
    .into_any()
}
