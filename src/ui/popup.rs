//! A button that opens a small sheet under itself.

use leptos::ev::KeyboardEvent;
use leptos::html;

use super::flow::{Make, when};
use super::icon::{Icon, icon};
use crate::prelude::*;

/// Escape closes it, and so does a click or the focus anywhere else.
pub fn popup<V: IntoAny>(sign: Icon, label: &'static str, content: impl Make<V>) -> AnyView {
    let is_open = RwSignal::new(false);
    let frame = NodeRef::<html::Div>::new();
    let opener = NodeRef::<html::Button>::new();
    let close_if_outside = move |event: web_sys::Event| {
        if let Some(frame) = frame.get_untracked()
            && !event.composed_path().includes(&frame, 0)
        {
            is_open.set(false);
        }
    };
    for name in ["pointerdown", "keyup"] {
        let listener = window_event_listener_untyped(name, close_if_outside);
        on_cleanup(move || listener.remove());
    }
    let close_on_escape = move |event: KeyboardEvent| {
        if event.key() == "Escape" && is_open.get_untracked() {
            event.prevent_default();
            is_open.set(false);
            if let Some(opener) = opener.get_untracked() {
                let _ = opener.focus();
            }
        }
    };
    view! {
        <div class="popup" node_ref=frame on:keydown=close_on_escape>
            <button
                type="button"
                node_ref=opener
                aria-expanded=move || is_open.get().to_string()
                on:click=move |_| is_open.set(!is_open.get())
            >
                {icon(sign)}
                {label}
            </button>
            {when(
                move || is_open.get(),
                move || {
                    view! {
                        <div role="group" aria-label=label>
                            {content().into_any()}
                        </div>
                    }
                },
            )}
        </div>
    }
}
