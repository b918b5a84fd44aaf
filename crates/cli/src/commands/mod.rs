//! The commands. `identity` has `key` and `attest`, and `lifecycle` has `run` and `report`.

pub mod ask;
pub mod identity;
pub mod lifecycle;
pub mod panel;
pub mod serve;
pub mod verify;

use countersign_core::{Draft, Event, Keys, agent};

/// Signs a draft, unless the page would list the event as a problem.
pub fn sign_if_sound(draft: &Draft, keys: &Keys) -> anyhow::Result<Event> {
    let event = draft.sign(keys);
    match agent::problem(&event, crate::clock::now()) {
        Some(problem) => anyhow::bail!("nothing was published. {problem}"),
        None => Ok(event),
    }
}
