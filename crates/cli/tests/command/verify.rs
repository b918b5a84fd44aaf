use std::fs;

use tempfile::NamedTempFile;

use crate::support::{Exit, countersign, stranger};

/// The public keys of `ADMIN` and `ADMIN2` in the core's test support, who signed the fixtures.
const ADMINS: &str = "3cb8cb4343f725e755f4c0bdb5a09c70fdbff79aed3c68f4ebea07e85c5fe3db,d560156b60433161e95fb2eab3d0fd855cff705288e54af8e0b911a7e0de2b07";
/// The date of the decision in `approved.json`.
const APPROVED_AT: u64 = 1_798_375_608;
const NOT_APPROVED_IN_TIME: [&str; 5] = ["amended", "contested", "corrected", "late", "pay1"];

fn fixture(name: &str) -> String {
    let package = env!("CARGO_MANIFEST_DIR");
    format!("{package}/../../tests/fixtures/format-1/receipts/{name}.json")
}

fn verify(path: &str) -> Exit {
    countersign(&["verify", path, "--admin", ADMINS])
}

fn expect_approved(path: &str) -> Exit {
    countersign(&["verify", path, "--expect", "approved", "--admin", ADMINS])
}

#[test]
fn a_sound_receipt_exits_0_whatever_was_decided() {
    for (name, resolution) in [
        ("approved", "approved"),
        ("amended", "denied"),
        ("contested", "conflict"),
        ("corrected", "denied, corrected"),
        ("late", "approved, late"),
        ("pay1", "denied"),
    ] {
        let exit = verify(&fixture(name));
        assert_eq!(exit.code, 0, "{name}: {exit:?}");
        let line = format!("  resolution {resolution}\n");
        assert!(exit.stdout.contains(&line), "{name}: {exit:?}");
    }
}

#[test]
fn only_an_approval_in_time_meets_expect_approved() {
    assert_eq!(expect_approved(&fixture("approved")).code, 0);
    for name in NOT_APPROVED_IN_TIME {
        let exit = expect_approved(&fixture(name));
        assert_eq!(exit.code, 1, "{name}: {exit:?}");
        assert!(exit.stderr.contains("no approval made in time"), "{exit:?}");
    }
}

#[test]
fn a_rejection_edited_into_an_approval_exits_1() {
    let original = fs::read_to_string(fixture("pay1")).unwrap();
    let edited = original.replace("reject", "approve");
    assert_ne!(edited, original);
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, edited).unwrap();
    let exit = verify(file.path().to_str().unwrap());
    assert_eq!(exit.code, 1, "{exit:?}");
    assert!(exit.stderr.contains("was altered"), "{exit:?}");
}

#[test]
fn a_decision_by_someone_who_is_no_admin_exits_1() {
    let other_admin = stranger().public_key().to_hex();
    let exit = countersign(&["verify", &fixture("approved"), "--admin", &other_admin]);
    assert_eq!(exit.code, 1, "{exit:?}");
    assert!(exit.stderr.contains("not one of the admins"), "{exit:?}");
}

fn expect_approved_under(settings: &str, receipt: &str) -> Exit {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, settings).unwrap();
    let path = file.path().to_str().unwrap();
    countersign(&[
        "verify",
        receipt,
        "--expect",
        "approved",
        "--settings",
        path,
    ])
}

#[test]
fn a_former_admins_approval_counts_until_the_second_in_the_settings() {
    let (signer, successor) = ADMINS.split_once(',').unwrap();
    for (until, code) in [(APPROVED_AT, 0), (APPROVED_AT - 1, 1)] {
        let settings =
            format!(r#"{{"admins": ["{successor}"], "former_admins": {{"{signer}": {until}}}}}"#);
        let exit = expect_approved_under(&settings, &fixture("approved"));
        assert_eq!(exit.code, code, "{exit:?}");
    }
}

#[test]
fn an_approval_is_late_after_the_timeout_in_the_settings() {
    let (signer, _) = ADMINS.split_once(',').unwrap();
    // The approval took two seconds.
    for (timeout, code) in [(2, 0), (1, 1)] {
        let settings = format!(
            r#"{{"admins": ["{signer}"], "timeouts": {{"manual_submission": {timeout}}}}}"#
        );
        let exit = expect_approved_under(&settings, &fixture("approved"));
        assert_eq!(exit.code, code, "{exit:?}");
    }
}

#[test]
fn an_unknown_setting_gets_a_warning_and_a_comment_does_not() {
    let (signer, _) = ADMINS.split_once(',').unwrap();
    let settings = format!(r#"{{"admins": ["{signer}"], "deadlines": {{}}, "_note": ""}}"#);
    let exit = expect_approved_under(&settings, &fixture("approved"));
    let warning = "warning: --settings: deadlines: there is no such setting, so it has no effect\n";
    assert_eq!((exit.code, exit.stderr.as_str()), (0, warning));
}

#[test]
fn settings_that_leave_the_admins_to_a_relay_exit_2() {
    for settings in [r#"{"admins": "relay"}"#, "{}"] {
        let exit = expect_approved_under(settings, &fixture("approved"));
        assert_eq!(exit.code, 2, "{exit:?}");
        assert!(exit.stderr.contains("Give the keys"), "{exit:?}");
    }
}

#[test]
fn a_file_that_cannot_be_read_exits_2() {
    let exit = verify(&fixture("missing"));
    assert_eq!(exit.code, 2, "{exit:?}");
    assert!(exit.stderr.contains("cannot read"), "{exit:?}");
}

#[test]
fn an_admin_key_that_cannot_be_read_exits_2() {
    let exit = countersign(&["verify", &fixture("approved"), "--admin", "alice"]);
    assert_eq!(exit.code, 2, "{exit:?}");
    assert!(exit.stderr.contains("not a public key"), "{exit:?}");
}
