//! History and tables as files.

use std::sync::Arc;

use crate::json::Json;
use crate::protocol::request::Request;
use crate::registry::{Registry, State};
use crate::{Seconds, keys, text};

pub const HISTORY_COLUMNS: [&str; 16] = [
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
];

/// A spreadsheet keeps 15 digits of a number.
const EXACT_DIGITS: usize = 15;

/// One line of CSV, in which a spreadsheet finds no formula and changes no digit.
pub fn csv_line<S: AsRef<str>>(cells: &[S]) -> String {
    cells.iter().map(|cell| quoted(&inert(cell.as_ref()))).collect::<Vec<_>>().join(",") + "\r\n"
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
        cell.bytes().filter(u8::is_ascii_digit).count() > EXACT_DIGITS
            || cell.contains(['e', 'E'])
            || (cell.contains('.') && cell.ends_with('0'))
    } else {
        cell.starts_with(['\t', '\r', '\n'])
            || keys::trim_pasted(cell).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    if would_change { format!("'{cell}") } else { cell.to_owned() }
}

/// A case's lines under [`HISTORY_COLUMNS`]: one for each version that was decided, withdrawn or left to expire.
pub fn history_lines(registry: &Registry, request: &Request, date: &dyn Fn(Seconds) -> String) -> String {
    let line = |version: &Arc<Request>| {
        let state = registry.verdict(version).standing.map_or_else(|| registry.state(version), State::Decided);
        state.closed_at().map(|_| history_line(registry, version, &state, date))
    };
    registry.versions(&request.case).iter().rev().filter_map(line).collect()
}

fn history_line(registry: &Registry, request: &Request, state: &State, date: &dyn Fn(Seconds) -> String) -> String {
    let body = request.body();
    let decision = if let State::Decided(decision) = state { Some(decision) } else { None };
    let statement = decision.map(|decision| decision.statement()).unwrap_or_default();
    csv_line(&[
        request.id.to_hex(),
        request.case.d.clone(),
        text::spelled_out(&body.title),
        text::spelled_out(&registry.name(&request.case.author).text),
        keys::npub(&request.case.author),
        body.odd_priority.unwrap_or_else(|| request.priority.word().into()),
        request.category.clone(),
        date(request.created_at),
        body.fields.map(|fields| fields.to_string()).or(body.raw_text).unwrap_or_default(),
        state.outcome().unwrap_or(state.word()).to_owned(),
        state.closed_at().map(date).unwrap_or_default(),
        decision.map(|decision| text::spelled_out(&registry.name(&decision.signer).text)).unwrap_or_default(),
        decision.map(|decision| keys::npub(&decision.signer)).unwrap_or_default(),
        statement.reason,
        statement.argument.unwrap_or_default(),
        (registry.state(request) == State::Replaced).to_string(),
    ])
}

/// A case's signed events, one on each line. In JSON, a raw line break can only be spacing.
pub fn signed_lines(registry: &Registry, request: &Request) -> String {
    let with_decisions = |version: &Arc<Request>| {
        let decisions = registry.verdict(version).history.into_iter().map(|(decision, _)| decision.raw.clone());
        [version.raw.clone()].into_iter().chain(decisions)
    };
    registry
        .versions(&request.case)
        .iter()
        .flat_map(with_decisions)
        .map(|raw| raw.replace(['\n', '\r'], "") + "\n")
        .collect()
}
