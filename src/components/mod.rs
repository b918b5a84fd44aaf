//! The views. They read the store and call `decide`, and hold no protocol logic of their own.

mod agents;
mod bits;
mod inbox;
mod json_view;
mod overview;
mod panel;
mod problems;
mod request;
mod shell;
mod text;
mod typed_input;

pub use shell::{BadSettings, Setup, Shell};
