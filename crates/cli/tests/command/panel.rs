use std::fs;

use countersign_core::protocol::kind;
use tempfile::NamedTempFile;

use crate::support::Relay;

#[test]
fn the_verb_state_publishes_a_snapshot() {
    let relay = Relay::start();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, r#"{ "queue": 3 }"#).unwrap();
    let path = file.path().to_str().unwrap();
    let exit = relay.agent_runs(&["panel", "state", "ops", path]).wait();
    assert_eq!(exit.code, 0, "{exit:?}");
    assert_eq!(relay.only_event(kind::SNAPSHOT).content, r#"{"queue":3}"#);
}
