//! Keys, pins and files, from arguments and the environment. No error here repeats a secret.

use std::path::Path;

use anyhow::{Context, Result, bail};
pub use countersign_agent::input::{KEY_VARIABLE, MAX_JSON_BYTES, key_file, pin, read, secret_key};
use countersign_core::json::Json;
use countersign_core::{PublicKey, keys, settings, text};

use crate::output;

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
    // What `ask` runs is published too.
    let is_all_ours = std::env::args_os().nth(1).is_some_and(|verb| verb == "ask");
    let mut own = std::env::args_os()
        .skip(1)
        .take_while(|argument| is_all_ours || argument != "--");
    if own.any(|argument| is_secret(&argument.to_string_lossy().to_ascii_lowercase())) {
        bail!(
            "an argument holds a secret key (nsec), where other programs can read it. Use {KEY_VARIABLE} or --key-file for your own key, and an npub for anyone else's"
        );
    }
    Ok(())
}

pub fn pair(written: &str) -> Option<(&str, &str)> {
    written.split_once('=').filter(|(key, _)| !key.is_empty())
}

pub fn json_pair<'a>(option: &str, written: &'a str) -> Result<(&'a str, Json)> {
    let (key, value) = pair(written).with_context(|| format!("{option} must be KEY=JSON"))?;
    let value = Json::parse(value)
        .with_context(|| format!("{option}: the value of {key:?} is not valid JSON"))?;
    Ok((key, value))
}
