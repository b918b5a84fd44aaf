//! Signing in and out.

use leptos::prelude::*;
use leptos::task::spawn_local;

use futures::future::{AbortHandle, Abortable};

use crate::state::account::use_account;
use crate::state::announcer::use_announcer;
use crate::state::prompts::use_prompts;
use crate::ui::{Icon, button, icon_button, is_first_click, live, note, safe};
use crate::views::parts::{name, person_mark};

#[derive(Clone, Copy, Default)]
pub struct SignIn {
    /// Why the last attempt failed.
    failure: RwSignal<Option<String>>,
}

#[component]
pub fn Account(sign_in: SignIn) -> impl IntoView {
    let prompts = use_prompts();
    let account = use_account();
    let announcer = use_announcer();
    let waiting = RwSignal::new(None::<AbortHandle>);
    let failure = sign_in.failure;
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
            {person_mark(key)}
            <p>
                {name(key)}
                <small>
                    {move || {
                        if account.admin().is_some() { "Admin" } else { "Not an admin: read-only" }
                    }}
                </small>
            </p>
            {icon_button(
                Icon::SignOut,
                "Sign out",
                move |event| {
                    if is_first_click(&event) {
                        account.set(None)
                    }
                },
            )}
        }
        .into_any(),
        (None, Some(cancel)) => view! {
            <p class="muted">"Waiting for your signer…"</p>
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
    view! { <div class="account">{live(state)}</div> }
}

/// What has gone wrong with signing in, or with the signer's account.
pub fn account_notes(sign_in: SignIn) -> impl IntoView {
    let prompts = use_prompts();
    let account = use_account();
    let failure = sign_in.failure;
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
        {live(offer_to_switch)}
        {live(move || failure.get().map(|cause| note("danger", safe(&cause))))}
    }
}
