//! Search, filters and sorting. The address holds them all.

use countersign_core::protocol::request::Level;
use countersign_core::search::{Ending, Order, Search};
use countersign_core::{PublicKey, keys};
use leptos::prelude::*;

use crate::platform::time;
use crate::state::account::use_account;
use crate::state::navigation::use_navigation;
use crate::state::route::Route;
use crate::state::store::{Topic, use_store};
use crate::ui::{Options, live, same_words, search_box};
use crate::views::parts::{address_menu, agent_options};

const NARROWING: [&str; 10] = [
    "q",
    "priority",
    "agent",
    "category",
    "risk",
    "mine",
    "decided-as",
    "decided-by",
    "decided-from",
    "decided-to",
];
const MAX_CATEGORIES: usize = 40;

pub fn search(route: &Route, account: Option<PublicKey>) -> Search {
    let key = |name| keys::parse(route.get(name)?).ok();
    let start_of_day = |name, days_on| time::start_of_day(route.get(name)?, days_on);
    Search {
        text: route.get("q").unwrap_or_default().to_owned(),
        priority: route.get("priority").and_then(Level::read),
        agent: key("agent"),
        category: route.get("category").map(str::to_owned),
        risk: route.get("risk").and_then(Level::read),
        delegated_to: route.get("mine").and(account),
        ending: route.get("decided-as").and_then(Ending::from_word),
        decider: key("decided-by"),
        closed_from: start_of_day("decided-from", 0),
        closed_before: start_of_day("decided-to", 1),
        order: route.get("sort").and_then(Order::from_word),
    }
}

pub fn cleared(route: Route) -> Route {
    NARROWING
        .iter()
        .fold(route, |route, key| route.with(key, ""))
}

#[component]
pub fn Filters(decided: bool) -> impl IntoView {
    let store = use_store();
    let navigation = use_navigation();
    let account = use_account();
    let categories = move || {
        store.read(&[Topic::Requests], |fold| {
            fold.categories()
                .iter()
                .take(MAX_CATEGORIES)
                .map(|name| (name.clone(), name.clone()))
                .collect()
        })
    };
    let typed = move |words: String| navigation.replace(|route| route.with("q", &words));
    let mine = move || {
        address_menu("For anyone", "mine", || {
            vec![("1".into(), "Delegated to me".into())]
        })
    };
    view! {
        <div class="filters">
            {search_box("Search requests", move || navigation.param("q"), typed)}
            {address_menu("Priority", "priority", || same_words(Level::WORDS))}
            {address_menu("Agent", "agent", agent_options)}
            {address_menu("Category", "category", categories)}
            {address_menu("Risk", "risk", || same_words(Level::WORDS))}
            {live(move || account.get().filter(|_| !decided).map(|_| mine()))}
            {address_menu("Sort", "sort", || same_words(Order::WORDS))}
            {decided.then(closed_filters)}
        </div>
    }
}

fn closed_filters() -> AnyView {
    view! {
        {address_menu("Outcome", "decided-as", || same_words(Ending::WORDS))}
        {address_menu("Decided by", "decided-by", decider_options)}
        {day_box("From", "decided-from")}
        {day_box("To", "decided-to")}
    }
    .into_any()
}

fn decider_options() -> Options {
    use_store().read(&[Topic::Requests, Topic::Names], |fold| {
        let named = |key: &PublicKey| (key.to_hex(), fold.name(key).text);
        fold.deciders().map(named).collect()
    })
}

fn day_box(label: &'static str, key: &'static str) -> AnyView {
    let navigation = use_navigation();
    let day = Memo::new(move |_| navigation.param(key));
    let choose =
        move |event| navigation.replace(|route| route.with(key, &event_target_value(&event)));
    // Writing the same day back would undo a year that is half typed.
    let input = NodeRef::<leptos::html::Input>::new();
    Effect::new(move || {
        if let Some(input) = input.get()
            && input.value() != *day.read()
        {
            input.set_value(&day.read());
        }
    });
    view! {
        <label class="day-box">{label} <input type="date" node_ref=input on:change=choose /></label>
    }
    .into_any()
}
