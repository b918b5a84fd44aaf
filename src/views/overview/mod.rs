//! The first screen: what needs the viewer, and whether anything is down.

mod figures;
mod get_started;
mod results;

use countersign_core::relay::Phase;
use countersign_core::search::{Found, Search};

use super::agents::{LifecycleRows, TroubledAgents, troubled_agents};
use super::panels::PanelCards;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::invitations::use_invitations;
use crate::state::store::{Topic, use_store};
use crate::ui::{live, when};
use crate::views::parts::{Nothing, RequestList, empty, link, screen_bar};
use figures::Figures;

const REQUESTS: usize = 8;
const PANELS: usize = 12;
const LIFECYCLE_ROWS: usize = 6;

#[component]
pub fn Overview() -> impl IntoView {
    let store = use_store();
    let account = use_account();
    let has_links = use_invitations().are_offered();
    // It takes all of the history to know that there is none. A later outage changes nothing about that.
    let is_new = Memo::new(move |was_new: Option<&bool>| {
        let is_known = || was_new == Some(&true) || store.phase.get() == Phase::Live;
        has_links
            && account.owner().is_some()
            && store.read(Topic::ALL, get_started::is_empty)
            && is_known()
    });
    live(move || {
        if is_new.get() {
            untrack(get_started::get_started)
        } else {
            untrack(summary)
        }
    })
}

fn summary() -> AnyView {
    let store = use_store();
    let account = use_account();
    let found = Memo::new(move |_| -> Found {
        let person = account.with_own_inbox();
        store.read(&[Topic::Requests], |fold| {
            let open = fold.pending().chain(fold.just_expired());
            let for_viewer =
                open.filter(|request| person.is_none_or(|person| fold.needs(request, &person)));
            Search::default().run(fold, &mut for_viewer.take(REQUESTS))
        })
    });
    let heading = |title: &'static str, view: &'static str, all: &'static str| {
        view! {
            <header>
                <h3>{title}</h3>
                {link("", move |route| route.only("view", view), all)}
            </header>
        }
    };
    let troubled = troubled_agents();
    let start = move || {
        let first = *found.read().ids.first()?;
        Some(link(
            "button primary",
            move |route| route.with_request(&first),
            "Start reviewing",
        ))
    };
    let has_pending =
        Memo::new(move |_| store.read(&[Topic::Requests], |fold| fold.pending().next().is_some()));
    let nothing = move || {
        empty(if has_pending.get() {
            Nothing::FOR_ME
        } else {
            Nothing::WAITING
        })
    };
    let may_start = move || account.approver().is_some() && !found.read().ids.is_empty();
    view! {
        {screen_bar(
            "Overview",
            view! { <div class="buttons">{when(may_start, move || start)}</div> },
        )}
        <div class="sheet overview">
            <Figures troubled />
            <div>
                <section class="waiting">
                    {heading("Needs you now", "inbox", "Open the inbox")} <RequestList found />
                    {when(move || found.read().ids.is_empty(), move || live(nothing))}
                </section>
                <section class="shown">
                    {heading("Panels", "panels", "All panels")} <PanelCards limit=PANELS />
                </section>
            </div>
            <div>
                {results::troubled_results()}
                <section class="down">
                    {heading("Agents down", "agents", "All agents")} <TroubledAgents troubled />
                </section>
                <section class="happened">
                    {heading("Recent activity", "agents", "All activity")}
                    <LifecycleRows limit=LIFECYCLE_ROWS />
                </section>
            </div>
        </div>
    }
}
