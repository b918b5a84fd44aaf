//! A receipt: a case's signed versions, decisions, results and attachments, and the team's versions, byte for byte, in one file.
//!
//! The file holds nothing but those events. Whatever it claims is worked out again from their signatures.

mod error;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use error::ReceiptError;

use crate::fold::{Fold, Incomplete, Judged, Mark, Resolution, Ruling};
use crate::protocol::kind;
use crate::protocol::request::{Request, Terms};
use crate::settings::{Trust, Trusted};
use crate::team::{Chain, Role};
use crate::verified::VerifiedEvent;
use crate::{Event, PublicKey, keys};

const FORMAT: &str = "countersign-receipt";
/// The first release reads only version 1, so it refuses a receipt that it would misread.
const NEWEST_VERSION: u32 = 2;
pub const MAX_BYTES: usize = 16 << 20;
const MAX_EVENTS: usize = 2000;

pub const DOES_NOT_PROVE: &str = "It does not prove that a relay took the decision, that the agent did as it reports, \
    that no withdrawal and no later version or decision exists, or that the signers' clocks were right.";

/// The receipt for a request: its versions up to this one, each followed by its decisions.
pub fn write(fold: &Fold, request: &Request) -> String {
    let mut events = Vec::new();
    for version in fold.versions(&request.case) {
        if version.recency() > request.recency() {
            break;
        }
        events.push(version.raw.clone());
        let history = fold.verdict(version).history;
        for judged in &history {
            if matters(judged, &history) {
                events.push(judged.decision.raw.clone());
            }
        }
    }
    let results = fold.run_reports(request);
    events.extend(results.iter().map(|report| report.raw.clone()));
    for id in request
        .terms()
        .attachments
        .iter()
        .flat_map(|attachment| &attachment.parts)
    {
        let part = fold
            .part(request, id)
            .filter(|part| !events.contains(&part.raw));
        events.extend(part.map(|part| part.raw.clone()));
    }
    let team = fold.chain().map_or(&[][..], |chain| chain.line());
    events.extend(team.iter().map(|version| version.raw.clone()));
    let has_terms = |version: &Arc<Request>| {
        *version.terms() != Terms::default()
            || fold
                .decisions_on(version)
                .iter()
                .any(|decision| decision.edits.is_some())
    };
    let is_plain = team.is_empty()
        && results.is_empty()
        && !fold.versions(&request.case).iter().any(has_terms);
    let version = if is_plain { 1 } else { NEWEST_VERSION };
    let events = events.join(",\n");
    format!("{{\"format\":\"{FORMAT}\",\"version\":{version},\"events\":[\n{events}\n]}}\n")
}

/// A decision that does not count is left out, unless another names it: without its target, that one would supersede
/// more than it did.
fn matters(judged: &Judged, history: &[Judged]) -> bool {
    let mut naming = history
        .iter()
        .filter(|other| other.decision.supersedes == Some(judged.decision.id));
    judged.mark != Mark::Void || naming.any(|other| matters(other, history))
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
pub fn read(text: &str) -> Result<Vec<Event>, ReceiptError> {
    if text.len() > MAX_BYTES {
        return Err(ReceiptError::TooLarge);
    }
    let file: File = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| ReceiptError::Unreadable(error.to_string()))?;
    if file.format != FORMAT {
        return Err(ReceiptError::OtherFormat);
    }
    if !(1..=NEWEST_VERSION).contains(&file.version) {
        return Err(ReceiptError::OtherVersion(file.version));
    }
    if file.events.len() > MAX_EVENTS {
        return Err(ReceiptError::TooManyEvents);
    }
    let mut events = Vec::new();
    for (number, raw) in (1..).zip(file.events) {
        let event =
            Event::parse(raw.get()).map_err(|cause| ReceiptError::Malformed { number, cause })?;
        events.push(event);
    }
    Ok(events)
}

/// What a sound receipt shows.
pub struct Proof {
    pub request: Arc<Request>,
    pub ruling: Ruling,
    /// Every decision on that version of the request, earliest first.
    pub history: Vec<Judged>,
    /// Each requirement and who met it, in words. Nothing where any one approver was enough.
    pub requirements: Vec<String>,
    /// Each attachment's name and text, or why they are not all there.
    pub attachments: Result<Vec<(String, String)>, Incomplete>,
    /// What the agent has reported, in words.
    pub result: Option<String>,
    /// The team by which it was judged.
    pub chain: Option<Arc<Chain>>,
    rests_on_leavers: bool,
}

impl Proof {
    /// A person's name in the team, or else the key.
    pub fn name(&self, key: &PublicKey) -> String {
        let person = self.chain.as_ref().and_then(|chain| chain.person(key));
        person.map_or_else(|| keys::npub(key), |person| person.name.clone())
    }

    /// What a reader must know besides the decision itself.
    pub fn caveats(&self) -> Vec<&'static str> {
        let mut caveats = Vec::new();
        if self
            .history
            .iter()
            .any(|judged| judged.mark == Mark::Conflicts)
        {
            caveats.push("The receipt also holds a conflicting decision. The agent may have acted on either.");
        }
        if self.ruling.resolution == Resolution::Conflict {
            caveats.push("A conflict is never an approval.");
        }
        if self.ruling.is_late {
            caveats.push("The decision is late: it is dated after the request's deadline.");
        }
        if self.ruling.is_correction() {
            caveats
                .push("The decision supersedes an earlier one, on which the agent may have acted.");
        }
        if self.rests_on_leavers {
            caveats.push("It was approved with a key that has left the team since. A gate that knew this did not open.");
        }
        caveats
    }
}

/// Judges the events of a receipt. `genuine` holds those of them that passed verification. `known` are the
/// versions of the team that the reader has besides, which may link a newer pin to the receipt.
pub fn judge(
    events: &[Event],
    genuine: &[VerifiedEvent],
    trust: &Trust,
    known: Option<Arc<Chain>>,
) -> Result<Proof, ReceiptError> {
    for (at, event) in events.iter().enumerate() {
        let is_genuine = genuine
            .get(at)
            .is_some_and(|verified| verified.event == *event);
        if !is_genuine {
            return Err(ReceiptError::Altered { number: at + 1 });
        }
    }

    // The receipt's own dates are the clock, and any agent may have asked.
    let latest = events.iter().map(|event| event.created_at).max();
    let with_any_agent = Trust {
        agents: Trusted::Relay,
        ..trust.clone()
    };
    let mut fold = Fold::new(with_any_agent, latest.unwrap_or(0));
    if let Some(chain) = known {
        fold = fold.with_chain(chain);
    }
    for verified in genuine {
        fold.apply(verified);
    }
    if fold.chain().is_none() && events.iter().any(|event| event.kind == kind::TEAM) {
        return Err(ReceiptError::NoPin);
    }
    if fold.lacks_team() {
        return Err(ReceiptError::PinNotLinked);
    }
    if fold.is_forked() {
        return Err(ReceiptError::Forked);
    }

    let first = events
        .iter()
        .find_map(|event| fold.request(&event.id))
        .ok_or(ReceiptError::NoRequest)?;
    let versions = fold.versions(&first.case);
    check_all_belong(events, versions, &fold)?;

    let request = versions.last().unwrap_or(first).clone();
    let verdict = fold.verdict(&request);
    let tally = fold.tally(&request);
    let counts = tally.counts.iter().filter(|_| !tally.is_plain());
    Ok(Proof {
        requirements: counts
            .map(|count| fold.count_in_words(&request, count))
            .collect(),
        attachments: fold.attachments(&request),
        result: fold
            .result_in_words(&request)
            .filter(|_| fold.last_report(&request).is_some()),
        rests_on_leavers: fold.rests_on_leavers(&request),
        chain: fold.chain().cloned(),
        request,
        ruling: verdict.ruling.ok_or(ReceiptError::Undecided)?,
        history: verdict.history,
    })
}

/// Every event must be one of the versions, a decision that matters to one, a result or a part of the last one, or a
/// version of the team.
fn check_all_belong(
    events: &[Event],
    versions: &[Arc<Request>],
    fold: &Fold,
) -> Result<(), ReceiptError> {
    let decisions: Vec<Judged> = versions
        .iter()
        .flat_map(|version| fold.verdict(version).history)
        .collect();
    for (number, event) in (1..).zip(events) {
        let signer = event.author;
        let may_decide = match fold.chain() {
            Some(chain) if chain.line().iter().any(|version| version.id == event.id) => continue,
            Some(chain) => chain.has_ever_been(Role::Approver, &signer),
            None => fold.trust().was_admin_at(&signer, event.created_at),
        };
        if event.kind == kind::DECISION && !may_decide {
            return Err(ReceiptError::NotAnAdmin { number, signer });
        }
        let judged = decisions.iter().find(|each| each.decision.id == event.id);
        if let Some(judged) = judged
            && let Some(fault) = judged.fault
            && !matters(judged, &decisions)
        {
            return Err(ReceiptError::DoesNotCount { number, fault });
        }
        let is_version = versions.iter().any(|version| version.id == event.id);
        let is_result_or_part = versions.last().is_some_and(|last| {
            let is_named = last
                .terms()
                .attachments
                .iter()
                .any(|attachment| attachment.parts.contains(&event.id));
            (is_named && fold.part(last, &event.id).is_some())
                || fold
                    .run_reports(last)
                    .iter()
                    .any(|report| report.id == event.id)
        });
        if judged.is_none() && !is_version && !is_result_or_part {
            return Err(ReceiptError::Unrelated { number });
        }
    }
    Ok(())
}

/// Reads, verifies and judges a receipt.
pub fn check(text: &str, trust: &Trust, known: Option<Arc<Chain>>) -> Result<Proof, ReceiptError> {
    let events = read(text)?;
    let genuine: Vec<VerifiedEvent> = events
        .iter()
        .filter_map(|event| VerifiedEvent::verify(event.clone(), 0))
        .collect();
    judge(&events, &genuine, trust, known)
}
