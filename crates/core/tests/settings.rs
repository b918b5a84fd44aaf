//! No mistake in the settings passes in silence.

mod support;

use countersign_core::settings::{Settings, SettingsError};
use serde_json::{Value, json};
use support::*;

fn with_setting(key: &str, value: Value) -> Result<Settings, SettingsError> {
    let admin = ADMIN.public_key().to_hex();
    let mut settings = json!({"relays": "wss://a.example", "admins": admin, "agents": "relay"});
    settings[key] = value;
    Settings::parse(&settings.to_string())
}

#[test]
fn a_mistake_names_its_key_and_its_cause() {
    for (key, value, cause) in [
        ("apii", json!("https://a.example"), "Did you mean \"api\"?"),
        ("relays", json!("ws://127.0.0.1:215oo"), "port"),
        ("relays", json!("ws://127.0.0.1:70000"), "port"),
        ("relays", json!("ws://127.0.0.256"), "IPv4"),
        ("api", json!("https://[::1"), "IPv6"),
        ("admins", json!([]), "nobody could decide"),
        ("frame_origins", json!("https://a.example/app"), "no path"),
        ("frame_origins", json!("https://*.example"), "no path or *"),
    ] {
        let error = with_setting(key, value).unwrap_err();
        assert_eq!(error.key, key);
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn unusual_addresses_that_work_are_taken() {
    for relay in [
        "ws://[::1]:8080",
        "wss://bücher.example",
        "ws://my_host/a?b=c",
    ] {
        assert_eq!(
            with_setting("relays", json!(relay)).unwrap().relays,
            [relay]
        );
    }
}

#[test]
fn a_frame_origin_is_spelled_as_browsers_report_it() {
    let settings = with_setting("frame_origins", json!("HTTPS://A.example:443/")).unwrap();
    assert_eq!(settings.frame_origins, ["https://a.example"]);
}

#[test]
fn what_has_no_effect_is_a_warning_unless_it_is_a_comment() {
    let warned = |key| {
        let warnings = with_setting(key, json!([])).unwrap().warnings;
        warnings.iter().any(|warning| warning.key == key)
    };
    assert!(warned("agents") && warned("api_url"));
    assert!(!warned("_note") && !warned("$schema") && !warned("comment") && !warned("channels"));
}
