//! A receipt: a case's signed versions and decisions, byte for byte, in one file.
//!
//! The file holds nothing but those events. Whatever it claims is worked out again from their signatures.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::fold::{Fold, Judged, Mark, Resolution, Ruling};
use crate::protocol::kind;
use crate::protocol::request::Request;
use crate::settings::{Trust, Trusted};
use crate::verified::VerifiedEvent;
use crate::{Event, keys};

const FORMAT: &str = "countersign-receipt";
const VERSION: u32 = 1;
pub const MAX_BYTES: usize = 16 << 20;
const MAX_EVENTS: usize = 2000;

pub const DOES_NOT_PROVE: &str = "It does not prove that a relay took the decision, that the agent acted on it, \
    that no later version or decision exists, or that the signers' clocks were right.";

pub fn write(fold: &Fold, request: &Request) -> String {
    let mut events = Vec::new();
    for version in fold
        .versions(&request.case)
        .iter()
        .filter(|version| version.recency() <= request.recency())
    {
        events.push(version.raw.clone());
        let history = fold.verdict(version).history;
        events.extend(
            history
                .iter()
                .filter(|each| matters(each, &history))
                .map(|each| each.decision.raw.clone()),
        );
    }
    let events = events.join(",\n");
    format!("{{\"format\":\"{FORMAT}\",\"version\":{VERSION},\"events\":[\n{events}\n]}}\n")
}

/// A decision that does not count is left out, unless another names it: without its target, that one would supersede
/// more than it did.
fn matters(line: &Judged, history: &[Judged]) -> bool {
    let mut naming = history
        .iter()
        .filter(|other| other.decision.supersedes == Some(line.decision.id));
    line.mark != Mark::Void || naming.any(|other| matters(other, history))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<'a> {
    format: String,
    version: u32,
    #[serde(borrow)]
    events: Vec<&'a RawValue>,
}

/// The receipt's events, not yet verified.
pub fn read(text: &str) -> Result<Vec<Event>, String> {
    if text.len() > MAX_BYTES {
        return Err("The file is larger than 16 MiB, so it is no receipt.".into());
    }
    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("This is not a receipt: {error}."))?;
    if file.format != FORMAT {
        return Err(format!(
            "This is not a receipt: its format is not \"{FORMAT}\"."
        ));
    }
    if file.version != VERSION {
        return Err(format!(
            "This receipt has version {}, and only version {VERSION} can be read here.",
            file.version
        ));
    }
    if file.events.len() > MAX_EVENTS {
        return Err(format!("This receipt has more than {MAX_EVENTS} events."));
    }
    let event = |(at, raw): (usize, &&RawValue)| {
        Event::parse(raw.get()).map_err(|error| format!("Event {} is {error}.", at + 1))
    };
    file.events.iter().enumerate().map(event).collect()
}

/// What a sound receipt shows.
pub struct Proof {
    pub request: Arc<Request>,
    pub ruling: Ruling,
    /// Every decision on that version of the request, earliest first.
    pub history: Vec<Judged>,
}

impl Proof {
    /// What a reader must know besides the decision itself.
    pub fn caveats(&self) -> Vec<&'static str> {
        let conflicts = self.history.iter().any(|line| line.mark == Mark::Conflicts);
        let caveats = [
            (
                conflicts,
                "The receipt also holds a conflicting decision. The agent may have acted on either.",
            ),
            (
                self.ruling.resolution == Resolution::Conflict,
                "A conflict is never an approval.",
            ),
            (
                self.ruling.is_late,
                "The decision is late: it is dated after the request's deadline.",
            ),
            (
                self.ruling.is_correction(),
                "The decision supersedes an earlier one, on which the agent may have acted.",
            ),
        ];
        caveats
            .into_iter()
            .filter_map(|(applies, words)| applies.then_some(words))
            .collect()
    }
}

/// Judges the events of a receipt. `genuine` holds those of them that passed verification.
pub fn judge(events: &[Event], genuine: &[VerifiedEvent], trust: &Trust) -> Result<Proof, String> {
    if let Some(at) = (0..events.len()).find(|&at| {
        genuine
            .get(at)
            .is_none_or(|verified| verified.event != events[at])
    }) {
        return Err(format!(
            "Event {} was altered: its id or signature is wrong.",
            at + 1
        ));
    }
    let latest = events
        .iter()
        .map(|event| event.created_at)
        .max()
        .unwrap_or(0);
    let mut fold = Fold::new(
        Trust {
            agents: Trusted::Relay,
            ..trust.clone()
        },
        latest,
    );
    genuine.iter().for_each(|verified| fold.apply(verified));
    let first = events
        .iter()
        .find_map(|event| fold.request(&event.id))
        .ok_or("The receipt holds no request.")?;
    let versions = fold.versions(&first.case);
    let decisions: Vec<_> = versions
        .iter()
        .flat_map(|version| fold.verdict(version).history)
        .collect();
    for (at, event) in events.iter().enumerate() {
        if event.kind == kind::DECISION && !trust.was_admin_at(&event.author, event.created_at) {
            return Err(format!(
                "Event {} is signed by {}, who is not one of the admins.",
                at + 1,
                keys::npub(&event.author)
            ));
        }
        let line = decisions.iter().find(|each| each.decision.id == event.id);
        if let Some(fault) = line
            .filter(|line| !matters(line, &decisions))
            .and_then(|line| line.fault)
        {
            return Err(format!(
                "Event {} is genuine, but does not count here. {fault}",
                at + 1
            ));
        }
        if line.is_none() && versions.iter().all(|version| version.id != event.id) {
            return Err(format!(
                "Event {} is neither a version of this request nor a valid decision on one.",
                at + 1
            ));
        }
    }
    let request = versions.last().unwrap_or(first).clone();
    let verdict = fold.verdict(&request);
    let ruling = verdict
        .ruling
        .ok_or("No decision in the receipt closes the request's last version.")?;
    Ok(Proof {
        request,
        ruling,
        history: verdict.history,
    })
}

/// Reads, verifies and judges a receipt.
pub fn check(text: &str, admins: &Trusted) -> Result<Proof, String> {
    let events = read(text)?;
    let genuine: Vec<VerifiedEvent> = events
        .iter()
        .filter_map(|event| VerifiedEvent::verify(event.clone(), 0))
        .collect();
    judge(
        &events,
        &genuine,
        &Trust::new(admins.clone(), Trusted::Relay),
    )
}
