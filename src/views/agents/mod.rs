//! Whether each agent is alive, and who answers for it.

mod card;
mod day;
mod lifecycle_row;
mod registry;
mod registry_form;
mod status;

use countersign_core::fold::Fold;
use countersign_core::keys;
use countersign_core::protocol::lifecycle::AgentStatus;
use leptos::prelude::*;

use crate::state::account::use_account;
use crate::state::deployment::use_settings;
use crate::state::navigation::use_navigation;
use crate::state::store::{Topic, use_store};
use crate::ui::{keyed, pages, slice, when};
use crate::views::parts::{empty, link};

pub use lifecycle_row::LifecycleRows;

use card::AgentCard;
use registry::RegistryAdmin;

const PAGE: usize = 20;

/// Those that are down, looping or silent first.
fn most_troubled_first(fold: &Fold) -> Vec<String> {
    let agents = fold.known_agents();
    let rank = |agent| {
        if fold.is_looping(agent) || fold.is_silent(agent) {
            AgentStatus::Crashed
        } else {
            fold.status(agent).0
        }
    };
    let ranks: Vec<AgentStatus> = agents.iter().map(rank).collect();
    let with_rank = |wanted: &AgentStatus| {
        agents
            .iter()
            .zip(&ranks)
            .filter(|(_, rank)| *rank == wanted)
            .map(|(agent, _)| agent.to_hex())
            .collect::<Vec<_>>()
    };
    AgentStatus::ALL.iter().flat_map(with_rank).collect()
}

#[component]
pub fn Agents() -> impl IntoView {
    let navigation = use_navigation();
    let store = use_store();
    let settings = use_settings();
    let account = use_account();
    let chosen = Memo::new(move |_| keys::parse(&navigation.param("agent")).ok());
    // An agent falls silent with time, and without an event.
    let silent = Memo::new(move |_| {
        store.now.track();
        let mut agents = store.peek(Fold::known_agents);
        agents.retain(|agent| store.peek(|fold| fold.is_silent(agent)));
        agents
    });
    let agents = Memo::new(move |_| match chosen.get() {
        Some(agent) => vec![agent.to_hex()],
        None => {
            silent.with(|_| store.read(&[Topic::Agents, Topic::Definitions], most_troubled_first))
        }
    });
    let (range, controls) = pages(PAGE, move || agents.read().len());
    let card = |agent: String| {
        keys::from_hex(&agent)
            .map(|agent| view! { <AgentCard agent /> })
            .into_any()
    };
    view! {
        <div class="sheet wide">
            <header>
                <h2>"Agents"</h2>
                {when(
                    move || chosen.get().is_some(),
                    || link("", |route| route.with("agent", ""), "Show all agents"),
                )}
            </header>
            <div class="cards">
                {keyed(move || slice(&agents.read(), range.get()).to_vec(), card)}
            </div>
            {when(move || agents.read().is_empty(), || empty("No agent has published anything."))}
            {controls}
            <h2>"Activity"</h2>
            <LifecycleRows />
            {when(
                move || settings.api.is_some() && account.admin().is_some(),
                || view! { <RegistryAdmin /> },
            )}
        </div>
    }
}
