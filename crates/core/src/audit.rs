//! An archive for an auditor: a CSV of a period's requests, and the signed events behind it.
//!
//! It is written and checked one case at a time. Both work the CSV out from that case's events and the manifest alone,
//! so they agree byte for byte, and neither needs more memory for a longer period.

use std::sync::Arc;

use crate::export::{HISTORY_COLUMNS, csv_line, history_line};
use crate::fold::{Fold, Listing};
use crate::json::Json;
use crate::protocol::Address;
use crate::protocol::request::Request;
use crate::settings::{Trust, Trusted};
use crate::team::Chain;
use crate::{Event, PublicKey, Seconds, keys};

pub const FORMAT: &str = "countersign-audit";
pub const VERSION: u64 = 1;
/// The files of the tar archive, in order.
pub const FILES: [&str; 4] = [
    "manifest.json",
    "team.jsonl",
    "requests.csv",
    "events.jsonl",
];

/// What the archive says of itself. Nobody has signed this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// It has the requests that were asked from this second, and before `before`.
    pub since: Seconds,
    pub before: Seconds,
    pub made_at: Seconds,
    pub agent_names: Vec<(PublicKey, String)>,
    pub timeouts: Vec<(String, Seconds)>,
}

impl Manifest {
    pub fn write(&self) -> String {
        let names = self
            .agent_names
            .iter()
            .map(|(key, name)| (key.to_hex(), name.as_str().into()));
        let timeouts = self
            .timeouts
            .iter()
            .map(|(category, seconds)| (category.clone(), (*seconds).into()));
        let json = Json::object([
            ("format", FORMAT.into()),
            ("version", VERSION.into()),
            ("since", self.since.into()),
            ("before", self.before.into()),
            ("made_at", self.made_at.into()),
            ("agent_names", Json::Object(names.collect())),
            ("timeouts", Json::Object(timeouts.collect())),
        ]);
        format!("{json}\n")
    }

    /// Nothing unless it has our format and version.
    pub fn read(text: &str) -> Option<Self> {
        let json = Json::parse(text).ok()?;
        let number = |value: &Json| {
            value
                .plain()
                .parse::<u64>()
                .ok()
                .filter(|number| *number < 1 << 53)
        };
        let pairs = |key| json.get(key).map_or(&[][..], Json::entries).iter();
        (json.text("format") == Some(FORMAT) && number(json.get("version")?) == Some(VERSION))
            .then_some(())?;
        Some(Self {
            since: number(json.get("since")?)?,
            before: number(json.get("before")?)?,
            made_at: number(json.get("made_at")?)?,
            agent_names: pairs("agent_names")
                .map(|(key, name)| Some((keys::from_hex(key)?, name.plain())))
                .collect::<Option<_>>()?,
            timeouts: pairs("timeouts")
                .map(|(category, seconds)| Some((category.clone(), number(seconds)?)))
                .collect::<Option<_>>()?,
        })
    }

    pub fn covers(&self, request: &Request) -> bool {
        (self.since..self.before).contains(&request.created_at)
    }
}

pub struct Auditor {
    pub manifest: Manifest,
    /// Whose decisions count.
    pub trust: Trust,
    pub chain: Option<Arc<Chain>>,
    /// Writes a date in UTC, such as `2026-01-31T09:30:00Z`.
    pub date: fn(Seconds) -> String,
}

impl Auditor {
    /// The byte order mark tells a spreadsheet that the file is UTF-8.
    pub fn csv_head() -> String {
        format!("\u{feff}{}", csv_line(&HISTORY_COLUMNS))
    }

    /// `team.jsonl`: a version on each line, the first one first.
    pub fn team_lines(&self) -> String {
        let versions = self.chain.iter().flat_map(|chain| chain.line());
        versions
            .map(|version| on_one_line(&version.raw) + "\n")
            .collect()
    }

    /// A fold of one case's verified events, and of nothing else.
    pub fn fold(&self, events: impl IntoIterator<Item = Event>) -> Fold {
        let trust = Trust {
            agents: Trusted::Relay,
            timeouts: self.manifest.timeouts.clone(),
            ..self.trust.clone()
        };
        let mut fold = Fold::new(trust, self.manifest.made_at);
        if let Some(chain) = &self.chain {
            fold.adopt(chain.clone());
        }
        let mut author = None;
        for event in events {
            author = author.or(Some(event.author));
            fold.apply_trusted(event);
        }
        let named = self
            .manifest
            .agent_names
            .iter()
            .find(|(key, _)| Some(*key) == author);
        let listing = named.map(|(agent, name)| Listing {
            agent: *agent,
            name: name.clone(),
            registered_by: None,
            is_revoked: false,
        });
        fold.set_listings(Vec::from_iter(listing));
        fold
    }

    /// The versions of a case that were asked in the period.
    pub fn requests<'a>(&self, fold: &'a Fold, case: &Address) -> Vec<&'a Arc<Request>> {
        fold.versions(case)
            .iter()
            .filter(|version| self.manifest.covers(version))
            .collect()
    }

    pub fn csv_lines(&self, fold: &Fold, case: &Address) -> String {
        self.requests(fold, case)
            .iter()
            .map(|request| history_line(fold, request, &self.date))
            .collect()
    }

    /// A case's lines in `requests.csv`, and its line in `events.jsonl`: an array that starts with a request.
    /// `source` may hold any other events too. Nothing for a case that has no request in the period.
    pub fn entry(&self, source: &Fold, case: &Address) -> Option<(String, String)> {
        let requests = self.requests(source, case);
        let last = requests.last()?.recency();
        let mut events: Vec<Arc<str>> = Vec::new();
        for request in requests {
            events.push(request.raw.clone());
            events.extend(
                source
                    .decisions_on(request)
                    .iter()
                    .map(|decision| decision.raw.clone()),
            );
            events.extend(source.withdrawal(request).cloned());
            events.extend(
                source
                    .run_reports(request)
                    .iter()
                    .map(|report| report.raw.clone()),
            );
        }
        // The next version shows that the last one was replaced.
        events.extend(
            source
                .versions(case)
                .iter()
                .find(|version| version.recency() > last)
                .map(|version| version.raw.clone()),
        );
        let fold = self.fold(events.iter().filter_map(|raw| Event::parse(raw).ok()));
        Some((
            self.csv_lines(&fold, case),
            format!("[{}]\n", on_one_line(&events.join(","))),
        ))
    }
}

/// In JSON, a raw line break can only be spacing.
fn on_one_line(json: &str) -> String {
    json.replace(['\n', '\r'], "")
}

/// What stands before a file of this size in a tar archive, and what follows it.
pub fn tar_frame(name: &str, size: u64, made_at: Seconds) -> (Vec<u8>, Vec<u8>) {
    let mut header = tar::Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_mode(0o644);
    header.set_size(size);
    header.set_mtime(made_at);
    header.set_entry_type(tar::EntryType::Regular);
    header.set_cksum();
    let end_of_archive = if name == FILES[3] { 1024 } else { 0 };
    (
        header.as_bytes().to_vec(),
        vec![0; (size.next_multiple_of(512) - size) as usize + end_of_archive],
    )
}
