//! Four figures that say how things stand.

use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::relay::Phase;
use countersign_core::{PublicKey, text};

use crate::platform::time;
use crate::prelude::*;
use crate::state::deployment::use_settings;
use crate::state::store::{Topic, use_store};
use crate::ui::Make;

/// A value, and a line about it.
type Figure = (String, String);

#[component]
pub fn Figures(troubled: Memo<Vec<PublicKey>>) -> impl IntoView {
    let store = use_store();
    let minute = Memo::new(move |_| store.now.get() / 60);
    // The day's figures read every request of the day, so they wait for the end of loading.
    let day = Memo::new(move |_| {
        let is_loading = matches!(store.phase.get(), Phase::Connecting | Phase::Loading);
        minute.with(|_| {
            (!is_loading).then(|| store.read(&[Topic::Requests], |fold| fold.day_summary()))
        })
    });
    let waiting = move || {
        let (count, oldest) = store.read(&[Topic::Requests], |fold| {
            let oldest = fold.pending().map(|request| request.created_at).min();
            (fold.figures().pending, oldest)
        });
        // "Nothing" is claimed only once all history is in.
        if count == 0 && store.phase.get() != Phase::Live {
            return unknown();
        }
        let wait = oldest.map(|at| (minute.get() * 60).saturating_sub(at));
        let about = match wait {
            Some(wait @ 60..) => format!("The oldest for {}", time::span(wait)),
            _ => String::new(),
        };
        (number(count), about)
    };
    // Of a long record, the page starts with the latest events only.
    let is_partial = use_settings()
        .cutoff
        .is_some_and(|cutoff| cutoff.date + 24 * 3600 > time::now());
    let approved = move || match day.get() {
        Some(day) => (
            number(day.approved),
            format!("{} not approved", number(day.not_approved)),
        ),
        None => unknown(),
    };
    let median = move || match day.get().and_then(|day| day.median_wait) {
        Some(wait) => (
            time::short_span(wait),
            if is_partial {
                "Median of the latest"
            } else {
                "Median, last 24 hours"
            }
            .into(),
        ),
        None => unknown(),
    };
    let running = move || {
        let troubled = troubled.read();
        let (running, all) = store.read(&[Topic::Agents, Topic::Definitions], |fold| {
            let agents = fold.active_agents();
            let is_running = |agent: &&PublicKey| {
                fold.status(agent).0 == AgentStatus::Running && !troubled.contains(agent)
            };
            (agents.iter().filter(is_running).count(), agents.len())
        });
        (
            format!("{running} of {all}"),
            "By their last reports".into(),
        )
    };
    view! {
        <dl class="headline">
            {figure("Waiting", waiting)}
            {figure(if is_partial { "Approved lately" } else { "Approved in 24 hours" }, approved)}
            {figure("Time to decide", median)} {figure("Agents running", running)}
        </dl>
    }
}

fn number(count: usize) -> String {
    text::grouped(&count.to_string())
}

fn unknown() -> Figure {
    ("–".into(), String::new())
}

fn figure(label: &'static str, read: impl Make<Figure>) -> AnyView {
    fn erased(label: &'static str, figure: Memo<Figure>) -> AnyView {
        view! {
            <div>
                <dt>{label}</dt>
                <dd>{move || figure.get().0} <small>{move || figure.get().1}</small></dd>
            </div>
        }
    }
    erased(label, Memo::new(move |_| read()))
}
