//! Whether each agent is alive, and who answers for it.

mod card;
mod day;
mod lifecycle_row;
mod registry;
mod registry_form;
mod status;
mod troubled;

use countersign_core::fold::Fold;
use countersign_core::keys;
use countersign_core::protocol::lifecycle::AgentStatus;

use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::deployment::use_settings;
use crate::state::navigation::use_navigation;
use crate::state::store::{Topic, use_store};
use crate::ui::{keyed, pages, slice, when};
use crate::views::parts::{Nothing, connect_agent, empty, link, screen_bar};

pub use lifecycle_row::LifecycleRows;
pub use troubled::{TroubledAgents, troubled_agents};

use card::AgentCard;
use registry::RegistryAdmin;

const PAGE: usize = 20;

/// Those that are down, looping or silent first.
fn most_troubled_first(fold: &Fold) -> Vec<String> {
    let agents = fold.known_agents();
    let rank = |agent| {
        if troubled::is_troubled(fold, agent) {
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
    let troubled = troubled_agents();
    let agents = Memo::new(move |_| match chosen.get() {
        Some(agent) => vec![agent.to_hex()],
        None => {
            troubled.with(|_| store.read(&[Topic::Agents, Topic::Definitions], most_troubled_first))
        }
    });
    let (range, controls) = pages(PAGE, move || agents.read().len());
    let card = |agent: String| {
        keys::from_hex(&agent)
            .map(|agent| view! { <AgentCard agent /> })
            .into_any()
    };
    view! {
        {screen_bar("Agents", ())}
        <div class="sheet">
            {connect_agent("")}
            {when(
                move || chosen.get().is_some(),
                || link("", |route| route.with("agent", ""), "Show all agents"),
            )}
            <div class="cards">
                {keyed(move || slice(&agents.read(), range.get()).to_vec(), card)}
            </div> {when(move || agents.read().is_empty(), || empty(Nothing::AGENTS))} {controls}
            <LifecycleRows />
            {when(
                move || settings.api.is_some() && account.owner().is_some(),
                || view! { <RegistryAdmin /> },
            )}
        </div>
    }
}
