use std::fs;
use std::os::unix::fs::PermissionsExt;

use countersign_core::{Keys, keys};

use crate::support::countersign;

#[test]
fn the_secret_key_goes_to_a_file_of_mode_600_and_only_the_public_key_is_printed() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("agent.key");
    let exit = countersign(&["key", "--out", file.to_str().unwrap()]);
    assert_eq!(exit.code, 0, "{exit:?}");
    let mode = fs::metadata(&file).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let written = Keys::parse(fs::read_to_string(&file).unwrap().trim()).unwrap();
    assert_eq!(exit.stdout.trim(), keys::npub(&written.public_key()));
    assert_eq!(exit.stderr, "");
}

#[test]
fn a_file_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("agent.key");
    fs::write(&file, "an older key").unwrap();
    let exit = countersign(&["key", "--out", file.to_str().unwrap()]);
    assert_eq!(exit.code, 2, "{exit:?}");
    assert_eq!(fs::read_to_string(&file).unwrap(), "an older key");
}
