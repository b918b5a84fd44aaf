//! What has happened to the agents, a sentence at a time.

use std::sync::Arc;

use countersign_core::fold::LifecycleRow;
use countersign_core::protocol::lifecycle::{AgentStatus, Report, TYPES};
use countersign_core::{EventId, keys, text};

use super::status::sign_of;
use crate::platform::time;
use crate::prelude::*;
use crate::state::navigation::use_navigation;
use crate::state::store::{Topic, use_store};
use crate::ui::{Options, expander, icon, keyed, live, pages, safe, slice, when};
use crate::views::parts::{
    Choice, Nothing, age, agent_options, empty, filter_chips, filter_menu, name,
};

const PAGE: usize = 30;
const MAX_OPTIONS: usize = 100;

/// With a `limit`, the newest few. Without, all of them, in pages and with filters.
#[component]
pub fn LifecycleRows(#[prop(optional)] limit: Option<usize>) -> impl IntoView {
    let store = use_store();
    let navigation = use_navigation();
    let all = Memo::new(move |_| store.read(&[Topic::Agents], |fold| fold.lifecycle_rows()));
    let rows = Memo::new(move |_| -> Vec<LifecycleRow> {
        let chosen = |key| Some(navigation.param(key)).filter(|value| !value.is_empty());
        let agent = chosen("agent");
        let channel = chosen("channel");
        let what = chosen("type");
        let agent = agent.and_then(|agent| keys::parse(&agent).ok());
        let passes = |row: &&LifecycleRow| {
            agent.is_none_or(|agent| row.newest().agent == agent)
                && channel
                    .as_ref()
                    .is_none_or(|channel| row.newest().channel == *channel)
                && what
                    .as_ref()
                    .is_none_or(|what| row.reports().iter().any(|report| report.what == *what))
        };
        all.read()
            .iter()
            .filter(passes)
            .take(limit.unwrap_or(usize::MAX))
            .cloned()
            .collect()
    });
    let (range, controls) = pages(PAGE, move || rows.read().len());
    // A row is known by its oldest report, so it stays open as it grows.
    let ids = move || {
        slice(&rows.read(), range.get())
            .iter()
            .map(|row| row.oldest().id)
            .collect()
    };
    let one = move |id: EventId| {
        let find = move || {
            slice(&rows.read(), range.get())
                .iter()
                .find(|row| row.oldest().id == id)
                .cloned()
        };
        find()
            .map(|first| {
                row(Memo::new(move |last: Option<&LifecycleRow>| {
                    find().unwrap_or_else(|| last.unwrap_or(&first).clone())
                }))
            })
            .into_any()
    };
    let hidden = move || all.read().len() - rows.read().len();
    view! {
        {limit.is_none().then(|| filters(all))}
        {when(
            move || limit.is_none() && hidden() > 0,
            move || {
                view! {
                    <p class="muted">
                        {move || format!("{} hidden by filters.", text::count(hidden(), "row"))}
                    </p>
                }
            },
        )}
        <ul class="timeline">{keyed(ids, one)}</ul>
        {when(move || all.read().is_empty(), || empty(Nothing::ACTIVITY))}
        {controls}
    }
}

fn filters(all: Memo<Vec<LifecycleRow>>) -> AnyView {
    let store = use_store();
    let distinct = move |known: Vec<String>, pick: fn(&Report) -> &String| {
        all.read()
            .iter()
            .map(|row| pick(row.newest()))
            .fold(known, |mut values, value| {
                if values.len() < MAX_OPTIONS && !values.contains(value) {
                    values.push(value.clone());
                }
                values
            })
    };
    let channels = move || -> Options {
        let label = |id: &str| store.read(&[Topic::Names], |fold| fold.channel_name(id).to_owned());
        distinct(Vec::new(), |report| &report.channel)
            .into_iter()
            .map(|id| (id.clone(), label(&id)))
            .collect()
    };
    let types = move || {
        distinct(TYPES.map(|(word, ..)| word.to_owned()).into(), |report| {
            &report.what
        })
        .into_iter()
        .map(|word| (word.clone(), word.replace('_', " ")))
        .collect()
    };
    let choices = vec![
        Choice::among("Agent", "agent", agent_options),
        Choice::among("Channel", "channel", channels),
        Choice::among("Type", "type", types),
    ];
    view! {
        <div class="filters activity-bar">
            <h3>"Activity"</h3>
            {filter_menu(choices.clone())}
            {filter_chips(choices)}
        </div>
    }
}

fn row(row: Memo<LifecycleRow>) -> AnyView {
    let count = move || row.read().reports().len();
    let summary = move || {
        let row = row.read();
        let over = time::span(row.newest().created_at - row.oldest().created_at);
        let what = match row.restarts() {
            _ if count() == 1 => None,
            restarts @ 2.. => Some(format!(
                "restarted {restarts} times in {over}; last: {}",
                row.newest().what
            )),
            _ => Some(format!(
                "{} ({} in {over})",
                row.newest().predicate(),
                text::count(count(), "report")
            )),
        };
        sentence(row.newest(), what)
    };
    let each = move || {
        let (range, controls) = pages(PAGE, count);
        view! {
            <ul>
                {live(move || {
                    slice(row.read().reports(), range.get())
                        .iter()
                        .map(|report| view! { <li>{sentence(report, None)}</li> })
                        .collect_view()
                })}
            </ul>
            {controls}
        }
    };
    view! {
        <li
            class="lifecycle"
            data-lifecycle=row.read().newest().agent.to_hex()
            data-type=move || row.read().newest().what.clone()
            data-count=count
        >
            {when(move || count() == 1, move || summary)}
            {when(move || count() > 1, move || expander(summary, each))}
        </li>
    }
}

fn sentence(report: &Arc<Report>, what: Option<String>) -> AnyView {
    let store = use_store();
    let channel = store.read(&[Topic::Names], |fold| {
        fold.channel_name(&report.channel).to_owned()
    });
    let owners = store.read(&[Topic::Agents], |fold| fold.owners(&report.agent));
    // `actor` names the owner even when nobody acted, so it is shown only for commands, and only if proven.
    let actor = report.actor.filter(|actor| {
        what.is_none()
            && report.follows_a_command()
            && owners.iter().any(|owner| owner.key == *actor)
    });
    let reporter = (report.signer != report.agent).then(|| {
        view! {
            " · reported by its owner, "
            {name(report.signer)}
        }
    });
    let status = report.status().unwrap_or(AgentStatus::Unknown);
    view! {
        <span class=format!(
            "happening {}",
            status.word(),
        )>
            {icon(sign_of(status))} <strong>{name(report.agent)}</strong> " "
            {safe(&text::shorten(&what.unwrap_or_else(|| report.predicate()), 160))}
            {actor
                .map(|owner| {
                    view! {
                        " (owner: "
                        {name(owner)}
                        ")"
                    }
                })}
        </span>
        <small>
            {age(report.created_at)} " · in " {safe(&text::shorten(&channel, 60))} {reporter}
            {report
                .cause
                .as_deref()
                .map(|cause| {
                    view! {
                        " · "
                        {safe(cause)}
                    }
                })}
        </small>
    }
}
