//! What a panel's table holds, whichever layout draws it.

use std::sync::Arc;

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Capability, Field};
use countersign_core::table::{Row, Sift};

use super::live_panel::LivePanel;
use crate::prelude::*;
use crate::state::account::use_account;

/// The state of one table. It outlives every update of the rows.
#[derive(Clone, Copy)]
pub struct Table {
    pub panel: LivePanel,
    pub columns: Memo<Vec<Field>>,
    pub all: Memo<Vec<Row>>,
    /// The rows that pass the search and filters, sorted.
    pub sifted: Memo<Vec<Row>>,
    /// Those of them on this page.
    pub shown: Memo<Vec<Row>>,
    pub sift: RwSignal<Sift>,
    /// By their identities.
    pub selected: RwSignal<Vec<String>>,
}

impl Table {
    pub fn selects(self) -> bool {
        self.panel.can(Capability::BulkAction) && use_account().approver().is_some()
    }

    pub fn row(self, key: String) -> Memo<Option<Arc<Json>>> {
        Memo::new(move |_| {
            self.shown
                .read()
                .iter()
                .find(|row| row.key == key)
                .map(|row| row.value.clone())
        })
    }

    pub fn identity(self, key: &str) -> Option<String> {
        self.shown
            .read()
            .iter()
            .find(|row| row.key == key)
            .map(|row| row.identity.clone())
    }

    pub fn column(self, name: String) -> Memo<Field> {
        Memo::new(move |_| {
            let definition = self.panel.definition.read();
            let declared = definition.field(&name).cloned();
            declared.unwrap_or_else(|| Field::undeclared(&name))
        })
    }
}
