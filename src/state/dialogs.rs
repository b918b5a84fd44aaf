//! Which dialog is open. There is one at a time.

use countersign_core::receipt::Proof;
use countersign_core::team::Person;

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialog {
    Help,
    Preferences,
    Bulk,
    Receipt,
    Person,
    Rule,
}

pub struct CheckedReceipt {
    pub file_name: String,
    /// What it proves, or the words for why it proves nothing.
    pub proof: Result<Proof, String>,
}

#[derive(Default)]
pub struct Dialogs {
    pub open: RwSignal<Option<Dialog>>,
    /// What [`Dialog::Receipt`] shows.
    pub receipt: RwSignal<Option<CheckedReceipt>>,
    /// What [`Dialog::Person`] starts from.
    pub person: StoredValue<Option<Person>>,
    /// The place of the rule that [`Dialog::Rule`] changes. Nothing for a new one.
    pub rule: StoredValue<Option<usize>>,
}

pub fn use_dialogs() -> &'static Dialogs {
    expect_context()
}
