//! What an owner sees of an installation where nothing has been asked yet.

use countersign_core::fold::Fold;

use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, block, list, paragraph, state, subheading, when};
use crate::views::parts::{connect_agent, line_to_copy, link, screen_bar};
use crate::views::team::sole_owner_note;

const FIRST_REQUEST: &str = r#"countersign ask --title "Ship 2.1?" && echo shipping"#;

pub fn is_empty(fold: &Fold) -> bool {
    fold.team().is_some() && fold.active_agents().is_empty()
}

pub fn get_started() -> AnyView {
    let store = use_store();
    let done = || state("confirmed", Icon::Check, "Done");
    let has_agent = move || store.read(&[Topic::Agents], |fold| !fold.known_agents().is_empty());
    let steps = vec![
        block(
            "stack",
            vec![
                block("heading", vec![subheading("Set up your team"), done()]),
                sole_owner_note(),
            ],
        ),
        block(
            "stack",
            vec![
                block(
                    "heading",
                    vec![subheading("Connect an agent"), when(has_agent, done)],
                ),
                connect_agent("primary"),
            ],
        ),
        block(
            "stack",
            vec![
                subheading("Send a first request"),
                paragraph(
                    "muted",
                    "It appears here, and the command waits for your answer.",
                ),
                line_to_copy(FIRST_REQUEST.into(), None),
            ],
        ),
    ];
    let content = vec![
        paragraph(
            "prose muted",
            "Your agents ask before they act, and you answer with a signature that anyone can check.",
        ),
        list("steps", steps),
        link(
            "",
            |route| route.only("view", "team"),
            "Not working alone? Invite your team.",
        ),
    ];
    vec![
        screen_bar("Get started", ()),
        block("sheet narrow", content),
    ]
    .into_any()
}
