//! The links to each screen, and the three figures.

use countersign_core::fold::Figures;
use countersign_core::text;

use crate::prelude::*;
use crate::state::invitations::use_invitations;
use crate::state::navigation::use_navigation;
use crate::state::route::{Screen, TABS};
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, icon, live};
use crate::views::agents::troubled_agents;
use crate::views::parts::{follow, link};

fn sign(screen: Screen) -> Icon {
    match screen {
        Screen::Overview => Icon::Overview,
        Screen::Inbox => Icon::Inbox,
        Screen::Decided => Icon::Done,
        Screen::Panels | Screen::Panel => Icon::Panels,
        Screen::Agents => Icon::Agents,
        Screen::Team => Icon::Team,
        Screen::Problems => Icon::Alert,
    }
}

#[component]
pub fn Tabs(waiting: Memo<usize>) -> impl IntoView {
    let store = use_store();
    let navigation = use_navigation();
    let problems = Memo::new(move |_| store.read(Topic::ALL, |fold| fold.problems().len()));
    let troubled = troubled_agents();
    let joiners = use_invitations().joiners;
    let tab = move |(screen, view, label): (Screen, &'static str, &'static str)| {
        let route = move || navigation.get().only("view", view);
        let is_current = move || {
            navigation.screen.get() == screen
                || (screen == Screen::Panels && navigation.screen.get() == Screen::Panel)
        };
        let count = move || match screen {
            Screen::Inbox => waiting.get(),
            Screen::Agents => troubled.read().len(),
            Screen::Team => joiners.read().len(),
            Screen::Problems => problems.get(),
            _ => 0,
        };
        view! {
            <a
                href=move || navigation.href(&route())
                aria-current=move || is_current().then_some("page")
                on:click=move |event| follow(&event, route())
            >
                {icon(sign(screen))}
                <span class="label">{label}</span>
                " "
                {live(move || (count() > 0).then(|| tally(screen, count())))}
            </a>
        }
    };
    view! { <nav aria-label="Views">{TABS.into_iter().map(tab).collect_view()}</nav> }
}

fn tally(screen: Screen, count: usize) -> AnyView {
    let count = text::grouped(&count.to_string());
    if screen == Screen::Agents {
        view! { <span class="count danger">{count} <span class="label">" down"</span></span> }
    } else {
        view! { <span class="count">{count}</span> }
    }
}

#[component]
pub fn Stats(figures: Memo<Figures>) -> impl IntoView {
    let stat = move |name: &'static str,
                     [one, several]: [&'static str; 2],
                     view: &'static str,
                     pick: fn(Figures) -> usize| {
        let value = move || pick(figures.get()).to_string();
        let label = move || {
            if pick(figures.get()) == 1 {
                one
            } else {
                several
            }
        };
        let figure = view! {
            <span data-stat=name data-value=value>
                <strong>{move || text::grouped(&value())}</strong>
                " "
                {label}
            </span>
        };
        link("", move |route| route.only("view", view), figure)
    };
    view! {
        <div class="stats">
            {stat("pending", ["pending", "pending"], "inbox", |figures| figures.pending)}
            {stat("panels", ["panel", "panels"], "panels", |figures| figures.panels)}
            {stat("agents", ["agent", "agents"], "agents", |figures| figures.agents)}
        </div>
    }
}
