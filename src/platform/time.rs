//! The clock, and times in words.

use std::time::Duration;

use countersign_core::{Millis, Seconds, text};
use js_sys::Date;

pub fn millis() -> Millis {
    Date::now() as Millis
}

pub fn now() -> Seconds {
    millis() / 1000
}

pub async fn sleep(millis: Millis) {
    let (sender, receiver) = futures::channel::oneshot::channel();
    leptos::prelude::set_timeout(move || _ = sender.send(()), Duration::from_millis(millis));
    let _ = receiver.await;
}

/// `4 minutes`, in its largest unit.
pub fn span(seconds: Seconds) -> String {
    let units = [
        (365 * 86_400, "year"),
        (86_400, "day"),
        (3600, "hour"),
        (60, "minute"),
    ];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= *size)
        .unwrap_or((1, "second"));
    text::count((seconds / size) as usize, unit)
}

pub fn ago(then: Seconds, now: Seconds) -> String {
    match now.checked_sub(then) {
        Some(age @ 60..) => format!("{} ago", span(age)),
        None if then - now >= 60 => format!("in {}", span(then - now)),
        _ => "just now".into(),
    }
}

/// `4:07 left` in the last hour, `3 hours left` before it.
pub fn countdown(deadline: Seconds, now: Seconds) -> String {
    match deadline.saturating_sub(now) {
        0 => format!("expired {}", ago(deadline, now)),
        left @ ..3600 => format!("{}:{:02} left", left / 60, left % 60),
        left => format!("{} left", span(left)),
    }
}

fn date_of(seconds: Seconds) -> Date {
    Date::new(&(seconds as f64 * 1000.0).into())
}

/// In the viewer's language and zone, with the zone named.
pub fn date(seconds: Seconds) -> String {
    const PARTS: &str = r#"{"year":"numeric","month":"short","day":"numeric","hour":"2-digit","minute":"2-digit","second":"2-digit","timeZoneName":"short"}"#;
    date_of(seconds)
        .to_locale_string("default", &js_sys::JSON::parse(PARTS).unwrap_or_default())
        .into()
}

/// ISO 8601, or nothing for a time that no calendar holds.
pub fn iso(seconds: Seconds) -> String {
    date_of(seconds).to_json().as_string().unwrap_or_default()
}
