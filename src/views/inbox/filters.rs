//! Search, filters and sorting. The address holds them all.

use countersign_core::protocol::request::Level;
use countersign_core::search::{Order, Search};
use countersign_core::{PublicKey, keys};
use leptos::prelude::*;

use crate::state::account::use_account;
use crate::state::navigation::use_navigation;
use crate::state::route::Route;
use crate::state::store::{Topic, use_store};
use crate::ui::{live, same_words, search_box};
use crate::views::parts::{address_menu, agent_options};

const NARROWING: [&str; 6] = ["q", "priority", "agent", "category", "risk", "mine"];
const MAX_CATEGORIES: usize = 40;

pub fn search(route: &Route, account: Option<PublicKey>) -> Search {
    Search {
        text: route.get("q").unwrap_or_default().to_owned(),
        priority: route.get("priority").and_then(Level::read),
        agent: route.get("agent").and_then(|agent| keys::parse(agent).ok()),
        category: route.get("category").map(str::to_owned),
        risk: route.get("risk").and_then(Level::read),
        delegated_to: route.get("mine").and(account),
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
        </div>
    }
}
