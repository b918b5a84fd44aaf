//! Pieces that several screens share. Unlike those in `ui`, they read contexts.

mod copy;
mod empty;
mod filter_menu;
mod links;
mod one_time_link;
mod people;
mod receipt;
mod request_list;
mod request_row;
mod request_status;
mod screen_bar;
mod signing;
mod times;
mod unknown_device;

pub use copy::{copy_button, signed_text};
pub use empty::{Nothing, empty};
pub use filter_menu::{Choice, filter_chips, filter_menu};
pub use links::{agent_options, follow, link};
pub use one_time_link::{connect_agent, line_to_copy, one_time_link};
pub use people::{agent_down, agent_mark, name, person_mark};
pub use receipt::{ReceiptCheck, ReceiptChecker, ReceiptPicker};
pub use request_list::RequestList;
pub use request_status::{
    approvals, priority_badge, result_badge, ruling_label, state_badges, watch,
};
pub use screen_bar::screen_bar;
pub use signing::{per_account, progress_note, settled};
pub use times::{age, countdown};
pub use unknown_device::{UNKNOWN_DEVICE, unknown_device_note};
