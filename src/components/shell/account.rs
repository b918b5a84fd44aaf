//! Signing in and out.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::app::app;
use crate::components::bits::{button, live, note};
use crate::components::text::{name, safe};

use futures::future::{AbortHandle, Abortable};

#[component]
pub fn Account() -> impl IntoView {
    let app = app();
    let waiting = RwSignal::new(None::<AbortHandle>);
    let failure = RwSignal::new(None::<String>);
    let sign_in = move |_| {
        let (cancel, cancelled) = AbortHandle::new_pair();
        waiting.set(Some(cancel));
        failure.set(None);
        spawn_local(async move {
            let signing_in = async {
                app.signer
                    .public_key()
                    .await
                    .map(|key| app.account.set(Some(key)))
            };
            let outcome = Abortable::new(signing_in, cancelled)
                .await
                .unwrap_or(Ok(()));
            app.desk
                .announce(outcome.as_ref().map_or_else(String::as_str, |()| ""));
            waiting.try_set(None);
            failure.try_set(outcome.err());
        });
    };
    let state = move || match (app.account.get(), waiting.get()) {
        (Some(key), _) => view! {
            <p>
                {name(key)}
                <small>
                    {move || {
                        if app.admin().is_some() { "Admin" } else { "Not an admin: read-only" }
                    }}
                </small>
            </p>
            {button("quiet", "Sign out", move || app.account.set(None))}
        }
        .into_any(),
        (None, Some(cancel)) => view! {
            <p>"Waiting for your signer…"</p>
            <button data-action="cancel" on:click=move |_| cancel.abort()>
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
    view! {
        <div class="account">{live(state)}</div>
        {live(move || failure.get().map(|cause| note("danger", safe(&cause))))}
    }
}
