//! Copying text.

use std::sync::Arc;

use leptos::task::spawn_local;

use crate::platform::{browser, time};
use crate::prelude::*;
use crate::state::announcer::use_announcer;
use crate::ui::{expander, safe};

pub fn copy_button(label: &'static str, text: String) -> AnyView {
    let announcer = use_announcer();
    let shown = RwSignal::new(label);
    let copy = move |_| {
        let text = text.clone();
        spawn_local(async move {
            let outcome = if browser::copy(&text).await {
                "Copied"
            } else {
                "The browser refused"
            };
            announcer.say(outcome);
            shown.set(outcome);
            time::sleep(1500).await;
            shown.set(label);
        });
    };
    view! {
        <button class="quiet" on:click=copy>
            {move || shown.get()}
        </button>
    }
}

pub fn signed_text(summary: &'static str, raw: Arc<str>) -> AnyView {
    expander(summary, move || {
        view! {
            <pre>{safe(&raw)}</pre>
            {copy_button("Copy", raw.to_string())}
        }
    })
}
