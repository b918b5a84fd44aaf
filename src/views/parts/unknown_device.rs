//! What is offered to a device whose passkey gives a key that the team does not have.

use countersign_core::{PublicKey, keys};

use crate::prelude::*;
use crate::ui::{button, live, note, paragraph};

const BY_LINK: &str = "On a device where you are signed in, open Team and choose “Add a device”, or ask an owner to. \
    Open that link here, and choose “Use a passkey that I have”.";

/// With a `key`, the server has no links, and an owner must be given that.
pub fn unknown_device_note(key: Option<PublicKey>) -> AnyView {
    let is_open = RwSignal::new(false);
    let next = move || match key {
        _ if !is_open.get() => button("", "Add this device", move || is_open.set(true)),
        Some(key) => paragraph(
            "",
            &format!(
                "Ask an owner to add this public key for you: {}",
                keys::npub(&key)
            ),
        ),
        None => paragraph("", BY_LINK),
    };
    note("warning", vec![paragraph("", UNKNOWN_DEVICE), live(next)])
}

pub const UNKNOWN_DEVICE: &str = "The team does not have the key that this passkey gives on this device. It is new, or an owner has removed it.";
