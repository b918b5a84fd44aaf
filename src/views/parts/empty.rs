//! What a list says when it has nothing.

use countersign_core::relay::Phase;
use leptos::prelude::*;

use crate::state::store::use_store;

/// What to say of an empty list. "Nothing" is claimed only once all history is in.
pub fn empty(when_live: &'static str) -> AnyView {
    let phase = use_store().phase;
    let words = move || match phase.get() {
        Phase::Live => when_live,
        Phase::Connecting | Phase::Loading => "Loading…",
        Phase::Incomplete => "History is incomplete, so this list may be missing entries.",
        Phase::Offline => "The page is offline, so this list may be missing entries.",
    };
    view! { <p class="empty">{words}</p> }.into_any()
}
