//! Countersign's page. `docs/architecture.md` follows an event and a decision through it.

mod account;
mod api;
mod app;
mod browser;
mod components;
mod decide;
mod desk;
mod keyboard;
mod notify;
mod post;
mod public_facts;
mod rhythm;
mod route;
mod saved;
mod signer;
mod start;
mod store;
mod time;
mod trends;
mod worker;

pub use start::{Mounted, mount};
