//! Cases and decisions in the API's shapes, read from the same fold as the page's.

use std::cmp::Reverse;
use std::sync::Arc;

use countersign_core::EventId;
use countersign_core::protocol::decision::{Action, Decision};
use countersign_core::protocol::request::Request;
use countersign_core::registry::{Mark, Registry, State};
use serde_json::{Value, json};

/// Each case's standing request. The latest comes first.
pub fn standing(fold: &Registry) -> Vec<&Arc<Request>> {
    let mut requests: Vec<_> = fold.pending().chain(fold.closed()).collect();
    requests.sort_by_key(|request| Reverse(request.recency()));
    requests
}

pub fn state(fold: &Registry, request: &Request) -> &'static str {
    match fold.state(request) {
        State::Decided(decision) => match decision.action {
            Some(Action::Promote) => "promoted",
            Some(Action::Precedent) => "precedent",
            _ => "decided",
        },
        State::Pending if fold.verdict(request).delegate().is_some() => "delegated",
        State::Pending
            if fold.versions(&request.case).iter().any(|earlier| fold.verdict(earlier).standing.is_some()) =>
        {
            "reopened"
        }
        State::Pending => "open",
        State::Withdrawn(_) | State::Expired(_) | State::Replaced => "closed",
    }
}

pub fn case(fold: &Registry, request: &Request) -> Value {
    let (body, verdict) = (request.body(), fold.verdict(request));
    let last_decision = verdict.history.last().map(|(decision, _)| decision.created_at);
    json!({
        "id": request.case.d,
        "category": request.category,
        "subject_kind": body.subject_kind,
        "subject_id": body.subject_id.unwrap_or_default(),
        "title": body.title,
        "summary": body.reasoning,
        "state": state(fold, request),
        "priority": request.priority.word(),
        "created_by": request.case.author,
        "assigned_to": verdict.delegate(),
        "nostr_event_id": request.id,
        "created_at": fold.versions(&request.case).first().map(|first| first.created_at),
        "updated_at": last_decision.unwrap_or(0).max(request.created_at),
    })
}

/// Every version of a case, oldest first, each as the JSON text that was signed.
pub fn versions(fold: &Registry, request: &Request) -> Value {
    fold.versions(&request.case).iter().map(|version| &*version.raw).collect()
}

/// The decisions on every version of the cases with this id, or of all cases. The latest comes first.
pub fn decisions(fold: &Registry, case_id: Option<&str>, offset: usize, limit: usize) -> Vec<Value> {
    let cases = standing(fold).into_iter().filter(|request| case_id.is_none_or(|id| request.case.d == id));
    let on = |version| {
        fold.verdict(version)
            .history
            .into_iter()
            .filter(|(_, mark)| !matches!(mark, Mark::Faulty(_)))
            .map(move |(decision, _)| (decision, version))
    };
    let mut all: Vec<_> =
        cases.flat_map(|request| fold.versions(&request.case)).flat_map(|version| on(&**version)).collect();
    all.sort_by_key(|(decision, _)| Reverse(decision.order()));
    all.iter().skip(offset).take(limit).map(|(decision, version)| describe(fold, decision, version)).collect()
}

fn describe(fold: &Registry, decision: &Decision, request: &Request) -> Value {
    let short = |id: EventId| format!("dec-{}", &id.to_hex()[..16]);
    let mut history = fold.verdict(request).history.into_iter();
    let successor =
        history.rfind(|(later, mark)| later.supersedes == Some(decision.id) && !matches!(mark, Mark::Faulty(_)));
    let statement = decision.statement();
    json!({
        "decision_id": short(decision.id),
        "case_id": request.case.d,
        "outcome": statement.action,
        "outcome_detail": statement.argument,
        "broker_pubkey": decision.signer,
        "reasoning": statement.reason,
        "prior_decision_id": decision.supersedes.map(short),
        "superseded_by": successor.map(|(later, _)| short(later.id)),
        "decided_at": decision.created_at,
        "event": &*decision.raw,
    })
}
