//! `countersign panel`.
//!
//! Most relays keep only the last event of each kind. So each one is dated after all before it, and each update
//! repeats the keys changed since the snapshot.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use countersign_core::json::Json;
use countersign_core::protocol::{definition_patch, kind};
use countersign_core::relay::Filter;
use countersign_core::{Event, agent};

use crate::client::{Client, PATIENCE};
use crate::clock;
use crate::input::{self, Relays, Secret};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Verb {
    /// Publish the definition
    Define,
    /// Replace the whole state
    State,
    /// Change some keys of the state
    Update,
    /// Remove the panel
    Retire,
}

#[derive(Args)]
pub struct Options {
    verb: Verb,
    /// The panel's id, its `d` tag
    id: String,
    /// A JSON file, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    relays: Relays,
    #[command(flatten)]
    secret: Secret,
}

pub async fn run(options: Options) -> Result<()> {
    let relays = options.relays.urls()?;
    let keys = options.secret.keys()?;
    let id = options.id.as_str();
    let text = if options.verb == Verb::Retire {
        String::new()
    } else {
        input::read(&options.file, input::MAX_JSON_BYTES)?
    };
    let signed = |content: &str, at| {
        let draft = match options.verb {
            Verb::Define => agent::definition(id, content, at),
            Verb::State => agent::snapshot(id, content, at),
            Verb::Update => agent::diff(id, content, at),
            Verb::Retire => agent::retirement(id, at),
        };
        super::sign_if_sound(&draft, &keys)
    };
    let mut content = Json::parse_file(&text).map_or(text, |json| json.to_string());
    // A faulty file is refused before any relay is called.
    signed(&content, clock::now())?;

    let own = Filter::kinds(&[
        kind::DEFINITION,
        kind::SNAPSHOT,
        kind::DIFF,
        kind::RETIREMENT,
    ])
    .by(&[keys.public_key()]);
    let mut client = Client::connect(&relays, &keys, &[own.tagged('d', &[id.to_owned()])]);
    let mut earlier = client
        .history(PATIENCE)
        .await
        .context("nothing was published")?;
    earlier.retain(|event| {
        event.author == keys.public_key() && event.tag("d") == Some(id) && event.is_genuine()
    });
    earlier.sort_by_key(|event| (event.created_at, event.kind, std::cmp::Reverse(event.id)));
    if options.verb == Verb::Update {
        content = cumulative(&earlier, &Json::parse(&content)?).to_string();
    }
    let after_all = earlier.last().map_or(0, |last| last.created_at + 1);
    let event = signed(&content, clock::now().max(after_all))?;
    client.publish(&event, PATIENCE).await
}

/// The update, on top of the diffs since the last snapshot or retirement. `earlier` is oldest first.
fn cumulative(earlier: &[Event], update: &Json) -> Json {
    let since_reset = earlier
        .rsplit(|event| matches!(event.kind, kind::SNAPSHOT | kind::RETIREMENT))
        .next()
        .unwrap_or_default();
    let diffs = since_reset
        .iter()
        .filter(|event| event.kind == kind::DIFF)
        .filter_map(|event| Json::parse(&event.content).ok());
    let mut merged = Json::object([]);
    let mut merge = |diff: &Json| {
        for (key, value) in diff.entries() {
            merged.set(key, value.clone());
        }
    };
    for diff in diffs {
        if definition_patch(&diff).is_none() {
            merge(&diff);
        }
    }
    merge(update);
    merged
}
