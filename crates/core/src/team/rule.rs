//! A rule of the team: which requests need whose approval.

use super::{MAX_NAME_CHARS, TeamError};
use crate::decimal::Decimal;
use crate::json::Json;
use crate::protocol::request::{Level, Request, Requirement, read_need};
use crate::{PublicKey, keys, text};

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

/// Matching. What cannot be compared holds, so that no odd request slips past a rule.
impl Rule {
    /// The keys of `when` that this release knows.
    pub const CONDITIONS: [&str; 6] = ["agent", "category", "risk", "field", "above", "equals"];

    /// For whoever writes a rule: why one of its conditions would hold for every request.
    pub fn mistake_in(when: &Json) -> Option<&'static str> {
        let is_bad =
            |key, is_sound: fn(&Json) -> bool| when.get(key).is_some_and(|value| !is_sound(value));
        let compares = when.get("above").or(when.get("equals")).is_some();
        if is_bad("agent", |key| keys::parse(&key.plain()).is_ok()) {
            Some("The agent must be a public key.")
        } else if is_bad("risk", |risk| Level::read(&risk.plain()).is_some()) {
            Some("The risk must be low, medium, high or critical.")
        } else if is_bad("above", |limit| Decimal::of(limit).is_some()) {
            Some("The limit must be a number.")
        } else if ["category", "field", "equals"]
            .iter()
            .any(|key| is_bad(key, |text| text.as_str().is_some()))
        {
            Some("A category, a field and what it equals must be text.")
        } else if when.get("above").and(when.get("equals")).is_some() {
            Some("Compare the field with a number or with a text. Both would take two rules.")
        } else if when.get("field").is_some() != compares {
            Some("Give both a field and what to compare it with, or neither.")
        } else {
            None
        }
    }

    pub fn requirement(&self) -> Requirement {
        Requirement {
            need: self.need,
            group: self.from.clone(),
            rule: Some(self.name.clone()),
        }
    }

    /// `fields` is called only if it comes to them.
    pub fn matches<'a>(&self, request: &Request, fields: &dyn Fn() -> &'a Json) -> bool {
        let agent = self
            .when
            .text("agent")
            .and_then(|key| keys::parse(key).ok());
        let risk = self.when.text("risk").and_then(Level::read);
        // The most risky level is the least.
        agent.is_none_or(|agent| agent == request.case.author)
            && self
                .when
                .text("category")
                .is_none_or(|category| text::is_same_word(category, &request.category))
            && risk.is_none_or(|risk| request.risk.unwrap_or(Level::Low) <= risk)
            && self.when.text("field").is_none_or(|name| {
                fields()
                    .only(name)
                    .is_none_or(|value| self.holds_for(value))
            })
    }

    fn holds_for(&self, value: &Json) -> bool {
        let numbers = Decimal::of(value).zip(self.when.get("above").and_then(Decimal::of));
        let texts = value.as_str().zip(self.when.text("equals"));
        numbers.is_none_or(|(value, limit)| value.is_above(&limit))
            && texts.is_none_or(|(value, wanted)| value == wanted)
    }

    /// Such as "Requests in refund whose amount is above 1,000 need 2 from finance".
    pub fn in_words(&self, name_of: &dyn Fn(&PublicKey) -> String) -> String {
        let said = |key| self.when.get(key).map(Json::plain);
        let mut conditions = String::new();
        if let Some(agent) = said("agent") {
            conditions += &format!(
                " from {}",
                keys::parse(&agent).map_or(agent, |key| name_of(&key))
            );
        }
        if let Some(category) = said("category") {
            conditions += &format!(" in {category}");
        }
        if let Some(risk) = said("risk") {
            conditions += &format!(" of at least {risk} risk");
        }
        if let Some(field) = said("field") {
            if let Some(limit) = said("above") {
                conditions += &format!(" whose {field} is above {}", text::grouped(&limit));
            }
            if let Some(wanted) = said("equals") {
                conditions += &format!(" whose {field} is “{wanted}”");
            }
        }
        let requests = if conditions.is_empty() {
            "All requests"
        } else {
            "Requests"
        };
        format!(
            "{requests}{conditions} need {}",
            self.requirement().in_words()
        )
    }
}
