use crate::support::{Relay, SilentRelay, agent, start_as};

fn status_of(script: &str) -> i32 {
    let relay = Relay::start();
    let running = relay.agent_runs(&["run", "--", "/bin/sh", "-c", script]);
    running.wait().code
}

#[test]
fn the_commands_exit_status_is_passed_on() {
    assert_eq!(status_of("exit 0"), 0);
    assert_eq!(status_of("exit 7"), 7);
}

#[test]
fn a_command_that_a_signal_ends_gives_128_and_its_number() {
    assert_eq!(status_of("kill -KILL $$"), 128 + 9);
}

#[test]
fn a_command_that_cannot_start_gives_127() {
    let relay = Relay::start();
    let exit = relay.agent_runs(&["run", "--", "/no/such/program"]).wait();
    assert_eq!(exit.code, 127, "{exit:?}");
}

#[test]
fn the_command_runs_though_no_relay_answers() {
    let relay = SilentRelay::start();
    let arguments = ["run", "--", "/bin/sh", "-c", "echo ran"];
    let exit = start_as(&agent(), &relay.url, &arguments).wait();
    assert_eq!(exit.code, 0, "{exit:?}");
    assert_eq!(exit.stdout, "ran\n");
}
