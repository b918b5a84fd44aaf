//! Search, filters and sorting. The address holds them all.

use countersign_core::fold::ResultState;
use countersign_core::protocol::request::Level;
use countersign_core::search::{Ending, Order, Search};
use countersign_core::{PublicKey, keys};

use crate::platform::time;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::navigation::use_navigation;
use crate::state::route::{Route, Screen};
use crate::state::store::{Topic, use_store};
use crate::ui::{Options, block, same_words, search_box, when};
use crate::views::parts::{Choice, agent_options, filter_chips, filter_menu};

const NARROWING: [&str; 11] = [
    "q",
    "priority",
    "agent",
    "category",
    "risk",
    "mine",
    "result",
    "decided-as",
    "decided-by",
    "decided-from",
    "decided-to",
];
const MAX_CATEGORIES: usize = 40;
const ANYONE: &str = "anyone";

/// `with_own_inbox` is the person to whom the list is narrowed, unless the route says otherwise.
pub fn search(
    route: &Route,
    account: Option<PublicKey>,
    with_own_inbox: Option<PublicKey>,
) -> Search {
    let key = |name| keys::parse(route.get(name)?).ok();
    let start_of_day = |name, days_on| time::start_of_day(route.get(name)?, days_on);
    Search {
        text: route.get("q").unwrap_or_default().to_owned(),
        priority: route.get("priority").and_then(Level::read),
        agent: key("agent"),
        category: route.get("category").map(str::to_owned),
        risk: route.get("risk").and_then(Level::read),
        delegated_to: route.get("mine").and(account),
        needs: with_own_inbox.filter(|_| route.get("needs").is_none()),
        ending: route.get("decided-as").and_then(Ending::from_word),
        result: route.get("result").and_then(ResultState::from_word),
        decider: key("decided-by"),
        closed_from: start_of_day("decided-from", 0),
        closed_before: start_of_day("decided-to", 1),
        order: route.get("sort").and_then(Order::from_word),
    }
}

pub fn cleared(route: Route) -> Route {
    let is_own_inbox = route.screen() == Screen::Inbox && use_account().with_own_inbox().is_some();
    let route = route.with("needs", if is_own_inbox { ANYONE } else { "" });
    NARROWING
        .iter()
        .fold(route, |route, key| route.with(key, ""))
}

/// The choice between what needs this person, and all that is waiting.
fn whose() -> AnyView {
    let navigation = use_navigation();
    let chip = move |label: &'static str, value: &'static str| {
        view! {
            <button
                class="chip"
                aria-pressed=move || {
                    (navigation.param("needs").is_empty() == value.is_empty()).to_string()
                }
                on:click=move |_| navigation.go(|route| route.with("needs", value))
            >
                {label}
            </button>
        }
    };
    block(
        "active-filters",
        vec![chip("Needs me", ""), chip("All waiting", ANYONE)],
    )
}

#[component]
pub fn Filters(decided: bool) -> impl IntoView {
    let navigation = use_navigation();
    let typed = move |words: String| navigation.replace(|route| route.with("q", &words));
    view! {
        <div class="filters">
            {search_box("Search requests", move || navigation.param("q"), typed)}
            {filter_menu(choices(decided))} {filter_chips(choices(decided))}
            {when(move || !decided && use_account().with_own_inbox().is_some(), whose)}
        </div>
    }
}

fn choices(decided: bool) -> Vec<Choice> {
    let mut choices = if decided {
        vec![
            Choice::among("Outcome", "decided-as", || same_words(Ending::WORDS)),
            Choice::among("Result", "result", result_options),
            Choice::among("Decided by", "decided-by", decider_options),
            Choice::day("From", "decided-from"),
            Choice::day("To", "decided-to"),
        ]
    } else {
        vec![Choice::among("Delegated to", "mine", delegate_options)]
    };
    choices.extend([
        Choice::among("Priority", "priority", || same_words(Level::WORDS)),
        Choice::among("Agent", "agent", agent_options),
        Choice::among("Category", "category", category_options),
        Choice::among("Risk", "risk", || same_words(Level::WORDS)),
        Choice::among("Sort", "sort", || same_words(Order::WORDS)),
    ]);
    choices
}

fn result_options() -> Options {
    ResultState::ALL
        .iter()
        .map(|result| (result.word().into(), result.label().into()))
        .collect()
}

fn delegate_options() -> Options {
    let me = use_account().get().map(|_| ("1".into(), "Me".into()));
    me.into_iter().collect()
}

fn category_options() -> Options {
    use_store().read(&[Topic::Requests], |fold| {
        let names = fold.categories().iter().take(MAX_CATEGORIES);
        names.map(|name| (name.clone(), name.clone())).collect()
    })
}

fn decider_options() -> Options {
    use_store().read(&[Topic::Requests, Topic::Names], |fold| {
        let named = |key: &PublicKey| (key.to_hex(), fold.name(key).text);
        fold.people_who_decided().iter().map(named).collect()
    })
}
