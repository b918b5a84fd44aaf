//! Every parser takes arbitrary input without a panic, and reads sound input exactly.

mod support;

use countersign_core::fold::{Fold, Place, Signing};
use countersign_core::json::{Json, JsonError};
use countersign_core::outbox::Entry;
use countersign_core::protocol::decision::{Action, Proposal};
use countersign_core::protocol::definition::FieldType;
use countersign_core::protocol::{Address, kind};
use countersign_core::relay::Frame;
use countersign_core::settings::{Settings, Trust, Trusted};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Draft, Event, changes, export, keys, receipt, table, text};
use fastrand::Rng;
use support::*;

const SCRAPS: [&str; 22] = [
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "null",
    "-",
    "1e999",
    "18446744073709551615",
    "\\ud83d",
    "é",
    "\u{202e}",
    "\u{200d}",
    "\r",
    " ",
    "://",
    "\u{1e}",
    "🏴",
    "\0",
];

fn mangled(rng: &mut Rng, sound: &str) -> String {
    let mut chars: Vec<char> = sound.chars().collect();
    for _ in 0..rng.usize(..4) {
        let from = rng.usize(..=chars.len());
        let to = chars.len().min(from + [0, 1, 8, 9999][rng.usize(..4)]);
        chars.splice(from..to, SCRAPS[rng.usize(..SCRAPS.len())].chars());
    }
    chars.into_iter().collect()
}

fn cases() -> Vec<Event> {
    let files = [
        include_str!("data/requests.json"),
        include_str!("data/panels.json"),
        include_str!("data/lifecycle.json"),
    ];
    let cases = files.map(|file| Json::parse(file).unwrap());
    cases
        .iter()
        .flat_map(Json::items)
        .flat_map(|case| case.get("events").unwrap().items())
        .map(|event| Event::parse(&event.to_string()).unwrap())
        .collect()
}

fn decided_receipt() -> String {
    let asked = request("a", T0).sign(&DEPLOYER);
    let fold = fold_of([&asked, &decision(&asked, "approve", T0).sign(&ADMIN)]);
    receipt::write(&fold, fold.request(&asked.id).unwrap())
}

#[test]
fn no_text_panics_a_parser() {
    let mut rng = Rng::with_seed(1);
    let event = cases().remove(0);
    let settings = format!(
        r#"{{"relays":["wss://a.example/"],"admins":["{0}"],"agents":"relay","owners":{{"{0}":"{0}"}},"timeouts":{{"a":1}}}}"#,
        event.author
    );
    let entry = Entry::new(&decision(&event, "approve", T0).sign(&ADMIN))
        .unwrap()
        .text();
    let frames = [
        format!(r#"["EVENT","s",{}]"#, event.raw),
        format!(r#"["OK","{}",true,""]"#, event.id),
        r#"["EOSE","s",["more"]]"#.into(),
    ];
    let sound = [
        &frames[..],
        &[
            settings,
            entry,
            decided_receipt(),
            format!("0,,{}", event.raw),
            keys::npub(&event.author),
            "-1234.5".into(),
        ],
    ]
    .concat();
    for _ in 0..20_000 {
        let picked = &sound[rng.usize(..sound.len())];
        let input = mangled(&mut rng, picked);
        let _ = Frame::parse(&input);
        let _ = Settings::parse(&input);
        let _ = Entry::read(&input);
        let _ = receipt::read(&input);
        let _ = VerifiedEvent::read(&input);
        let _ = keys::parse(&input);
        let _ = Address::from_tag(&input);
        let _ = text::reveal(&input);
        let _ = text::grouped(&input);
        let _ = export::csv_line(&[&input]);
        for field_type in FieldType::ALL {
            let _ = field_type.read_typed(&input);
        }
        if let Ok(json) = Json::parse(&input) {
            assert_eq!(Json::parse(&json.to_string()), Ok(json));
        } else {
            assert!(
                serde_json::from_str::<serde_json::Value>(&input).is_err(),
                "{input}"
            );
        }
    }
}

#[test]
fn no_event_panics_the_fold_or_its_readers() {
    let mut rng = Rng::with_seed(2);
    let cases = cases();
    for _ in 0..150 {
        let mut fold = Fold::new(Trust::new(Trusted::Relay, Trusted::Relay), NOW);
        for mut event in cases.iter().cloned() {
            event.content = mangled(&mut rng, &event.content);
            event.created_at =
                [0, event.created_at, event.created_at, (1 << 53) - 1][rng.usize(..4)];
            event.kind = if rng.u8(..8) == 0 {
                kind::governance()[rng.usize(..7)]
            } else {
                event.kind
            };
            for tag in &mut event.tags {
                tag.truncate(rng.usize(..30));
            }
            event.tags.push(vec![
                ["deadline", "a", "auth", "e"][rng.usize(..4)].into(),
                SCRAPS[rng.usize(..SCRAPS.len())].into(),
            ]);
            event.raw = serde_json::json!({ "id": event.id, "pubkey": event.author, "created_at": event.created_at, "kind": event.kind, "tags": event.tags, "content": event.content, "sig": "" }).to_string().into();
            fold.apply(&VerifiedEvent {
                event,
                arrival: 0,
                owner: None,
            });
        }
        for request in fold.pending().chain(fold.closed()) {
            let approval = Proposal::to(Action::Approve);
            let in_bulk = Signing::by(ADMIN.public_key(), Place::Bulk);
            fold.review(request);
            let _ = fold.may_decide(request, &approval, &in_bulk);
            export::history_line(&fold, request, &|_| String::new());
            changes::between_versions(
                &fold.versions(&request.case)[0],
                request,
                &fold.state(request),
                &|_| String::new(),
            );
        }
        for panel in fold.panels() {
            let rows = table::rows(&Json::Array(vec![panel.state()]), &[]);
            table::csv(&rows, &table::columns(&rows, &[]), &|_| String::new());
        }
        for agent in &fold.known_agents() {
            fold.day(agent);
            fold.is_looping(agent);
            fold.name(agent);
        }
        assert!(fold.problems().len() + fold.lifecycle_rows().len() > 0);
    }
}

#[test]
fn the_fold_reads_every_kind_in_the_table() {
    for row in kind::TABLE {
        let draft = Draft::new(row.number, T0, Json::object([])).tag(&["d", "a"]);
        let fold = fold_of(&[draft.sign(&ADMIN), draft.sign(&DEPLOYER)]);
        for problem in fold.problems().iter() {
            assert!(!problem.cause.contains("Nothing reads"), "{}", row.name);
        }
    }
}

#[test]
fn json_keeps_digits_order_and_repeats_and_stops_at_64_deep() {
    let text = r#"{"z":3544790567247868102,"a":[1.10,1e400,-0],"z":null}"#;
    let json = Json::parse(text).unwrap();
    assert_eq!(
        (json.to_string().as_str(), json.first_repeated_key()),
        (text, Some("z"))
    );
    let nested = |depth| Json::parse(&("[".repeat(depth) + &"]".repeat(depth))).map(drop);
    assert_eq!(
        [nested(64), nested(65), nested(200_000)],
        [Ok(()), Err(JsonError::TooDeep), Err(JsonError::TooDeep)]
    );
}

#[test]
fn scripts_and_emoji_are_not_hidden_text_and_their_joiners_elsewhere_are() {
    for ordinary in [
        "مرحبا שלום",
        "می\u{200c}خواهم",
        "👩\u{200d}💻 ❤\u{fe0f} 1\u{fe0f}\u{20e3}",
        "a\r\n    b\tc",
    ] {
        assert!(!text::has_hidden(ordinary), "{ordinary:?}");
    }
    for hidden in [
        "a\u{200d}b",
        "a\u{fe0f}",
        "🏴\u{e0041}\u{e007f}",
        "a\rb",
        "\u{1b}[2K",
        "a\n\n\n\n\nb",
        "\u{3164}",
    ] {
        assert!(text::has_hidden(hidden), "{hidden:?}");
    }
}

#[test]
fn a_spreadsheet_finds_no_formula_and_rounds_no_id() {
    let line = export::csv_line(&[
        "=1+1",
        " @x",
        "-5",
        "-x",
        "3544790567247868102",
        "1.10",
        "a\"b",
    ]);
    assert_eq!(
        line,
        "\"'=1+1\",\"' @x\",\"-5\",\"'-x\",\"'3544790567247868102\",\"1.10\",\"a\"\"b\"\r\n"
    );
}

#[test]
fn a_receipt_with_any_one_byte_changed_is_refused() {
    let receipt = decided_receipt();
    assert!(
        receipt::check(&receipt, &trust(), None)
            .unwrap()
            .ruling
            .is_approval_in_time()
    );
    for (at, flip) in (0..receipt.len()).flat_map(|at| [(at, 0x01), (at, 0x20)]) {
        let mut bytes = receipt.clone().into_bytes();
        bytes[at] ^= flip;
        assert!(
            receipt::check(str::from_utf8(&bytes).unwrap(), &trust(), None).is_err(),
            "byte {at}"
        );
    }
}

#[test]
fn settings_as_people_paste_them_equal_clean_ones_and_mistakes_name_their_key() {
    let hex = ADMIN.public_key().to_hex();
    let npub = keys::npub(&ADMIN.public_key());
    let clean = Settings::parse(&format!(
        r#"{{"relays":["wss://a.example"],"admins":["{hex}"],"agents":"relay"}}"#
    ));
    let pasted = format!(
        "\u{feff}{{\"relays\":\" WSS://A.example/ \",\"admins\":[\" nostr:{npub}\",\"did:nostr:{}\"],\"agents\":\"Relay\",\"api\":null}}\r\n",
        hex.to_uppercase()
    );
    assert_eq!(Settings::parse(&pasted).unwrap(), clean.unwrap());
    for (text, key) in [
        (
            r#"{"relays":["https://a"],"admins":[],"agents":[]}"#,
            "relays[0]",
        ),
        (
            r#"{"relays":["ws://a","ws://b"],"admins":"relay","agents":[]}"#,
            "admins",
        ),
        (r#"{"relays":["ws://a"],"admin":[],"agents":[]}"#, "admin"),
        (
            r#"{"relays":["ws://a"],"admins":[],"agents":[],"timeouts":{"x":-1}}"#,
            "timeouts.x",
        ),
    ] {
        assert_eq!(Settings::parse(text).unwrap_err().key, key);
    }
}

#[test]
fn a_request_past_a_limit_replaces_its_case_and_can_only_be_rejected() {
    let sound = request("a", T0).sign(&DEPLOYER);
    let oversize = Draft::new(kind::REQUEST, T0 + 1, "x".repeat(70_000))
        .tag(&["d", "a"])
        .sign(&DEPLOYER);
    let early = request("b", NOW + 25 * 3600).sign(&DEPLOYER);
    let mut fold = fold_of([&sound, &oversize, &early]);
    let offered = |fold: &Fold| {
        fold.pending()
            .map(|request| fold.review(request).actions.len())
            .collect::<Vec<_>>()
    };
    assert_eq!((offered(&fold), fold.problems().len()), (vec![1, 1], 2));
    fold.advance(NOW + 2 * 3600);
    assert_eq!((offered(&fold), fold.problems().len()), (vec![1, 6], 1));
}
