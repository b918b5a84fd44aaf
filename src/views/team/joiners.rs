//! Those who have used a link, and wait for an owner to compare their code.

use countersign_core::team::Team;
use countersign_core::team::joining::code;

use super::{proposed, today};
use crate::prelude::*;
use crate::state::invitations::{Joiner, use_invitations};
use crate::state::team_changes::use_team_changes;
use crate::ui::{Task, block, button, is_first_click, live, paragraph, when};
use crate::views::parts::settled;

pub fn joiners() -> AnyView {
    let invitations = use_invitations();
    let task = Task::default();
    let cards = move || {
        let team = today()?;
        let joiners = invitations.joiners.get();
        let waiting = joiners
            .iter()
            .filter(|joiner| team.person(&joiner.device.key).is_none());
        Some(
            waiting
                .map(|joiner| untrack(|| card(joiner, &team, task)))
                .collect::<Vec<_>>(),
        )
    };
    let ask = move || {
        block(
            "buttons",
            vec![button("", "See who waits to join", move || {
                task.run(invitations.ask_who_waits())
            })],
        )
    };
    vec![
        when(move || invitations.lacks_session.get(), ask),
        live(cards),
        task.status(),
    ]
    .into_any()
}

/// It is built anew whenever the team or the list changes, so its button settles again.
fn card(joiner: &Joiner, team: &Team, task: Task) -> AnyView {
    let invitations = use_invitations();
    let team_changes = use_team_changes();
    let key = joiner.device.key;
    let Some(person) = joiner.confirmed_in(team) else {
        return ().into_any();
    };
    let title = match joiner.person {
        Some(_) => format!("{} wants to add a device", person.name),
        None => format!("{} wants to join", person.name),
    };
    let teams = StoredValue::new((team.clone(), team.clone().with(person)));
    let confirm = move |event| {
        let (before, after) = teams.get_value();
        if is_first_click(&event) {
            task.run(async move { team_changes.change(&before, &after).await });
        }
    };
    let is_ready = settled(|| 0);
    let confirm = view! {
        <button
            class="primary"
            data-action="confirm-join"
            disabled=move || !is_ready.get()
            on:click=confirm
        >
            "Confirm"
        </button>
    };
    let words = vec![
        paragraph("title", &title),
        proposed(Some(team), &teams.read_value().1),
        paragraph("muted", "Confirm only if their screen shows this code."),
    ];
    let buttons = vec![
        button("", "Decline", move || task.run(invitations.decline(key))),
        confirm.into_any(),
    ];
    block(
        "note joiner",
        vec![
            block("", words),
            paragraph("join-code", &code(&key)),
            block("buttons", buttons),
        ],
    )
}
