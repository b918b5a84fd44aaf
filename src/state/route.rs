//! Where in the page the viewer is. It all lives in the query string, since a static host has one path.

use countersign_core::protocol::Address;
use countersign_core::{EventId, keys};
use leptos::prelude::*;
use leptos_router::location::{BrowserUrl, LocationProvider, Url};
use wasm_bindgen::JsCast;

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

/// Each screen that has a tab, with its word in `?view=` and its label.
pub const TABS: [(Screen, &str, &str); 6] = [
    (Screen::Overview, "", "Overview"),
    (Screen::Inbox, "inbox", "Inbox"),
    (Screen::Decided, "decided", "Decided"),
    (Screen::Panels, "panels", "Panels"),
    (Screen::Agents, "agents", "Agents"),
    (Screen::Problems, "problems", "Problems"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route(Vec<(String, String)>);

impl Route {
    pub fn current() -> Self {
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
        if !value.is_empty() {
            self.0.push((key.to_owned(), value.to_owned()));
        }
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
        let view = self.get("view");
        let tab = TABS.iter().find(|(_, word, _)| Some(*word) == view);
        match tab.map_or(Screen::Overview, |(screen, ..)| *screen) {
            Screen::Decided => Screen::Decided,
            _ if self.get("request").is_some() => Screen::Inbox,
            _ if self.get("panel").is_some() => Screen::Panel,
            screen => screen,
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
