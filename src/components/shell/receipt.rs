//! Checking a receipt, with no relay.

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
use crate::components::text::{long, name, safe};
use crate::desk::Dialog;
use crate::time;

pub fn dropped(app: &'static App, event: &DragEvent) {
    let files = event.data_transfer().and_then(|transfer| transfer.files()).filter(|files| files.length() > 0);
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
    view! { <label class="button quiet">"Check a receipt" <input class="unseen" type="file" accept=".json,application/json" on:change=picked /></label> }
}

fn check(app: &'static App, files: Option<FileList>) {
    let Some(file) = files.and_then(|files| files.get(0)) else { return };
    spawn_local(async move {
        let outcome = async {
            // One byte past the limit is enough to be refused for it.
            let head = file.slice_with_i32_and_i32(0, receipt::MAX_BYTES as i32 + 1).map_err(|_| UNREADABLE)?;
            let text = JsFuture::from(head.text()).await.ok().and_then(|text| text.as_string()).ok_or(UNREADABLE)?;
            let events = receipt::read(&text)?;
            let genuine = app.worker.verify(events.iter().map(|event| event.raw.to_string()).collect()).await;
            app.store.peek(|registry| receipt::judge(&events, &genuine, &app.settings.trust.admins, registry.roles()))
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
                    view! { <span><strong>"This receipt proves nothing. "</strong> {safe(cause)}</span> },
                ),
            };
            view! { <p class="muted">{safe(file)}</p> {verdict} }
        })
    }
}

fn proven(proof: &Proof) -> AnyView {
    let trust = &app().settings.trust;
    let (body, statement, agent) = (proof.request.body(), proof.decision.statement(), proof.request.case.author);
    let person = |key: PublicKey| view! { {name(key)} " " <code>{keys::npub(&key)}</code> };
    let proves = match trust.admins {
        Trusted::Keys(_) => note(
            "",
            view! { <span><strong>"The signatures are valid. "</strong> "This proves that one of this page's admins signed this decision on exactly this request."</span> },
        ),
        Trusted::Relay => note(
            "warning",
            view! { <span><strong>"The signatures are valid, but the signer cannot be checked. "</strong> "This page leaves it to the relay to say who is an admin, and anyone can sign a file like this."</span> },
        ),
    };
    view! {
        {proves}
        {(!trust.agents.admits(&agent)).then(|| note("warning", "The request's author is not one of this page's agents."))}
        {proof.registry.verdict(&proof.request).has_conflict().then(|| note("warning", "The receipt also holds a conflicting decision. The agent may have acted on either."))}
        <dl class="facts">
            {fact("Decision", view! { <strong>{safe(&statement.action)}</strong> " " {statement.argument.as_deref().map(long)} })}
            {fact("Signed by", person(proof.decision.signer))}
            {fact("Dated", time::date(proof.decision.created_at))}
            {fact("Reason", long(&statement.reason))}
            {fact("Request", long(&body.title))}
            {fact("Asked by", person(agent))}
            {body.fields.map(|fields| fact("Fields", json_view::fields(&fields, &[])))}
        </dl>
        <p class="muted">{receipt::DOES_NOT_PROVE}</p>
    }
    .into_any()
}
