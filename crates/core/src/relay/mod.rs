//! One relay connection, as a state machine.
//!
//! Relays cap pages silently, drop frames, refuse without answering and go deaf without closing. The
//! [`Connection`] takes what happened and the time, and says what to send. It never claims that history is
//! complete without having walked it.

mod auth;
mod connection;
mod filter;
mod frame;
mod pace;
mod status;
mod walk;
mod watch;

pub use connection::{Connection, Output};
pub use filter::{Filter, Query};
pub use frame::{Frame, Hint, MAX_FRAME_BYTES, Refused, Reply};
pub(crate) use pace::backoff;
pub use status::{Phase, RelayStatus};
