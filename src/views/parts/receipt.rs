//! Checking a receipt, with no relay.

use countersign_core::fold::{Judged, Mark};
use countersign_core::receipt::{self, Proof};
use countersign_core::settings::Trusted;
use countersign_core::{PublicKey, keys};
use leptos::task::spawn_local;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DragEvent, File, HtmlInputElement};

use super::people::name;
use crate::platform::time;
use crate::platform::worker::{WorkerLink, use_worker};
use crate::prelude::*;
use crate::state::deployment::use_settings;
use crate::state::dialogs::{CheckedReceipt, Dialog, Dialogs, use_dialogs};
use crate::state::store::{PanelRegistry, use_store};
use crate::ui::{capitalized, fact, folded_code_view, json_view, long, note, safe};

const UNREADABLE: &str = "The file could not be read.";

/// Checks a file, and opens the dialog that says what it proves.
#[derive(Clone, Copy)]
pub struct ReceiptChecker {
    store: &'static PanelRegistry,
    worker: &'static WorkerLink,
    dialogs: &'static Dialogs,
}

impl ReceiptChecker {
    pub fn new() -> Self {
        Self {
            store: use_store(),
            worker: use_worker(),
            dialogs: use_dialogs(),
        }
    }

    pub fn check_dropped(self, event: &DragEvent) {
        let files = event.data_transfer().and_then(|transfer| transfer.files());
        if let Some(file) = files.and_then(|files| files.get(0)) {
            event.prevent_default();
            self.check(file);
        }
    }

    fn check(self, file: File) {
        spawn_local(async move {
            let checked = CheckedReceipt {
                file_name: file.name(),
                proof: self.prove(&file).await,
            };
            self.dialogs.receipt.set(Some(checked));
            self.dialogs.open.set(Some(Dialog::Receipt));
        });
    }

    async fn prove(self, file: &File) -> Result<Proof, String> {
        // One byte past the limit is enough to be refused for it.
        let head = file
            .slice_with_i32_and_i32(0, receipt::MAX_BYTES as i32 + 1)
            .map_err(|_| UNREADABLE)?;
        let text = JsFuture::from(head.text()).await.map_err(|_| UNREADABLE)?;
        let events = receipt::read(&text.as_string().unwrap_or_default())
            .map_err(|error| error.to_string())?;
        let raw = events.iter().map(|event| event.raw.to_string()).collect();
        let genuine = self.worker.verify(raw).await;
        let judged = self
            .store
            .peek(|fold| receipt::judge(&events, &genuine, fold.trust(), fold.chain().cloned()));
        judged.map_err(|error| error.to_string())
    }
}

#[component]
pub fn ReceiptPicker() -> impl IntoView {
    let checker = ReceiptChecker::new();
    let picked = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        if let Some(file) = input.files().and_then(|files| files.get(0)) {
            checker.check(file);
        }
        input.set_value("");
    };
    view! {
        <label class="button quiet">
            "Check a receipt"
            <input class="unseen" type="file" accept=".json,application/json" on:change=picked />
        </label>
    }
}

#[component]
pub fn ReceiptCheck() -> impl IntoView {
    let receipt = use_dialogs().receipt;
    move || {
        receipt.read().as_ref().map(|checked| {
            let verdict = match &checked.proof {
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
                <p class="muted">{safe(&checked.file_name)}</p>
                {verdict}
            }
        })
    }
}

fn proven(proof: &Proof) -> AnyView {
    let trust = &use_settings().trust;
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
    let deciders = if proof.chain.is_some() {
        "approvers"
    } else {
        "admins"
    };
    let needed: Vec<AnyView> = proof
        .requirements
        .iter()
        .map(|words| fact("Needed", safe(words)))
        .collect();
    let edits = proof.ruling.edits.in_words(&proof.request.fields());
    let edits: Vec<AnyView> = edits
        .iter()
        .map(|words| fact("Edit", long(words)))
        .collect();
    let attachments = match &proof.attachments {
        Ok(texts) => texts
            .iter()
            .map(|(name, text)| fact(safe(name), folded_code_view(name, text)))
            .collect(),
        Err(cause) => vec![fact("Attachments", safe(&cause.to_string()))],
    };
    let proves = match trust.admins {
        Trusted::Keys(_) => note(
            "",
            view! {
                <span>
                    <strong>"The signatures are valid. "</strong>
                    {format!(
                        "This proves that one of this page's {deciders} signed this decision on exactly this request.",
                    )}
                </span>
            },
        ),
        Trusted::Relay => note(
            "warning",
            view! {
                <span>
                    <strong>"The signatures are valid, but the signer cannot be checked. "</strong>
                    "This page leaves it to the server to say who is an admin, and anyone can sign a file like this."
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
            )} {fact("Signed by", person(proof.ruling.decision.signer))} {needed} {edits}
            {fact("Dated", time::date(proof.ruling.decision.created_at))}
            {fact("Reason", long(&statement.reason))} {fact("Request", long(&body.title))}
            {fact("Asked by", person(agent))}
            {body.fields.map(|fields| fact("Fields", json_view::fields(&fields, &[])))}
            {body.command.map(|command| fact("Command", long(&command)))} {attachments}
            {proof.result.as_ref().map(|words| fact("Result", long(words)))}
            {proof
                .history
                .iter()
                .filter(|line| line.mark != Mark::Stands)
                .map(other)
                .collect_view()}
        </dl>
        <p class="muted">{receipt::DOES_NOT_PROVE}</p>
    }
}
