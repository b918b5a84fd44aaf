//! A box for what may be wider than the page.

use leptos::html;

use super::flow::when;
use super::resize::on_resize;
use crate::prelude::*;

/// Scrolls sideways, and says so while some of its `parts` are cut off. `content` is one element.
pub fn sideways(parts: &'static str, content: AnyView) -> AnyView {
    let frame = NodeRef::<html::Div>::new();
    let is_cut = RwSignal::new(false);
    on_resize(frame, move || {
        if let Some(frame) = frame.try_get_untracked().flatten() {
            is_cut.set(frame.scroll_width() > frame.client_width());
        }
    });
    let hint = move || view! { <small>{format!("Scroll sideways for more {parts} →")}</small> };
    view! {
        <div class="sideways">
            {when(move || is_cut.get(), hint)} <div class="scrolls" tabindex="0" node_ref=frame>
                {content}
            </div>
        </div>
    }
}
