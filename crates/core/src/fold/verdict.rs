//! What [`resolve`](super::resolution::resolve) gives: a request's resolution, and the part that each decision plays.

use std::fmt;
use std::sync::Arc;

use super::Tally;
use crate::edits::Edits;
use crate::protocol::decision::{Action, Decision};
use crate::{PublicKey, keys};

/// What the decisions on a request add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolution {
    /// Nobody has refused it, and it has fewer approvals than it needs.
    Open,
    Approved,
    /// It was rejected, amended, or closed with any other action but `approve`.
    Denied,
    /// It is both approved and refused, or approved with two different sets of edits. This is never an approval.
    Conflict,
}

impl Resolution {
    /// `open`, `approved`, `denied` or `conflict`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Approved => "approved",
            Self::Denied => "denied",
            Self::Conflict => "conflict",
        }
    }
}

/// How a request was decided.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Anything but `Open`.
    pub resolution: Resolution,
    /// The decision that stands. Of several approvals, the one that met the requirements.
    pub decision: Arc<Decision>,
    /// That decision is dated after the request's deadline.
    pub is_late: bool,
    /// What the agent is to act on in place of what it asked. Only an approval has any.
    pub edits: Edits,
}

impl Ruling {
    pub fn is_approval_in_time(&self) -> bool {
        self.resolution == Resolution::Approved && !self.is_late
    }

    /// Whether it takes the place of an earlier decision, on which the agent may have acted.
    pub fn is_correction(&self) -> bool {
        self.decision.supersedes.is_some()
    }

    /// Such as `approved`, or `denied, late, corrected`.
    pub fn summary(&self) -> String {
        let late = if self.is_late { ", late" } else { "" };
        let corrected = if self.is_correction() {
            ", corrected"
        } else {
            ""
        };
        let edited = if self.edits.is_empty() {
            ""
        } else {
            " with edits"
        };
        format!("{}{edited}{late}{corrected}", self.resolution.word())
    }

    /// The action of the decision that stands, such as `amend`.
    pub fn action(&self) -> &'static str {
        self.decision.action.map_or("", Action::word)
    }

    /// The action, or `conflict` where no single action tells the truth.
    pub fn word(&self) -> &'static str {
        if self.resolution == Resolution::Conflict {
            self.resolution.word()
        } else {
            self.action()
        }
    }
}

/// The part that one decision plays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Stands,
    /// An approval that is one of several which are needed.
    Counts,
    /// An approval whose set did not meet the requirements before the request was decided.
    FallsShort,
    Agrees,
    /// It differs from the one that stands, and the agent may have acted on either.
    Conflicts,
    Superseded,
    /// It closes nothing: a delegation, or a word such as `defer`.
    Remark,
    /// Its fault keeps it from counting.
    Void,
}

impl Mark {
    pub fn is_in_force(self) -> bool {
        !matches!(self, Self::Superseded | Self::Remark | Self::Void)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Stands => "Stands",
            Self::Counts => "Counts",
            Self::FallsShort => "Not enough",
            Self::Agrees => "Agrees",
            Self::Conflicts => "Conflict",
            Self::Superseded => "Superseded",
            Self::Remark => "Leaves it open",
            Self::Void => "Does not count",
        }
    }
}

/// What is wrong with a decision, given its request and the other decisions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    OwnRequest,
    AskedAfterSignerLeft,
    NotAnApprover,
    SignedAfterLeaving,
    /// The version of the team that judges the request is not held. The decision may yet count.
    TeamUnknown,
    LacksArgument(Action),
    SupersedesWithoutReason,
    SupersedesWithoutRight,
    BadNeed,
    BadEdits,
    OutsideGroups,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OwnRequest => f.write_str("Nobody decides their own request."),
            Self::AskedAfterSignerLeft => {
                f.write_str("Its signer was no admin any more when the request was made.")
            }
            Self::NotAnApprover => {
                f.write_str("Its signer is no approver in the team that judges this request.")
            }
            Self::SignedAfterLeaving => {
                f.write_str("It is dated after its signer stopped being an approver.")
            }
            Self::TeamUnknown => {
                f.write_str("The version of the team that judges this request is missing.")
            }
            Self::BadNeed => {
                f.write_str("The request's `need` cannot be read, so it can only be rejected.")
            }
            Self::BadEdits => {
                f.write_str("An approval may change only an editable field, and not its type.")
            }
            Self::OutsideGroups => {
                f.write_str("This request needs approvals from a group that the signer is not in.")
            }
            Self::LacksArgument(action) => {
                write!(
                    f,
                    "To {}, its content needs `{}`.",
                    action.word(),
                    action.extra_keys().join("` and `")
                )
            }
            Self::SupersedesWithoutReason => f.write_str("A superseding decision needs a reason."),
            Self::SupersedesWithoutRight => f.write_str(
                "A decision can be superseded only by its signer, or an approver's by an owner.",
            ),
        }
    }
}

/// A decision in a request's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judged {
    pub decision: Arc<Decision>,
    pub mark: Mark,
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Nothing while the request is open.
    pub ruling: Option<Ruling>,
    /// Earliest first.
    pub history: Vec<Judged>,
    /// One for each set of edits that has an approval in force, the closest first.
    pub tallies: Vec<Tally>,
}

impl Verdict {
    pub fn resolution(&self) -> Resolution {
        self.ruling
            .as_ref()
            .map_or(Resolution::Open, |ruling| ruling.resolution)
    }

    /// The person whom the newest delegation names.
    pub fn delegate(&self) -> Option<PublicKey> {
        let delegates = |each: &&Judged| {
            each.mark == Mark::Remark && each.decision.action == Some(Action::Delegate)
        };
        let newest = self.history.iter().rfind(delegates)?;
        keys::from_hex(&newest.decision.statement().argument?)
    }
}
