//! What the viewer is in the middle of, and how they like the page.

use std::sync::Arc;

use countersign_core::EventId;
use countersign_core::protocol::decision::Action;
use countersign_core::receipt::Proof;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::app::App;
use crate::saved;

/// As many as can be read through in one review.
pub const MAX_SELECTED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialog {
    Help,
    Preferences,
    Bulk,
    Receipt,
}

/// A preference that is off until it is switched on.
#[derive(Clone, Copy)]
pub struct Switch {
    name: &'static str,
    on: RwSignal<bool>,
}

impl Switch {
    fn load(name: &'static str) -> Self {
        Self { name, on: RwSignal::new(saved::get(name).is_some()) }
    }

    pub fn is_on(self) -> bool {
        self.on.get()
    }

    pub fn set(self, on: bool) {
        saved::set(self.name, if on { "on" } else { "" });
        self.on.set(on);
    }
}

pub struct Desk {
    /// The list beside the open request, in the order on screen.
    pub listed: RwSignal<Arc<[EventId]>>,
    pub selected: RwSignal<Vec<EventId>>,
    /// The action that Ctrl+Enter would sign, and the request that it was started on.
    pub started: RwSignal<Option<(EventId, Action)>>,
    /// The last key went into a text box, and there has been no click since.
    pub is_typing: StoredValue<bool>,
    pub dialog: RwSignal<Option<Dialog>>,
    /// The name of the file that was checked as a receipt, and what it showed.
    pub receipt: RwSignal<Option<(String, Result<Proof, String>)>>,
    /// What this tab's reason boxes hold. Storage has the same, where it works.
    drafts: StoredValue<Vec<(EventId, String)>>,
    /// What was typed into panels, by the box's name. It outlasts a panel that its agent retires and defines again.
    unsent: StoredValue<Vec<(String, String)>>,
    pub announcement: RwSignal<String>,
    pub single_keys_off: Switch,
    pub notify_requests: Switch,
    pub notify_crashes: Switch,
}

impl Desk {
    pub fn new() -> Self {
        Self {
            listed: RwSignal::default(),
            selected: RwSignal::default(),
            started: RwSignal::default(),
            is_typing: StoredValue::default(),
            dialog: RwSignal::default(),
            receipt: RwSignal::default(),
            drafts: StoredValue::default(),
            unsent: StoredValue::default(),
            announcement: RwSignal::default(),
            single_keys_off: Switch::load("single-keys-off"),
            notify_requests: Switch::load("notify-requests"),
            notify_crashes: Switch::load("notify-crashes"),
        }
    }

    /// Says something to screen readers.
    pub fn announce(&self, text: &str) {
        self.announcement.set(countersign_core::text::spelled_out(text));
    }

    pub fn draft(&self, request: &EventId) -> String {
        let drafts = self.drafts.read_value();
        drafts.iter().find(|(id, _)| id == request).map_or_else(|| saved::draft(request), |(_, reason)| reason.clone())
    }

    pub fn set_draft(&self, request: &EventId, reason: &str) {
        saved::set_draft(request, reason);
        let mut drafts = self.drafts.write_value();
        drafts.retain(|(id, _)| id != request);
        drafts.push((*request, reason.to_owned()));
    }

    pub fn unsent(&self, name: &str) -> Option<String> {
        self.unsent.read_value().iter().find(|(held, _)| held == name).map(|(_, text)| text.clone())
    }

    pub fn set_unsent(&self, name: &str, text: Option<String>) {
        let mut unsent = self.unsent.write_value();
        unsent.retain(|(held, _)| held != name);
        unsent.extend(text.map(|text| (name.to_owned(), text)));
    }

    pub fn toggle_selected(&self, id: EventId) {
        let mut selected = self.selected.write();
        match selected.iter().position(|held| *held == id) {
            Some(at) => _ = selected.remove(at),
            None if selected.len() < MAX_SELECTED => selected.push(id),
            None => {}
        }
    }
}

impl App {
    pub fn find(&self, selector: &str) -> Option<HtmlElement> {
        self.root.read_value().query_selector(selector).ok().flatten().map(JsCast::unchecked_into)
    }

    /// Focuses the first of these that exists, once the view has caught up with the signals.
    pub fn focus_soon(&'static self, selectors: &'static [&'static str]) {
        let focus =
            move || drop(selectors.iter().find_map(|selector| self.find(selector)).map(|element| element.focus()));
        set_timeout(focus, std::time::Duration::ZERO);
    }

    /// Opens a request with an action started, ready for a reason.
    pub fn start_action(&'static self, request: EventId, action: Action) {
        if self.route.request.get_untracked() != Some(request) {
            self.route.go(|route| route.with_request(&request));
        }
        self.desk.started.set(Some((request, action)));
        self.focus_soon(&[".argument :is(input, textarea, select)", "[data-reason]"]);
    }
}
