//! One panel in the store, as memos.

use std::sync::Arc;

use countersign_core::json::{self, Json};
use countersign_core::protocol::Address;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::definition::{Capability, Definition, Field, FieldType, Schema};

use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::capitalized;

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

    /// The latest presses of its buttons, earliest first.
    pub fn presses(self) -> Vec<Arc<Decision>> {
        let store = use_store();
        let presses = store.panel(&self.address.read_value(), |panel| {
            store.read(&[Topic::Requests], |fold| {
                Some(fold.presses(panel).cloned().collect())
            })
        });
        presses.unwrap_or_default()
    }

    /// The name under which a typed reply is kept.
    pub fn reply_name(self) -> String {
        self.draft_name("reply")
    }

    /// The same for an edit. What was typed for a field of another type does not carry over.
    pub fn edit_name(self, field: &Field) -> String {
        let field_type = field.field_type.map_or("", FieldType::word);
        self.draft_name(&format!("field.{field_type}.{}", field.name))
    }

    fn draft_name(self, part: &str) -> String {
        let address = self.address.read_value().to_string();
        format!("{}.{part}", json::quote(&address))
    }

    /// The declared field whose values the state lists under `key`.
    pub fn field_with_options(self, key: &str) -> Option<Field> {
        let name = key.strip_suffix("_options")?;
        self.definition.read().field(name).cloned()
    }

    /// The field under `key`. One that is not declared gets a label from its key.
    pub fn field(self, key: &str) -> Field {
        if let Some(declared) = self.definition.read().field(key) {
            return declared.clone();
        }
        let label = match self.field_with_options(key) {
            Some(field) => format!("{} choices", field.label),
            None => capitalized(&key.replace('_', " ")),
        };
        Field {
            label,
            ..Field::undeclared(key)
        }
    }

    /// An enum's values, where the state lists them.
    pub fn options(self, field: &str) -> Vec<Json> {
        self.value(&format!("{field}_options"))
            .map(|options| {
                options
                    .items()
                    .iter()
                    .filter(|option| option.is_scalar())
                    .cloned()
                    .collect()
            })
            .unwrap_or_default()
    }
}
