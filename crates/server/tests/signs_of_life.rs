//! Signs of life are passed on, and leave nothing in the record.

mod support;

use countersign_core::agent::sign_of_life;
use countersign_server::Taken;
use support::*;

#[test]
fn an_active_agents_sign_is_passed_on_and_not_stored() {
    let server = TestServer::new();
    server.register(&DEPLOYER, 1, true);
    for at in NOW - 3..NOW {
        assert_eq!(
            server.send(&sign_of_life(at).sign(&DEPLOYER)),
            Ok(Taken::PassedOn)
        );
    }
    server.assert_holds_exactly(&[]);

    server.register(&BILLER, 60, false);
    for other in [&BILLER, &STRANGER] {
        let refusal = server.send(&sign_of_life(NOW).sign(other)).unwrap_err();
        assert!(refusal.contains("not in agent registry"), "{refusal}");
    }
}

#[test]
fn an_old_sign_that_is_sent_again_revives_nobody_and_costs_nothing() {
    let server = TestServer::new();
    let old = sign_of_life(NOW - 30).sign(&DEPLOYER);
    assert_eq!(server.send(&old), Ok(Taken::PassedOn));
    for _ in 0..100 {
        assert_eq!(server.send(&old), Ok(Taken::Outdated));
    }
    assert_eq!(
        server.send(&sign_of_life(NOW).sign(&DEPLOYER)),
        Ok(Taken::PassedOn)
    );

    let restarted = server.restart(trust());
    assert!(
        restarted
            .send_at(&old, NOW + 3600)
            .unwrap_err()
            .contains("clock")
    );
}

#[test]
fn a_flood_of_signs_is_metered_apart_from_requests() {
    let server = TestServer::new();
    let answers: Vec<_> = (NOW..NOW + 61)
        .map(|at| server.send(&sign_of_life(at).sign(&DEPLOYER)))
        .collect();
    assert_eq!(answers[59], Ok(Taken::PassedOn));
    assert!(
        answers[60]
            .as_ref()
            .unwrap_err()
            .starts_with("rate-limited")
    );
    server.store([&request("a", NOW).sign(&DEPLOYER)]);
}
