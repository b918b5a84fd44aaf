//! Kind 31403: an admin answers a request, or presses a panel's button.

mod action;
mod answer;
mod press;
mod reason;

use std::fmt;
use std::sync::Arc;

pub use action::Action;
pub use answer::{Answer, Proposal};
pub use press::Press;
pub use reason::{MIN_REASON_CHARS, reason_shortfall};

use crate::json::Json;
use crate::{Event, EventId, PublicKey, Seconds, keys, text};
use reason::{reason_in, stock_reason};

#[derive(Debug, PartialEq, Eq)]
pub struct Decision {
    pub id: EventId,
    pub signer: PublicKey,
    pub created_at: Seconds,
    /// The request that it answers, or the definition whose button it presses.
    pub target: EventId,
    pub supersedes: Option<EventId>,
    /// Nothing for any other word, such as `defer`.
    pub action: Option<Action>,
    pub lacks_argument: bool,
    pub has_reason: bool,
    /// An approval's `edits`, as written. Only its request says whether they are allowed.
    pub edits: Option<Box<Json>>,
    /// The reason, if one was typed, and the argument, in lower case.
    pub searchable: Box<str>,
    pub raw: Arc<str>,
}

/// What a decision says, for reading.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statement {
    pub action: String,
    pub reason: String,
    pub argument: Option<String>,
}

/// Why an event cannot be read as a decision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DecisionError {
    NoTarget,
    SeveralTargets,
    /// Some readers look at `action` and others at `outcome`, so they would act differently.
    Contradictory {
        action: Json,
        outcome: Json,
    },
}

impl fmt::Display for DecisionError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoTarget => f.write_str("It has no `e` tag with the id of a request."),
            Self::SeveralTargets => {
                f.write_str("Its `e` tags name several requests. A decision answers exactly one.")
            }
            Self::Contradictory { action, outcome } => {
                let action = text::shorten(&action.to_string(), 40);
                let outcome = text::shorten(&outcome.to_string(), 40);
                write!(
                    f,
                    "Its `action` is {action} but its `outcome` is {outcome}. They must agree."
                )
            }
        }
    }
}

impl std::error::Error for DecisionError {}

impl Decision {
    pub fn read(event: &Event, content: &Json) -> Result<Self, DecisionError> {
        let mut targets = ids_marked(event, &["", "request"]);
        let target = targets.next().ok_or(DecisionError::NoTarget)?;
        if targets.any(|other| other != target) {
            return Err(DecisionError::SeveralTargets);
        }
        let said = |key| content.get(key).filter(|word| **word != Json::Null);
        if let Some(action) = said("action")
            && let Some(outcome) = said("outcome")
            && action != outcome
        {
            return Err(DecisionError::Contradictory {
                action: action.clone(),
                outcome: outcome.clone(),
            });
        }
        let action = Action::from_word(action_word(content));
        Ok(Self {
            id: event.id,
            signer: event.author,
            created_at: event.created_at,
            target,
            supersedes: ids_marked(event, &["supersedes"]).next(),
            action,
            lacks_argument: action.is_some_and(|action| action.lacks_argument(content)),
            has_reason: !reason_in(content).trim().is_empty(),
            edits: said("edits")
                .filter(|_| action == Some(Action::Approve))
                .cloned()
                .map(Box::new),
            searchable: searchable(action, content),
            raw: event.raw.clone(),
        })
    }

    /// The lesser of two decisions came first.
    pub fn order(&self) -> (Seconds, EventId) {
        (self.created_at, self.id)
    }

    pub fn closes(&self) -> bool {
        self.action.is_some_and(Action::closes)
    }

    pub fn approves(&self) -> bool {
        self.action == Some(Action::Approve)
    }

    pub fn refuses(&self) -> bool {
        self.action.is_some_and(Action::refuses)
    }

    pub fn proposal(&self) -> Proposal {
        let statement = self.statement();
        let is_typed = statement.reason != stock_reason(&statement.action);
        Proposal {
            action: self.action,
            reason: if is_typed {
                statement.reason
            } else {
                String::new()
            },
            argument: statement.argument.unwrap_or_default(),
            supersedes: self.supersedes,
            edits: self.edits.as_deref().cloned(),
        }
    }

    pub fn statement(&self) -> Statement {
        let content = Event::parse(&self.raw)
            .ok()
            .and_then(|event| Json::parse(&event.content).ok())
            .unwrap_or_default();
        Statement {
            action: action_word(&content).to_owned(),
            reason: reason_in(&content).to_owned(),
            argument: self
                .action
                .and_then(|action| action.argument(&content))
                .map(str::to_owned),
        }
    }
}

fn searchable(action: Option<Action>, content: &Json) -> Box<str> {
    let reason = reason_in(content);
    let typed = Some(reason).filter(|reason| *reason != stock_reason(action_word(content)));
    let argument = action.and_then(|action| action.argument(content));
    let mut parts: Vec<String> = typed
        .into_iter()
        .chain(argument)
        .map(str::to_owned)
        .collect();
    if let Some(edits) = content.get("edits") {
        edits.each_text(&mut |piece| parts.push(piece.to_owned()));
    }
    parts.join("\n").to_lowercase().into()
}

/// The ids in the `e` tags that have one of these markers. A tag without a marker has the empty one.
fn ids_marked(event: &Event, markers: &[&str]) -> impl Iterator<Item = EventId> {
    event.tags_named("e").filter_map(|tag| {
        let marker = tag.get(3).map_or("", String::as_str);
        if !markers.contains(&marker) {
            return None;
        }
        keys::event_id(tag.get(1)?)
    })
}

fn action_word(content: &Json) -> &str {
    content
        .text("action")
        .or(content.text("outcome"))
        .unwrap_or_default()
}
