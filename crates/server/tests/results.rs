//! What the server takes of results and attachments.

mod support;

use countersign_core::protocol::attachment::Part;
use countersign_core::protocol::result::RunStatus::{Started, Succeeded};
use support::*;

#[test]
fn only_its_author_reports_on_a_request_and_only_one_run_starts() {
    let server = TestServer::new();
    let asked = request("a", T0).sign(&DEPLOYER);
    server.store([&asked]);
    let strangers = server.send(&result(&asked, "x", Started, T0).sign(&BILLER));
    assert_eq!(
        strangers,
        Err("blocked: only a request's author can report its result".into())
    );

    server.store([&result(&asked, "x", Started, T0).sign(&DEPLOYER)]);
    let server = server.restart(trust());
    let second = server.send(&result(&asked, "y", Started, T0).sign(&DEPLOYER));
    assert_eq!(
        second,
        Err("blocked: this approval was already used".into())
    );
    server.store([&result(&asked, "x", Succeeded, T0).sign(&DEPLOYER)]);
}

#[test]
fn parts_are_metered_by_bytes_whatever_the_agents_rate() {
    let server = TestServer::new();
    server.register(&DEPLOYER, 1, true);
    let text: String = (0..2_000_000)
        .map(|number| format!("{number:9} "))
        .collect();
    let parts = Part::drafts(&text, T0);
    let taken = parts
        .iter()
        .take_while(|part| server.send(&part.sign(&DEPLOYER)).is_ok())
        .count();
    assert_eq!(taken, 256);
    server.store([&request("a", T0).sign(&DEPLOYER)]);
}
