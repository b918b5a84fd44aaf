//! One timer, kept set for the earliest time that was asked of it.

use countersign_core::Millis;
use wasm_bindgen::prelude::*;

use crate::page::scope;

const MAX_DELAY: Millis = 60_000;

struct Timer {
    at: Millis,
    handle: i32,
}

pub struct Alarm {
    timer: Option<Timer>,
    on_timeout: Closure<dyn Fn()>,
}

impl Alarm {
    /// `on_timeout` must call [`Alarm::went_off`].
    pub fn new(on_timeout: impl Fn() + 'static) -> Self {
        Self {
            timer: None,
            on_timeout: Closure::new(on_timeout),
        }
    }

    pub fn went_off(&mut self) {
        self.timer = None;
    }

    /// Makes sure that it goes off by this time.
    pub fn set(&mut self, now: Millis, at: Millis) {
        if let Some(timer) = &self.timer {
            if timer.at <= at {
                return;
            }
            scope().clear_timeout_with_handle(timer.handle);
        }
        let delay = at.saturating_sub(now).min(MAX_DELAY) as i32;
        let callback = self.on_timeout.as_ref().unchecked_ref();
        let handle = scope().set_timeout_with_callback_and_timeout_and_arguments_0(callback, delay);
        self.timer = handle.ok().map(|handle| Timer { at, handle });
    }
}

pub fn now() -> Millis {
    js_sys::Date::now() as Millis
}
