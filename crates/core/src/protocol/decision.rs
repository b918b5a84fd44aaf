//! Kind 31403: an admin answers a request, or presses a panel's button.

use std::fmt;
use std::sync::Arc;

use super::request::Request;
use super::{Address, kind, words};
use crate::json::Json;
use crate::{Draft, Event, EventId, PublicKey, Seconds, keys, text};

words!(Action {
    Approve = "approve",
    Reject = "reject",
    Amend = "amend",
    Delegate = "delegate",
    Promote = "promote",
    Precedent = "precedent",
    Demote = "demote",
});

/// The length of the reason that a risky or superseding decision needs.
pub const MIN_REASON_CHARS: usize = 20;

impl Action {
    /// The keys of content that carry this action's argument. All hold the same value.
    pub fn extra_keys(self) -> &'static [&'static str] {
        match self {
            Self::Approve | Self::Reject => &[],
            Self::Amend => &["diff"],
            Self::Delegate => &["delegate_to"],
            Self::Promote => &["pattern_id", "iri"],
            Self::Precedent => &["scope"],
            Self::Demote => &["iri"],
        }
    }

    pub fn closes(self) -> bool {
        self != Self::Delegate
    }

    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Approve => "Approved",
            Self::Reject => "Rejected",
            Self::Amend => "Amended",
            Self::Delegate => "Delegated",
            Self::Promote => "Promoted",
            Self::Precedent => "Set as precedent",
            Self::Demote => "Demoted",
        }
    }

    /// Every action that closes a request without approving it is a refusal.
    fn refuses(self) -> bool {
        self.closes() && self != Self::Approve
    }

    fn argument(self, content: &Json) -> Option<&str> {
        let argument = self
            .extra_keys()
            .iter()
            .find_map(|key| content.text(key).filter(|text| !text.trim().is_empty()));
        argument.filter(|key| self != Self::Delegate || keys::from_hex(key).is_some())
    }
}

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
            lacks_argument: action.is_some_and(|action| {
                !action.extra_keys().is_empty() && action.argument(content).is_none()
            }),
            has_reason: !reason(content).trim().is_empty(),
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
        }
    }

    pub fn statement(&self) -> Statement {
        let content = Event::parse(&self.raw)
            .ok()
            .and_then(|event| Json::parse(&event.content).ok())
            .unwrap_or_default();
        Statement {
            action: action_word(&content).to_owned(),
            reason: reason(&content).to_owned(),
            argument: self
                .action
                .and_then(|action| action.argument(&content))
                .map(str::to_owned),
        }
    }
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

fn reason(content: &Json) -> &str {
    content
        .text("reasoning")
        .filter(|text| !text.is_empty())
        .or(content.text("reason"))
        .unwrap_or_default()
}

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

/// A press of a panel's button.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Press {
    pub action: String,
    pub reason: String,
    /// A form's `values`, or the selected `rows`.
    pub attached: Vec<(String, Json)>,
}

impl Press {
    pub fn draft(&self, panel: &Address, definition: EventId, created_at: Seconds) -> Draft {
        let reasoning = reason_or_default(&self.reason, &self.action);
        let mut content = Json::object([
            ("action", self.action.as_str().into()),
            ("reasoning", reasoning),
        ]);
        for (key, value) in &self.attached {
            content.set(key, value.clone());
        }
        Draft::new(kind::DECISION, created_at, content)
            .tag(&["d", &panel.d])
            .tag(&["e", &definition.to_hex()])
            .tag(&["p", &panel.author.to_hex()])
    }
}

fn reason_or_default(typed: &str, action: &str) -> Json {
    let typed = text::signable(typed);
    if typed.trim().is_empty() {
        stock_reason(action).into()
    } else {
        typed.into()
    }
}

fn stock_reason(action: &str) -> String {
    format!("Human {action} via governance UI")
}

/// How many more characters a demanded reason needs.
pub fn reason_shortfall(typed: &str) -> usize {
    MIN_REASON_CHARS.saturating_sub(text::signable(typed).trim().chars().count())
}
