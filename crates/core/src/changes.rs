//! What differs between two values, field by field.

use foldhash::HashSet;

use crate::fold::RequestState;
use crate::json::Json;
use crate::protocol::request::Request;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Such as `limits.daily` or `hosts[2]`.
    pub path: String,
    pub before: Option<Json>,
    pub after: Option<Json>,
}

pub fn between(path: &str, before: Option<&Json>, after: Option<&Json>) -> Vec<Change> {
    let inner = match (before, after) {
        _ if before == after => return Vec::new(),
        (Some(old @ Json::Object(_)), Some(new @ Json::Object(_))) => {
            // Each key once: nested repeats would double the work at every level.
            let mut seen = HashSet::default();
            let keys = new
                .entries()
                .iter()
                .chain(old.entries())
                .filter(|(key, _)| seen.insert(key));
            let path = |key: &str| {
                if path.is_empty() {
                    key.to_owned()
                } else {
                    format!("{path}.{key}")
                }
            };
            keys.flat_map(|(key, _)| between(&path(key), old.get(key), new.get(key)))
                .collect()
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) => (0..old.len().max(new.len()))
            .flat_map(|at| between(&format!("{path}[{at}]"), old.get(at), new.get(at)))
            .collect(),
        _ => Vec::new(),
    };
    let path = if path.is_empty() { "fields" } else { path }.to_owned();
    if inner.is_empty() {
        vec![Change {
            path,
            before: before.cloned(),
            after: after.cloned(),
        }]
    } else {
        inner
    }
}

/// Everything that a reader would see differently in a later version of a request.
pub fn between_versions(old: &Request, new: &Request, state_of_new: &RequestState) -> Vec<Change> {
    let rest = |request: &Request| {
        let body = request.body();
        let maybe = |text: Option<String>| text.map_or(Json::Null, Json::from);
        let mut rest = Json::object([
            ("title", body.title.into()),
            ("reasoning", body.reasoning.into()),
            (
                "priority",
                body.odd_priority
                    .unwrap_or_else(|| request.priority.word().into())
                    .into(),
            ),
            ("category", request.category.as_str().into()),
            (
                "risk tier",
                maybe(request.risk.map(|risk| risk.word().into())),
            ),
            (
                "subject",
                format!(
                    "{} {}",
                    body.subject_kind,
                    body.subject_id.unwrap_or_default()
                )
                .into(),
            ),
            ("context link", maybe(body.context_url)),
            ("confidence", maybe(body.confidence)),
            ("case id", request.case_id().into()),
            ("deadline", request.deadline.map_or(Json::Null, Json::from)),
            (
                "panel",
                maybe(request.panel.as_ref().map(ToString::to_string)),
            ),
            (
                "tags",
                Json::Array(
                    body.extra_tags
                        .iter()
                        .map(|tag| tag.join(" ").into())
                        .collect(),
                ),
            ),
            ("content", maybe(body.raw_text)),
            (
                "probe",
                maybe(
                    body.probe
                        .filter(|_| matches!(state_of_new, RequestState::Decided(_))),
                ),
            ),
        ]);
        body.extra
            .into_iter()
            .for_each(|(key, value)| rest.set(&format!("content.{key}"), value));
        (body.fields, rest)
    };
    let (old_fields, old_rest) = rest(old);
    let (new_fields, new_rest) = rest(new);
    let mut changes = between("", old_fields.as_ref(), new_fields.as_ref());
    changes.extend(between("", Some(&old_rest), Some(&new_rest)));
    changes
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
