//! A reader that has gone away never causes a panic, and never opens a gate.

use std::io::{self, PipeWriter};

use countersign_core::protocol::decision::Action;
use countersign_core::protocol::kind;
use nix::sys::signal::Signal;

use crate::ask::answer;
use crate::support::{Process, Relay, agent, command, command_as, eventually};

fn closed_pipe() -> PipeWriter {
    let (_, writer) = io::pipe().unwrap();
    writer
}

#[test]
fn with_standard_error_closed_ask_still_waits_and_withdraws() {
    let relay = Relay::start();
    let command = command_as(&agent(), &relay.url, &["ask", "--title", "T"]);
    let asking = Process::start_with(command, |command| _ = command.stderr(closed_pipe()));
    eventually("the request", || relay.events(kind::REQUEST).pop());
    asking.signal(Signal::SIGHUP);
    assert_eq!(asking.wait().code, 2);
    relay.only_event(kind::DELETION);
}

#[test]
fn an_approval_whose_receipt_cannot_be_written_exits_2() {
    let relay = Relay::start();
    let command = command_as(&agent(), &relay.url, &["ask", "--title", "T"]);
    let asking = Process::start_with(command, |command| _ = command.stdout(closed_pipe()));
    let request = eventually("the request", || relay.events(kind::REQUEST).pop());
    answer(&relay, &request, Action::Approve);
    let exit = asking.wait();
    assert_eq!(exit.code, 2, "{exit:?}");
    assert!(exit.stderr.contains("cannot write the receipt"), "{exit:?}");
}

#[test]
fn with_both_streams_closed_each_command_keeps_its_exit_status() {
    let relay = Relay::start();
    let commands: [(&[&str], i32); 6] = [
        (&["key"], 2),
        (&["--help"], 0),
        (&["verify", "-"], 1),
        (&["verify", "/no/such/file"], 2),
        (&["panel", "retire", "undefined"], 0),
        (&["run", "--", "/no/such/program"], 127),
    ];
    for (arguments, code) in commands {
        let running = Process::start_with(command_as(&agent(), &relay.url, arguments), |command| {
            command.stdout(closed_pipe()).stderr(closed_pipe());
        });
        assert_eq!(running.wait().code, code, "{arguments:?}");
    }
}

#[test]
fn the_demo_runs_with_nobody_reading_and_removes_its_data_on_a_hangup() {
    let temporary = tempfile::tempdir().unwrap();
    let demo = Process::start_with(command(&["demo", "--port", "0"]), |command| {
        command
            .env("TMPDIR", temporary.path())
            .stdout(closed_pipe());
    });
    let folders = || temporary.path().read_dir().unwrap().count();
    eventually("its data", || (folders() == 1).then_some(()));
    demo.signal(Signal::SIGHUP);
    assert_eq!(demo.wait().code, 128 + 1);
    assert_eq!(folders(), 0);
}
