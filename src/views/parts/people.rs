//! People and agents, by name.

use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::{PublicKey, Seconds};

use super::times::age;
use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::safe;

pub fn name(key: PublicKey) -> AnyView {
    let store = use_store();
    let name = Memo::new(move |_| store.read(&[Topic::Names], |fold| fold.name(&key).text));
    (move || safe(&name.read())).into_any()
}

/// An agent's initial, on a rounded square.
pub fn agent_mark(key: PublicKey) -> AnyView {
    monogram("square", key)
}

/// A person's initial, on a circle.
pub fn person_mark(key: PublicKey) -> AnyView {
    monogram("round", key)
}

/// The key picks the hue, so that two with one name mostly differ.
fn monogram(shape: &'static str, key: PublicKey) -> AnyView {
    let store = use_store();
    let initial = move || {
        let name = store.read(&[Topic::Names], |fold| fold.name(&key).text);
        // Every key starts alike, so one that has no name goes by its end.
        let mut letters = name.chars().filter(|letter| letter.is_alphanumeric());
        let letter = if name.starts_with("npub1") {
            letters.next_back()
        } else {
            letters.next()
        };
        letter.unwrap_or('?').to_string()
    };
    let first_key = store
        .peek(|fold| fold.person(&key)?.keys().next())
        .unwrap_or(key);
    let class = format!("monogram {shape} hue-{}", first_key.to_bytes()[0] % 6 + 1);
    view! { <span class=class aria-hidden="true" data-initial=initial /> }
}

pub fn agent_down(status: AgentStatus, at: Seconds) -> AnyView {
    view! {
        <span>
            {format!("This agent was last reported {}, ", status.word())} {age(at)}
            ". It may not act on an answer."
        </span>
    }
}
