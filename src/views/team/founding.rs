//! The Team view of a page that has admins: what a team is, and founding one.

use countersign_core::EventId;
use countersign_core::team::Team;

use super::proposed;
use crate::platform::browser;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::hosts::use_hosts;
use crate::state::store::{Topic, use_store};
use crate::state::team_changes::use_team_changes;
use crate::ui::{Task, block, button, live, name_box, paragraph, subheading, text_box, when};
use crate::views::parts::line_to_copy;

const ABOUT: &str = "This page has a list of admins. A team has people with names and roles in its place, who can sign with passkeys. \
    An admin can found one, and every past decision stays as it is.";
const FOUNDED: &str = "The team is founded. Put this pin in the page's settings as \"team\", and give it to each agent with --team.";

pub fn founding() -> AnyView {
    let account = use_account();
    let pin = RwSignal::new(None::<EventId>);
    let founded = move || {
        Some(vec![
            paragraph("", FOUNDED),
            line_to_copy(pin.get()?.to_hex(), None),
        ])
    };
    let may_found = move || account.owner().is_some() && pin.get().is_none();
    block(
        "stack",
        vec![
            paragraph("prose", ABOUT),
            when(may_found, move || form(pin)),
            live(founded),
        ],
    )
}

fn form(pin: RwSignal<Option<EventId>>) -> AnyView {
    let store = use_store();
    let account = use_account();
    let hosts = use_hosts();
    let team_changes = use_team_changes();
    let task = Task::default();
    let team_name = RwSignal::new("My team".to_owned());
    let own_name = RwSignal::new(String::new());
    let wanted = move || -> Option<Team> {
        let founder = account.get()?;
        let mut team = store.read(&[Topic::Names], |fold| {
            fold.team_of_admins(founder, &team_name.read())
        });
        if !own_name.read().trim().is_empty() {
            team.people[0].name = own_name.read().trim().to_owned();
        }
        Some(team)
    };
    let found = move || {
        let wanted = untrack(wanted);
        task.run(async move {
            let founded = team_changes.found(&wanted.ok_or("Sign in first.")?).await?;
            // Our own server now serves the pin with the settings.
            if hosts.has_own_api() {
                browser::reload();
            }
            pin.set(Some(founded));
            Ok(())
        });
    };
    let content = vec![
        block(
            "form",
            vec![
                text_box("The team's name", "", team_name),
                name_box(own_name),
            ],
        ),
        subheading("What you will sign"),
        live(move || wanted().map(|team| proposed(None, &team))),
        task.status(),
        block("buttons", vec![button("primary", "Found the team", found)]),
    ];
    content.into_any()
}
