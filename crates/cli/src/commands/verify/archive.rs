//! Checking an archive: every signature, the team's history, and the CSV against the events.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Take};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bitcoin_hashes::Sha256;
use countersign_core::audit::{self, Auditor, Manifest};
use countersign_core::fold::{Fold, Resolution, ResultState};
use countersign_core::protocol::Address;
use countersign_core::protocol::kind::CASE_KINDS;
use countersign_core::protocol::request::Request;
use countersign_core::settings::Trust;
use countersign_core::team::Chain;
use countersign_core::{Event, text};
use serde_json::value::RawValue;

use crate::{dates, output};

/// Of the manifest, one version of the team, or one case.
const MAX_LINE_BYTES: u64 = 256 << 20;
const CANNOT_PROVE: &str = "It cannot prove that nothing was left out. The period, the timeouts and the agents' names are the exporter's word.";

type Part = BufReader<Take<File>>;

/// A tar archive starts with its first file's name.
pub fn is_one(path: &Path) -> bool {
    let mut start = [0; audit::FILES[0].len()];
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && start == audit::FILES[0].as_bytes()
}

pub fn run(path: &Path, trust: Trust, chain: Option<Chain>) -> Result<ExitCode> {
    match check(path, trust, chain) {
        Ok(report) => output::print(&report)
            .context("cannot write the result")
            .map(|()| ExitCode::SUCCESS),
        Err(cause) => {
            output::say(format!(
                "This archive proves nothing: {}.",
                text::spelled_out(&format!("{cause:#}"))
            ));
            Ok(ExitCode::FAILURE)
        }
    }
}

fn check(path: &Path, trust: Trust, known: Option<Chain>) -> Result<String> {
    let [mut manifest, mut team, mut csv, mut events] = open_parts(path)?;
    let manifest = Manifest::read(&next_line(&mut manifest)?.unwrap_or_default());
    let manifest = manifest
        .with_context(|| format!("its manifest is not that of version {}", audit::VERSION))?;
    let (chain, today) = read_team(&mut team, known)?.unzip();
    let auditor = Auditor {
        manifest,
        trust,
        chain,
        date: dates::utc,
    };
    let today = today.filter(|today| {
        auditor
            .chain
            .as_ref()
            .is_some_and(|then| then.line().len() < today.line().len())
    });
    let later = today.map(|today| Auditor {
        chain: Some(today),
        manifest: auditor.manifest.clone(),
        trust: auditor.trust.clone(),
        date: dates::utc,
    });

    let length = events.get_ref().limit();
    let bar = output::progress_bar("Checking", Some(length));
    ensure!(
        comes_next(&mut csv, &Auditor::csv_head())?,
        "the CSV's first line is not ours"
    );
    let mut cases = HashSet::new();
    let (mut count, mut exceptions) = (0, Vec::new());
    while let Some(line) = next_line(&mut events)? {
        let (case, held) = read_case(&line)
            .with_context(|| format!("line {} of events.jsonl", cases.len() + 1))?;
        ensure!(
            cases.insert(Sha256::hash(case.to_string().as_bytes())),
            "the case {:?} is in it twice",
            case.d
        );
        let by_later_team = later.as_ref().map(|later| later.fold(held.clone()));
        let fold = auditor.fold(held);
        ensure!(
            comes_next(&mut csv, &auditor.csv_lines(&fold, &case))?,
            "the CSV does not say what the events of the case {:?} say. Either was altered, or other people may decide than you have named",
            case.d
        );
        for request in auditor.requests(&fold, &case) {
            count += 1;
            let words = exceptions_of(&fold, by_later_team.as_ref(), request);
            exceptions.extend(words.iter().map(|words| {
                format!(
                    "{words:<22} {}  {}",
                    request.id,
                    text::shorten(&request.body().title, 80)
                )
            }));
        }
        bar.inc(line.len() as u64);
    }
    ensure!(
        csv.fill_buf()?.is_empty(),
        "the CSV has lines that no event stands behind"
    );

    let Manifest { since, before, .. } = auditor.manifest;
    let mut report = format!(
        "The signatures are valid, and the CSV says what the events say.\n{}, asked from {} and before {}.\n",
        text::count(count, "request"),
        dates::utc(since),
        dates::utc(before)
    );
    report += &format!("{}.\n", text::count(exceptions.len(), "exception"));
    report.extend(
        exceptions
            .iter()
            .map(|line| format!("  {}\n", text::spelled_out(line))),
    );
    Ok(report + CANNOT_PROVE + "\n")
}

fn exceptions_of(
    fold: &Fold,
    by_later_team: Option<&Fold>,
    request: &Request,
) -> Vec<&'static str> {
    let ruling = fold.verdict(request).ruling;
    let all = [
        (
            "conflict",
            ruling
                .as_ref()
                .is_some_and(|ruling| ruling.resolution == Resolution::Conflict),
        ),
        (
            "late decision",
            ruling.as_ref().is_some_and(|ruling| ruling.is_late),
        ),
        (
            "ran without approval",
            fold.result(request) == Some(ResultState::Unapproved),
        ),
        ("ran more than once", fold.runs(request).len() > 1),
        (
            "overturned after run",
            fold.was_overturned_after_run(request),
        ),
        (
            "judged otherwise today",
            by_later_team.is_some_and(|later| later.verdict(request).ruling != ruling),
        ),
    ];
    all.into_iter()
        .filter_map(|(words, holds)| holds.then_some(words))
        .collect()
}

/// A reader for each file. Any further entry could take the place of one of them when the archive is unpacked.
fn open_parts(path: &Path) -> Result<[Part; 4]> {
    let mut archive = tar::Archive::new(File::open(path)?);
    archive.set_ignore_zeros(true);
    let mut parts = Vec::new();
    for entry in archive.entries_with_seek()?.raw(true) {
        let entry = entry?;
        let is_expected = audit::FILES
            .get(parts.len())
            .is_some_and(|name| *entry.path_bytes() == *name.as_bytes());
        ensure!(
            is_expected && entry.header().entry_type().is_file(),
            "it has other files than {}",
            audit::FILES.join(", ")
        );
        let mut file = File::open(path)?;
        ensure!(
            entry.raw_file_position().saturating_add(entry.size()) <= file.metadata()?.len(),
            "it is cut short"
        );
        file.seek(SeekFrom::Start(entry.raw_file_position()))?;
        parts.push(BufReader::new(file.take(entry.size())));
    }
    parts.try_into().ok().context("it is cut short")
}

fn next_line(part: &mut Part) -> Result<Option<String>> {
    let mut line = String::new();
    part.take(MAX_LINE_BYTES).read_line(&mut line)?;
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn comes_next(csv: &mut Part, expected: &str) -> Result<bool> {
    let mut found = Vec::new();
    csv.take(expected.len() as u64).read_to_end(&mut found)?;
    Ok(found == expected.as_bytes())
}

/// The team as the archive has it, and with the reader's own versions too. The reader's pin must prove the first.
fn read_team(team: &mut Part, known: Option<Chain>) -> Result<Option<(Arc<Chain>, Arc<Chain>)>> {
    let mut versions = Vec::new();
    while let Some(line) = next_line(team)? {
        versions.push(Event::parse(line.trim_end())?);
    }
    let (mut today, newest) = match (known, versions.last()) {
        (None, None) => return Ok(None),
        (Some(today), Some(newest)) => (today, newest.id),
        (None, Some(_)) => bail!("it is a team's archive. Give the pin with --team"),
        (Some(_), None) => bail!("it has no team. Give the admins with --admin or --settings"),
    };
    let mut then = Chain::new(newest);
    for version in &versions {
        then.hear(version);
        today.hear(version);
    }
    let is_proved = today.line().iter().any(|version| version.id == newest)
        && then.line().len() == versions.len();
    ensure!(
        is_proved,
        "its versions of the team do not lead to the pin. For a newer pin, add --versions with what `countersign team show --versions` writes"
    );
    ensure!(!today.is_forked(), "the team has forked");
    Ok(Some((Arc::new(then), Arc::new(today))))
}

fn read_case(line: &str) -> Result<(Address, Vec<Event>)> {
    let raws: Vec<&RawValue> = serde_json::from_str(line)?;
    let events = raws
        .iter()
        .map(|raw| Event::parse(raw.get()))
        .collect::<Result<Vec<_>, _>>()?;
    let case = events
        .first()
        .and_then(Address::of_request)
        .context("it does not start with a request")?;
    for event in &events {
        ensure!(event.is_genuine(), "the event {} was altered", event.id);
        ensure!(
            CASE_KINDS.contains(&event.kind)
                && Address::of_request(event).is_none_or(|its| its == case),
            "the event {} is not of this case",
            event.id
        );
    }
    Ok((case, events))
}
