mod process;
mod relay;

pub use process::{Exit, Process, after_shell, command, countersign, eventually};
pub use relay::{Relay, SilentRelay};

use std::process::Command;

use countersign_core::Keys;

pub fn admin() -> Keys {
    Keys::parse(&"a1".repeat(32)).unwrap()
}

/// The only agent in the test relay's registry.
pub fn agent() -> Keys {
    Keys::parse(&"b2".repeat(32)).unwrap()
}

pub fn stranger() -> Keys {
    Keys::parse(&"c3".repeat(32)).unwrap()
}

pub fn start_as(keys: &Keys, relay_url: &str, arguments: &[&str]) -> Process {
    Process::start(command_as(keys, relay_url, arguments))
}

/// The command as an agent would start it, with its key, relay and admin in the environment.
pub fn command_as(keys: &Keys, relay_url: &str, arguments: &[&str]) -> Command {
    let mut command = process::command(arguments);
    command
        .env("COUNTERSIGN_KEY", keys.secret_key().to_secret_hex())
        .env("COUNTERSIGN_RELAY", relay_url)
        .env("COUNTERSIGN_ADMIN", admin().public_key().to_hex());
    command
}
