//! Pieces that several screens share. Unlike those in `ui`, they read contexts.

mod copy;
mod empty;
mod links;
mod people;
mod receipt;
mod request_list;
mod request_row;
mod request_status;
mod signing;
mod times;

pub use copy::{copy_button, signed_text};
pub use empty::empty;
pub use links::{address_menu, agent_options, follow, link};
pub use people::{agent_down, name};
pub use receipt::{ReceiptCheck, ReceiptChecker, ReceiptPicker};
pub use request_list::RequestList;
pub use request_status::{priority_badge, ruling_label, state_badges, watch};
pub use signing::{per_account, progress_note, settled};
pub use times::{age, countdown};
