//! Dates as people and spreadsheets read them. They are all in UTC.

use std::time::{Duration, UNIX_EPOCH};

use countersign_core::Seconds;

/// The end of the year 9999, after which a date cannot be written.
const LAST: Seconds = 253_402_300_799;

/// Such as `2026-01-31T09:30:00Z`.
pub fn utc(second: Seconds) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(second.min(LAST)))
        .to_string()
}
