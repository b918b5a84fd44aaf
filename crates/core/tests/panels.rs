//! What goes with a press of a panel's button.

use countersign_core::json::Json;
use countersign_core::protocol::definition::Definition;
use countersign_core::table;

fn tick_survives(before: &str, after: &str) -> bool {
    let identity = |row: &str| {
        table::rows(&Json::parse(&format!("[{row}]")).unwrap(), &[])
            .remove(0)
            .identity
    };
    identity(before) == identity(after)
}

#[test]
fn a_tick_follows_an_id_or_a_change_of_status_and_nothing_else() {
    assert!(tick_survives(r#"{"id":1,"n":1}"#, r#"{"id":1,"n":2}"#));
    assert!(tick_survives(
        r#"{"job":"A","status":"queued"}"#,
        r#"{"job":"A","status":"running"}"#
    ));
    assert!(!tick_survives(
        r#"{"region":"eu","job":"A"}"#,
        r#"{"region":"eu","job":"B"}"#
    ));
    assert!(!tick_survives(
        r#"{"id":null,"job":"A"}"#,
        r#"{"id":null,"job":"B"}"#
    ));
    assert!(!tick_survives(
        r#"{"status":"queued"}"#,
        r#"{"status":"running"}"#
    ));
}

#[test]
fn a_chats_primary_buttons_send_the_reply_or_else_its_plain_ones() {
    let sending = |styles: &[&str]| {
        let actions: Vec<_> = styles
            .iter()
            .map(|style| serde_json::json!({ "id": style, "style": style }))
            .collect();
        let json = serde_json::json!({ "schema": "chat-bridge", "actions": actions }).to_string();
        let definition = Definition::read(&Json::parse(&json).unwrap(), "chat");
        definition
            .buttons()
            .map(|button| definition.sends_reply(button))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        sending(&["primary", "secondary", "destructive"]),
        [true, false, false]
    );
    assert_eq!(sending(&["secondary", "destructive"]), [true, false]);
}
