//! What the page keeps in local storage. Each key carries its format's version, and each value is a JSON string.

use countersign_core::{EventId, PublicKey, Seconds, json, keys};
use leptos::prelude::window;

const PREFIX: &str = "countersign.1.";
/// Before `<account>.<request>`.
const DRAFT_PREFIX: &str = "countersign.2.draft.";
/// Before `<account>.<name>`.
const TEXT_PREFIX: &str = "countersign.2.text.";
/// Before `<request>`. These belong to no account.
const OLD_DRAFT_PREFIX: &str = "countersign.1.draft.";
/// Before the page's folder.
const SETUP_PREFIX: &str = "countersign.2.settings.";
/// These name no folder, so they hold for each that has none of its own.
const OLD_SETUP: &str = "countersign.1.settings";
/// Before an account.
const SIGNER_PREFIX: &str = "countersign.2.signer.";
/// Before a relay's address.
const OUTAGE_PREFIX: &str = "countersign.2.offline-since.";

pub const ACCOUNT: &str = "account";
pub const TRENDS: &str = "trends";

/// Where storage is refused, even looking at it throws.
fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok()?
}

fn read(key: &str) -> Option<String> {
    serde_json::from_str(&storage()?.get_item(key).ok()??).ok()
}

/// With no value, it removes the key. Says whether storage took it.
fn put(key: &str, value: Option<&str>) -> bool {
    match (storage(), value) {
        (None, _) => false,
        (Some(storage), None) => storage.remove_item(key).is_ok(),
        (Some(storage), Some(value)) => storage.set_item(key, &json::serialize(&value)).is_ok(),
    }
}

fn write(key: &str, value: &str) -> bool {
    put(key, Some(value).filter(|value| !value.is_empty()))
}

fn keys_under(prefix: &str) -> Vec<String> {
    let Some(storage) = storage() else {
        return Vec::new();
    };
    (0..storage.length().unwrap_or(0))
        .filter_map(|at| storage.key(at).ok()?)
        .filter(|key| key.starts_with(prefix))
        .collect()
}

pub fn get(name: &str) -> Option<String> {
    read(&format!("{PREFIX}{name}"))
}

/// An empty value removes the key. Says whether storage took it.
pub fn set(name: &str, value: &str) -> bool {
    write(&format!("{PREFIX}{name}"), value)
}

/// What the set-up screen kept for the page in this folder.
pub fn setup(folder: &str) -> Option<String> {
    read(&format!("{SETUP_PREFIX}{folder}")).or_else(|| read(OLD_SETUP))
}

pub fn set_setup(folder: &str, settings: &str) -> bool {
    write(&format!("{SETUP_PREFIX}{folder}"), settings)
}

pub fn forget_setup(folder: &str) {
    put(&format!("{SETUP_PREFIX}{folder}"), None);
    put(OLD_SETUP, None);
}

pub fn offline_since(relay: &str) -> Option<Seconds> {
    read(&format!("{OUTAGE_PREFIX}{relay}"))?.parse().ok()
}

pub fn set_offline_since(relay: &str, since: Option<Seconds>) {
    let since = since.map(|second| second.to_string());
    put(&format!("{OUTAGE_PREFIX}{relay}"), since.as_deref());
}

pub fn account() -> Option<PublicKey> {
    keys::from_hex(&get(ACCOUNT)?)
}

/// How this account signs here. It holds no secret.
pub fn signer(account: &PublicKey) -> String {
    read(&format!("{SIGNER_PREFIX}{account}")).unwrap_or_default()
}

pub fn set_signer(account: &PublicKey, signer: &str) {
    write(&format!("{SIGNER_PREFIX}{account}"), signer);
}

/// A draft belongs to one account and one exact request, so a new version starts without one.
pub fn draft(account: &PublicKey, request: &EventId) -> String {
    read(&format!("{DRAFT_PREFIX}{account}.{request}")).unwrap_or_default()
}

pub fn set_draft(account: &PublicKey, request: &EventId, reason: &str) -> bool {
    write(&format!("{DRAFT_PREFIX}{account}.{request}"), reason)
}

/// What an account has typed into a box other than the reason box. It may be empty.
pub fn text(account: &PublicKey, name: &str) -> Option<String> {
    read(&format!("{TEXT_PREFIX}{account}.{name}"))
}

pub fn set_text(account: &PublicKey, name: &str, text: Option<&str>) -> bool {
    put(&format!("{TEXT_PREFIX}{account}.{name}"), text)
}

pub fn remove_texts(account: &PublicKey, name_prefix: &str) {
    for key in keys_under(&format!("{TEXT_PREFIX}{account}.{name_prefix}")) {
        put(&key, None);
    }
}

/// Moves the drafts of format 1 to an account. Each is removed only once its copy is stored.
pub fn adopt_old_drafts(account: &PublicKey) {
    for key in keys_under(OLD_DRAFT_PREFIX) {
        if let Some(request) = key.strip_prefix(OLD_DRAFT_PREFIX).and_then(keys::event_id)
            && let Some(reason) = read(&key)
            && set_draft(account, &request, &reason)
        {
            write(&key, "");
        }
    }
}
