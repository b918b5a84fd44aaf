//! The team: its people, who waits to join, and who changed what.

mod devices;
mod founding;
mod history;
mod joiners;
mod people;
mod person_form;
mod rule_form;
mod rules;

use countersign_core::fold::{Fold, Objection};
use countersign_core::team::{Role, Team};

use crate::prelude::*;
use crate::state::deployment::use_settings;
use crate::state::dialogs::use_dialogs;
use crate::state::store::{Topic, use_store};
use crate::state::team_changes::use_team_changes;
use crate::ui::{
    Options, Task, block, button, capitalized, list, live, note, paragraph, safe, subheading, when,
};
use crate::views::parts::screen_bar;

pub use devices::sole_owner_note;
pub use person_form::person_form;
pub use rule_form::rule_form;

pub fn team() -> AnyView {
    let store = use_store();
    let size = move || {
        let team = today()?;
        let people = if team.people.len() == 1 {
            "person"
        } else {
            "people"
        };
        Some(paragraph(
            "muted",
            &format!("{} · {} {people}", team.name, team.people.len()),
        ))
    };
    let content = if use_settings().trust.team.is_none() {
        block("sheet narrow", vec![founding::founding()])
    } else {
        let sections = || {
            let main = vec![
                sole_owner_note(),
                joiners::joiners(),
                people::people(),
                rules::rules(),
                devices::own_devices(),
            ];
            vec![block("stack", main), history::history()]
        };
        let lacks_team = move || store.read(&[Topic::Team], Fold::lacks_team);
        let missing = move || note("", store.explain(&Objection::TeamUnknown));
        block(
            "sheet team",
            vec![
                when(lacks_team, missing),
                when(move || !lacks_team(), sections),
            ],
        )
    };
    vec![screen_bar("Team", live(size)), content].into_any()
}

/// The caller runs again when it changes.
fn today() -> Option<Team> {
    use_store().read(&[Topic::Team], |fold| fold.team().cloned())
}

fn role_options() -> Options {
    let option = |role: &Role| {
        let may = match role {
            Role::Viewer => "reads",
            Role::Approver => "decides",
            Role::Owner => "decides, and changes the team",
        };
        (
            role.word().to_owned(),
            format!("{}: {may}", capitalized(role.word())),
        )
    };
    Role::ALL.iter().map(option).collect()
}

/// What an owner is about to sign, and the rules that the team could then not meet.
fn proposed(before: Option<&Team>, after: &Team) -> AnyView {
    let changes = use_store().peek(|fold| fold.changes_between(before, after));
    if changes.is_empty() {
        return paragraph("muted", "Nothing has changed yet.");
    }
    let mut content = vec![list(
        "proposed",
        changes
            .iter()
            .map(|change| safe(&change.proposed()))
            .collect(),
    )];
    content.extend(
        after
            .shortfalls()
            .iter()
            .map(|words| note("warning", safe(words))),
    );
    content.into_any()
}

/// The foot of a dialog: what will change, and the button that signs it.
fn signing_part(before: StoredValue<Team>, after: Memo<Result<Team, String>>) -> AnyView {
    let dialogs = use_dialogs();
    let team_changes = use_team_changes();
    let task = Task::default();
    let preview = move || match &*after.read() {
        Ok(after) => proposed(Some(&before.read_value()), after),
        Err(cause) => note("warning", safe(cause)),
    };
    let sign = move || {
        let (before, after) = (before.get_value(), after.get_untracked());
        task.run(async move {
            team_changes.change(&before, &after?).await?;
            dialogs.open.set(None);
            Ok(())
        });
    };
    let button = button("primary", "Sign the change", sign);
    vec![
        subheading("What you will sign"),
        live(preview),
        task.status(),
        block("buttons", vec![button]),
    ]
    .into_any()
}

/// Read back, a team is exactly what everyone will see once it is signed.
fn as_signed(team: &Team) -> Result<Team, String> {
    Team::read(&team.json()).map_err(|error| error.to_string())
}
