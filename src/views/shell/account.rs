//! Signing in and out.

use countersign_core::team::joining::Purpose;
use futures::future::{AbortHandle, Abortable};
use leptos::task::spawn_local;

use crate::prelude::*;
use crate::signer::Method;
use crate::state::account::use_account;
use crate::state::announcer::use_announcer;
use crate::state::deployment::use_settings;
use crate::state::invitations::use_invitations;
use crate::state::prompts::use_prompts;
use crate::state::session::use_sessions;
use crate::state::store::{Topic, use_store};
use crate::ui::{
    Icon, Task, action_button, button, capitalized, icon, icon_button, is_first_click, live, note,
    paragraph, safe,
};
use crate::views::parts::{UNKNOWN_DEVICE, name, person_mark, unknown_device_note};

#[derive(Clone, Copy, Default)]
pub struct SignIn {
    /// Why the last attempt to sign in or out failed.
    failure: RwSignal<Option<String>>,
}

#[component]
pub fn Account(sign_in: SignIn) -> impl IntoView {
    let sessions = use_sessions();
    let account = use_account();
    let announcer = use_announcer();
    let has_team = use_settings().trust.team.is_some();
    let waiting = RwSignal::new(None::<AbortHandle>);
    let failure = sign_in.failure;
    let sign_in = move |method| {
        let (cancel, cancelled) = AbortHandle::new_pair();
        waiting.set(Some(cancel));
        failure.set(None);
        spawn_local(async move {
            let outcome = Abortable::new(sessions.sign_in(method), cancelled)
                .await
                .unwrap_or(Ok(()));
            announcer.say(outcome.as_ref().map_or_else(String::as_str, |()| ""));
            waiting.set(None);
            failure.set(outcome.err());
        });
    };
    let sign_out = move |event| {
        if is_first_click(&event) {
            spawn_local(async move { failure.set(sessions.sign_out().await.err()) });
        }
    };
    let state = move || match (account.get(), waiting.get()) {
        (Some(key), _) => view! {
            {person_mark(key)}
            <p>{name(key)} <small>{live(role_in_words)}</small></p>
            {icon_button(Icon::SignOut, "Sign out", sign_out)}
        },
        (None, Some(cancel)) => {
            let cancel = action_button("cancel", "", "Cancel", move || cancel.abort());
            vec![paragraph("muted", "Waiting for your signer…"), cancel].into_any()
        }
        (None, None) if has_team => view! {
            {action_button(
                "sign-in-passkey",
                "primary",
                "Sign in",
                move || sign_in(Method::ANY_PASSKEY),
            )}
            <button
                class="quiet square"
                data-action="sign-in"
                aria-label="Sign in with an extension"
                title="Sign in with an extension"
                on:click=move |_| sign_in(Method::Extension)
            >
                {icon(Icon::Extension)}
            </button>
        },
        (None, None) => action_button("sign-in", "primary", "Sign in", move || {
            sign_in(Method::Extension)
        }),
    };
    view! { <div class="account">{live(state)}</div> }
}

fn role_in_words() -> String {
    let account = use_account();
    use_store().read(&[Topic::Team], |fold| match fold.team() {
        Some(team) => {
            let person = account.get().and_then(|key| team.person(&key));
            person.map_or("Not in the team: read-only".into(), |person| {
                capitalized(person.role.word())
            })
        }
        None if fold.lacks_team() => String::new(),
        None if account.approver().is_some() => "Admin".into(),
        None => "Not an admin: read-only".into(),
    })
}

/// What has gone wrong with signing in, or with the signer's account.
pub fn account_notes(sign_in: SignIn) -> AnyView {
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
                {button("", "Use that account", move || account.sign_in(other, account.method()))}
            },
        ))
    };
    view! {
        {live(offer_to_switch)}
        {live(offer_to_add_device)}
        {live(move || failure.get().map(|cause| note("danger", safe(&cause))))}
    }
}

/// Someone who is signed in makes their own link, and follows it.
fn offer_to_add_device() -> Option<AnyView> {
    let invitations = use_invitations();
    let key = use_prompts().unknown_device.get()?;
    if !invitations.are_offered() {
        return Some(unknown_device_note(Some(key)));
    }
    let person = use_account()
        .get()
        .and_then(|account| use_store().peek(|fold| Some(fold.person(&account)?.id.clone())));
    let Some(person) = person else {
        return Some(unknown_device_note(None));
    };
    let task = Task::default();
    let add = move || {
        let person = person.clone();
        task.run(async move {
            invitations.make_link(Purpose::Device, &person).await?;
            if let Some((_, fragment)) = invitations
                .link
                .get_untracked()
                .as_ref()
                .and_then(|link| link.url.split_once('#'))
            {
                let _ = window().location().set_hash(fragment);
            }
            Ok(())
        });
    };
    Some(note(
        "warning",
        vec![
            paragraph("", UNKNOWN_DEVICE),
            button("", "Add this device", add),
            task.status(),
        ],
    ))
}
