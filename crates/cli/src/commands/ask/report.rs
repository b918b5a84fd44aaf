//! What `ask` says while it waits, and when it is done.

use countersign_core::agent::{Gate, Outcome, Resolution};
use countersign_core::json::Json;
use countersign_core::text;

use crate::output;

/// Who has approved and who is awaited, a line for each requirement. Nothing where any one approver is enough.
pub fn progress(gate: &Gate) -> Vec<String> {
    let (fold, Some(request)) = (gate.fold(), gate.request()) else {
        return Vec::new();
    };
    let tally = fold.tally(request);
    let mut lines = Vec::new();
    if !tally.is_plain() {
        lines.extend(
            tally
                .counts
                .iter()
                .map(|count| fold.count_in_words(request, count)),
        );
    }
    lines.extend(
        tally
            .edits
            .in_words(&request.fields())
            .iter()
            .map(|edit| format!("  with {edit}")),
    );
    lines.extend(shortfall(gate).map(|words| format!("warning: {words}")));
    lines
}

pub fn shortfall(gate: &Gate) -> Option<String> {
    let request = gate.request()?;
    let requirement = gate
        .fold()
        .unmeetable(request, &gate.fold().tally(request))?;
    Some(format!(
        "this cannot be approved: it needs {}, and there are too few who may",
        requirement.in_words()
    ))
}

/// The object that `--json` prints.
pub fn json(gate: &Gate, page: &str) -> String {
    let (fold, Some(request)) = (gate.fold(), gate.request()) else {
        return String::new();
    };
    let outcome = gate.outcome();
    let ruling = fold.verdict(request).ruling;
    let by = match &ruling {
        Some(ruling) if ruling.resolution != Resolution::Approved => vec![ruling.decision.signer],
        _ => fold.tally(request).approvers(),
    };
    let asked = request.body().fields.unwrap_or(Json::object([]));
    let url = (!page.is_empty()).then(|| format!("{page}?request={}", request.id).into());
    let object = Json::object([
        (
            "resolution",
            fold.verdict(request).resolution().word().into(),
        ),
        (
            "approved",
            Json::Bool(outcome.as_ref().is_some_and(|outcome| outcome.approved)),
        ),
        ("request", request.id.to_hex().into()),
        ("url", url.unwrap_or_default()),
        (
            "fields",
            ruling
                .map(|ruling| ruling.edits)
                .unwrap_or_default()
                .put_into(asked),
        ),
        (
            "reason",
            outcome
                .as_ref()
                .map(|outcome| outcome.reason.as_str().into())
                .unwrap_or_default(),
        ),
        (
            "by",
            Json::Array(by.iter().map(|key| gate.name(key).into()).collect()),
        ),
        (
            "receipt",
            outcome
                .and_then(|outcome| Json::parse(&outcome.receipt).ok())
                .unwrap_or_default(),
        ),
    ]);
    text::json_for_terminal(&object.to_string()) + "\n"
}

pub fn describe(gate: &Gate, outcome: &Outcome) {
    output::say(format!(
        "{} by {}: {}",
        outcome.action,
        text::spelled_out(&gate.name(&outcome.admin)),
        text::spelled_out(&outcome.reason)
    ));
    if outcome.resolution == Resolution::Approved {
        for line in progress(gate) {
            output::say(text::spelled_out(&line));
        }
    }
    let argument = outcome.argument.as_deref().unwrap_or_default();
    for line in argument.lines() {
        output::say(format!("  {}", text::spelled_out(line)));
    }
    if outcome.resolution == Resolution::Conflict {
        output::say(
            "Another decision conflicts with this one, and a conflict is never an approval.",
        );
    }
}
