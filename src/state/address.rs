//! The page's share of the browser's address. The rest of it belongs to the host, and is kept as it is written.

use countersign_core::settings::SettingsError;
use leptos::prelude::window;
use web_sys::UrlSearchParams;

use super::route::{OWN_KEYS, Route};

pub enum AddressShare {
    /// The query keys that are this prefix and one of [`OWN_KEYS`].
    Query {
        prefix: String,
    },
    None,
}

impl AddressShare {
    /// Takes the element's `address` and `address-prefix`.
    pub fn read(address: Option<String>, prefix: Option<String>) -> Result<Self, SettingsError> {
        let prefix = prefix.unwrap_or_default().trim().to_owned();
        match address.unwrap_or_default().trim().to_lowercase().as_str() {
            "" | "query" => Ok(Self::Query { prefix }),
            "none" => Ok(Self::None),
            _ => Err(SettingsError {
                key: "address".into(),
                cause: "this attribute must be \"query\" or \"none\"".into(),
            }),
        }
    }

    /// The route in the present address. Nothing if the page keeps out of it.
    pub fn route(&self) -> Option<Route> {
        let Self::Query { prefix } = self else {
            return None;
        };
        let pairs = query()
            .into_iter()
            .filter_map(|part| own_pair(prefix, &part));
        Some(Route::new(pairs.collect()))
    }

    /// The present address, with `route` in place of the page's share.
    pub fn href(&self, route: &Route) -> String {
        let mut parts = query();
        if let Self::Query { prefix } = self {
            parts.retain(|part| own_pair(prefix, part).is_none());
            let written = |(key, value)| format!("{}{key}={}", escaped(prefix), escaped(value));
            parts.extend(route.pairs().map(written));
        }
        let location = window().location();
        let path = location.pathname().unwrap_or_default();
        // A path that starts with two slashes would read as another host.
        let guard = if path.starts_with("//") { "/." } else { "" };
        let mark = if parts.is_empty() { "" } else { "?" };
        let hash = location.hash().unwrap_or_default();
        format!("{guard}{path}{mark}{}{hash}", parts.join("&"))
    }
}

/// The query's `key=value` parts, as they are written.
fn query() -> Vec<String> {
    let search = window().location().search().unwrap_or_default();
    let parts = search.strip_prefix('?').unwrap_or_default().split('&');
    parts
        .filter(|part| !part.is_empty())
        .map(str::to_owned)
        .collect()
}

/// A part's key, without the prefix, and its value, if the key is one of ours.
fn own_pair(prefix: &str, part: &str) -> Option<(String, String)> {
    let decoded = UrlSearchParams::new_with_str(part).ok()?;
    let name = decoded.keys().next().ok()?.value().as_string()?;
    let key = name
        .strip_prefix(prefix)
        .filter(|key| OWN_KEYS.contains(key))?;
    Some((key.to_owned(), decoded.get(&name)?))
}

fn escaped(text: &str) -> String {
    String::from(js_sys::encode_uri_component(text)).replace("%3A", ":")
}
