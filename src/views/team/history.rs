//! Who changed what, and when.

use std::sync::Arc;

use countersign_core::team::Version;

use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::deployment::use_settings;
use crate::state::store::{Topic, use_store};
use crate::state::team_changes::use_team_changes;
use crate::ui::{Task, block, button, expander, list, live, pages, paragraph, subheading, when};
use crate::views::parts::{age, line_to_copy, name, person_mark, signed_text};

const PAGE: usize = 10;
const ABOUT_THE_PIN: &str = "The pin is the id of the newest version. With it, an agent or an auditor checks the team without trusting the server.";

pub fn history() -> AnyView {
    let store = use_store();
    let line = Memo::new(move |_| -> Vec<Arc<Version>> {
        store.read(&[Topic::Team], |fold| {
            fold.chain()
                .map(|chain| chain.line().to_vec())
                .unwrap_or_default()
        })
    });
    let (range, controls) = pages(PAGE, move || line.read().len());
    let entries = move || {
        let line = line.read();
        let newest_first = (0..line.len()).rev().skip(range.get().start).take(PAGE);
        list(
            "timeline",
            newest_first
                .map(|at| entry(at.checked_sub(1).map(|at| &*line[at]), &line[at]))
                .collect(),
        )
    };
    let pin = move || {
        let pin = line.read().last()?.id.to_hex();
        Some(block(
            "stack",
            vec![paragraph("muted", ABOUT_THE_PIN), line_to_copy(pin, None)],
        ))
    };
    let account = use_account();
    let has_several = use_settings().relays.len() > 1;
    let content = vec![
        subheading("History"),
        live(entries),
        controls,
        expander("The team's pin", move || live(pin)),
        when(move || has_several && account.owner().is_some(), send_again),
    ];
    block("stack", content)
}

fn entry(before: Option<&Version>, version: &Version) -> AnyView {
    let changes = use_store().read(&[Topic::Names], |fold| {
        fold.changes_between(before.map(|before| &before.team), &version.team)
    });
    let mut content = vec![
        person_mark(version.signer),
        block(
            "heading title",
            vec![name(version.signer), age(version.created_at)],
        ),
    ];
    for change in &changes {
        content.push(paragraph("", &change.done()));
    }
    if changes.is_empty() {
        content.push(paragraph(
            "muted",
            "put more open requests under the same team",
        ));
    }
    content.push(signed_text("Signed text", version.raw.clone()));
    content.into_any()
}

fn send_again() -> AnyView {
    let team_changes = use_team_changes();
    let task = Task::default();
    let advice = "A server that was offline during a change lacks it, and so do the agents that listen only there.";
    let button = button("", "Send the team to every server", move || {
        task.run(team_changes.send_again())
    });
    vec![
        paragraph("muted", advice),
        block("buttons", vec![button]),
        task.status(),
    ]
    .into_any()
}
