//! What has been typed or started, and not yet signed. It belongs to the account that typed it.

use countersign_core::protocol::decision::Action;
use countersign_core::{EventId, PublicKey};
use leptos::prelude::*;

use super::account::Account;
use crate::platform::storage;

/// What a reason box in this tab last held.
struct Reason {
    account: PublicKey,
    request: EventId,
    text: String,
    is_stored: bool,
}

pub struct Drafts {
    account: &'static Account,
    /// By request, the action that Ctrl+Enter would sign there.
    started: RwSignal<Vec<(EventId, Action)>>,
    reasons: StoredValue<Vec<Reason>>,
    /// What was typed into panels, by the box's name. It outlasts a panel that its agent retires and defines again.
    panel_texts: StoredValue<Vec<(String, String)>>,
}

impl Drafts {
    pub fn new(account: &'static Account) -> Self {
        Self {
            account,
            started: RwSignal::default(),
            reasons: StoredValue::default(),
            panel_texts: StoredValue::default(),
        }
    }

    pub fn started(&self, request: &EventId) -> Option<Action> {
        let started = self.started.read();
        let (_, action) = started.iter().find(|(id, _)| id == request)?;
        Some(*action)
    }

    /// The same, if it is an action that has inputs of its own.
    pub fn started_with_inputs(&self, request: &EventId) -> Option<Action> {
        self.started(request)
            .filter(|action| !action.extra_keys().is_empty())
    }

    /// An amendment that was begun elsewhere stays started, so that its row does not approve what it meant to change.
    pub fn start(&self, request: EventId, action: Action) {
        let mut started = self.started.write();
        started.retain(|(id, action)| *id != request && !action.extra_keys().is_empty());
        started.push((request, action));
    }

    pub fn stop(&self, request: &EventId) {
        self.started.write().retain(|(id, _)| id != request);
    }

    pub fn stop_all(&self) {
        self.started.set(Vec::new());
    }

    /// The reason typed for a request. While its box is open, it is what that box shows.
    pub fn reason(&self, request: &EventId) -> String {
        let Some(account) = self.account.get_untracked() else {
            return String::new();
        };
        let reasons = self.reasons.read_value();
        match reasons
            .iter()
            .find(|reason| reason.account == account && reason.request == *request)
        {
            Some(reason) => reason.text.clone(),
            None => storage::draft(&account, request),
        }
    }

    /// The text for a box that is about to open. Another tab may have stored a later one than this tab has.
    pub fn open_reason(&self, request: EventId) -> String {
        let Some(account) = self.account.get_untracked() else {
            return String::new();
        };
        self.reasons
            .write_value()
            .retain(|reason| reason.request != request || !reason.is_stored);
        let text = self.reason(&request);
        self.set_reason(account, request, &text);
        text
    }

    pub fn set_reason(&self, account: PublicKey, request: EventId, text: &str) {
        let is_stored = storage::set_draft(&account, &request, text);
        let mut reasons = self.reasons.write_value();
        reasons.retain(|reason| reason.account != account || reason.request != request);
        reasons.push(Reason {
            account,
            request,
            text: text.to_owned(),
            is_stored,
        });
    }

    pub fn panel_text(&self, name: &str) -> Option<String> {
        let texts = self.panel_texts.read_value();
        let (_, text) = texts.iter().find(|(held, _)| held == name)?;
        Some(text.clone())
    }

    pub fn set_panel_text(&self, name: &str, text: Option<String>) {
        let mut texts = self.panel_texts.write_value();
        texts.retain(|(held, _)| held != name);
        if let Some(text) = text {
            texts.push((name.to_owned(), text));
        }
    }
}

pub fn use_drafts() -> &'static Drafts {
    expect_context()
}
