use std::fs;

use countersign_core::protocol::kind;
use tempfile::NamedTempFile;

use crate::support::{Process, Relay, agent, command_as};

fn file_with(json: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, json).unwrap();
    file
}

fn stderr_of(relay: &Relay, verb: &str, id: &str, json: &str) -> String {
    let file = file_with(json);
    let exit = relay
        .agent_runs(&["panel", verb, id, file.path().to_str().unwrap()])
        .wait();
    assert_eq!(exit.code, 0, "{exit:?}");
    exit.stderr
}

#[test]
fn the_verb_state_publishes_a_snapshot() {
    let relay = Relay::start();
    stderr_of(&relay, "state", "ops", r#"{ "queue": 3 }"#);
    assert_eq!(relay.only_event(kind::SNAPSHOT).content, r#"{"queue":3}"#);
}

#[test]
fn a_panel_that_is_not_defined_gets_a_warning() {
    let relay = Relay::start();
    let definition = r#"{"title":"B","description":"","schema":"dashboard","layout":"card-grid","fields":[],"actions":[]}"#;
    assert_eq!(stderr_of(&relay, "define", "billing", definition), "");
    assert_eq!(stderr_of(&relay, "update", "billing", r#"{"a":1}"#), "");
    for verb in ["update", "state", "retire"] {
        let warning = stderr_of(&relay, verb, "billling", r#"{"a":1}"#);
        assert!(
            warning.contains(r#"no panel "billling" is defined"#),
            "{warning}"
        );
    }
    assert_eq!(stderr_of(&relay, "retire", "billing", ""), "");
    assert!(stderr_of(&relay, "update", "billing", r#"{"a":1}"#).contains("no panel"));
}

#[test]
fn updates_that_are_made_at_once_are_all_kept() {
    let relay = Relay::start();
    let state = tempfile::tempdir().unwrap();
    stderr_of(
        &relay,
        "update",
        "ops",
        r#"{"a":0,"b":0,"c":0,"d":0,"e":0}"#,
    );
    let files = ["a", "b", "c", "d", "e"].map(|key| file_with(&format!(r#"{{"{key}":1}}"#)));
    let updating = files.each_ref().map(|file| {
        let arguments = ["panel", "update", "ops", file.path().to_str().unwrap()];
        let mut command = command_as(&agent(), &relay.url, &arguments);
        command.env("XDG_STATE_HOME", state.path());
        Process::start(command)
    });
    for update in updating {
        assert_eq!(update.wait().code, 0);
    }
    assert_eq!(
        relay.only_event(kind::DIFF).content,
        r#"{"a":1,"b":1,"c":1,"d":1,"e":1}"#
    );
}
