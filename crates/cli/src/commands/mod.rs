//! The commands. `identity` has `key` and `attest`, and `lifecycle` has `run` and `report`.

pub mod ask;
pub mod identity;
pub mod join;
pub mod lifecycle;
pub mod panel;
pub mod serve;
pub mod team;
pub mod verify;

use countersign_core::team::Chain;
use countersign_core::{Draft, Event, Keys, agent};

use crate::output;
use crate::saved_agent::SavedAgent;

/// Signs a draft, unless the page would list the event as a problem.
pub fn sign_if_sound(draft: &Draft, keys: &Keys) -> anyhow::Result<Event> {
    let event = draft.sign(keys);
    match agent::problem(&event, crate::clock::now()) {
        Some(problem) => anyhow::bail!("nothing was published. {problem}"),
        None => Ok(event),
    }
}

/// A pin that cannot be saved leaves the old one, which still works.
fn move_pin(saved: Option<&SavedAgent>, checked: &Chain) {
    if let Some(Err(cause)) = saved.map(|saved| saved.move_pin(checked)) {
        output::say(format!(
            "warning: the team's newest version could not be saved: {cause:#}"
        ));
    }
}
