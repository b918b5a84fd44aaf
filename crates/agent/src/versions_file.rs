//! A file of the team's signed versions, the first one first. It links a pin to a receipt that is older.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use countersign_core::team::Chain;
use countersign_core::{Event, receipt};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::input;

const FORMAT: &str = "countersign-team";
const VERSION: u32 = 1;

#[derive(Deserialize)]
struct File {
    format: String,
    version: u32,
    events: Vec<Box<RawValue>>,
}

pub fn write(chain: &Chain) -> String {
    let events: Vec<&str> = chain.line().iter().map(|version| &*version.raw).collect();
    format!(
        "{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"events\":[\n{}\n]}}\n",
        events.join(",\n")
    )
}

/// The events, not yet verified.
pub fn read(path: &Path) -> Result<Vec<Event>> {
    let text = input::read(path, receipt::MAX_BYTES)?;
    let parse = || {
        let file: File = serde_json::from_str(&text)?;
        ensure!(file.format == FORMAT, "its format is not \"{FORMAT}\"");
        ensure!(
            file.version == VERSION,
            "it has version {}, and only version {VERSION} can be read here",
            file.version
        );
        file.events
            .iter()
            .map(|raw| Ok(Event::parse(raw.get())?))
            .collect::<Result<_>>()
    };
    parse().with_context(|| {
        format!(
            "{} is not what `countersign team show --versions` writes",
            path.display()
        )
    })
}
