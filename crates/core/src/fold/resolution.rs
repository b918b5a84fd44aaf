//! The one answer to "was it approved?".
//!
//! [`resolve`] is a function of the set of decisions on one request. The page, the gate, the server and `verify` all
//! reach it through `Fold::verdict`, so they can differ only in which events they hold.

use std::fmt;
use std::sync::Arc;

use super::deciders::Deciders;
use crate::protocol::decision::{Action, Decision};
use crate::protocol::request::Request;
use crate::{PublicKey, keys};

/// What the decisions on a request add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resolution {
    /// Nobody has approved or refused it.
    Open,
    Approved,
    /// It was rejected, amended, or closed with any other action but `approve`.
    Denied,
    /// It has both an approval and a refusal. This is never an approval.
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
    /// The decision that stands.
    pub decision: Arc<Decision>,
    /// That decision is dated after the request's deadline.
    pub is_late: bool,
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
        format!("{}{late}{corrected}", self.resolution.word())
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
        matches!(self, Self::Stands | Self::Agrees | Self::Conflicts)
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Stands => "Stands",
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

/// `decisions` are all those held on `request`, earliest first.
pub(super) fn resolve(
    request: &Request,
    decisions: &[Arc<Decision>],
    deciders: Deciders,
) -> Verdict {
    let faults: Vec<Option<Fault>> = decisions
        .iter()
        .map(|each| fault(request, each, decisions, deciders))
        .collect();
    let counted: Vec<&Arc<Decision>> = decisions
        .iter()
        .zip(&faults)
        .filter(|(each, fault)| counts(each, **fault))
        .map(|(each, _)| each)
        .collect();
    let is_superseded = |earlier: &Decision| {
        counted
            .iter()
            .any(|later| supersedes(later, earlier, decisions, deciders))
    };
    let in_force: Vec<&Arc<Decision>> = counted
        .iter()
        .copied()
        .filter(|each| each.closes() && !is_superseded(each))
        .collect();

    let approval = in_force.iter().copied().find(|each| each.approves());
    let refusal = in_force.iter().copied().find(|each| each.refuses());
    let standing = match (approval, refusal) {
        (None, None) => None,
        (Some(approval), None) => Some((Resolution::Approved, approval)),
        (None, Some(refusal)) => Some((Resolution::Denied, refusal)),
        (Some(_), Some(_)) => {
            standing_in_conflict(&in_force, decisions).map(|each| (Resolution::Conflict, each))
        }
    };

    let mark = |decision: &Decision, fault: Option<Fault>| match standing {
        _ if !counts(decision, fault) => Mark::Void,
        _ if is_superseded(decision) => Mark::Superseded,
        Some((_, stands)) if stands.id == decision.id => Mark::Stands,
        Some((_, stands)) if says_the_same(stands, decision) => Mark::Agrees,
        _ if decision.closes() => Mark::Conflicts,
        _ => Mark::Remark,
    };
    let judged = |(decision, fault): (&Arc<Decision>, Option<Fault>)| Judged {
        mark: mark(decision, fault),
        decision: decision.clone(),
        fault,
    };
    Verdict {
        history: decisions.iter().zip(faults).map(judged).collect(),
        ruling: standing.map(|(resolution, decision)| Ruling {
            resolution,
            decision: decision.clone(),
            is_late: request.is_past_deadline(decision.created_at),
        }),
    }
}

fn fault(
    request: &Request,
    decision: &Decision,
    held: &[Arc<Decision>],
    deciders: Deciders,
) -> Option<Fault> {
    if let Some(fault) = deciders.fault(request, decision) {
        return Some(fault);
    }
    if decision.lacks_argument {
        return decision.action.map(Fault::LacksArgument);
    }
    if decision.supersedes.is_some() && !decision.has_reason {
        return Some(Fault::SupersedesWithoutReason);
    }
    if target(decision, held)
        .is_some_and(|target| !deciders.may_supersede(&decision.signer, &target.signer))
    {
        return Some(Fault::SupersedesWithoutRight);
    }
    None
}

/// Someone who oversteps to say no has still said no.
fn counts(decision: &Decision, fault: Option<Fault>) -> bool {
    match fault {
        None => true,
        Some(Fault::SupersedesWithoutRight) => decision.refuses(),
        Some(_) => false,
    }
}

/// The decision that this one claims to supersede, if it is held.
fn target<'a>(decision: &Decision, held: &'a [Arc<Decision>]) -> Option<&'a Arc<Decision>> {
    let id = decision.supersedes?;
    held.iter().find(|each| each.id == id)
}

/// Other relays delete what is superseded. Without its target, a decision supersedes all its signer's earlier ones.
fn supersedes(
    later: &Decision,
    earlier: &Decision,
    held: &[Arc<Decision>],
    deciders: Deciders,
) -> bool {
    match later.supersedes {
        None => false,
        Some(id) if id == earlier.id => deciders.may_supersede(&later.signer, &earlier.signer),
        Some(_) => {
            earlier.order() < later.order()
                && target(later, held).is_none()
                && deciders.is_same_person(&later.signer, &earlier.signer)
        }
    }
}

fn says_the_same(a: &Decision, b: &Decision) -> bool {
    a.action == b.action && a.statement().argument == b.statement().argument
}

/// Which decision a conflict names. It is a conflict either way.
///
/// 1. The last one that overrules: it claims to supersede someone else's decision, or one that is not held. An
///    approval is passed over if it would hide another signer's refusal.
/// 2. Otherwise the first. A correction takes the date of the decision that it corrects.
fn standing_in_conflict<'a>(
    in_force: &[&'a Arc<Decision>],
    held: &[Arc<Decision>],
) -> Option<&'a Arc<Decision>> {
    let overrules = |decision: &Arc<Decision>| {
        corrections(decision, held)
            .last()
            .is_some_and(|first| first.supersedes.is_some())
    };
    let hides_refusal = |decision: &Decision| {
        decision.approves()
            && in_force
                .iter()
                .any(|other| other.refuses() && other.signer != decision.signer)
    };
    let first_closing = |decision: &Arc<Decision>| {
        corrections(decision, held)
            .filter(|each| each.closes())
            .last()
            .map(|first| first.order())
    };
    let candidates = || in_force.iter().copied();
    let overruling = candidates().rfind(|each| overrules(each) && !hides_refusal(each));
    overruling.or_else(|| candidates().min_by_key(|each| (overrules(each), first_closing(each))))
}

/// A decision, and then each of its signer's own that it supersedes in turn.
fn corrections<'a>(
    decision: &'a Arc<Decision>,
    held: &'a [Arc<Decision>],
) -> impl Iterator<Item = &'a Arc<Decision>> {
    std::iter::successors(Some(decision), |later| {
        target(later, held).filter(|earlier| earlier.signer == later.signer)
    })
}
