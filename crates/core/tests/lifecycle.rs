//! Signs of life, restart loops, and why an agent ended.

mod support;

use countersign_core::fold::{Fold, Listening, Presence};
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::relay::Phase;
use countersign_core::{Event, Seconds, agent};
use serde_json::{Value, json};
use support::relay::{World, settings};
use support::*;

fn report(what: &str, at: Seconds, more: Value) -> Event {
    let key = DEPLOYER.public_key();
    let mut draft = agent::report(what, &key, &key, "general", at);
    let mut content: Value = serde_json::from_str(&draft.content).unwrap();
    content
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    draft.content = content.to_string();
    draft.sign(&DEPLOYER)
}

fn promise() -> Event {
    report("started", T0, json!({ "heartbeat_secs": 30 }))
}

fn listening_to(stored: Vec<Event>) -> World {
    let mut world = World::new(0, &settings(json!({})), stored);
    world.run(1000);
    assert_eq!(world.phase(), Phase::Live);
    world
}

fn presence_after(world: &mut World, seconds: Seconds) -> Option<Presence> {
    world.run(seconds * 1000);
    // The worker sends this after any frame.
    if let Some(message) = world.feed.changed_sync() {
        world.tell_page(message);
    }
    world.fold.advance(world.now / 1000);
    world.fold.presence(&DEPLOYER.public_key())
}

fn silent_since(since: Seconds, or_earlier: bool) -> Option<Presence> {
    Some(Presence::Silent { since, or_earlier })
}

#[test]
fn an_agent_is_silent_after_three_periods_of_listening_and_no_sooner() {
    let mut world = listening_to(vec![promise()]);
    assert_eq!(presence_after(&mut world, 85), Some(Presence::Unconfirmed));
    assert_eq!(presence_after(&mut world, 10), silent_since(NOW, true));

    let heard_at = world.now / 1000;
    // The agent's clock is slow.
    let sign = agent::sign_of_life(heard_at - 600).sign(&DEPLOYER);
    world.publish(&sign);
    assert_eq!(presence_after(&mut world, 85), Some(Presence::Heard));
    world.publish(&sign);
    assert_eq!(
        presence_after(&mut world, 10),
        silent_since(heard_at, false)
    );
    let day = world.fold.day(&DEPLOYER.public_key());
    assert_eq!(
        day.last().map(|span| (span.status, span.from)),
        Some((AgentStatus::Unknown, heard_at))
    );
}

#[test]
fn a_page_that_was_offline_or_asleep_has_not_been_listening() {
    let mut world = listening_to(vec![promise()]);
    presence_after(&mut world, 60);
    world.hang_up();
    assert_eq!(presence_after(&mut world, 60), Some(Presence::Unconfirmed));

    let mut world = listening_to(vec![promise()]);
    world.now += 3_600_000;
    assert_eq!(presence_after(&mut world, 0), Some(Presence::Unconfirmed));
    assert_eq!(presence_after(&mut world, 60), Some(Presence::Unconfirmed));
    assert!(matches!(
        presence_after(&mut world, 40),
        Some(Presence::Silent { .. })
    ));
}

#[test]
fn only_the_agents_own_live_sign_counts() {
    let stored_sign = agent::sign_of_life(NOW).sign(&DEPLOYER);
    let mut world = listening_to(vec![promise(), stored_sign]);
    presence_after(&mut world, 60);
    for other in [&BILLER, &STRANGER, &ADMIN] {
        world.publish(&agent::sign_of_life(NOW + 60).sign(other));
    }
    assert_eq!(presence_after(&mut world, 40), silent_since(NOW, true));
    assert!(world.fold.problems().is_empty());
}

#[test]
fn signs_of_life_make_no_row_and_are_not_cached() {
    let mut world = listening_to(vec![promise()]);
    world.feed.take_unsaved();
    world.publish(&agent::sign_of_life(NOW).sign(&DEPLOYER));
    assert_eq!(presence_after(&mut world, 1), Some(Presence::Heard));
    let unsaved = world.feed.take_unsaved().events;
    assert!(unsaved.log.is_empty() && unsaved.loose.is_empty());
    assert_eq!(world.fold.lifecycle_rows()[0].reports().len(), 1);
}

#[test]
fn a_promise_lasts_until_the_process_ends_or_another_starts() {
    let is_silent_after = |later: &[(&str, Value)]| {
        let dated = later
            .iter()
            .zip(T0 + 1..)
            .map(|((what, more), at)| report(what, at, more.clone()));
        let events: Vec<Event> = dated.chain([promise()]).collect();
        let mut fold = fold_of(&events);
        fold.set_listening(Some(Listening {
            since: T0,
            confirmed_at: NOW,
        }));
        fold.is_silent(&DEPLOYER.public_key())
    };
    assert!(is_silent_after(&[("turn_cancelled", json!({}))]));
    assert!(!is_silent_after(&[("stopped", json!({}))]));
    assert!(!is_silent_after(&[("started", json!({}))]));
    for no_period in [json!(0), json!(-1), json!("30"), json!(1e300)] {
        assert!(!is_silent_after(&[(
            "started",
            json!({ "heartbeat_secs": no_period })
        )]));
    }
}

/// Ten seconds apart, and ending now.
fn fold_after(types: &str) -> Fold {
    let dated = types
        .rsplit(' ')
        .zip(0..)
        .map(|(what, age)| report(what, NOW - age * 10, json!({})));
    fold_of(&dated.collect::<Vec<_>>())
}

#[test]
fn runs_that_end_in_order_are_no_restart_loop() {
    let is_looping = |types| fold_after(types).is_looping(&DEPLOYER.public_key());
    let three_runs = "started stopped started stopped started stopped";
    assert!(!is_looping(three_runs));
    assert_eq!(fold_after(three_runs).lifecycle_rows()[0].restarts(), 0);
    assert!(!is_looping("started stopped started shutdown started"));
    assert!(!is_looping(
        "started crashed restarted crashed restarted stopped"
    ));
    assert!(is_looping("started crashed restarted crashed restarted"));
    assert!(is_looping(
        "started crashed started crashed started crashed"
    ));
    assert!(is_looping("started started started"));
}

#[test]
fn a_report_says_why_in_whatever_form_it_gives() {
    let cause = |more| {
        let fold = fold_of(&[report("crashed", T0, more)]);
        fold.status_report(&DEPLOYER.public_key())
            .unwrap()
            .cause
            .clone()
    };
    assert_eq!(cause(json!({ "exit_code": 3 })).unwrap(), "exit code 3");
    let killed = json!({ "signal": 9, "exit_code": null, "reason": "out of memory" });
    assert_eq!(cause(killed).unwrap(), "signal 9, out of memory");
    assert_eq!(cause(json!({ "reason": [" "], "signal": "" })), None);
}
