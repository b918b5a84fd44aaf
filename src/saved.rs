//! What the page keeps in local storage. Each key carries its format's version, and each value is a JSON string.

use countersign_core::{EventId, PublicKey, keys};
use gloo_storage::{LocalStorage, Storage};
use leptos::prelude::window;

fn key(name: &str) -> Option<String> {
    // Where storage is refused, even looking at it throws.
    window().local_storage().ok()?.map(|_| format!("countersign.1.{name}"))
}

pub fn get(name: &str) -> Option<String> {
    LocalStorage::get(key(name)?).ok()
}

/// An empty value removes the key. Says whether storage took it.
pub fn set(name: &str, value: &str) -> bool {
    let Some(key) = key(name) else { return false };
    if value.is_empty() {
        LocalStorage::delete(key);
        return true;
    }
    LocalStorage::set(key, value).is_ok()
}

pub const SETTINGS: &str = "settings";
pub const ACCOUNT: &str = "account";
pub const TRENDS: &str = "trends";

pub fn settings() -> Option<String> {
    get(SETTINGS)
}

pub fn account() -> Option<PublicKey> {
    keys::from_hex(&get(ACCOUNT)?)
}

/// A draft belongs to one exact request, so a new version starts without one.
pub fn draft(request: &EventId) -> String {
    get(&format!("draft.{request}")).unwrap_or_default()
}

pub fn set_draft(request: &EventId, reason: &str) {
    set(&format!("draft.{request}"), reason);
}
