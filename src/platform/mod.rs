//! The browser's services, as plain Rust.

pub mod api_call;
pub mod browser;
pub mod http;
pub mod locale;
pub mod notifier;
pub mod storage;
pub mod time;
pub mod worker;
