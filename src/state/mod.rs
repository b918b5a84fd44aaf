//! The page's contexts. Each has one job, and holds the other contexts that it needs as fields.
//!
//! A component takes the ones that it needs in its first lines, with the `use_` functions.

pub mod account;
pub mod address;
pub mod announcer;
pub mod api;
pub mod cursor;
pub mod decisions;
pub mod deployment;
pub mod dialogs;
pub mod drafts;
pub mod focus;
pub mod history;
pub mod hosts;
pub mod invitations;
pub mod navigation;
pub mod news;
pub mod outages;
pub mod preferences;
pub mod progress;
pub mod prompts;
pub mod redraw;
pub mod relay_documents;
pub mod route;
pub mod selection;
pub mod send_queue;
pub mod session;
pub mod store;
pub mod team_changes;
mod trends;
