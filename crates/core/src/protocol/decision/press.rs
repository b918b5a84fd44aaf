//! Writing the event for a panel's button. It has a decision's kind, and names the panel's definition.

use super::reason::reason_or_default;
use crate::json::Json;
use crate::protocol::{Address, kind};
use crate::{Draft, EventId, Seconds};

/// A press of a panel's button.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Press {
    pub action: String,
    pub reason: String,
    /// A form's `values`, or the selected `rows`.
    pub attached: Vec<(String, Json)>,
}

impl Press {
    /// Presses and answers share a kind. Content with an `outcome` is an answer.
    pub fn may_be(content: &Json) -> bool {
        content.get("outcome").is_none()
    }

    pub fn draft(&self, panel: &Address, definition: EventId, created_at: Seconds) -> Draft {
        let reasoning = reason_or_default(&self.reason, &self.action);
        let mut content = Json::object([
            ("action", self.action.as_str().into()),
            ("reasoning", reasoning),
        ]);
        for (key, value) in &self.attached {
            content.set(key, value.clone());
        }
        Draft::new(kind::DECISION, created_at, content)
            .tag(&["d", &panel.d])
            .tag(&["e", &definition.to_hex()])
            .tag(&["p", &panel.author.to_hex()])
    }
}
