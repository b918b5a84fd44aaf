//! Who may sign what, and from where.

mod support;

use countersign_core::fold::{ApiRole, Flag, Fold, Listing, Objection, Place, Signing, Unread};
use countersign_core::protocol::Address;
use countersign_core::protocol::decision::{Action, MIN_REASON_CHARS, Proposal, reason_shortfall};
use countersign_core::settings::{Trust, Trusted};
use countersign_core::{Draft, Event, agent};
use support::*;

const ROW: Place = Place::Row { is_cut: false };
const REASON: &str = "Checked against the plan";

fn asked() -> Event {
    request("a", T0).sign(&DEPLOYER)
}

fn from(place: Place) -> Signing {
    Signing::by(ADMIN.public_key(), place)
}

fn objection(
    fold: &Fold,
    asked: &Event,
    proposal: &Proposal,
    signing: &Signing,
) -> Option<Objection> {
    fold.may_decide(fold.request(&asked.id).unwrap(), proposal, signing)
        .err()
}

fn objection_to(action: Action, request: Draft, signing: &Signing) -> Option<Objection> {
    let asked = request.sign(&DEPLOYER);
    objection(&fold_of([&asked]), &asked, &Proposal::to(action), signing)
}

fn supersede(earlier: &Event, action: Action) -> Proposal {
    Proposal {
        supersedes: Some(earlier.id),
        reason: REASON.into(),
        ..Proposal::to(action)
    }
}

#[test]
fn only_a_signed_in_admin_in_a_sound_tab_may_sign() {
    for (signing, expected) in [
        (from(ROW), None),
        (Signing::default(), Some(Objection::SignedOut)),
        (
            Signing::by(STRANGER.public_key(), ROW),
            Some(Objection::NotAdmin),
        ),
        (
            Signing {
                is_offline: true,
                ..from(ROW)
            },
            Some(Objection::Offline),
        ),
        (
            Signing {
                is_answering: true,
                ..from(ROW)
            },
            Some(Objection::BeingAnswered),
        ),
        (
            Signing {
                foreign_frame: Some("x".into()),
                ..from(ROW)
            },
            Some(Objection::Framed("x".into())),
        ),
    ] {
        assert_eq!(
            objection_to(Action::Approve, request("a", T0), &signing),
            expected
        );
        let panel = definition("ops", T0).sign(&DEPLOYER);
        assert_eq!(
            fold_of([&panel])
                .may_press(&Address::new(panel.author, "ops"), panel.id, &signing)
                .err(),
            expected
        );
    }
}

#[test]
fn a_row_approves_nothing_that_it_does_not_show() {
    let tagged = |tag: &[&str]| request("a", T0).tag(tag);
    for request in [
        tagged(&["subject-id", "art-1"]),
        tagged(&["subject-kind", "table"]),
        tagged(&["confidence", "0.1"]),
        tagged(&["amount", "10000"]),
        tagged(&["priority", "whenever you like"]),
        with(request("a", T0), "context_url", "https://ci.example.org"),
        with(request("a", T0), "note", "also drop the table"),
        with(request("a", T0), "case_id", "another-case"),
    ] {
        assert_eq!(
            objection_to(Action::Approve, request.clone(), &from(ROW)),
            Some(Objection::Unread(Unread::TooLong))
        );
        assert_eq!(
            objection_to(Action::Reject, request.clone(), &from(ROW)),
            None
        );
        assert_eq!(
            objection_to(Action::Approve, request, &from(Place::Detail)),
            None
        );
    }
    let cut = from(Place::Row { is_cut: true });
    assert_eq!(
        objection_to(Action::Approve, request("a", T0), &cut),
        Some(Objection::Unread(Unread::TooLong))
    );
}

#[test]
fn a_draft_out_of_sight_keeps_a_row_and_bulk_from_signing() {
    for place in [ROW, Place::Bulk] {
        let signing = Signing {
            has_draft: true,
            ..from(place)
        };
        assert_eq!(
            objection_to(Action::Reject, request("a", T0), &signing),
            Some(Objection::Unread(Unread::Draft))
        );
    }
}

#[test]
fn bulk_shows_the_confidence_and_leaves_out_what_is_delegated_to_someone_else() {
    let asked = request("a", T0).tag(&["confidence", "0.1"]).sign(&DEPLOYER);
    let delegation = with(
        decision(&asked, "delegate", T0),
        "delegate_to",
        &ADMIN2.public_key().to_hex(),
    )
    .sign(&ADMIN);
    let fold = fold_of([&asked, &delegation]);
    assert!(
        fold.review(fold.request(&asked.id).unwrap())
            .whole_text()
            .contains("Confidence: 0.1")
    );
    let in_bulk = |signing| objection(&fold, &asked, &Proposal::to(Action::Approve), &signing);
    assert_eq!(
        in_bulk(from(Place::Bulk)),
        Some(Objection::Unread(Unread::Delegated))
    );
    assert_eq!(in_bulk(Signing::by(ADMIN2.public_key(), Place::Bulk)), None);
}

#[test]
fn a_request_is_delegated_only_to_someone_who_can_decide_it() {
    for (person, can_decide) in [(&*ADMIN2, true), (&*STRANGER, false), (&*DEPLOYER, false)] {
        let proposal = Proposal {
            argument: person.public_key().to_hex(),
            ..Proposal::to(Action::Delegate)
        };
        let expected = (!can_decide).then(|| Objection::DelegateCannotDecide(person.public_key()));
        assert_eq!(
            objection(
                &fold_of([&asked()]),
                &asked(),
                &proposal,
                &from(Place::Detail)
            ),
            expected
        );
    }
}

#[test]
fn a_second_decision_is_told_who_decided_what() {
    let profile = agent::profile("Finance lead", T0).sign(&ADMIN2);
    let fold = fold_of([
        &asked(),
        &decision(&asked(), "approve", T0).sign(&ADMIN2),
        &profile,
    ]);
    let objection = objection(
        &fold,
        &asked(),
        &Proposal::to(Action::Reject),
        &from(Place::Server),
    )
    .unwrap();
    assert_eq!(
        fold.explain(&objection),
        "This request was decided meanwhile: approved by Finance lead."
    );
}

#[test]
fn a_higher_role_may_add_a_refusal_and_nothing_else() {
    let theirs = decision(&asked(), "reject", T0).sign(&ADMIN2);
    let mut fold = fold_of([&asked(), &theirs]);
    let to = |fold: &Fold, action| {
        objection(
            fold,
            &asked(),
            &supersede(&theirs, action),
            &from(Place::Detail),
        )
    };
    assert_eq!(
        to(&fold, Action::Reject),
        Some(Objection::NoRightToSupersede)
    );
    fold.set_roles(vec![
        (ADMIN.public_key(), ApiRole::Owner),
        (ADMIN2.public_key(), ApiRole::Admin),
    ]);
    assert_eq!(
        [to(&fold, Action::Reject), to(&fold, Action::Approve)],
        [None, Some(Objection::NoRightToSupersede)]
    );
}

#[test]
fn characters_that_nobody_can_see_make_no_reason() {
    assert_eq!(reason_shortfall(REASON), 0);
    assert_eq!(reason_shortfall(&"\u{200b}".repeat(30)), MIN_REASON_CHARS);
    let padded = format!("o{}k", " ".repeat(30));
    assert_eq!(reason_shortfall(&padded), MIN_REASON_CHARS - 2);
}

#[test]
fn a_decision_is_superseded_once() {
    let approval = decision(&asked(), "approve", T0).sign(&ADMIN);
    let fold = fold_of([
        &asked(),
        &approval,
        &superseding(&asked(), &approval, "reject", T0 + 1).sign(&ADMIN),
    ]);
    let again = objection(
        &fold,
        &asked(),
        &supersede(&approval, Action::Approve),
        &from(Place::Server),
    );
    assert!(matches!(again, Some(Objection::AlreadyDecided(_))));
}

#[test]
fn a_revoked_agents_requests_can_only_be_rejected_and_its_reports_stay() {
    let panel = definition("ops", T0).sign(&DEPLOYER);
    let report =
        agent::report("started", &panel.author, &panel.author, "general", T0).sign(&DEPLOYER);
    let mut fold = fold_under(
        Trust {
            agents: Trusted::Relay,
            ..trust()
        },
        [&asked(), &panel, &report],
    );
    fold.set_listings(vec![Listing {
        agent: panel.author,
        name: "Deployer".into(),
        registered_by: None,
        is_revoked: true,
    }]);
    let to = |action| objection(&fold, &asked(), &Proposal::to(action), &from(Place::Detail));
    assert_eq!(
        [to(Action::Approve), to(Action::Reject)],
        [Some(Objection::AgentRevoked), None]
    );
    assert_eq!(
        fold.may_press(&Address::new(panel.author, "ops"), panel.id, &from(ROW)),
        Err(Objection::AgentRevoked)
    );
    assert_eq!(
        fold.review(fold.request(&asked().id).unwrap()).flags,
        [Flag::Revoked]
    );
    assert_eq!((fold.lifecycle_rows().len(), fold.problems().len()), (1, 0));
}

#[test]
fn nothing_is_signed_for_what_the_server_has_lost() {
    let mut fold = fold_of([&asked()]);
    fold.note_lost(&[], vec![asked().id]);
    assert_eq!(
        objection(
            &fold,
            &asked(),
            &Proposal::to(Action::Reject),
            &from(Place::Detail)
        ),
        Some(Objection::Lost)
    );
}

#[test]
fn a_decision_that_the_server_has_lost_flags_its_request_until_it_is_back() {
    let approval = decision(&asked(), "approve", T0 + 1).sign(&ADMIN);
    let mut fold = fold_of([&asked(), &approval]);
    let compared = fold.worth_comparing();
    let is_flagged = |fold: &Fold| {
        let review = fold.review(fold.request(&asked().id).unwrap());
        review.flags.contains(&Flag::Lost)
    };

    fold.note_lost(&compared, vec![approval.id]);
    assert!(is_flagged(&fold));
    assert_eq!(fold.lost(), [approval.id]);

    fold.note_lost(&compared, Vec::new());
    assert!(!is_flagged(&fold));
}

#[test]
fn an_expired_request_is_decided_only_in_the_detail_and_only_for_an_hour() {
    let expired = |ago: u64| request("a", T0 - 100).tag(&["deadline", &(NOW - ago).to_string()]);
    let unsent = |signed_at| {
        from(Place::Outbox {
            signed_at,
            is_taken: false,
        })
    };
    for (ago, signing, expected) in [
        (10, from(Place::Detail), None),
        (10, from(ROW), Some(Objection::Unread(Unread::Expired))),
        (10, unsent(NOW - 11), Some(Objection::Lapsed)),
        (10, unsent(NOW - 10), None),
        (3600, from(Place::Server), Some(Objection::LongExpired)),
    ] {
        assert_eq!(
            objection_to(Action::Approve, expired(ago), &signing),
            expected
        );
    }
}
