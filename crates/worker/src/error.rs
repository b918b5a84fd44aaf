//! What can go wrong with storage, and the words for it.

use std::fmt;

use js_sys::Reflect;
use wasm_bindgen::JsValue;

pub type StorageResult<T> = Result<T, StorageError>;

pub enum StorageError {
    NoIndexedDb,
    /// The database could not be opened at the start.
    NotOpen,
    /// The database was closed, so that a tab could clear or upgrade it.
    GivenUp,
    /// What the browser threw.
    Browser(JsValue),
}

impl From<JsValue> for StorageError {
    fn from(thrown: JsValue) -> Self {
        Self::Browser(thrown)
    }
}

impl fmt::Display for StorageError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoIndexedDb => f.write_str("this browser has no IndexedDB"),
            Self::NotOpen => f.write_str("storage is unavailable"),
            Self::GivenUp => f.write_str("another tab has taken over its storage"),
            Self::Browser(thrown) => f.write_str(&describe(thrown)),
        }
    }
}

/// The browser's own words for what it threw.
pub fn describe(thrown: &JsValue) -> String {
    let property = |name: &str| {
        let value = Reflect::get(thrown, &name.into()).ok()?;
        value.as_string().filter(|text| !text.is_empty())
    };
    thrown
        .as_string()
        .or_else(|| property("message"))
        .or_else(|| property("name"))
        .unwrap_or_else(|| "storage failed".into())
}
