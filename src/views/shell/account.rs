//! Signing in and out.

use leptos::prelude::*;
use leptos::task::spawn_local;

use futures::future::{AbortHandle, Abortable};

use crate::state::account::use_account;
use crate::state::announcer::use_announcer;
use crate::state::prompts::use_prompts;
use crate::ui::{button, is_first_click, live, note, safe};
use crate::views::parts::name;

#[component]
pub fn Account() -> impl IntoView {
    let prompts = use_prompts();
    let account = use_account();
    let announcer = use_announcer();
    let waiting = RwSignal::new(None::<AbortHandle>);
    let failure = RwSignal::new(None::<String>);
    let sign_in = move |event| {
        if !is_first_click(&event) {
            return;
        }
        let (cancel, cancelled) = AbortHandle::new_pair();
        waiting.set(Some(cancel));
        failure.set(None);
        spawn_local(async move {
            let signing_in = async {
                let key = prompts
                    .public_key()
                    .await
                    .map_err(|error| error.to_string())?;
                account.set(Some(key));
                Ok(())
            };
            let outcome = Abortable::new(signing_in, cancelled)
                .await
                .unwrap_or(Ok(()));
            announcer.say(outcome.as_ref().map_or_else(String::as_str, |()| ""));
            waiting.try_set(None);
            failure.try_set(outcome.err());
        });
    };
    let state = move || match (account.get(), waiting.get()) {
        (Some(key), _) => view! {
            <p>
                {name(key)}
                <small>
                    {move || {
                        if account.admin().is_some() { "Admin" } else { "Not an admin: read-only" }
                    }}
                </small>
            </p>
            {button("quiet", "Sign out", move || account.set(None))}
        }
        .into_any(),
        (None, Some(cancel)) => view! {
            <p>"Waiting for your signer…"</p>
            <button
                data-action="cancel"
                on:click=move |event| {
                    if is_first_click(&event) {
                        cancel.abort()
                    }
                }
            >
                "Cancel"
            </button>
        }
        .into_any(),
        (None, None) => view! {
            <button class="primary" data-action="sign-in" on:click=sign_in>
                "Sign in"
            </button>
        }
        .into_any(),
    };
    let offer_to_switch = move || {
        let signed_in = account.get()?;
        let other = prompts
            .other_account
            .get()
            .filter(|other| *other != signed_in)?;
        Some(note(
            "warning",
            view! {
                <span>"Your signer now signs as " {name(other)} "."</span>
                {button("", "Use that account", move || account.set(Some(other)))}
            },
        ))
    };
    view! {
        <div class="account">{live(state)}</div>
        {live(offer_to_switch)}
        {live(move || failure.get().map(|cause| note("danger", safe(&cause))))}
    }
}
