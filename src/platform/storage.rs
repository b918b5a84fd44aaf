//! What the page keeps in local storage. Each key carries its format's version, and each value is a JSON string.

use countersign_core::{EventId, PublicKey, keys};
use gloo_storage::{LocalStorage, Storage};
use leptos::prelude::window;

const PREFIX: &str = "countersign.1.";
/// Before `<account>.<request>`.
const DRAFT_PREFIX: &str = "countersign.2.draft.";
/// Before `<request>`. These belong to no account.
const OLD_DRAFT_PREFIX: &str = "countersign.1.draft.";

pub const SETTINGS: &str = "settings";
pub const ACCOUNT: &str = "account";
pub const TRENDS: &str = "trends";

/// Where storage is refused, even looking at it throws.
fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

fn read(key: &str) -> Option<String> {
    storage()?;
    LocalStorage::get(key).ok()
}

fn write(key: &str, value: &str) -> bool {
    match storage() {
        None => false,
        Some(storage) if value.is_empty() => storage.remove_item(key).is_ok(),
        Some(_) => LocalStorage::set(key, value).is_ok(),
    }
}

pub fn get(name: &str) -> Option<String> {
    read(&format!("{PREFIX}{name}"))
}

/// An empty value removes the key. Says whether storage took it.
pub fn set(name: &str, value: &str) -> bool {
    write(&format!("{PREFIX}{name}"), value)
}

pub fn settings() -> Option<String> {
    get(SETTINGS)
}

pub fn account() -> Option<PublicKey> {
    keys::from_hex(&get(ACCOUNT)?)
}

/// A draft belongs to one account and one exact request, so a new version starts without one.
pub fn draft(account: &PublicKey, request: &EventId) -> String {
    read(&format!("{DRAFT_PREFIX}{account}.{request}")).unwrap_or_default()
}

pub fn set_draft(account: &PublicKey, request: &EventId, reason: &str) -> bool {
    write(&format!("{DRAFT_PREFIX}{account}.{request}"), reason)
}

/// Moves the drafts of format 1 to an account. Each is removed only once its copy is stored.
pub fn adopt_old_drafts(account: &PublicKey) {
    let Some(storage) = storage() else { return };
    let all_keys: Vec<String> = (0..storage.length().unwrap_or(0))
        .filter_map(|at| storage.key(at).ok()?)
        .collect();
    for key in all_keys {
        if let Some(request) = key.strip_prefix(OLD_DRAFT_PREFIX).and_then(keys::event_id)
            && let Some(reason) = read(&key)
            && set_draft(account, &request, &reason)
        {
            write(&key, "");
        }
    }
}
