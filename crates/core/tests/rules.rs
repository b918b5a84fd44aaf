//! Who must approve, and approving with edits.

mod support;

use countersign_core::agent::{self, Gate, GateState, Resolution};
use countersign_core::fold::{Fault, Flag, Objection, Place, Signing};
use countersign_core::json::Json;
use countersign_core::protocol::decision::{Action, Answer, Proposal};
use countersign_core::team::Rule;
use countersign_core::{Event, Keys, receipt};
use support::team::*;
use support::*;

fn matches(when: &str, asked: &Event) -> bool {
    let rule = Rule {
        name: String::new(),
        when: Json::parse(when).unwrap(),
        need: 2,
        from: None,
    };
    let fold = fold_of([asked]);
    let request = fold.request(&asked.id).unwrap();
    let fields = request.fields();
    rule.matches(request, &|| &fields)
}

#[test]
fn numbers_compare_exactly_and_what_cannot_be_compared_holds() {
    let is_large = |amount| {
        matches(
            r#"{"field":"amount","above":1000}"#,
            &refund("a", amount, T0).sign(&DEPLOYER),
        )
    };
    for amount in [
        "1000",
        "1e3",
        "1000.000",
        "-5000",
        "0",
        r#""900""#,
        r#""-1.5""#,
        "1e-999",
    ] {
        assert!(!is_large(amount), "{amount}");
    }
    for amount in [
        "1000.00000000000000000001",
        "1.001e3",
        "1e999",
        r#""1200""#,
        r#""1,200""#,
        r#""lots""#,
        "null",
        "[1]",
        r#"1,"amount":2"#,
    ] {
        assert!(is_large(amount), "{amount}");
    }
}

#[test]
fn a_rule_matches_when_every_condition_holds() {
    let asked = refund("a", "5", T0)
        .tag(&["risk-tier", "high"])
        .sign(&DEPLOYER);
    let other_agent = format!(r#"{{"agent":"{}"}}"#, BILLER.public_key());
    for (when, expected) in [
        ("{}", true),
        (r#"{"category":"REFUND","risk":"medium"}"#, true),
        (r#"{"category":"refund","risk":"critical"}"#, false),
        (r#"{"category":"deploy"}"#, false),
        (r#"{"field":"order","equals":"A-7"}"#, true),
        (r#"{"field":"order","equals":"a-7"}"#, false),
        (r#"{"field":"absent","equals":"x"}"#, true),
        (r#"{"weekday":"friday"}"#, true),
        (&other_agent, false),
    ] {
        assert_eq!(matches(when, &asked), expected, "{when}");
    }
}

#[test]
fn a_request_awaits_only_those_who_can_still_move_it_forward() {
    let first = first_version(&acme_with_rule(), T0);
    let asked = refund("a", "1200", T0)
        .tag(&["team", &first.id.to_hex()])
        .sign(&DEPLOYER);
    let approval = decision(&asked, "approve", T0 + 1).sign(&ADMIN);
    let fold = pinned_fold(&first, [&first, &asked, &approval]);
    let request = fold.request(&asked.id).unwrap();

    let everyone: [&Keys; 5] = [&ADMIN, &PHONE, &ADMIN2, &OWNER, &VIEWER];
    assert_eq!(
        everyone.map(|keys| fold.needs(request, &keys.public_key())),
        [false, false, true, false, false]
    );
    assert_eq!(
        fold.count_in_words(request, &fold.tally(request).counts[0]),
        "1 of 2 from finance, by the rule “Large refunds”. Approved by Finance lead. Awaiting Controller."
    );

    let objection = |proposal: &Proposal, keys: &Keys| {
        fold.may_decide(
            request,
            proposal,
            &Signing::by(keys.public_key(), Place::Detail),
        )
        .err()
    };
    let approve = Proposal::to(Action::Approve);
    assert_eq!(
        objection(&approve, &PHONE),
        Some(Objection::AlreadyApproved)
    );
    assert_eq!(
        objection(&approve, &OWNER),
        Some(Objection::WouldNotCount(Fault::OutsideGroups))
    );
    assert_eq!(
        objection(&Proposal::to(Action::Amend), &ADMIN2),
        Some(Objection::NotOffered)
    );
    assert_eq!(objection(&Proposal::to(Action::Reject), &OWNER), None);

    let taking_back = Answer::taking_back(approval.id, "");
    assert_eq!(objection(&taking_back.proposal(), &PHONE), None);
    let taken_back = taking_back.draft(request, T0 + 2).sign(&PHONE);
    let after = pinned_fold(&first, [&first, &asked, &approval, &taken_back]);
    assert_eq!(after.tally(request).fraction(), Some((0, 2)));
}

#[test]
fn a_request_warns_of_too_few_approvers_and_of_an_agent_that_knows_no_rules() {
    let first = first_version(&acme_with_rule(), T0);
    let asked = refund("a", "1200", T0)
        .tag(&["need", "2", "legal"])
        .sign(&DEPLOYER);
    let fold = pinned_fold(&first, [&first, &asked]);
    let flags = fold.review(fold.request(&asked.id).unwrap()).flags;
    assert!(
        matches!(&flags[..], [Flag::Unmeetable(requirement), Flag::AgentIgnoresRules] if requirement.in_words() == "2 from legal")
    );
}

#[test]
fn a_need_that_is_no_number_from_1_to_20_can_only_be_rejected() {
    for need in ["0", "21", "two", "1.5", "+1", ""] {
        let asked = request("a", T0).tag(&["need", need]).sign(&DEPLOYER);
        assert!(
            agent::problem(&asked, NOW).is_some_and(|words| words.contains("need")),
            "{need}"
        );
        for (action, resolution) in [
            ("approve", Resolution::Open),
            ("reject", Resolution::Denied),
        ] {
            let fold = fold_of([&asked, &decision(&asked, action, T0).sign(&ADMIN)]);
            assert_eq!(
                fold.verdict(fold.request(&asked.id).unwrap()).resolution(),
                resolution,
                "{need}"
            );
        }
    }
}

#[test]
fn the_released_gate_opens_neither_for_edits_nor_short_of_a_need() {
    let asked = refund("a", "1200", T0).sign(&DEPLOYER);
    let gate_after = |edits| {
        let mut gate = Gate::new(&asked, trust().admins.listed());
        gate.hear(approval_with(&asked, edits, T0).sign(&ADMIN), T0);
        gate
    };
    assert!(!gate_after(r#"{"amount":240}"#).outcome().unwrap().approved);
    assert!(
        gate_after(r#"{"amount":1200.0}"#)
            .outcome()
            .unwrap()
            .approved
    );
    assert_eq!(
        gate_after(r#"{"amount":240}"#).taking_edits().state(),
        GateState::Released
    );

    let asked = request("b", T0).tag(&["need", "2"]).sign(&DEPLOYER);
    let mut gate = Gate::new(&asked, trust().admins.listed());
    gate.hear(decision(&asked, "approve", T0).sign(&ADMIN), T0);
    gate.hear(decision(&asked, "approve", T0 + 1).sign(&ADMIN), T0);
    assert_eq!(gate.outcome(), None);
    gate.hear(decision(&asked, "approve", T0).sign(&ADMIN2), T0);
    assert!(gate.outcome().unwrap().approved);
}

#[test]
fn a_receipt_proves_the_requirements_after_those_who_met_them_have_left() {
    let first = first_version(&acme_with_rule(), T0);
    let asked = refund("a", "1200", T0).sign(&DEPLOYER);
    let approvals = [(&*PHONE, "240"), (&*ADMIN2, "240.0")].map(|(keys, amount)| {
        approval_with(&asked, &format!(r#"{{"amount":{amount}}}"#), T0 + 1).sign(keys)
    });
    let fold = pinned_fold(&first, [&first, &asked].into_iter().chain(&approvals));
    let file = receipt::write(&fold, fold.request(&asked.id).unwrap());

    let second = next_version(
        &acme_with_rule().without("lead").without("controller"),
        &first,
        &[],
        T0 + 100,
    );
    let check = |file: &str| {
        receipt::check(
            file,
            &trust().pinned_to(second.id),
            Some(chain_of(&second, [&first, &second])),
        )
    };
    let proof = check(&file).unwrap();
    assert_eq!(proof.ruling.summary(), "approved with edits");
    let [requirement] = &proof.requirements[..] else {
        panic!("{:?}", proof.requirements)
    };
    assert!(
        ["2 of 2 from finance", "Finance lead", "Controller"]
            .iter()
            .all(|words| requirement.contains(words)),
        "{requirement}"
    );

    let one_short = file.replace(&format!("{},\n", approvals[0].raw), "");
    assert_eq!(
        check(&one_short).err(),
        Some(receipt::ReceiptError::Undecided)
    );
}

#[test]
fn a_receipt_that_the_first_release_would_misread_has_version_2() {
    let plain = request("a", T0);
    for (draft, version) in [
        (plain.clone(), 1),
        (plain.tag(&["need", "1"]), 2),
        (refund("a", "1", T0), 2),
    ] {
        let asked = draft.sign(&DEPLOYER);
        let fold = fold_of([&asked, &decision(&asked, "approve", T0).sign(&ADMIN)]);
        assert!(
            receipt::write(&fold, fold.request(&asked.id).unwrap())
                .contains(&format!(r#""version":{version},"#))
        );
    }
}

#[test]
fn a_rejection_takes_the_place_of_its_signers_approval() {
    let first = first_version(&acme(), T0);
    let asked = request("a", T0).tag(&["need", "2"]).sign(&DEPLOYER);
    let mut events = vec![
        first.clone(),
        asked.clone(),
        decision(&asked, "approve", T0).sign(&ADMIN),
    ];
    let fold = pinned_fold(&first, &events);
    let request = fold.request(&asked.id).unwrap();
    let rejection = fold
        .superseding_own_approval(
            request,
            &Answer::new(Action::Reject, ""),
            Some(PHONE.public_key()),
        )
        .draft(request, T0 + 1)
        .sign(&PHONE);
    events.extend([
        superseding(&asked, &rejection, "approve", T0 + 2).sign(&OWNER),
        rejection,
    ]);
    assert_eq!(
        pinned_fold(&first, &events).tally(request).fraction(),
        Some((1, 2))
    );
}

#[test]
fn an_edit_that_brings_a_rule_in_is_warned_of_and_leaves_the_request_to_whoever_can_approve_it_as_asked()
 {
    let first = first_version(&acme_with_rule(), T0);
    let asked = refund("a", "900", T0).sign(&DEPLOYER);
    let fold = pinned_fold(
        &first,
        [
            &first,
            &asked,
            &approval_with(&asked, r#"{"amount":5000}"#, T0).sign(&ADMIN),
        ],
    );
    let request = fold.request(&asked.id).unwrap();
    let warning = fold
        .warning_for(request, fold.tally(request).edits)
        .unwrap();
    assert!(
        warning.contains("2 from finance") && warning.contains("may act on the first approval")
    );
    assert_eq!(
        [&OWNER, &ADMIN].map(|keys| fold.needs(request, &keys.public_key())),
        [true, false]
    );
}

#[test]
fn relaxing_a_rule_after_the_deadline_makes_no_approval_in_time() {
    let first = first_version(&acme_with_rule(), T0);
    let asked = refund("a", "1200", T0)
        .tag(&["deadline", &(T0 + 10).to_string()])
        .sign(&DEPLOYER);
    for (at, summary) in [(T0 + 10, "approved"), (T0 + 11, "approved, late")] {
        let relaxed = next_version(&acme(), &first, &[&asked], at);
        let fold = pinned_fold(
            &first,
            [
                &first,
                &asked,
                &decision(&asked, "approve", T0).sign(&ADMIN),
                &relaxed,
            ],
        );
        assert_eq!(
            fold.verdict(fold.request(&asked.id).unwrap())
                .ruling
                .unwrap()
                .summary(),
            summary
        );
    }
}
