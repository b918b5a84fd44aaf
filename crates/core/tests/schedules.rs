//! The feed and the outbox against a relay that drops, repeats, shuffles, caps and refuses.

mod support;

use countersign_core::fold::Fold;
use countersign_core::outbox::{Delivery, Entry, Outbox, Step};
use countersign_core::protocol::decision::{Action, Answer};
use countersign_core::relay::{Phase, RelayStatus};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Event, agent};
use serde_json::json;
use support::relay::{Faults, URL, World, settings};
use support::*;

fn requests(count: u64, second: impl Fn(u64) -> u64) -> Vec<Event> {
    (0..count)
        .map(|n| {
            request(&format!("r{n}"), second(n)).sign(if n % 2 == 0 { &DEPLOYER } else { &BILLER })
        })
        .collect()
}

#[test]
fn after_any_schedule_the_view_is_whole_or_says_it_is_not_and_no_decision_is_lost() {
    // Crowded seconds, recent ones, and some that are days old.
    let mut pool = requests(36, |n| [T0, NOW - n, T0 - n * 9000][n as usize % 3]);
    pool.extend(
        pool.clone()
            .iter()
            .step_by(4)
            .map(|asked| decision(asked, "reject", asked.created_at + 1).sign(&ADMIN2)),
    );
    let asked = request("ours", NOW).sign(&DEPLOYER);
    let answer = decision(&asked, "approve", NOW).sign(&ADMIN);
    let settings = settings(json!({}));
    let mut whole = 0;
    for seed in 0..2000 {
        let mut world = World::new(seed, &settings, vec![asked.clone()]);
        let mut rng = fastrand::Rng::with_seed(seed);
        let (stored, mut later): (Vec<Event>, Vec<Event>) = pool
            .iter()
            .filter(|_| rng.u8(..3) > 0)
            .cloned()
            .partition(|event| event.id.as_bytes()[seed as usize % 32] < 160);
        world.stored.extend(stored);
        world.cap = [10, 11, 16, usize::MAX][rng.usize(..4)];
        world.until_is_exclusive = rng.bool();
        world.faults = Faults {
            ignores: rng.u8(..20),
            refuses: rng.u8(..20),
            hangs_up: rng.u8(..10),
            repeats: rng.u8(..30),
            shuffles: rng.bool(),
        };
        while let Some(event) = later.pop() {
            world.run(rng.u64(..3000));
            if rng.u8(..6) == 0 {
                world.hang_up();
            }
            world.publish(&event);
            if world.fold.request(&asked.id).is_some() {
                world.outbox.insert(Entry::new(&answer).unwrap());
            }
        }
        world.faults = Faults::default();
        world.run(90_000);
        for entry in world.outbox.entries() {
            assert_eq!(
                entry.delivery(&world.fold, &[URL.into()]),
                Delivery::Taken,
                "seed {seed}"
            );
            assert!(world.stored.contains(&answer), "seed {seed}");
        }
        if world.phase() != Phase::Incomplete {
            let mut served = Fold::new(trust(), NOW);
            world.stored.iter().for_each(|event| {
                served.apply(&VerifiedEvent {
                    event: event.clone(),
                    arrival: 0,
                    owner: None,
                })
            });
            assert_eq!(
                (world.phase(), view(&world.fold)),
                (Phase::Live, view(&served)),
                "seed {seed}"
            );
            whole += 1;
        }
    }
    assert!(whole > 1900, "only {whole} schedules ended whole");
}

#[test]
fn a_crowded_second_is_split_by_author() {
    for (count, phase, loaded) in [(80, Phase::Live, 80), (120, Phase::Incomplete, 100)] {
        let mut world = World::new(0, &settings(json!({})), requests(count, |_| T0));
        world.cap = 50;
        world.run(10_000);
        assert_eq!(
            (world.phase(), world.fold.figures().pending),
            (phase, loaded)
        );
    }
}

#[test]
fn a_crowded_second_on_a_relay_with_no_cap_is_not_called_incomplete() {
    let mut world = World::new(0, &settings(json!({})), requests(700, |_| T0));
    world.run(10_000);
    assert_eq!(
        (world.phase(), world.fold.figures().pending),
        (Phase::Live, 700)
    );
}

#[test]
fn live_events_that_a_relay_drops_in_a_burst_are_fetched() {
    let mut world = World::new(0, &settings(json!({})), Vec::new());
    world.run(1000);
    for (n, event) in requests(600, |n| NOW - 300 + n / 2).into_iter().enumerate() {
        if (100..150).contains(&n) {
            world.stored.push(event)
        } else {
            world.publish(&event)
        }
    }
    world.run(5000);
    assert_eq!(world.fold.figures().pending, 600);
}

#[test]
fn sixty_channels_stay_under_fifty_frames_in_five_seconds() {
    let channels: Vec<String> = (0..60).map(|n| format!("channel-{n}")).collect();
    let report = agent::report(
        "started",
        &DEPLOYER.public_key(),
        &OWNER.public_key(),
        "channel-59",
        T0,
    )
    .sign(&DEPLOYER);
    let mut world = World::new(0, &settings(json!({ "channels": channels })), vec![report]);
    world.run(15_000);
    assert_eq!(
        (world.phase(), world.fold.lifecycle_rows().len()),
        (Phase::Live, 1)
    );
    assert!(
        world.heard.len() > 60
            && world
                .heard
                .windows(51)
                .all(|frames| frames[50].0 - frames[0].0 > 5000)
    );
}

#[test]
fn a_withdrawal_that_was_never_delivered_is_found_by_the_probe() {
    let asked = request("a", T0).sign(&DEPLOYER);
    let mut world = World::new(0, &settings(json!({})), vec![asked.clone()]);
    world.run(1000);
    world
        .stored
        .push(agent::withdrawal(asked.id, NOW).sign(&DEPLOYER));
    world.run(30_000);
    assert_eq!(
        (world.phase(), world.fold.figures().pending),
        (Phase::Live, 0)
    );
}

#[test]
fn setting_the_clock_back_stalls_nothing() {
    let asked = request("a", T0).sign(&DEPLOYER);
    let mut world = World::new(0, &settings(json!({})), vec![asked.clone()]);
    world.run(600_000);
    world.now -= 600_000;
    world
        .outbox
        .insert(Entry::new(&decision(&asked, "approve", NOW).sign(&ADMIN)).unwrap());
    world.run(10_000);
    assert_eq!(world.fold.figures().pending, 0);
}

#[test]
fn a_relay_that_refuses_the_probe_is_not_called_live() {
    let mut world = World::new(0, &settings(json!({})), Vec::new());
    world.run(1000);
    world.faults.refuses = 100;
    world.run(30_000);
    assert_eq!(world.phase(), Phase::Incomplete);
    for _ in 0..600 {
        world.run(100);
        assert_eq!(
            world.phase(),
            Phase::Incomplete,
            "a known refusal is no reason to reconnect"
        );
    }
}

#[test]
fn a_backdated_request_that_the_probe_cannot_see_is_found_by_a_sweep() {
    let mut world = World::new(0, &settings(json!({})), requests(12, |n| NOW - n));
    world.run(1000);
    world
        .stored
        .push(request("backdated", NOW - 3 * 86_400).sign(&DEPLOYER));
    world.run(11 * 60_000);
    assert_eq!(
        (world.phase(), world.fold.figures().pending),
        (Phase::Live, 13)
    );
}

#[test]
fn a_decision_goes_only_to_relays_that_have_been_checked() {
    let asked = request("a", T0).sign(&DEPLOYER);
    let answer = decision(&asked, "approve", NOW).sign(&ADMIN);
    let status = |url: &str, phase| RelayStatus {
        url: url.into(),
        phase,
        ..RelayStatus::default()
    };
    let relays = [status("slow", Phase::Loading), status("quick", Phase::Live)];
    let mut outbox = Outbox::default();
    let mut fold = Fold::new(trust(), NOW);
    let mut now = NOW * 1000;
    outbox.insert(Entry::new(&answer).unwrap());
    let mut after_hearing = |relay: &str, fold: &Fold| {
        now += 60_000;
        assert!(matches!(
            outbox.steps(now, fold, &relays)[..],
            [Step::Refresh { .. }]
        ));
        outbox.refreshed(now, &answer.id, vec![relay.into()]);
        outbox.steps(now, fold, &relays)
    };
    // The slow relay may be the one that has the request.
    assert_eq!(after_hearing("quick", &fold), []);
    fold.apply(&VerifiedEvent {
        event: asked,
        arrival: 0,
        owner: None,
    });
    for relay in ["quick", "slow"] {
        let send = Step::Send {
            event: answer.raw.to_string(),
            relays: vec![relay.into()],
        };
        assert_eq!(after_hearing(relay, &fold), [send]);
    }
}

#[test]
fn a_decision_that_takes_back_a_conflicting_one_reaches_a_late_relay() {
    let asked = request("a", T0).sign(&DEPLOYER);
    let conflicting = decision(&asked, "approve", T0 + 2).sign(&ADMIN);
    let answer = Answer {
        supersedes: Some(conflicting.id),
        ..Answer::new(Action::Reject, "I had not seen the refusal")
    };
    let mut outbox = Outbox::default();
    let mut fold = Fold::new(trust(), NOW);
    for event in [
        asked.clone(),
        decision(&asked, "reject", T0 + 1).sign(&ADMIN2),
        conflicting,
    ] {
        fold.apply(&VerifiedEvent {
            event,
            arrival: 0,
            owner: None,
        });
    }
    let retraction = answer
        .draft(fold.request(&asked.id).unwrap(), NOW)
        .sign(&ADMIN);
    outbox.insert(Entry::new(&retraction).unwrap());
    fold.apply(&VerifiedEvent {
        event: retraction,
        arrival: 0,
        owner: None,
    });
    let late = RelayStatus {
        url: URL.into(),
        phase: Phase::Live,
        ..RelayStatus::default()
    };
    assert!(matches!(
        outbox.steps(NOW * 1000, &fold, &[late])[..],
        [Step::Send { .. }]
    ));
}
