//! An admin's answer to a request, before it is signed.

use super::Action;
use super::reason::reason_or_default;
use crate::json::Json;
use crate::protocol::kind;
use crate::protocol::request::Request;
use crate::{Draft, EventId, Seconds, text};

/// What the rules for signing look at, in an answer that is yet to be signed or in a decision that has been.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposal {
    /// Nothing for any other word, such as `defer`.
    pub action: Option<Action>,
    /// Empty where none was typed.
    pub reason: String,
    pub argument: String,
    pub supersedes: Option<EventId>,
}

impl Proposal {
    /// The action alone, with nothing typed yet.
    pub fn to(action: Action) -> Self {
        Self {
            action: Some(action),
            ..Self::default()
        }
    }

    pub fn refuses(&self) -> bool {
        self.action.is_some_and(Action::refuses)
    }
}

/// What an admin has chosen to say to a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub action: Action,
    pub reason: String,
    /// The value of the action's extra keys.
    pub argument: String,
    pub supersedes: Option<EventId>,
}

impl Answer {
    pub fn new(action: Action, reason: &str) -> Self {
        Self {
            action,
            reason: reason.to_owned(),
            argument: String::new(),
            supersedes: None,
        }
    }

    pub fn proposal(&self) -> Proposal {
        Proposal {
            action: Some(self.action),
            reason: self.reason.clone(),
            argument: self.argument.clone(),
            supersedes: self.supersedes,
        }
    }

    /// Each tag and key here is needed by some deployed reader; `docs/protocol.md` says which.
    pub fn draft(&self, request: &Request, created_at: Seconds) -> Draft {
        let word = self.action.word();
        let reason = reason_or_default(&self.reason, word);
        let mut content = Json::object([
            ("action", word.into()),
            ("outcome", word.into()),
            ("reasoning", reason.clone()),
            ("reason", reason),
            ("case_id", request.case_id().into()),
        ]);
        for key in self.action.extra_keys() {
            content.set(key, text::signable(&self.argument).into());
        }
        let id = request.id.to_hex();
        let draft = Draft::new(kind::DECISION, created_at, content)
            .tag(&["d", &request.case.d])
            .tag(&["e", &id])
            .tag(&["e", &id, "", "request"])
            .tag(&["p", &request.case.author.to_hex()]);
        match self.supersedes {
            Some(earlier) => draft.tag(&["e", &earlier.to_hex(), "", "supersedes"]),
            None => draft,
        }
    }
}
