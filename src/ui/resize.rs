//! Hearing of a change in an element's size.

use leptos::html;
use wasm_bindgen::prelude::*;
use web_sys::ResizeObserver;

use crate::prelude::*;

/// Calls `measure` once the frame is drawn, and whenever its size or its first child's changes.
pub fn on_resize(frame: NodeRef<html::Div>, measure: impl Fn() + 'static) {
    let measure = Closure::<dyn Fn()>::new(measure);
    let observer = ResizeObserver::new(measure.as_ref().unchecked_ref()).ok();
    let watch = StoredHandle::new_local(observer.map(|observer| Watch {
        observer,
        _measure: measure,
    }));
    effect(move || {
        if let Some(frame) = frame.get()
            && let Some(content) = frame.first_element_child()
            && let Some(watch) = &*watch.read_value()
        {
            watch.observer.observe(&frame);
            watch.observer.observe(&content);
        }
    });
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
