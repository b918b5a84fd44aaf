//! A box for what may be wider than the page.

use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::ResizeObserver;

use super::flow::when;

/// Scrolls sideways, and says so while some of its `parts` are cut off. `content` is one element.
pub fn sideways(parts: &'static str, content: AnyView) -> AnyView {
    let frame = NodeRef::<html::Div>::new();
    let is_cut = RwSignal::new(false);
    let measure = Closure::<dyn Fn()>::new(move || {
        if let Some(frame) = frame.try_get_untracked().flatten() {
            is_cut.set(frame.scroll_width() > frame.client_width());
        }
    });
    let observer = ResizeObserver::new(measure.as_ref().unchecked_ref()).ok();
    let watch = StoredValue::new_local(observer.map(|observer| Watch {
        observer,
        _measure: measure,
    }));
    Effect::new(move || {
        if let Some(frame) = frame.get()
            && let Some(content) = frame.first_element_child()
            && let Some(watch) = &*watch.read_value()
        {
            watch.observer.observe(&frame);
            watch.observer.observe(&content);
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
    .into_any()
}

/// An observer must not outlive its callback.
struct Watch {
    observer: ResizeObserver,
    _measure: Closure<dyn Fn()>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.observer.disconnect();
    }
}
