//! The agents that are down.

use countersign_core::fold::Fold;
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::relay::Phase;
use countersign_core::{PublicKey, text};

use super::status::Status;
use crate::platform::time;
use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, capitalized, icon, live, safe, state, when};
use crate::views::parts::{agent_mark, link, name};

const SHOWN: usize = 5;

/// Crashed, restarting in a loop, or silent. One that has stopped in order has only finished its work.
pub fn is_troubled(fold: &Fold, agent: &PublicKey) -> bool {
    fold.status(agent).0 == AgentStatus::Crashed || fold.is_looping(agent) || fold.is_silent(agent)
}

pub fn troubled_agents() -> Memo<Vec<PublicKey>> {
    let store = use_store();
    Memo::new(move |_| {
        // An agent falls silent with time, and without an event.
        store.now.track();
        store.read(&[Topic::Agents], |fold| {
            let mut agents = fold.known_agents();
            agents.retain(|agent| !fold.is_revoked(agent) && is_troubled(fold, agent));
            agents
        })
    })
}

#[component]
pub fn TroubledAgents(troubled: Memo<Vec<PublicKey>>) -> impl IntoView {
    let phase = use_store().phase;
    let all_well = move || {
        let words = move || match phase.get() {
            Phase::Live => "None has crashed or gone silent.",
            _ => "Not known until the page is live.",
        };
        view! { <li class="all-well">{icon(Icon::Agents)} {words}</li> }
    };
    let more = move || {
        let more = troubled.read().len().saturating_sub(SHOWN);
        (more > 0).then(|| view! { <li class="all-well">{format!("and {more} more")}</li> })
    };
    view! {
        <ul class="troubled">
            {live(move || troubled.get().into_iter().take(SHOWN).map(line).collect_view())}
            {live(more)} {when(move || troubled.read().is_empty(), all_well)}
        </ul>
    }
}

fn line(agent: PublicKey) -> AnyView {
    let store = use_store();
    let what = move || {
        let now = store.now.get();
        store.read(&[Topic::Agents], |fold| {
            let status = Status::of(fold, &agent, true);
            let report = fold.status_report(&agent)?;
            let ago = time::ago(report.created_at, now);
            let (label, about) = match &report.cause {
                _ if status.is_silent() => ("Silent", status.words(now)),
                _ if status.reported != AgentStatus::Crashed => {
                    ("Restart loop", format!("Last {ago}"))
                }
                Some(cause) => ("Crashed", format!("{} · {ago}", text::shorten(cause, 80))),
                None => ("Crashed", ago),
            };
            Some(view! {
                {state("danger", Icon::Failed, label)}
                <small>{safe(&capitalized(&about))}</small>
            })
        })
    };
    view! {
        <li>
            {agent_mark(agent)}
            {link(
                "",
                move |route| route.only("view", "agents").with("agent", &agent.to_hex()),
                name(agent),
            )} {live(what)}
        </li>
    }
}
