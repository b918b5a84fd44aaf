//! What an admin can do with a request.

use crate::json::Json;
use crate::keys;
use crate::protocol::words;

words!(Action {
    Approve = "approve",
    Reject = "reject",
    Amend = "amend",
    Delegate = "delegate",
    Promote = "promote",
    Precedent = "precedent",
    Demote = "demote",
});

impl Action {
    /// The keys of content that carry this action's argument. All hold the same value.
    pub fn extra_keys(self) -> &'static [&'static str] {
        match self {
            Self::Approve | Self::Reject => &[],
            Self::Amend => &["diff"],
            Self::Delegate => &["delegate_to"],
            Self::Promote => &["pattern_id", "iri"],
            Self::Precedent => &["scope"],
            Self::Demote => &["iri"],
        }
    }

    pub fn closes(self) -> bool {
        self != Self::Delegate
    }

    /// These are all that is offered where more is needed than any one approver.
    pub fn is_basic(self) -> bool {
        matches!(self, Self::Approve | Self::Reject | Self::Delegate)
    }

    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Approve => "Approved",
            Self::Reject => "Rejected",
            Self::Amend => "Amended",
            Self::Delegate => "Delegated",
            Self::Promote => "Promoted",
            Self::Precedent => "Set as precedent",
            Self::Demote => "Demoted",
        }
    }

    /// Every action that closes a request without approving it is a refusal.
    pub(super) fn refuses(self) -> bool {
        self.closes() && self != Self::Approve
    }

    /// The argument in a decision's content, if it is one that the action can use.
    pub(super) fn argument(self, content: &Json) -> Option<&str> {
        let mut written = self.extra_keys().iter().filter_map(|key| content.text(key));
        let argument = written.find(|text| !text.trim().is_empty())?;
        if self == Self::Delegate && keys::from_hex(argument).is_none() {
            return None;
        }
        Some(argument)
    }

    pub(super) fn lacks_argument(self, content: &Json) -> bool {
        !self.extra_keys().is_empty() && self.argument(content).is_none()
    }
}
