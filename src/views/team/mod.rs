//! The team: its people, who waits to join, and who changed what.

mod devices;
mod founding;
mod history;
mod joiners;
mod people;
mod person_form;

use countersign_core::fold::{Fold, Objection};
use countersign_core::team::changes::Change;
use countersign_core::team::{Role, Team};

use crate::prelude::*;
use crate::state::deployment::use_settings;
use crate::state::store::{Topic, use_store};
use crate::ui::{Options, block, capitalized, list, live, note, paragraph, safe, when};
use crate::views::parts::screen_bar;

pub use devices::sole_owner_note;
pub use person_form::person_form;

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

/// What an owner is about to sign.
fn proposed(changes: &[Change]) -> AnyView {
    list(
        "proposed",
        changes
            .iter()
            .map(|change| safe(&change.proposed()))
            .collect(),
    )
}
