//! Times that keep up with the clock.

use countersign_core::Seconds;
use leptos::ev::PointerEvent;

use crate::platform::time;
use crate::prelude::*;
use crate::state::store::use_store;

pub fn age(then: Seconds) -> AnyView {
    worded_age(then, time::ago)
}

pub fn short_age(then: Seconds) -> AnyView {
    worded_age(then, time::short_ago)
}

fn worded_age(then: Seconds, words: fn(Seconds, Seconds) -> String) -> AnyView {
    let now = use_store().now;
    view! { <time on:pointerenter=date_on_hover(then)>{move || words(then, now.get())}</time> }
}

/// Formatting a date is slow, and few are ever asked for.
fn date_on_hover(at: Seconds) -> impl Fn(PointerEvent) {
    move |event| event_target::<web_sys::HtmlElement>(&event).set_title(&time::date(at))
}

pub fn countdown(deadline: Seconds) -> AnyView {
    let now = use_store().now;
    let class = move || {
        if now.get() + 300 >= deadline {
            "urgent"
        } else {
            ""
        }
    };
    view! {
        <time class=class on:pointerenter=date_on_hover(deadline)>
            {move || time::countdown(deadline, now.get())}
        </time>
    }
}
