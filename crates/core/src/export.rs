//! History and tables as files.

use crate::fold::{Fold, RequestState, ResultState, Ruling};
use crate::json::Json;
use crate::protocol::request::Request;
use crate::{Seconds, keys, text};

pub const HISTORY_COLUMNS: [&str; 25] = [
    "request_id",
    "case",
    "title",
    "agent",
    "agent_npub",
    "priority",
    "category",
    "requested_at",
    "fields",
    "state",
    "closed_at",
    "decided_by",
    "decided_by_npub",
    "reason",
    "argument",
    "replaced",
    "resolution",
    "late",
    "corrected",
    "approved_by",
    "rules",
    "edits",
    "command",
    "result",
    "result_summary",
];

/// A spreadsheet keeps 15 digits of a number.
const EXACT_DIGITS: usize = 15;

/// One line of CSV, in which a spreadsheet finds no formula. A number stays one, unless it would lose whole digits.
pub fn csv_line<S: AsRef<str>>(cells: &[S]) -> String {
    let cells: Vec<String> = cells
        .iter()
        .map(|cell| quoted(&inert(cell.as_ref())))
        .collect();
    cells.join(",") + "\r\n"
}

fn quoted(cell: &str) -> String {
    let mut escaped = vec![0; 2 * cell.len()];
    let (.., length) = csv_core::quote(cell.as_bytes(), &mut escaped, b'"', b'"', true);
    format!("\"{}\"", String::from_utf8_lossy(&escaped[..length]))
}

/// A leading apostrophe makes a spreadsheet take a cell as text.
fn inert(cell: &str) -> String {
    let is_number = matches!(Json::parse(cell), Ok(Json::Number(_)));
    let would_change = if is_number {
        // A whole number this long is an id or an exact amount, and rounding would make it another.
        let digits = cell.trim().trim_start_matches('-').trim_end_matches('0');
        digits.len() > EXACT_DIGITS && !digits.contains(['.', 'e', 'E'])
    } else {
        cell.starts_with(['\t', '\r', '\n'])
            || keys::trim_pasted(cell).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    if would_change {
        format!("'{cell}")
    } else {
        cell.to_owned()
    }
}

/// The line under [`HISTORY_COLUMNS`] for one version of a request.
pub fn history_line(fold: &Fold, request: &Request, date: &dyn Fn(Seconds) -> String) -> String {
    let body = request.body();
    let verdict = fold.verdict(request);
    let ruling = verdict.ruling.as_ref();
    let state = ruling
        .cloned()
        .map_or_else(|| fold.state(request), RequestState::Decided);
    let decision = ruling.map(|ruling| &ruling.decision);
    let statement = decision
        .map(|decision| decision.statement())
        .unwrap_or_default();
    let tally = fold.tally(request);
    let approvers: Vec<String> = tally
        .approvers()
        .iter()
        .map(|key| fold.name(key).text)
        .collect();
    let rules: Vec<&str> = tally
        .counts
        .iter()
        .filter_map(|count| count.requirement.rule.as_deref())
        .collect();
    let edits = ruling
        .map(|ruling| &ruling.edits)
        .filter(|edits| !edits.is_empty());
    csv_line(&[
        request.id.to_hex(),
        request.case.d.clone(),
        text::spelled_out(&body.title),
        text::spelled_out(&fold.name(&request.case.author).text),
        keys::npub(&request.case.author),
        body.odd_priority
            .unwrap_or_else(|| request.priority.word().into()),
        request.category.clone(),
        date(request.created_at),
        body.fields
            .map(|fields| fields.to_string())
            .or(body.raw_text)
            .unwrap_or_default(),
        ruling.map_or(state.word(), Ruling::word).to_owned(),
        state.closed_at().map(date).unwrap_or_default(),
        decision
            .map(|decision| text::spelled_out(&fold.name(&decision.signer).text))
            .unwrap_or_default(),
        decision
            .map(|decision| keys::npub(&decision.signer))
            .unwrap_or_default(),
        statement.reason,
        statement.argument.unwrap_or_default(),
        (fold.state(request) == RequestState::Replaced).to_string(),
        verdict.resolution().word().to_owned(),
        ruling.is_some_and(|ruling| ruling.is_late).to_string(),
        ruling.is_some_and(Ruling::is_correction).to_string(),
        text::spelled_out(&approvers.join("; ")),
        text::spelled_out(&rules.join("; ")),
        edits
            .map(|edits| edits.json().to_string())
            .unwrap_or_default(),
        body.command.unwrap_or_default(),
        fold.result(request)
            .map_or("", ResultState::word)
            .to_owned(),
        fold.last_report(request)
            .map(|last| last.details().summary)
            .unwrap_or_default(),
    ])
}

/// A request's signed events, one on each line, with the versions since the last one that was decided.
pub fn signed_lines(fold: &Fold, request: &Request) -> String {
    let first = fold
        .last_decided_before(request)
        .map_or(0, |(place, _)| place + 1);
    let versions = fold.versions(&request.case).iter().skip(first);
    let mut lines = String::new();
    for version in versions.take_while(|version| version.recency() <= request.recency()) {
        push_line(&mut lines, &version.raw);
        for judged in fold.verdict(version).history {
            push_line(&mut lines, &judged.decision.raw);
        }
        if let Some(withdrawal) = fold.withdrawal(version) {
            push_line(&mut lines, withdrawal);
        }
        for report in fold.run_reports(version) {
            push_line(&mut lines, &report.raw);
        }
    }
    lines
}

fn push_line(lines: &mut String, event: &str) {
    // In JSON, a raw line break can only be spacing.
    lines.push_str(&event.replace(['\n', '\r'], ""));
    lines.push('\n');
}
