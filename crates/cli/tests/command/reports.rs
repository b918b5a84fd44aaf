//! What `run` reports, and what it keeps for later.

use std::fs;
use std::path::{Path, PathBuf};

use countersign_core::protocol::kind;
use countersign_core::{Event, agent as events};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{
    Exit, Process, Relay, SilentRelay, after_shell, agent, command_as, eventually,
};

/// Oldest first, without the keys that every report has.
fn reports(relay: &Relay) -> Vec<Value> {
    let said = |report: &Event| {
        let mut content: Value = serde_json::from_str(&report.content).unwrap();
        content
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "agent" && key != "actor");
        content
    };
    relay
        .events(kind::LIFECYCLE)
        .iter()
        .rev()
        .map(said)
        .collect()
}

fn last_report_of(command: &[&str]) -> Value {
    let relay = Relay::start();
    relay.agent_runs(&[&["run", "--"], command].concat()).wait();
    reports(&relay).pop().unwrap()
}

fn run_with_state(state: &Path, relay_url: &str, arguments: &[&str]) -> Exit {
    let mut command = command_as(&agent(), relay_url, arguments);
    command.env("XDG_STATE_HOME", state);
    Process::start(command).wait()
}

fn unsent_folder(state: &Path) -> PathBuf {
    state.join(format!("countersign/{}/unsent", agent().public_key()))
}

fn unsent(state: &Path) -> Vec<String> {
    let files = unsent_folder(state).read_dir().unwrap();
    files
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect()
}

#[test]
fn the_last_report_has_the_exit_code_the_signal_or_the_error() {
    let exited = last_report_of(&["/bin/sh", "-c", "exit 3"]);
    assert_eq!(exited, json!({ "type": "crashed", "exit_code": 3 }));
    let killed = last_report_of(&["/bin/sh", "-c", "kill -KILL $$"]);
    assert_eq!(killed, json!({ "type": "crashed", "signal": "SIGKILL" }));
    let missing = last_report_of(&["/no/such/program", "--token=secret"]);
    let reason = "cannot start /no/such/program: No such file or directory (os error 2)";
    assert_eq!(missing, json!({ "type": "crashed", "reason": reason }));
}

#[test]
fn a_start_promises_signs_of_life_and_a_stop_names_its_signal() {
    let relay = Relay::start();
    let running = relay.agent_runs(&["run", "--", "/bin/sleep", "99"]);
    eventually("the start", || reports(&relay).pop());
    running.signal(Signal::SIGTERM);
    running.wait();
    let started = json!({ "type": "started", "heartbeat_secs": 30 });
    let stopped =
        json!({ "type": "stopped", "signal": "SIGTERM", "reason": "told to end by SIGTERM" });
    assert_eq!(reports(&relay), [started, stopped]);
}

#[test]
fn what_no_relay_took_is_kept_without_the_password_and_sent_by_the_next_command() {
    let state = tempfile::tempdir().unwrap();
    let away = SilentRelay::start();
    let address = away.url.replace("://", "://agent:Hunter2@");
    let exit = run_with_state(
        state.path(),
        &address,
        &["run", "--", "/bin/sh", "-c", "exit 3"],
    );
    assert!(exit.stderr.contains("2 reports not sent yet"), "{exit:?}");
    assert_eq!(unsent(state.path()).len(), 2);
    assert!(!(unsent(state.path()).concat() + &exit.stderr).contains("Hunter2"));

    let relay = Relay::start();
    run_with_state(state.path(), &relay.url, &["report", "elsewhere"]);
    assert_eq!(
        reports(&relay).len(),
        1,
        "they were meant for another relay"
    );
    run_with_state(
        state.path(),
        &format!("{},{}", away.url, relay.url),
        &["report", "later"],
    );
    let all = reports(&relay);
    assert!(all.contains(&json!({ "type": "started" })), "{all:?}");
    assert!(
        all.contains(&json!({ "type": "crashed", "exit_code": 3 })),
        "{all:?}"
    );
    assert_eq!(all.last(), Some(&json!({ "type": "later" })));
    assert_eq!(unsent(state.path()), [""; 0]);
}

#[test]
fn a_file_of_format_1_is_sent_and_any_other_is_left_alone() {
    let state = tempfile::tempdir().unwrap();
    let relay = Relay::start();
    let key = agent().public_key();
    let file = |version: u32, what| {
        let report = events::report(what, &key, &key, "general", 1_790_000_000).sign(&agent());
        format!(
            r#"{{"version":{version},"relays":["{}"],"event":{}}}"#,
            relay.url, report.raw
        )
    };
    let folder = unsent_folder(state.path());
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("1.json"), file(1, "known")).unwrap();
    fs::write(folder.join("2.json"), file(2, "newer")).unwrap();
    fs::write(folder.join("3.json"), "{\"version\":1,\"rel").unwrap();
    assert_eq!(
        run_with_state(state.path(), &relay.url, &["report", "now"]).code,
        0
    );
    assert_eq!(
        reports(&relay),
        [json!({ "type": "known" }), json!({ "type": "now" })]
    );
    assert_eq!(unsent(state.path()).len(), 2);
}

#[test]
fn a_limit_on_file_size_ends_neither_the_command_nor_its_reports() {
    let relay = Relay::start();
    let run = command_as(
        &agent(),
        &relay.url,
        &["run", "--", "/bin/sh", "-c", "exit 3"],
    );
    let exit = Process::start(after_shell("ulimit -f 0", &run)).wait();
    assert_eq!(exit.code, 3);
    assert_eq!(reports(&relay).len(), 2);
}

#[test]
fn with_nowhere_to_keep_reports_they_are_still_sent() {
    let relay = Relay::start();
    let exit = run_with_state(
        Path::new("/dev/null/state"),
        &relay.url,
        &["run", "--", "/bin/sh", "-c", "exit 0"],
    );
    assert_eq!((exit.code, exit.stderr.as_str()), (0, ""));
    assert_eq!(reports(&relay).len(), 2);
}
