//! A rule of the team: which requests need whose approval.

use super::{MAX_NAME_CHARS, TeamError};
use crate::json::Json;
use crate::text;

pub const MAX_NEED: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub name: String,
    /// Kept as written, so that a condition from a later release survives an edit of the team.
    pub when: Json,
    pub need: usize,
    /// The group. Nothing for any approver.
    pub from: Option<String>,
}

impl Rule {
    pub(super) fn read(json: &Json) -> Result<Self, TeamError> {
        let name = text::shorten(json.text("name").unwrap_or_default(), MAX_NAME_CHARS);
        let need = match json.get("need") {
            Some(Json::Number(digits)) => read_need(digits),
            _ => None,
        };
        let from = match json.get("from") {
            None | Some(Json::Null) => None,
            Some(Json::String(group)) => Some(group.clone()),
            Some(_) => return Err(TeamError::Shape("A rule's `from` must be a group's name")),
        };
        Ok(Self {
            need: need.ok_or_else(|| TeamError::BadNeed(name.clone()))?,
            name,
            when: json.get("when").cloned().unwrap_or(Json::object([])),
            from,
        })
    }

    pub(super) fn json(&self) -> Json {
        let mut json = Json::object([
            ("name", self.name.as_str().into()),
            ("when", self.when.clone()),
            ("need", (self.need as u64).into()),
        ]);
        if let Some(group) = &self.from {
            json.set("from", group.as_str().into());
        }
        json
    }
}

fn read_need(written: &str) -> Option<usize> {
    let need = written.parse().ok()?;
    (1..=MAX_NEED).contains(&need).then_some(need)
}
