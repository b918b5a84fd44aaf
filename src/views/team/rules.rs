//! The team's rules, each as a sentence.

use super::today;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::dialogs::{Dialog, use_dialogs};
use crate::state::store::{Topic, use_store};
use crate::ui::{block, button, live, note, paragraph, safe, subheading};

const OTHERWISE: &str =
    "A request that no rule matches needs one approver. Where several match, all of them apply.";

pub fn rules() -> AnyView {
    let store = use_store();
    let account = use_account();
    let dialogs = use_dialogs();
    let edit_button = move |label, place| {
        let open = move || {
            dialogs.rule.set_value(place);
            dialogs.open.set(Some(Dialog::Rule));
        };
        account.owner().map(|_| button("quiet", label, open))
    };
    let content = move || {
        let team = today()?;
        let mut content = vec![
            view! { <header>{subheading("Rules")} {edit_button("Add a rule", None)}</header> },
        ];
        for (place, rule) in team.rules.iter().enumerate() {
            let sentence = store.read(&[Topic::Names], |fold| {
                rule.in_words(&|key| fold.name(key).text)
            });
            let words = block(
                "",
                vec![paragraph("title", &rule.name), paragraph("", &sentence)],
            );
            content.push(block(
                "rule",
                [words]
                    .into_iter()
                    .chain(edit_button("Change", Some(place)))
                    .collect(),
            ));
        }
        content.extend(
            team.shortfalls()
                .iter()
                .map(|words| note("warning", safe(words))),
        );
        content.push(paragraph("muted", OTHERWISE));
        Some(content)
    };
    block("stack", vec![live(content)])
}
