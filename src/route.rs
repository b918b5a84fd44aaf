//! Where in the page the viewer is. It all lives in the query string, since a static host has one path.
//!
//! `leptos_router`'s `Router` would take over every link in a host's page, so only its location layer is used.

use std::time::Duration;

use countersign_core::protocol::Address;
use countersign_core::{EventId, Millis, keys};
use leptos::prelude::*;
use leptos_router::location::{BrowserUrl, LocationChange, LocationProvider, State, Url};
use wasm_bindgen::JsCast;

use crate::time;

/// Browsers refuse an address that changes too often, some after 100 times in 30 s. So after a burst of small
/// steps, the address follows the page at this pace.
const PACE: Millis = 600;
const BURST: Millis = 30;

/// Any other key belongs to the host, and is kept.
const OWN_KEYS: [&str; 12] = [
    "view", "request", "panel", "q", "priority", "agent", "category", "risk", "mine", "sort",
    "channel", "type",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screen {
    Overview,
    Inbox,
    Decided,
    Panels,
    Panel,
    Agents,
    Problems,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route(Vec<(String, String)>);

impl Route {
    fn current() -> Self {
        let search = BrowserUrl::current()
            .map(|url| url.search().to_owned())
            .unwrap_or_default();
        let Ok(params) = web_sys::UrlSearchParams::new_with_str(&search) else {
            return Self::default();
        };
        let pair =
            |entry: js_sys::Array| Some((entry.get(0).as_string()?, entry.get(1).as_string()?));
        Self(
            js_sys::Array::from(&params)
                .iter()
                .filter_map(|entry| pair(entry.unchecked_into()))
                .collect(),
        )
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }

    /// An empty value removes the key.
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.retain(|(name, _)| name != key);
        self.0
            .extend((!value.is_empty()).then(|| (key.to_owned(), value.to_owned())));
        self
    }

    /// The route that has this one key of ours.
    pub fn only(mut self, key: &str, value: &str) -> Self {
        self.0
            .retain(|(name, _)| !OWN_KEYS.contains(&name.as_str()));
        self.with(key, value)
    }

    /// Opens a request, keeping the list that is beside it.
    pub fn with_request(self, id: &EventId) -> Self {
        match self.screen() {
            Screen::Inbox | Screen::Decided => self.with("request", &id.to_hex()),
            _ => self.only("request", &id.to_hex()),
        }
    }

    pub fn without_request(self) -> Self {
        let view = if self.screen() == Screen::Decided {
            "decided"
        } else {
            "inbox"
        };
        self.with("request", "").with("view", view)
    }

    pub fn screen(&self) -> Screen {
        match self.get("view") {
            Some("decided") => Screen::Decided,
            _ if self.get("request").is_some() => Screen::Inbox,
            _ if self.get("panel").is_some() => Screen::Panel,
            Some("inbox") => Screen::Inbox,
            Some("panels") => Screen::Panels,
            Some("agents") => Screen::Agents,
            Some("problems") => Screen::Problems,
            _ => Screen::Overview,
        }
    }

    pub fn request(&self) -> Option<EventId> {
        keys::event_id(self.get("request")?)
    }

    pub fn panel(&self) -> Option<Address> {
        Address::parse(self.get("panel")?)
    }

    pub fn href(&self) -> String {
        let escape = |text: &str| Url::escape(text).replace("%3A", ":");
        let query: Vec<String> = self
            .0
            .iter()
            .map(|(key, value)| format!("{}={}", escape(key), escape(value)))
            .collect();
        let location = window().location();
        let path = location.pathname().unwrap_or_default();
        let hash = location.hash().unwrap_or_default();
        // A path that starts with two slashes would read as another host.
        let path = if path.starts_with("//") {
            format!("/.{path}")
        } else {
            path
        };
        format!(
            "{path}{}{}{hash}",
            if query.is_empty() { "" } else { "?" },
            query.join("&")
        )
    }
}

pub struct Navigator {
    current: RwSignal<Route>,
    /// When the address's changes so far would have ended, at `PACE`.
    paced_until: StoredValue<Millis>,
    address_is_behind: StoredValue<bool>,
    pub screen: Memo<Screen>,
    pub request: Memo<Option<EventId>>,
}

impl Navigator {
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
