//! Keeps the page's route and the browser's address in step.
//!
//! `leptos_router`'s `Router` would take over every link in a host's page, so only its location layer is used.

use std::time::Duration;

use countersign_core::{EventId, Millis};
use leptos::prelude::*;
use leptos_router::location::{BrowserUrl, LocationChange, LocationProvider, State};

use super::route::{Route, Screen};
use crate::platform::time;

/// Browsers refuse an address that changes too often, some after 100 times in 30 s. So after a burst of small
/// steps, the address follows the page at this pace.
const PACE: Millis = 600;
const BURST: Millis = 30;

pub struct Navigation {
    current: RwSignal<Route>,
    /// When the address's changes so far would have ended, at `PACE`.
    paced_until: StoredValue<Millis>,
    address_is_behind: StoredValue<bool>,
    pub screen: Memo<Screen>,
    pub request: Memo<Option<EventId>>,
}

impl Navigation {
    pub fn new() -> Self {
        let current = RwSignal::new(Route::current());
        Self {
            current,
            paced_until: StoredValue::default(),
            address_is_behind: StoredValue::default(),
            screen: Memo::new(move |_| current.read().screen()),
            request: Memo::new(move |_| current.read().request()),
        }
    }

    pub fn follow_history(&'static self) {
        let listener = window_event_listener(leptos::ev::popstate, |_| self.read_address());
        on_cleanup(move || listener.remove());
    }

    pub fn get(&self) -> Route {
        self.current.get()
    }

    pub fn param(&self, key: &str) -> String {
        self.current.read().get(key).unwrap_or_default().to_owned()
    }

    pub fn go(&self, to: impl FnOnce(Route) -> Route) {
        self.navigate(&to(self.latest()).href(), false);
    }

    /// For steps too small to go back through: a letter typed, the next row.
    pub fn replace(&'static self, to: impl FnOnce(Route) -> Route) {
        let route = to(self.latest());
        if self.paced_until.get_value() < time::millis() + BURST * PACE {
            return self.navigate(&route.href(), true);
        }
        self.current.set(route);
        if !std::mem::replace(&mut *self.address_is_behind.write_value(), true) {
            let catch_up = move || {
                if self.address_is_behind.get_value() {
                    self.navigate(&self.latest().href(), true);
                }
            };
            set_timeout(catch_up, Duration::from_millis(PACE));
        }
    }

    pub fn navigate(&self, href: &str, replace: bool) {
        let state = State::new(window().history().and_then(|history| history.state()).ok());
        if let Ok(location) = BrowserUrl::new() {
            location.complete_navigation(&LocationChange {
                value: href.to_owned(),
                replace,
                scroll: false,
                state,
            });
        }
        self.paced_until
            .update_value(|until| *until = time::millis().max(*until) + PACE);
        self.read_address();
    }

    /// A host may change the address without a word.
    fn latest(&self) -> Route {
        if self.address_is_behind.get_value() {
            self.current.get_untracked()
        } else {
            Route::current()
        }
    }

    fn read_address(&self) {
        self.address_is_behind.set_value(false);
        self.current.set(Route::current());
    }
}

pub fn use_navigation() -> &'static Navigation {
    expect_context()
}
