//! Countersign's protocol and logic, with no IO, no clock and no randomness.
//!
//! An agent written in Rust needs three things from here:
//!
//! - [`agent`] builds the events that it publishes.
//! - [`Draft::sign`] signs them, and [`Event`] reads and verifies what a relay sends.
//! - [`agent::Gate`] says when a pinned admin has decided a request.
//!
//! `examples/ask.rs` is a whole agent. Modules that are hidden from these docs serve the page, its worker and
//! the command, and may change in any release.

pub mod agent;
mod decimal;
mod draft;
mod event;
mod gate;

#[doc(hidden)]
pub mod audit;
#[doc(hidden)]
pub mod changes;
#[doc(hidden)]
pub mod chat;
#[doc(hidden)]
pub mod code;
#[doc(hidden)]
pub mod edits;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod feed;
#[doc(hidden)]
pub mod fold;
#[doc(hidden)]
pub mod json;
#[doc(hidden)]
pub mod keys;
#[doc(hidden)]
pub mod outbox;
#[doc(hidden)]
pub mod passkey;
#[doc(hidden)]
pub mod protocol;
#[doc(hidden)]
pub mod receipt;
#[doc(hidden)]
pub mod redraw;
#[doc(hidden)]
pub mod relay;
#[doc(hidden)]
pub mod retention;
#[doc(hidden)]
pub mod search;
#[doc(hidden)]
pub mod settings;
#[doc(hidden)]
pub mod sort;
#[doc(hidden)]
pub mod table;
#[doc(hidden)]
pub mod team;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod verified;

pub use draft::Draft;
#[doc(hidden)]
pub use draft::Mismatch;
pub use event::{Event, Malformed};
pub use nostr::event::EventId;
pub use nostr::key::{Keys, PublicKey};

/// Unix time, as events carry it.
pub type Seconds = u64;

/// Unix time for timers.
#[doc(hidden)]
pub type Millis = u64;
