//! One panel in the store, as memos.

use std::sync::Arc;

use countersign_core::json::Json;
use countersign_core::protocol::Address;
use countersign_core::protocol::definition::{Capability, Definition, Schema};
use leptos::prelude::*;

use crate::state::account::use_account;
use crate::state::store::use_store;

/// One panel's parts. Each memo wakes only the views of what has changed.
#[derive(Clone, Copy)]
pub struct LivePanel {
    pub address: StoredValue<Address>,
    pub definition: Memo<Arc<Definition>>,
    pub keys: Memo<Vec<String>>,
    /// Shown on its own page, and not as a card.
    pub in_full: bool,
}

impl LivePanel {
    pub fn new(address: Address, in_full: bool) -> Option<Self> {
        let store = use_store();
        let first = store.peek(|fold| fold.panel(&address)?.definition().cloned())?;
        let address = StoredValue::new(address);
        let definition = Memo::new(move |_| {
            store
                .panel(&address.read_value(), |panel| panel.definition().cloned())
                .unwrap_or_else(|| first.clone())
        });
        let keys = Memo::new(move |_| {
            store
                .panel(&address.read_value(), |panel| {
                    Some(panel.keys().into_iter().map(str::to_owned).collect())
                })
                .unwrap_or_default()
        });
        Some(Self {
            address,
            definition,
            keys,
            in_full,
        })
    }

    pub fn value(self, key: &str) -> Option<Arc<Json>> {
        use_store().panel(&self.address.read_value(), |panel| {
            panel.value(key).cloned()
        })
    }

    pub fn is(self, schema: Schema) -> bool {
        self.definition.read().schema == Some(schema)
    }

    pub fn can(self, capability: Capability) -> bool {
        self.definition.read().can(capability)
    }

    /// Names one of the panel's text boxes, for keeping what this account types in it.
    pub fn box_name(self, part: &str) -> String {
        let account = use_account()
            .get_untracked()
            .map(|key| key.to_hex())
            .unwrap_or_default();
        format!("{part} of {} by {account}", *self.address.read_value())
    }

    /// An enum's values, where the state lists them.
    pub fn options(self, field: &str) -> Vec<Json> {
        self.value(&format!("{field}_options"))
            .map(|options| {
                options
                    .items()
                    .iter()
                    .filter(|option| option.is_scalar())
                    .take(100)
                    .cloned()
                    .collect()
            })
            .unwrap_or_default()
    }
}
