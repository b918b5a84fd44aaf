//! What differs between two values, field by field.

use foldhash::HashSet;

use crate::Seconds;
use crate::fold::RequestState;
use crate::json::Json;
use crate::protocol::attachment::Attachment;
use crate::protocol::request::{Body, Request, Requirement};
use crate::text;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Such as `limits.daily` or `hosts[2]`.
    pub path: String,
    pub before: Option<Json>,
    pub after: Option<Json>,
}

pub fn between(path: &str, before: Option<&Json>, after: Option<&Json>) -> Vec<Change> {
    if before == after {
        return Vec::new();
    }
    let mut changes = match (before, after) {
        (Some(old @ Json::Object(_)), Some(new @ Json::Object(_))) => {
            between_objects(path, old, new)
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) => between_arrays(path, old, new),
        _ => Vec::new(),
    };
    // Where no part differs, the value has changed as a whole.
    if changes.is_empty() {
        let path = if path.is_empty() { "fields" } else { path };
        changes.push(Change {
            path: path.to_owned(),
            before: before.cloned(),
            after: after.cloned(),
        });
    }
    changes
}

fn between_objects(path: &str, old: &Json, new: &Json) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut seen = HashSet::default();
    for (key, _) in new.entries().iter().chain(old.entries()) {
        // Each key once: nested repeats would double the work at every level.
        if !seen.insert(key) {
            continue;
        }
        let inner = if path.is_empty() {
            key.clone()
        } else {
            format!("{path}.{key}")
        };
        changes.extend(between(&inner, old.get(key), new.get(key)));
    }
    changes
}

fn between_arrays(path: &str, old: &[Json], new: &[Json]) -> Vec<Change> {
    let mut changes = Vec::new();
    for at in 0..old.len().max(new.len()) {
        changes.extend(between(&format!("{path}[{at}]"), old.get(at), new.get(at)));
    }
    changes
}

/// Everything that a reader would see differently in a later version of a request. `date` puts a time into words.
pub fn between_versions(
    old: &Request,
    new: &Request,
    state_of_new: &RequestState,
    date: &dyn Fn(Seconds) -> String,
) -> Vec<Change> {
    let shows_probe = matches!(state_of_new, RequestState::Decided(_));
    let old_body = old.body();
    let new_body = new.body();
    let fields = |body: &Body| body.fields.clone().unwrap_or(Json::object([]));
    let mut changes = between("", Some(&fields(&old_body)), Some(&fields(&new_body)));
    let old_rest = all_but_fields(old, old_body, shows_probe, date);
    let new_rest = all_but_fields(new, new_body, shows_probe, date);
    changes.extend(between("", Some(&old_rest), Some(&new_rest)));
    changes
}

/// The rest of a request as one object, under the labels that a reader sees.
fn all_but_fields(
    request: &Request,
    body: Body,
    shows_probe: bool,
    date: &dyn Fn(Seconds) -> String,
) -> Json {
    let or_null = |text: Option<String>| text.map_or(Json::Null, Json::from);
    let priority = body
        .odd_priority
        .unwrap_or_else(|| request.priority.word().into());
    let risk = request.risk.map(|risk| risk.word().into());
    let subject_id = body.subject_id.unwrap_or_default();
    let subject = format!("{} {subject_id}", body.subject_kind);
    let panel = request.panel.as_ref().map(ToString::to_string);
    let tags = body.extra_tags.iter().map(|tag| tag.join(" ").into());
    let probe = if shows_probe { body.probe } else { None };
    let terms = request.terms();
    let listed =
        |words: Vec<String>| or_null(Some(words.join(", ")).filter(|words| !words.is_empty()));
    let attachment =
        |each: &Attachment| format!("{} ({})", each.name, text::count(each.parts.len(), "part"));
    let mut rest = Json::object([
        ("title", body.title.into()),
        ("reasoning", body.reasoning.into()),
        ("command", or_null(body.command)),
        (
            "attachments",
            listed(terms.attachments.iter().map(attachment).collect()),
        ),
        (
            "needs",
            listed(
                terms
                    .requirements
                    .iter()
                    .map(Requirement::in_words)
                    .collect(),
            ),
        ),
        ("editable", listed(terms.editable.clone())),
        ("priority", priority.into()),
        ("category", request.category.as_str().into()),
        ("risk tier", or_null(risk)),
        ("subject", subject.into()),
        ("context link", or_null(body.context_url)),
        ("confidence", or_null(body.confidence)),
        ("case id", request.case_id().into()),
        ("deadline", or_null(request.deadline.map(date))),
        ("panel", or_null(panel)),
        ("tags", Json::Array(tags.collect())),
        ("content", or_null(body.raw_text)),
        ("probe", or_null(probe)),
    ]);
    for (key, value) in body.extra {
        rest.set(&format!("content.{key}"), value);
    }
    rest
}

/// An amendment's `diff`: a line for each change, such as `amount: 10 -> 25`.
pub fn readable(changes: &[Change]) -> String {
    let side = |value: &Option<Json>| {
        value
            .as_ref()
            .map_or_else(|| "(absent)".to_owned(), Json::to_string)
    };
    let line = |change: &Change| {
        format!(
            "{}: {} -> {}",
            change.path.replace('\n', "\\n"),
            side(&change.before),
            side(&change.after)
        )
    };
    changes.iter().map(line).collect::<Vec<_>>().join("\n")
}
