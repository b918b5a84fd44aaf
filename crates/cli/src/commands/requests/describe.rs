//! A request as text for a terminal, and as JSON. No text from an event can move the cursor, or pass for a line of ours.

use std::sync::Arc;

use countersign_core::fold::{Fold, RequestState};
use countersign_core::json::Json;
use countersign_core::protocol::request::Request;
use countersign_core::{code, keys, receipt, text};

use crate::dates::utc;

/// Such as `pending 1/2`, or `approved, late`.
fn standing(fold: &Fold, request: &Request) -> String {
    let state = fold.state(request).word();
    let mut words = match (fold.verdict(request).ruling, fold.tally(request).fraction()) {
        (Some(ruling), _) if fold.state(request) == RequestState::Replaced => {
            format!("{}, replaced", ruling.summary())
        }
        (Some(ruling), _) if fold.is_withdrawn(request) => {
            format!("{}, withdrawn", ruling.summary())
        }
        (Some(ruling), _) => ruling.summary(),
        (None, Some((has, needs))) => format!("{state} {has}/{needs}"),
        (None, None) => state.to_owned(),
    };
    if let Some(result) = fold.result(request) {
        words += &format!(", {}", result.label().to_lowercase());
    }
    words
}

pub fn as_row(fold: &Fold, request: &Request) -> String {
    let agent = text::shorten(&fold.name(&request.case.author).text, 40);
    let title = text::shorten(&request.body().title, 200);
    let row = format!(
        "{}  {:<11}  {:<8}  {agent}: {title}",
        request.id,
        standing(fold, request),
        request.priority.word()
    );
    text::spelled_out(&row) + "\n"
}

pub fn in_full(fold: &Fold, request: &Arc<Request>) -> String {
    let review = fold.review(request);
    let agent = request.case.author;
    let mut facts = vec![
        ("title", review.body.title.clone()),
        ("id", request.id.to_hex()),
        ("state", standing(fold, request)),
        (
            "asked by",
            format!("{} ({})", fold.name(&agent).text, keys::npub(&agent)),
        ),
        ("asked", utc(request.created_at)),
        ("priority", request.priority.word().to_owned()),
    ];
    facts.extend(request.deadline.map(|deadline| ("deadline", utc(deadline))));
    facts.extend(
        review
            .flags
            .iter()
            .map(|flag| ("warning", flag.label().to_owned())),
    );
    facts.extend(
        fold.check_attachments(request)
            .err()
            .map(|cause| ("warning", cause.to_string())),
    );
    facts.extend(
        request
            .terms()
            .editable
            .iter()
            .map(|name| ("editable", name.clone())),
    );
    if !review.tally.is_plain() {
        facts.extend(
            review
                .tally
                .counts
                .iter()
                .map(|count| ("needs", fold.count_in_words(request, count))),
        );
    }
    facts.extend(
        review
            .tally
            .edits
            .in_words(&request.fields())
            .into_iter()
            .map(|words| ("edit", words)),
    );
    for judged in fold.verdict(request).history {
        let statement = judged.decision.statement();
        let signer = fold.name(&judged.decision.signer).text;
        facts.push((
            "decision",
            format!(
                "{} by {signer} ({}): {}",
                statement.action,
                judged.mark.label().to_lowercase(),
                statement.reason
            ),
        ));
    }
    facts.extend(fold.result_in_words(request).map(|words| ("result", words)));

    let mut out: String = facts
        .iter()
        .map(|(label, value)| format!("{label:<10} {}\n", text::spelled_out(value)))
        .collect();
    out += &quoted(
        "The agent says",
        &review
            .body
            .raw_text
            .clone()
            .unwrap_or_else(|| review.whole_text()),
    );
    for (name, written) in fold.attachments(request).unwrap_or_default() {
        out += &quoted(&format!("Attached as {name}"), &written);
    }
    out
}

/// Colour codes are left out, and each line stands behind a bar.
fn quoted(heading: &str, written: &str) -> String {
    let document = code::Document::read("", written);
    let lines = document
        .lines()
        .iter()
        .map(|line| format!("| {}\n", text::spelled_out(document.plain(line))));
    format!(
        "\n{}:\n{}",
        text::spelled_out(heading),
        lines.collect::<String>()
    )
}

pub fn as_json(fold: &Fold, request: &Request) -> Json {
    let body = request.body();
    let tally = fold.tally(request);
    let or_null = |text: Option<String>| text.map(Json::from).unwrap_or_default();
    Json::object([
        ("id", request.id.to_hex().into()),
        ("case", request.case.d.as_str().into()),
        ("title", body.title.into()),
        ("agent", keys::npub(&request.case.author).into()),
        ("agent_name", fold.name(&request.case.author).text.into()),
        ("asked_at", request.created_at.into()),
        (
            "deadline",
            request.deadline.map(Json::from).unwrap_or_default(),
        ),
        ("priority", request.priority.word().into()),
        ("category", request.category.as_str().into()),
        ("state", fold.state(request).word().into()),
        (
            "resolution",
            fold.verdict(request).resolution().word().into(),
        ),
        (
            "approved_by",
            Json::Array(
                tally
                    .approvers()
                    .iter()
                    .map(|key| fold.name(key).text.into())
                    .collect(),
            ),
        ),
        ("edits", tally.edits.json()),
        (
            "result",
            or_null(fold.result(request).map(|result| result.word().to_owned())),
        ),
        ("reasoning", body.reasoning.into()),
        ("command", or_null(body.command)),
        ("fields", body.fields.unwrap_or(Json::object([]))),
    ])
}

pub fn in_full_as_json(fold: &Fold, request: &Request) -> Json {
    let mut json = as_json(fold, request);
    let attachment = |(name, written): (String, String)| {
        Json::object([("name", name.into()), ("text", written.into())])
    };
    let attachments = fold
        .attachments(request)
        .map(|texts| Json::Array(texts.into_iter().map(attachment).collect()));
    json.set("attachments", attachments.unwrap_or_default());
    let receipt = fold
        .verdict(request)
        .ruling
        .and_then(|_| Json::parse(&receipt::write(fold, request)).ok());
    json.set("receipt", receipt.unwrap_or_default());
    json
}
