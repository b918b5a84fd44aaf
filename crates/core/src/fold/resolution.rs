//! The one answer to "was it approved?".
//!
//! [`resolve`] is a function of the set of decisions on one request. The page, the gate, the server and `verify` all
//! reach it through `Fold::verdict`, so they can differ only in which events they hold.

use std::sync::Arc;

use super::deciders::Deciders;
use super::{Fault, Judged, Mark, Resolution, Ruling, Tally, Verdict};
use crate::PublicKey;
use crate::edits::Edits;
use crate::json::Json;
use crate::protocol::decision::Decision;
use crate::protocol::request::Request;
use crate::sort::sorted_by;

/// The approvals in force that have one set of edits.
struct Side<'a> {
    tally: Tally,
    approvals: Vec<&'a Arc<Decision>>,
    /// The one with which they met the requirements.
    completed_by: Option<&'a Arc<Decision>>,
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

    let sides = sides(request, &in_force, deciders);
    let completed: Vec<&Arc<Decision>> =
        sides.iter().filter_map(|side| side.completed_by).collect();
    let refusal = in_force.iter().copied().find(|each| each.refuses());
    let standing = match (&completed[..], refusal) {
        ([], None) => None,
        ([approval], None) => Some((Resolution::Approved, *approval)),
        ([], Some(refusal)) => Some((Resolution::Denied, refusal)),
        _ => standing_in_conflict(&in_force, decisions).map(|each| (Resolution::Conflict, each)),
    };

    let mark = |decision: &Arc<Decision>, fault: Option<Fault>| match standing {
        _ if !counts(decision, fault) => Mark::Void,
        _ if is_superseded(decision) => Mark::Superseded,
        _ if !decision.closes() => Mark::Remark,
        None => Mark::Counts,
        Some((_, stands)) => mark_beside(stands, decision, &sides),
    };
    let judged = |(decision, fault): (&Arc<Decision>, Option<Fault>)| Judged {
        mark: mark(decision, fault),
        decision: decision.clone(),
        fault,
    };
    let ruling = |(resolution, decision): (Resolution, &Arc<Decision>)| Ruling {
        resolution,
        decision: decision.clone(),
        is_late: request.is_past_deadline(decision.created_at)
            || (resolution == Resolution::Approved && deciders.took_over_too_late(request)),
        edits: match resolution {
            Resolution::Approved => sides[0].tally.edits.clone(),
            _ => Edits::default(),
        },
    };
    Verdict {
        history: decisions.iter().zip(faults).map(judged).collect(),
        ruling: standing.map(ruling),
        tallies: sides.into_iter().map(|side| side.tally).collect(),
    }
}

/// The closest to meeting its requirements comes first.
fn sides<'a>(
    request: &Request,
    in_force: &[&'a Arc<Decision>],
    deciders: Deciders,
) -> Vec<Side<'a>> {
    let mut sides: Vec<Side> = Vec::new();
    for approval in in_force.iter().copied().filter(|each| each.approves()) {
        let edits = request.edits(approval.edits.as_deref()).unwrap_or_default();
        let at = sides
            .iter()
            .position(|side| side.tally.edits == edits)
            .unwrap_or_else(|| {
                let tally = Tally::new(request, edits, deciders);
                sides.push(Side {
                    tally,
                    approvals: Vec::new(),
                    completed_by: None,
                });
                sides.len() - 1
            });
        let side = &mut sides[at];
        side.tally.add(approval.signer, deciders);
        side.approvals.push(approval);
        if side.tally.is_met() {
            side.completed_by.get_or_insert(approval);
        }
    }
    if sides.len() < 2 {
        return sides;
    }
    sorted_by(sides, |a, b| a.tally.lacks().cmp(&b.tally.lacks()))
}

/// The part of an approval or a refusal that is in force, beside the one that stands.
fn mark_beside(stands: &Arc<Decision>, decision: &Arc<Decision>, sides: &[Side]) -> Mark {
    let side = sides.iter().find(|side| side.approvals.contains(&decision));
    match side.map(|side| (side.completed_by, side.approvals.contains(&stands))) {
        _ if decision.id == stands.id => Mark::Stands,
        None if says_the_same(stands, decision) => Mark::Agrees,
        Some((None, _)) => Mark::FallsShort,
        Some((Some(last), true)) if decision.order() < last.order() => Mark::Counts,
        Some((Some(_), true)) => Mark::Agrees,
        _ => Mark::Conflicts,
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
    let edits = decision.edits.as_deref();
    decision
        .approves()
        .then(|| fault_of_approval(request, edits, &decision.signer, deciders))?
}

/// Why this person's approval with these edits would not count.
pub(super) fn fault_of_approval(
    request: &Request,
    edits: Option<&Json>,
    signer: &PublicKey,
    deciders: Deciders,
) -> Option<Fault> {
    match request.edits(edits) {
        _ if request.terms().bad_need.is_some() => Some(Fault::BadNeed),
        None => Some(Fault::BadEdits),
        Some(edits) => (!Tally::new(request, edits, deciders).can_use(signer, deciders))
            .then_some(Fault::OutsideGroups),
    }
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
