//! One agent.

use countersign_core::fold::{Owner, Span};
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::relay::Phase;
use countersign_core::{PublicKey, Seconds, keys, text};
use leptos::prelude::*;

use crate::platform::time;
use crate::state::store::{Topic, use_store};
use crate::ui::{badge, capitalized, fact, live, safe};
use crate::views::parts::{copy_button, link, name};

/// An agent that reported "running" longer ago than this may have died without a word.
const CURRENT_FOR: Seconds = 3600;
const PANELS_NAMED: usize = 6;
const OWNERS_NAMED: usize = 6;

#[component]
pub fn AgentCard(agent: PublicKey) -> impl IntoView {
    let store = use_store();
    let status = Memo::new(move |_| store.read(&[Topic::Agents], |fold| fold.status(&agent)));
    let minute = Memo::new(move |_| store.now.get() / 60);
    let marks = move || {
        minute.track();
        let marks = store.read(&[Topic::Agents], |fold| {
            [
                (fold.is_looping(&agent), "danger", "Restart loop"),
                (
                    fold.is_unregistered(&agent),
                    "warning",
                    "Not in the registry",
                ),
                (fold.is_revoked(&agent), "warning", "Revoked"),
            ]
        });
        marks
            .into_iter()
            .filter(|(applies, ..)| *applies)
            .map(|(_, tone, label)| badge(tone, label))
            .collect_view()
    };
    // A status reads as current only if its report is fresh and the page is live.
    let is_current = Memo::new(move |_| {
        store.phase.get() == Phase::Live
            && status
                .get()
                .1
                .is_some_and(|at| store.now.get() < at + CURRENT_FOR)
    });
    let report = Memo::new(move |_| report(status.get(), store.now.get(), is_current.get()));
    let people = move || {
        let owners = store.read(&[Topic::Agents], |fold| fold.owners(&agent));
        let registrar = store.peek(|fold| fold.listing(&agent)?.registered_by);
        let proof = |attested| {
            if attested {
                "by signed attestation"
            } else {
                "by the settings"
            }
        };
        // An attestation cannot be taken back, so an agent that changed hands has several owners.
        let line = |owner: &Owner| {
            fact(
                "Owner",
                view! {
                    {name(owner.key)}
                    " "
                    <small>{proof(owner.attested)}</small>
                },
            )
        };
        view! {
            {owners.iter().take(OWNERS_NAMED).map(line).collect_view()}
            {owners.is_empty().then(|| fact("Owner", "None proven"))}
            {registrar.map(|key| fact("Registered by", name(key)))}
        }
    };
    let panels = move || {
        let own: Vec<_> = store.read(&[Topic::Definitions], |fold| {
            let own = fold.panels().filter(|panel| panel.address.author == agent);
            own.filter_map(|panel| {
                Some((
                    panel.address.to_string(),
                    text::shorten(&panel.definition()?.title, 40),
                ))
            })
            .collect()
        });
        let more = own
            .len()
            .checked_sub(PANELS_NAMED + 1)
            .map(|more| format!("and {} more", more + 1));
        let none = own.is_empty().then_some("None");
        let links = own.into_iter().take(PANELS_NAMED).map(|(address, title)| {
            link(
                "spaced",
                move |route| route.only("panel", &address),
                safe(&title),
            )
        });
        view! {
            {links.collect_view()}
            {more}
            {none}
        }
    };
    let pending = move || {
        text::count(
            store.read(&[Topic::Requests], |fold| fold.pending_count(&agent)),
            "request",
        )
    };
    let day =
        Memo::new(move |_| minute.with(|_| store.read(&[Topic::Agents], |fold| fold.day(&agent))));
    let described = move || described(&day.read(), is_current.get());
    view! {
        <section
            class="card agent"
            data-agent=agent.to_hex()
            data-status=move || status.get().0.word()
        >
            <h3>{name(agent)}</h3>
            <p class="heading">{move || badge(report.read().0, &report.read().1)} {live(marks)}</p>
            <div
                class="day"
                class:dated=move || !is_current.get()
                role="img"
                aria-label=described
                style:background=move || gradient(&day.read())
            />
            <small>{described}</small>
            <dl class="facts">
                {live(people)}
                {fact(
                    "Pending",
                    link(
                        "",
                        move |route| route.only("view", "inbox").with("agent", &agent.to_hex()),
                        pending,
                    ),
                )} {fact("Panels", live(panels))}
                {fact(
                    "npub",
                    view! {
                        <code>{keys::npub(&agent)}</code>
                        {copy_button("Copy", keys::npub(&agent))}
                    },
                )} {fact("DID", view! { <code>{keys::did(&agent)}</code> })}
            </dl>
        </section>
    }
}

/// The tone and words of a status.
fn report(
    (status, reported_at): (AgentStatus, Option<Seconds>),
    now: Seconds,
    is_current: bool,
) -> (&'static str, String) {
    let Some(at) = reported_at else {
        return ("", "Status unknown: no report".into());
    };
    let tone = match status {
        AgentStatus::Crashed => "danger",
        AgentStatus::Stopped => "warning",
        _ if is_current => "good",
        _ => "",
    };
    let word = status.word();
    let ago = time::ago(at, now);
    (
        tone,
        if is_current {
            format!("{}, reported {ago}", capitalized(word))
        } else {
            format!("Last reported {word}, {ago}")
        },
    )
}

fn gradient(day: &[Span]) -> String {
    let start = day.first().map_or(0, |first| first.from);
    let length = day.last().map_or(1, |last| (last.to - start).max(1));
    // In thousandths, and never so thin that a short outage vanishes.
    let stop = |span: &Span| {
        let from = (span.from - start) * 990 / length;
        let to = (span.to - start) * 990 / length
            + if span.status == AgentStatus::Running {
                0
            } else {
                5
            };
        format!(
            "var(--day-{}) calc({from}% / 10) calc({to}% / 10)",
            span.status.word()
        )
    };
    format!(
        "linear-gradient(to right, {})",
        day.iter().map(stop).collect::<Vec<_>>().join(", ")
    )
}

fn described(day: &[Span], is_current: bool) -> String {
    let total = |status: &AgentStatus| {
        day.iter()
            .filter(|span| span.status == *status)
            .map(|span| span.to - span.from)
            .sum::<Seconds>()
    };
    let parts = AgentStatus::ALL
        .iter()
        .filter(|status| total(status) > 0)
        .map(|status| format!("{} {}", status.word(), time::span(total(status))));
    let doubt = if is_current || total(&AgentStatus::Unknown) >= 24 * 3600 {
        ""
    } else {
        ", if the last report still holds"
    };
    format!(
        "Last 24 hours{doubt}: {}",
        parts.collect::<Vec<_>>().join(", ")
    )
}
