//! One agent.

use countersign_core::fold::Owner;
use countersign_core::relay::Phase;
use countersign_core::{PublicKey, keys, text};

use super::day;
use super::status::Status;
use crate::platform::time;
use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{badge, expander, fact, live, safe, state};
use crate::views::parts::{agent_mark, copy_button, link, name};

const PANELS_NAMED: usize = 6;
const OWNERS_NAMED: usize = 6;

#[component]
pub fn AgentCard(agent: PublicKey) -> impl IntoView {
    let store = use_store();
    let status = Memo::new(move |_| {
        store.now.track();
        let is_live = store.phase.get() == Phase::Live;
        store.read(&[Topic::Agents], |fold| Status::of(fold, &agent, is_live))
    });
    let words = Memo::new(move |_| status.get().words(store.now.get()));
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
    let report = move || {
        let report = store.read(&[Topic::Agents], |fold| fold.status_report(&agent).cloned())?;
        let at = report.created_at;
        Some(view! {
            {report.cause.as_deref().map(|cause| fact("Cause", safe(cause)))}
            {fact("Reported", view! { <time datetime=time::iso(at)>{time::date(at)}</time> })}
        })
    };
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
    let day = Memo::new(move |_| {
        // A memo that nobody has read is not computed, and so never changes.
        minute.get();
        status.get();
        store.read(&[Topic::Agents], |fold| fold.day(&agent))
    });
    let described = move || day::described(&day.read(), status.get().is_current);
    view! {
        <section
            class="card agent"
            data-agent=agent.to_hex()
            data-status=move || status.get().reported.word()
            data-silent=move || status.get().is_silent().then_some("")
        >
            <header>
                {agent_mark(agent)} <div>
                    <h3>{name(agent)}</h3>
                    <p class="heading">
                        {move || state(status.get().tone(), status.get().sign(), &words.read())}
                        {live(marks)}
                    </p>
                </div>
            </header>
            <div
                class="day"
                class:dated=move || !status.get().is_current
                role="img"
                aria-label=described
                style:background=move || day::gradient(&day.read())
            />
            <small>{described}</small>
            <dl class="facts">
                {live(report)} {live(people)}
                {fact(
                    "Pending",
                    link(
                        "",
                        move |route| route.only("view", "inbox").with("agent", &agent.to_hex()),
                        pending,
                    ),
                )} {fact("Panels", live(panels))}
            </dl>
            {expander("Key", move || keys_of(&agent))}
        </section>
    }
}

fn keys_of(agent: &PublicKey) -> AnyView {
    let npub = view! {
        <code>{keys::npub(agent)}</code>
        {copy_button("Copy", keys::npub(agent))}
    };
    view! {
        <dl class="facts">
            {fact("npub", npub)} {fact("DID", view! { <code>{keys::did(agent)}</code> })}
        </dl>
    }
}
