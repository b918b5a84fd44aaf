//! Whatever holds a person's key, and signs with their consent. The page itself never has the key.

mod nip07;

use std::fmt;

use countersign_core::{Draft, Event, PublicKey};
use futures::future::LocalBoxFuture;

pub use nip07::Extension;

/// Each call may show a prompt. `state::prompts` shows one at a time, and checks every event that comes back, so an
/// implementation need do neither.
pub trait Signer: Sync {
    fn public_key(&self) -> LocalBoxFuture<'_, Result<PublicKey, SignerError>>;

    fn sign<'a>(&'a self, draft: &'a Draft) -> LocalBoxFuture<'a, Result<Event, SignerError>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignerError {
    NotInstalled,
    /// In the signer's words.
    Declined(String),
    NoAnswer,
    NoPublicKey,
    NoEvent,
}

impl fmt::Display for SignerError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotInstalled => {
                f.write_str("No signer was found. Install a NIP-07 browser extension, such as nos2x or Alby, and reload.")
            }
            Self::Declined(words) => write!(f, "Your signer declined: {words}"),
            Self::NoAnswer => f.write_str("Your signer did not answer within two minutes."),
            Self::NoPublicKey => f.write_str("Your signer gave no public key. Unlock it, and try again."),
            Self::NoEvent => f.write_str("Your signer returned something that is not a signed message."),
        }
    }
}
