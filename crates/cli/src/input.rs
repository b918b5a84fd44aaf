//! Keys, pins and files, from arguments and the environment. No error here repeats a secret.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use countersign_core::json::Json;
use countersign_core::settings;
use countersign_core::{EventId, Keys, PublicKey, keys, text};

use crate::options::KEY_VARIABLE;
use crate::output;

const MAX_KEY_FILE_BYTES: usize = 4096;
/// Room for 64 KiB of content that is written with generous spacing.
pub const MAX_JSON_BYTES: usize = 1 << 20;

pub fn key_file(path: &Path) -> Result<Keys> {
    secret_key(
        &read(path, MAX_KEY_FILE_BYTES)?,
        &path.display().to_string(),
    )
}

pub fn secret_key(text: &str, source: &str) -> Result<Keys> {
    let text = keys::trim_pasted(text).to_ascii_lowercase();
    ensure!(
        !text.is_empty(),
        "no secret key. Set {KEY_VARIABLE} or give --key-file; `countersign key` makes one"
    );
    Keys::parse(text.trim_start_matches("nostr:"))
        .map_err(|_| anyhow!("{source} does not hold a secret key (an nsec, or 64 hex digits)"))
}

pub fn pin(text: &str) -> Result<EventId> {
    keys::event_id(keys::trim_pasted(text))
        .context("--team must be the id of a version of the team: 64 hex digits")
}

/// The file that `--settings` names. Anyone can read a page's settings, so comments and other keys stay behind.
pub fn settings(path: &Path) -> Result<Json> {
    let text = read(path, MAX_JSON_BYTES).context("--settings")?;
    let json = settings::read_object(&text).context("--settings")?;
    for warning in settings::unknown_keys(&json) {
        let words = text::spelled_out(&warning.to_string());
        output::say(format!("warning: --settings: {words}"));
    }
    let mut known = Json::object([]);
    for key in settings::KEYS {
        if let Some(value) = settings::given(&json, key) {
            known.set(key, value.clone());
        }
    }
    Ok(known)
}

pub fn listed(values: &[String]) -> impl Iterator<Item = &str> {
    values
        .iter()
        .flat_map(|value| value.split(|c: char| c == ',' || c.is_whitespace()))
        .filter(|value| !value.is_empty())
}

pub fn public_keys(option: &str, values: &[String]) -> Result<Vec<PublicKey>> {
    listed(values)
        .map(|value| public_key(option, value))
        .collect()
}

pub fn public_key(option: &str, value: &str) -> Result<PublicKey> {
    keys::parse(value).with_context(|| option.to_owned())
}

/// Checked before parsing, since the parser's errors quote their argument.
pub fn refuse_secret_arguments() -> Result<()> {
    const NSEC_LENGTH: usize = 58;
    let is_secret = |argument: &str| {
        argument.split_once("nsec1").is_some_and(|(_, rest)| {
            rest.bytes().take_while(u8::is_ascii_alphanumeric).count() >= NSEC_LENGTH / 2
        })
    };
    let mut own = std::env::args_os()
        .skip(1)
        .take_while(|argument| argument != "--");
    if own.any(|argument| is_secret(&argument.to_string_lossy().to_ascii_lowercase())) {
        bail!(
            "an argument holds a secret key (nsec), where other programs can read it. Use {KEY_VARIABLE} or --key-file for your own key, and an npub for anyone else's"
        );
    }
    Ok(())
}

/// Reads a text file, or standard input for `-`.
pub fn read(path: &Path, max_bytes: usize) -> Result<String> {
    let name = if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    };
    let bytes =
        read_at_most(path, max_bytes as u64 + 1).with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() <= max_bytes,
        "{name} is larger than {} KiB",
        max_bytes / 1024
    );
    let (text, _, is_broken) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_broken, "{name} is not UTF-8 text");
    Ok(text.into_owned())
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path == "-" {
        io::stdin().take(limit).read_to_end(&mut bytes)?;
    } else {
        File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
