//! Where a signed reply shows in a chat.

mod support;

use countersign_core::chat::{self, Line, Reply};
use countersign_core::json::Json;
use countersign_core::protocol::Address;
use support::*;

fn transcript(messages: &str, published_at: u64, replies: &[(u64, &str)]) -> Vec<String> {
    let reply = |&(at, text): &(u64, &str)| Reply {
        signer: ADMIN.public_key(),
        at,
        text: text.into(),
    };
    let replies: Vec<_> = replies.iter().map(reply).collect();
    let messages = Json::parse(messages).unwrap();
    let words = |line| match line {
        Line::Message(message) => message.text.unwrap(),
        Line::Reply(reply) => format!("sent {}", reply.text),
        Line::Echo(_, reply) => format!("echoed {}", reply.text),
    };
    let lines = chat::transcript(messages.items(), published_at, &replies);
    lines.into_iter().map(words).collect()
}

#[test]
fn replies_take_their_place_by_time() {
    let dated = r#"[{"text":"a","at":100},{"text":"b","at":300}]"#;
    assert_eq!(
        transcript(dated, 900, &[(200, "x"), (400, "y"), (500, "z")]),
        ["a", "sent x", "b", "sent y", "sent z"]
    );
    assert_eq!(
        transcript(r#"["a","b"]"#, 300, &[(200, "x"), (400, "y")]),
        ["a", "sent x", "b", "sent y"]
    );
    assert_eq!(transcript("null", 0, &[(200, "x")]), ["sent x"]);
}

#[test]
fn a_reply_that_the_agent_repeats_shows_once() {
    assert_eq!(
        transcript(r#"["a","ok","b"]"#, 300, &[(200, "ok"), (400, "ok")]),
        ["a", "echoed ok", "b", "sent ok"]
    );
}

#[test]
fn an_earlier_message_with_the_same_words_is_not_the_reply() {
    let dated = r#"[{"text":"ok","at":100}]"#;
    assert_eq!(transcript(dated, 300, &[(200, "ok")]), ["ok", "sent ok"]);
}

#[test]
fn only_a_press_with_typed_text_is_a_reply() {
    let panel = definition("ops", T0).sign(&DEPLOYER);
    let silent = press(&panel, T0 + 1).sign(&ADMIN);
    let typed = with(press(&panel, T0 + 2), "reasoning", "Go on").sign(&ADMIN);
    let fold = fold_of([&typed, &silent, &panel]);
    let presses = fold.presses(fold.panel(&Address::new(panel.author, "ops")).unwrap());
    let texts: Vec<_> = presses
        .map(|press| Some(Reply::in_press(press)?.text))
        .collect();
    assert_eq!(texts, [None, Some("Go on".into())]);
}
