//! Links within the page, and menus whose choice lives in the address.

use leptos::ev::MouseEvent;
use leptos::prelude::*;

use crate::state::navigation::use_navigation;
use crate::state::route::Route;
use crate::state::store::{Topic, use_store};
use crate::ui::{Make, Options, is_first_click, menu};

pub fn link(
    class: &'static str,
    to: impl Fn(Route) -> Route + Send + Sync + 'static,
    content: impl IntoAny,
) -> AnyView {
    fn erased(
        class: &'static str,
        to: Box<dyn Fn(Route) -> Route + Send + Sync>,
        content: AnyView,
    ) -> AnyView {
        let navigation = use_navigation();
        let href = Memo::new(move |_| to(navigation.get()).href());
        view! {
            <a
                class=class
                href=move || href.get()
                on:click=move |event| follow(&event, &href.get())
            >
                {content}
            </a>
        }
        .into_any()
    }
    erased(class, Box::new(to), content.into_any())
}

/// A click with a modifier is the browser's: it opens a tab or a window.
pub fn follow(event: &MouseEvent, href: &str) {
    if !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key()) {
        event.prevent_default();
        if is_first_click(event) {
            use_navigation().navigate(href, false);
        }
    }
}

/// A menu whose choice lives under `key` in the address.
pub fn address_menu(name: &str, key: &'static str, options: impl Make<Options>) -> AnyView {
    let navigation = use_navigation();
    menu(
        name,
        options,
        move || navigation.param(key),
        move |value| navigation.go(|route| route.with(key, &value)),
    )
}

pub fn agent_options() -> Options {
    use_store().read(&[Topic::Agents, Topic::Names, Topic::Definitions], |fold| {
        fold.active_agents()
            .iter()
            .take(200)
            .map(|agent| (agent.to_hex(), fold.name(agent).text))
            .collect()
    })
}
