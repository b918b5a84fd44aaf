//! What goes with a press of a panel's button, and what is left of a retired panel.

mod support;

use countersign_core::fold::{Objection, Place, Signing};
use countersign_core::json::Json;
use countersign_core::protocol::Address;
use countersign_core::protocol::definition::{Definition, FieldType, TypedError};
use countersign_core::search::Search;
use countersign_core::{Event, agent, table};
use support::*;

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

#[test]
fn a_number_is_read_as_people_type_it() {
    for (field_type, typed, signed) in [
        (FieldType::Float, ".5", "0.5"),
        (FieldType::Float, " -.50 ", "-0.50"),
        (FieldType::Float, "+5.", "5"),
        (FieldType::Float, "−.5e3", "-0.5e3"),
        (FieldType::Float, "48,210.55", "48210.55"),
        (FieldType::Float, "1,000,000", "1000000"),
        (FieldType::Int, "007", "7"),
        (FieldType::Int, "48,210", "48210"),
        (FieldType::Int, "5.", "5"),
        (FieldType::Int, "3544790567247868102", "3544790567247868102"),
        (FieldType::Json, ".5", "0.5"),
    ] {
        assert_eq!(
            field_type.read_typed(typed),
            Ok(Json::Number(signed.into())),
            "{typed}"
        );
    }
}

#[test]
fn a_number_that_could_be_two_is_refused() {
    for typed in ["1,5", "1,500"] {
        assert_eq!(FieldType::Float.read_typed(typed), Err(TypedError::Comma));
    }
    for typed in [
        "", ".", "-", "+-5", "1.2.3", "1.000,5", "1,00.5", "1e", "e5", "0x10", "NaN",
    ] {
        assert!(FieldType::Float.read_typed(typed).is_err(), "{typed}");
    }
    for typed in [".5", "1,5", "0,500", "1.000"] {
        assert!(FieldType::Int.read_typed(typed).is_err(), "{typed}");
    }
}

#[test]
fn a_request_is_found_by_a_figure_as_the_page_shows_it() {
    let asked = agent::request("a", "Pay?", r#"{"sum":48210.55}"#, "", T0).unwrap();
    let fold = fold_of([&asked.sign(&DEPLOYER)]);
    let found = |text: &str| {
        let search = Search {
            text: text.into(),
            ..Search::default()
        };
        search.run(&fold, &mut fold.pending()).ids.len()
    };
    assert_eq!(["48,210", "48,210.55", "4,8"].map(found), [1, 1, 0]);
}

fn ops() -> Address {
    Address::new(DEPLOYER.public_key(), "ops")
}

fn defined(json: &str, at: u64) -> Event {
    agent::definition("ops", json, at).sign(&DEPLOYER)
}

#[test]
fn a_press_outlasts_a_definition_that_says_the_same_and_no_other() {
    let shown = defined(r#"{"title":"Ops","actions":[{"id":"a","label":"A"}]}"#, T0);
    let same = defined(
        r#"{"actions": [{"label":"A","id":"a"}], "title":"Ops"}"#,
        T0 + 2,
    );
    let other = defined(
        r#"{"title":"Ops","actions":[{"id":"a","label":"B"}]}"#,
        T0 + 3,
    );
    let retired = agent::retirement("ops", T0 + 1).sign(&DEPLOYER);
    let signing = Signing::by(ADMIN.public_key(), Place::Detail);
    let objection = |events: &[&Event]| {
        let fold = fold_of(events.iter().copied());
        fold.may_press(&ops(), shown.id, &signing).err()
    };
    assert_eq!(objection(&[&shown, &same]), None);
    assert_eq!(objection(&[&same, &shown]), None);
    for events in [
        &[&shown, &same, &other][..],
        &[&shown, &same, &retired],
        &[&same],
    ] {
        assert_eq!(objection(events), Some(Objection::PanelChanged));
    }

    // The server drops a replaced definition, and that is no loss.
    let mut fold = fold_of([&shown, &same]);
    fold.note_lost(&[], vec![shown.id]);
    assert_eq!(fold.may_press(&ops(), shown.id, &signing), Ok(()));
}

#[test]
fn a_retired_panel_is_released_whatever_the_order_and_can_come_back() {
    let panel = definition("ops", T0).sign(&DEPLOYER);
    let mut events = [
        agent::snapshot("ops", r#"{"n":1}"#, T0).sign(&DEPLOYER),
        press(&panel, T0 + 1).sign(&ADMIN),
        agent::retirement("ops", T0 + 2).sign(&DEPLOYER),
        panel,
    ];
    for _ in 0..events.len() {
        events.rotate_left(1);
        assert!(fold_of(&events).is_released(&ops()));
    }

    let again = definition("ops", T0 + 3).sign(&DEPLOYER);
    let fold = fold_of(events.iter().chain([&again]).chain(&events));
    assert!(!fold.is_released(&ops()));
    assert_eq!(fold.panel(&ops()).unwrap().state(), Json::object([]));
}
