//! The requests whose result someone should look at.

use countersign_core::EventId;
use countersign_core::fold::ResultState;
use countersign_core::relay::Phase;

use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{live, safe};
use crate::views::parts::{agent_mark, link, name, result_badge};

const SHOWN: usize = 5;

/// Nothing while there are none.
pub fn troubled_results() -> AnyView {
    let store = use_store();
    let troubled = Memo::new(move |_| match store.phase.get() {
        // This reads every request of the week, so it waits for the end of loading.
        Phase::Connecting | Phase::Loading => Vec::new(),
        _ => store.read(&[Topic::Requests], |fold| fold.troubled_requests()),
    });
    live(move || {
        let troubled = troubled.read();
        troubled.first()?;
        let mut lines: Vec<AnyView> = troubled.iter().take(SHOWN).filter_map(line).collect();
        for result in ResultState::ALL {
            let count = troubled
                .iter()
                .skip(SHOWN)
                .filter(|(_, other)| other == result)
                .count();
            if count > 0 {
                let all = link(
                    "",
                    |route| route.only("view", "decided").with("result", result.word()),
                    format!("{count} more: {}", result.label()),
                );
                lines.push(view! { <li class="all-well">{all}</li> });
            }
        }
        Some(view! {
            <section class="results">
                <header>
                    <h3>"Results to look at"</h3>
                </header>
                <ul class="troubled">{lines}</ul>
            </section>
        })
    })
}

fn line(&(id, result): &(EventId, ResultState)) -> Option<AnyView> {
    let request = use_store().peek(|fold| fold.request(&id).cloned())?;
    let agent = request.case.author;
    Some(view! {
        <li>
            {agent_mark(agent)}
            {link("", move |route| route.with_request(&id), safe(&request.body().title))}
            {result_badge(result)} <small>{name(agent)}</small>
        </li>
    })
}
