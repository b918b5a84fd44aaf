//! When a gate opens.

mod support;

use countersign_core::agent::{self, Gate, GateState, Resolution};
use countersign_core::protocol::kind;
use countersign_core::{Draft, Event, Seconds};
use serde_json::{Value, json};
use support::*;

const DEADLINE: Seconds = T0 + 100;

fn asked() -> Event {
    request("a", T0)
        .tag(&["deadline", &DEADLINE.to_string()])
        .sign(&DEPLOYER)
}

fn approval() -> Event {
    decision(&asked(), "approve", T0 + 1).sign(&ADMIN)
}

fn gate_after(events: &[Event], now: Seconds) -> Gate {
    let mut gate = Gate::new(&asked(), trust().admins.listed());
    for event in events {
        gate.hear(event.clone(), now);
    }
    assert_eq!(
        gate.outcome().is_some_and(|outcome| outcome.approved),
        gate.state() == GateState::Released
    );
    gate
}

#[test]
fn an_approval_releases_up_to_the_deadline_and_never_after() {
    assert_eq!(
        gate_after(&[approval()], DEADLINE).state(),
        GateState::Released
    );
    assert_eq!(
        gate_after(&[approval()], DEADLINE + 1).state(),
        GateState::TooLate
    );
}

#[test]
fn a_gate_that_slept_past_its_deadline_stays_shut_though_the_clock_goes_back() {
    let mut gate = gate_after(&[approval()], T0 + 2);
    gate.advance(DEADLINE + 1);
    gate.advance(T0 + 2);
    assert!(!gate.outcome().unwrap().approved);
}

#[test]
fn an_approval_dated_after_the_deadline_releases_nothing() {
    let gate = gate_after(
        &[decision(&asked(), "approve", DEADLINE + 1).sign(&ADMIN)],
        T0 + 2,
    );
    assert_eq!(
        (gate.state(), gate.outcome().unwrap().late),
        (GateState::TooLate, true)
    );
}

#[test]
fn a_conflict_releases_nothing() {
    for refusal in [
        decision(&asked(), "reject", T0 + 2),
        superseding(&asked(), &approval(), "reject", T0 + 2),
    ] {
        let gate = gate_after(&[approval(), refusal.sign(&ADMIN2)], T0 + 3);
        assert_eq!(
            (gate.state(), gate.outcome().unwrap().resolution),
            (GateState::Refused, Resolution::Conflict)
        );
    }
}

#[test]
fn a_request_that_its_agent_withdrew_or_replaced_releases_nothing() {
    let by_address = Draft::new(kind::DELETION, T0, "")
        .tag(&["a", &format!("31402:{}:a", DEPLOYER.public_key())]);
    for (draft, state) in [
        (agent::withdrawal(asked().id, T0), GateState::Withdrawn),
        (by_address, GateState::Withdrawn),
        (request("a", T0 + 1), GateState::Replaced),
    ] {
        assert_eq!(
            gate_after(&[draft.sign(&DEPLOYER), approval()], T0 + 3).state(),
            state
        );
        assert_eq!(
            gate_after(&[draft.sign(&STRANGER), approval()], T0 + 3).state(),
            GateState::Released
        );
    }
}

#[test]
fn only_a_pinned_admin_is_heard() {
    assert_eq!(
        gate_after(&[decision(&asked(), "approve", T0).sign(&STRANGER)], T0).state(),
        GateState::Waiting
    );
}

#[test]
fn the_outcome_of_an_amendment_has_its_diff() {
    let amendment = with(
        decision(&asked(), "amend", T0),
        "diff",
        "amount: 1000 -> 10",
    )
    .sign(&ADMIN);
    let outcome = gate_after(&[amendment], T0).outcome().unwrap();
    assert_eq!(
        (outcome.resolution, outcome.argument.as_deref()),
        (Resolution::Denied, Some("amount: 1000 -> 10"))
    );
}

#[test]
fn a_gate_listens_for_all_that_could_open_or_shut_it() {
    let gate = gate_after(&[], T0);
    let id = asked().id.to_hex();
    let agent = DEPLOYER.public_key().to_hex();
    let parsed = |filter: String| serde_json::from_str::<Value>(&filter).unwrap();
    assert_eq!(parsed(gate.filter()), json!({"kinds": [31403], "#e": [id]}));

    let filters = gate.all_filters().into_iter();
    let filters: Vec<Value> = filters
        .map(|filter| parsed(filter.json().to_string()))
        .collect();
    assert_eq!(
        filters,
        [
            json!({"kinds": [31403, 5], "#e": [id]}),
            json!({"kinds": [5], "authors": [agent], "#a": [format!("31402:{agent}:a")]}),
            json!({"kinds": [31402], "authors": [agent], "#d": ["a"], "since": T0}),
        ]
    );
}
