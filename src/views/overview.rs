//! The first screen: what waits, what the agents show, and what has happened to them.

use countersign_core::search::{Found, Search};
use leptos::prelude::*;

use super::agents::LifecycleRows;
use super::panels::PanelCards;
use crate::state::store::{Topic, use_store};
use crate::ui::when;
use crate::views::parts::{RequestList, empty, link};

const REQUESTS: usize = 8;
const PANELS: usize = 12;
const LIFECYCLE_ROWS: usize = 6;

#[component]
pub fn Overview() -> impl IntoView {
    let store = use_store();
    let found = Memo::new(move |_| -> Found {
        store.read(&[Topic::Requests], |fold| {
            Search::default().run(
                fold,
                &mut fold.pending().chain(fold.just_expired()).take(REQUESTS),
            )
        })
    });
    let heading = |title: &'static str, view: &'static str, all: &'static str| {
        view! {
            <header>
                <h2>{title}</h2>
                {link("", move |route| route.only("view", view), all)}
            </header>
        }
        .into_any()
    };
    view! {
        <div class="overview">
            <section class="waiting">
                {heading("Pending actions", "inbox", "Open the inbox")} <RequestList found />
                {when(
                    move || found.read().ids.is_empty(),
                    || empty("Nothing is waiting for a decision."),
                )}
            </section>
            <section class="shown">
                {heading("Agent panels", "panels", "All panels")} <PanelCards limit=PANELS />
            </section>
            <section class="happened">
                {heading("Agent activity", "agents", "All agents")}
                <LifecycleRows limit=LIFECYCLE_ROWS />
            </section>
        </div>
    }
}
