//! Pieces that only show something.

use countersign_core::text;

use super::flow::{Make, when};
use super::icon::{Icon, icon};
use super::text::safe;
use crate::platform::browser;
use crate::prelude::*;

/// A label that only screen readers get.
pub fn unseen(label: String) -> AnyView {
    view! { <span class="unseen">{label}</span> }
}

/// A word on a colour. `tone` is a class in `style/`.
pub fn badge(tone: &str, label: &str) -> AnyView {
    view! { <span class=format!("badge {tone}")>{text::spelled_out(label)}</span> }
}

/// A word in a colour, with its icon.
pub fn state(tone: &str, sign: Icon, label: &str) -> AnyView {
    view! { <span class=format!("state {tone}")>{icon(sign)} {text::spelled_out(label)}</span> }
}

pub fn note(tone: &'static str, content: impl IntoAny) -> AnyView {
    fn erased(tone: &'static str, content: AnyView) -> AnyView {
        view! { <div class=format!("note {tone}")>{content}</div> }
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
    }
    erased(label.into_any(), value.into_any())
}

/// A summary that opens. Its content is built only while it is open.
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
    }
    erased(summary.into_any(), Box::new(move || content().into_any()))
}

/// A `div` with a class from `style/`. Leptos compiles each shape of element anew, and these share one.
pub fn block(class: &'static str, children: Vec<AnyView>) -> AnyView {
    view! { <div class=class>{children}</div> }
}

pub fn paragraph(class: &'static str, words: &str) -> AnyView {
    view! { <p class=class>{safe(words)}</p> }
}

pub fn subheading(words: &'static str) -> AnyView {
    view! { <h3>{words}</h3> }
}

/// An `ol` with a class from `style/`, and the content of each item.
pub fn list(class: &'static str, items: Vec<AnyView>) -> AnyView {
    let items: Vec<AnyView> = items
        .into_iter()
        .map(|item| view! { <li>{item}</li> })
        .collect();
    view! { <ol class=class>{items}</ol> }
}
