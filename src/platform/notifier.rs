//! The system's notifications.

use js_sys::Function;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Notification, NotificationOptions};

use super::browser;
use crate::prelude::*;

pub struct Notice {
    pub title: String,
    pub body: String,
    /// With one tag, two tabs show one notification.
    pub tag: String,
    /// What a click opens, where it cannot reach this page.
    pub href: String,
}

pub struct Notifier {
    /// `notifyFromWorker` in the start script.
    from_worker: StoredHandle<Function>,
}

/// Asks for permission, which a browser allows only on a click.
pub async fn is_permitted() -> bool {
    if !browser::property(&window(), "Notification").is_function() {
        return false;
    }
    let Ok(asked) = Notification::request_permission() else {
        return false;
    };
    JsFuture::from(asked)
        .await
        .is_ok_and(|answer| answer == "granted")
}

impl Notifier {
    pub fn new(from_worker: Function) -> Self {
        Self {
            from_worker: StoredHandle::new_local(from_worker),
        }
    }

    pub fn show(&self, notice: Notice, on_click: impl FnOnce() + 'static) {
        let options = NotificationOptions::new();
        options.set_body(&notice.body);
        options.set_tag(&notice.tag);
        options.set_data(&notice.href.into());
        if let Ok(notification) = Notification::new_with_options(&notice.title, &options) {
            notification.set_onclick(Some(Closure::once_into_js(on_click).unchecked_ref()));
            return;
        }
        // Android lets only a service worker notify.
        let from_worker = self.from_worker.get_value();
        if let Ok(shown) = from_worker.call2(&JsValue::NULL, &notice.title.into(), &options) {
            let shown = JsFuture::from(js_sys::Promise::resolve(&shown));
            leptos::task::spawn_local(async { _ = shown.await });
        }
    }
}
