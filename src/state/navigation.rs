//! Keeps the page's route and the browser's address in step.
//!
//! A router library would take over every link in a host's page, and scroll it to its fragment.

use std::time::Duration;

use countersign_core::{EventId, Millis};

use super::address::AddressShare;
use super::route::{Route, Screen};
use crate::platform::time;
use crate::prelude::*;

/// Browsers refuse an address that changes too often, some after 100 times in 30 s. So after a burst of small
/// steps, the address follows the page at this pace.
const PACE: Millis = 600;
const BURST: Millis = 30;

/// Whether Back returns to where the page was before.
enum Step {
    New,
    InPlace,
}

pub struct Navigation {
    address: &'static AddressShare,
    current: RwSignal<Route>,
    /// When the address's changes so far would have ended, at `PACE`.
    paced_until: StoredValue<Millis>,
    address_is_behind: StoredValue<bool>,
    pub screen: Memo<Screen>,
    pub request: Memo<Option<EventId>>,
}

impl Navigation {
    pub fn new(address: &'static AddressShare) -> Self {
        let current = RwSignal::new(address.route().unwrap_or_default());
        Self {
            address,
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

    pub fn href(&self, route: &Route) -> String {
        self.address.href(route)
    }

    pub fn go(&self, to: impl FnOnce(Route) -> Route) {
        self.navigate(to(self.latest()), Step::New);
    }

    /// For steps too small to go back through: a letter typed, the next row.
    pub fn replace(&'static self, to: impl FnOnce(Route) -> Route) {
        let route = to(self.latest());
        if self.paced_until.get_value() < time::millis() + BURST * PACE {
            return self.navigate(route, Step::InPlace);
        }
        self.current.set(route);
        if !std::mem::replace(&mut *self.address_is_behind.write_value(), true) {
            let catch_up = move || {
                if self.address_is_behind.get_value() {
                    self.navigate(self.latest(), Step::InPlace);
                }
            };
            set_timeout(catch_up, Duration::from_millis(PACE));
        }
    }

    fn navigate(&self, route: Route, step: Step) {
        if let Some(before) = self.address.route()
            && let Ok(history) = window().history()
        {
            let state = history.state().unwrap_or_default();
            let href = self.href(&route);
            let _ = match step {
                Step::New if route != before => {
                    history.push_state_with_url(&state, "", Some(&href))
                }
                _ => history.replace_state_with_url(&state, "", Some(&href)),
            };
            let paced_from = time::millis().max(self.paced_until.get_value());
            self.paced_until.set_value(paced_from + PACE);
        }
        self.address_is_behind.set_value(false);
        self.current.set(route);
    }

    /// A host may change the address without a word.
    fn latest(&self) -> Route {
        match self.address.route() {
            Some(route) if !self.address_is_behind.get_value() => route,
            _ => self.current.get_untracked(),
        }
    }

    fn read_address(&self) {
        if let Some(route) = self.address.route() {
            self.address_is_behind.set_value(false);
            self.current.set(route);
        }
    }
}

pub fn use_navigation() -> &'static Navigation {
    expect_context()
}
