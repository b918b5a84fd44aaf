//! An `action-inbox` panel's pending requests, and the capabilities that act on them.

use countersign_core::protocol::definition::Capability;
use countersign_core::protocol::request::Level;
use countersign_core::search::{Order, Search};
use countersign_core::text;

use super::live_panel::LivePanel;
use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{menu, same_words, search_box, when};
use crate::views::parts::{Nothing, RequestList, empty};

pub fn pending_requests(panel: LivePanel) -> AnyView {
    let store = use_store();
    let words = RwSignal::new(String::new());
    let priority = RwSignal::new(String::new());
    let order = RwSignal::new(String::new());

    let chosen = move |choice: RwSignal<String>, capability| {
        if panel.can(capability) {
            choice.get()
        } else {
            String::new()
        }
    };
    let search = Memo::new(move |_| Search {
        text: chosen(words, Capability::Search),
        priority: Level::read(&chosen(priority, Capability::Filter)),
        order: Order::from_word(&chosen(order, Capability::Sort)),
        ..Search::default()
    });
    let found = Memo::new(move |_| {
        let address = panel.address.read_value();
        store.read(&[Topic::Requests, Topic::Definitions], |fold| {
            let mut own = fold.pending().filter(|request| {
                request
                    .panel
                    .as_ref()
                    .map_or(request.case.author == address.author, |named| {
                        **named == *address
                    })
            });
            search.read().run(fold, &mut own)
        })
    });
    let heading = move || match (
        text::count(found.read().ids.len(), "pending request"),
        found.read().hidden,
    ) {
        (listed, 0) => listed,
        (listed, hidden) => format!("{listed} ({hidden} hidden by filters)"),
    };
    let words_box = move || {
        search_box(
            "Search requests",
            move || words.get(),
            move |typed| words.set(typed),
        )
    };
    let choices = move |capability,
                        name: &'static str,
                        options: &'static [&'static str],
                        choice: RwSignal<String>| {
        when(
            move || panel.can(capability),
            move || {
                menu(
                    name,
                    || same_words(options),
                    move || choice.get(),
                    move |word| choice.set(word),
                )
            },
        )
    };
    view! {
        <h3>{heading}</h3>
        <div class="filters">
            {when(move || panel.can(Capability::Search), words_box)}
            {choices(Capability::Filter, "Priority", Level::WORDS, priority)}
            {choices(Capability::Sort, "Order", Order::WORDS, order)}
        </div>
        <RequestList found search />
        {when(move || *found.read() == Default::default(), || empty(Nothing::WAITING))}
    }
}
