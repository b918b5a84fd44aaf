//! People and agents, by name.

use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::{PublicKey, Seconds};
use leptos::prelude::*;

use super::times::age;
use crate::state::store::{Topic, use_store};
use crate::ui::safe;

pub fn name(key: PublicKey) -> AnyView {
    let store = use_store();
    let name = Memo::new(move |_| store.read(&[Topic::Names], |fold| fold.name(&key).text));
    (move || safe(&name.read())).into_any()
}

pub fn agent_down(status: AgentStatus, at: Seconds) -> AnyView {
    view! {
        <span>
            {format!("This agent was last reported {}, ", status.word())} {age(at)}
            ". It may not act on an answer."
        </span>
    }
    .into_any()
}
