//! The requests that are listed on screen, and those ticked for a bulk review.

use std::sync::Arc;

use countersign_core::EventId;
use leptos::prelude::*;

/// As many as can be read through in one review.
pub const MAX_SELECTED: usize = 200;

#[derive(Default)]
pub struct Selection {
    /// In the order on screen.
    pub listed: RwSignal<Arc<[EventId]>>,
    pub selected: RwSignal<Vec<EventId>>,
}

impl Selection {
    pub fn toggle(&self, id: EventId) {
        let mut selected = self.selected.write();
        if let Some(at) = selected.iter().position(|held| *held == id) {
            selected.remove(at);
        } else if selected.len() < MAX_SELECTED {
            selected.push(id);
        }
    }
}

pub fn use_selection() -> &'static Selection {
    expect_context()
}
