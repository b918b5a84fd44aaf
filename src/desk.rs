//! What the viewer is in the middle of, and how they like the page.

use std::sync::Arc;

use countersign_core::protocol::decision::Action;
use countersign_core::receipt::Proof;
use countersign_core::{EventId, PublicKey};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use crate::account::Account;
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
        Self {
            name,
            on: RwSignal::new(saved::get(name).is_some()),
        }
    }

    pub fn is_on(self) -> bool {
        self.on.get()
    }

    pub fn set(self, on: bool) {
        saved::set(self.name, if on { "on" } else { "" });
        self.on.set(on);
    }
}

/// What a reason box in this tab last held.
struct Draft {
    account: PublicKey,
    request: EventId,
    reason: String,
    is_stored: bool,
}

pub struct Desk {
    account: Account,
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
    drafts: StoredValue<Vec<Draft>>,
    /// What was typed into panels, by the box's name. It outlasts a panel that its agent retires and defines again.
    unsent: StoredValue<Vec<(String, String)>>,
    pub announcement: RwSignal<String>,
    pub single_keys_off: Switch,
    pub notify_requests: Switch,
    pub notify_crashes: Switch,
}

impl Desk {
    pub fn new(account: Account) -> Self {
        Self {
            account,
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
        self.announcement
            .set(countersign_core::text::spelled_out(text));
    }

    /// Forgets what the last person had selected and started. Their drafts wait for them.
    pub fn clear(&self) {
        self.selected.set(Vec::new());
        self.started.set(None);
        self.dialog.set(None);
    }

    /// The action that is started on this request, if it is one that has inputs of its own.
    pub fn started_with_inputs(&self, request: &EventId) -> Option<Action> {
        let (started_on, action) = self.started.get()?;
        (started_on == *request && !action.extra_keys().is_empty()).then_some(action)
    }

    /// The reason that whoever is signed in has typed for a request. While its box is open, it is what that box shows.
    pub fn draft(&self, request: &EventId) -> String {
        let Some(account) = self.account.get_untracked() else {
            return String::new();
        };
        match self
            .drafts
            .read_value()
            .iter()
            .find(|draft| draft.account == account && draft.request == *request)
        {
            Some(draft) => draft.reason.clone(),
            None => saved::draft(&account, request),
        }
    }

    /// The text for a box that is about to open. Another tab may have stored a later one than this tab has.
    pub fn open_draft(&self, request: EventId) -> String {
        let Some(account) = self.account.get_untracked() else {
            return String::new();
        };
        self.drafts
            .write_value()
            .retain(|draft| draft.request != request || !draft.is_stored);
        let reason = self.draft(&request);
        self.set_draft(account, request, &reason);
        reason
    }

    pub fn set_draft(&self, account: PublicKey, request: EventId, reason: &str) {
        let is_stored = saved::set_draft(&account, &request, reason);
        let mut drafts = self.drafts.write_value();
        drafts.retain(|draft| draft.account != account || draft.request != request);
        drafts.push(Draft {
            account,
            request,
            reason: reason.to_owned(),
            is_stored,
        });
    }

    pub fn unsent(&self, name: &str) -> Option<String> {
        self.unsent
            .read_value()
            .iter()
            .find(|(held, _)| held == name)
            .map(|(_, text)| text.clone())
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
        self.root
            .read_value()
            .query_selector(selector)
            .ok()
            .flatten()
            .map(JsCast::unchecked_into)
    }

    /// Focuses the first of these that exists, once the view has caught up with the signals.
    pub fn focus_soon(&'static self, selectors: &'static [&'static str]) {
        let focus = move || {
            drop(
                selectors
                    .iter()
                    .find_map(|selector| self.find(selector))
                    .map(|element| element.focus()),
            )
        };
        set_timeout(focus, std::time::Duration::ZERO);
    }

    /// Opens a request, with the focus where typing goes.
    pub fn open_to_answer(&'static self, request: EventId) {
        if self.route.request.get_untracked() != Some(request) {
            self.route.go(|route| route.with_request(&request));
        }
        self.focus_soon(&[".argument :is(input, textarea, select)", "[data-reason]"]);
    }

    /// The same, with an action started.
    pub fn start_action(&'static self, request: EventId, action: Action) {
        self.open_to_answer(request);
        self.desk.started.set(Some((request, action)));
    }
}
