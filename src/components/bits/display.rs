//! Pieces that only show something.

use std::sync::Arc;

use countersign_core::relay::Phase;
use countersign_core::{Seconds, text};
use leptos::ev::PointerEvent;
use leptos::prelude::*;

use super::{Make, copy_button, when};
use crate::app::app;
use crate::components::text::safe;
use crate::{browser, time};

/// A label that only screen readers get.
pub fn unseen(label: String) -> AnyView {
    view! { <span class="unseen">{label}</span> }.into_any()
}

/// A word on a colour. `tone` is a class in `style/`.
pub fn badge(tone: &str, label: &str) -> AnyView {
    view! { <span class=format!("badge {tone}")>{text::spelled_out(label)}</span> }.into_any()
}

pub fn note(tone: &'static str, content: impl IntoAny) -> AnyView {
    fn erased(tone: &'static str, content: AnyView) -> AnyView {
        view! { <div class=format!("note {tone}")>{content}</div> }.into_any()
    }
    erased(tone, content.into_any())
}

/// A label and its value, for a `dl`.
pub fn fact(label: impl IntoAny, value: impl IntoAny) -> AnyView {
    fn erased(label: AnyView, value: AnyView) -> AnyView {
        view! {
            <div>
                <dt>{label}</dt>
                <dd>{value}</dd>
            </div>
        }
        .into_any()
    }
    erased(label.into_any(), value.into_any())
}

pub fn age(then: Seconds) -> AnyView {
    let now = app().store.now;
    view! { <time on:pointerenter=date_on_hover(then)>{move || time::ago(then, now.get())}</time> }
        .into_any()
}

/// Formatting a date is slow, and few are ever asked for.
fn date_on_hover(at: Seconds) -> impl Fn(PointerEvent) {
    move |event| event_target::<web_sys::HtmlElement>(&event).set_title(&time::date(at))
}

pub fn countdown(deadline: Seconds) -> AnyView {
    let now = app().store.now;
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
    .into_any()
}

/// A fold whose content is built only while it is open.
pub fn expander<V: IntoAny>(summary: impl IntoAny, content: impl Make<V>) -> AnyView {
    fn erased(summary: AnyView, content: Box<dyn Make<AnyView>>) -> AnyView {
        let open = RwSignal::new(false);
        let toggled = move |event| {
            open.set(
                browser::property(&event_target::<web_sys::Element>(&event), "open").is_truthy(),
            )
        };
        view! {
            <details on:toggle=toggled>
                <summary>{summary}</summary>
                {when(move || open.get(), content)}
            </details>
        }
        .into_any()
    }
    erased(summary.into_any(), Box::new(move || content().into_any()))
}

pub fn signed_text(summary: &'static str, raw: Arc<str>) -> AnyView {
    expander(summary, move || {
        view! {
            <pre>{safe(&raw)}</pre>
            {copy_button("Copy", raw.to_string())}
        }
    })
}

/// What to say of an empty list. "Nothing" is claimed only once all history is in.
pub fn empty(when_live: &'static str) -> AnyView {
    let phase = app().store.phase;
    let words = move || match phase.get() {
        Phase::Live => when_live,
        Phase::Connecting | Phase::Loading => "Loading…",
        Phase::Incomplete => "History is incomplete, so this list may be missing entries.",
        Phase::Offline => "The page is offline, so this list may be missing entries.",
    };
    view! { <p class="empty">{words}</p> }.into_any()
}
