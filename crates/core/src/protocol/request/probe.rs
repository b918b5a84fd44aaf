//! A probe is a calibration request. Its marker must not give it away before it is decided.

use crate::json::Json;

pub const KEY: &str = "probe";
/// A longer value is shown like any other, so that an agent cannot hide text in it.
const MAX_CHARS: usize = 64;

pub fn is_marker(value: &Json) -> bool {
    value.is_scalar() && value.plain().chars().count() <= MAX_CHARS
}

/// Removes the marker from a request's fields.
pub fn take_marker(fields: &mut Json) -> Option<Json> {
    let Json::Object(entries) = fields else {
        return None;
    };
    let at = entries
        .iter()
        .rposition(|(key, value)| key == KEY && is_marker(value))?;
    let (_, marker) = entries.remove(at);
    Some(marker)
}
