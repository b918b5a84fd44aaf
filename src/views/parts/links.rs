//! Links within the page.

use leptos::ev::MouseEvent;

use crate::prelude::*;
use crate::state::focus::use_focus;
use crate::state::navigation::use_navigation;
use crate::state::route::Route;
use crate::state::store::{Topic, use_store};
use crate::ui::{Options, is_first_click};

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
        let route = Memo::new(move |_| to(navigation.get()));
        view! {
            <a
                class=class
                href=move || navigation.href(&route.read())
                on:click=move |event| follow(&event, route.get())
            >
                {content}
            </a>
        }
    }
    erased(class, Box::new(to), content.into_any())
}

/// A click with a modifier is the browser's: it opens a tab or a window.
pub fn follow(event: &MouseEvent, route: Route) {
    if !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key()) {
        event.prevent_default();
        if is_first_click(event) {
            use_navigation().go(|_| route);
            // The link may go with its screen, and an embedded page hears keys only while it has the focus.
            use_focus().soon(&[":focus", "main"]);
        }
    }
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
