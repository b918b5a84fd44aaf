//! What an admin must know before answering a request.

use std::sync::Arc;

use super::{Fold, Panel};
use crate::json::Json;
use crate::protocol::decision::{Action, Proposal};
use crate::protocol::definition::{Definition, Field, Schema};
use crate::protocol::lifecycle::AgentStatus;
use crate::protocol::request::{Body, Level, Request, raised};
use crate::settings::Trusted;
use crate::{PublicKey, Seconds, text};

/// How long after its deadline a request can still be decided, since the viewer's clock may be wrong.
pub const GRACE: Seconds = 3600;
/// How many characters a row has room for on a line and in its priority, and how many fields.
pub const ROW_CHARS: usize = 240;
pub const ROW_PRIORITY_CHARS: usize = 12;
pub const ROW_FIELDS: usize = 6;
/// A request with more text than this is not read in a list.
const LIST_CHARS: usize = 1200;

/// A reason to read a request in full before approving it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flag {
    /// The browser has it cached, and the server does not have it.
    Lost,
    Revoked,
    PastLimit,
    NoObject,
    HiddenText,
    RepeatedKey(String),
    /// Another agent has an open request with the same `d` or `case_id`.
    SharedCase(PublicKey),
    /// A panel with buttons has the same `d`.
    SharedWithPanel(String),
    SharedName,
    Republished,
    AgentDown(AgentStatus, Seconds),
    Unregistered,
    OpenToMembers,
}

impl Flag {
    pub fn label(&self) -> &'static str {
        match self {
            Self::Lost => "not on the server",
            Self::Revoked => "agent revoked",
            Self::PastLimit => "past a limit",
            Self::NoObject => "malformed",
            Self::HiddenText => "hidden characters",
            Self::RepeatedKey(_) => "duplicate key",
            Self::SharedCase(_) | Self::SharedWithPanel(_) => "shared case id",
            Self::SharedName => "shared name",
            Self::Republished => "changed",
            Self::AgentDown(AgentStatus::Crashed, _) => "agent crashed",
            Self::AgentDown(..) => "agent stopped",
            Self::Unregistered => "not in the registry",
            Self::OpenToMembers => "from any member",
        }
    }

    /// An answer may reach someone else too.
    pub(super) fn is_shared_id(&self) -> bool {
        matches!(self, Self::SharedCase(_) | Self::SharedWithPanel(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub request: Arc<Request>,
    pub body: Body,
    pub risk: Option<Level>,
    /// Labels and types for the body's fields.
    pub declared: Vec<Field>,
    pub actions: Vec<Action>,
    pub flags: Vec<Flag>,
    /// The person to whom it is delegated.
    pub delegate: Option<PublicKey>,
}

impl Review {
    /// Whether a row has a place for all that the request says.
    pub(super) fn fits_a_row(&self) -> bool {
        let body = &self.body;
        let is_short = |written: &str, limit| written.chars().count() <= limit;
        let fields_fit = body.fields.as_ref().is_none_or(|fields| {
            fields.entries().len() <= ROW_FIELDS && is_short(&fields.to_string(), ROW_CHARS)
        });
        let says_more = body.subject().is_some()
            || body.context_url.is_some()
            || body.confidence.is_some()
            || !body.extra.is_empty()
            || !body.extra_tags.is_empty();
        !says_more
            && fields_fit
            && [&body.title, &body.reasoning, &self.request.category]
                .iter()
                .all(|line| is_short(line, ROW_CHARS))
            && body
                .odd_priority
                .as_ref()
                .is_none_or(|written| is_short(written, ROW_PRIORITY_CHARS))
    }

    pub(super) fn fits_a_list(&self) -> bool {
        self.whole_text().len() <= LIST_CHARS
    }

    /// All that the agent wrote but the title, the priority and the deadline, as plain lines.
    pub fn whole_text(&self) -> String {
        let request = &self.request;
        let body = &self.body;
        let pair = |(key, value): &(String, Json)| {
            format!("{}: {}", Json::from(key.as_str()).inline(), value.inline())
        };
        let mut lines = vec![body.reasoning.clone()];
        match &body.fields {
            Some(Json::Object(entries)) if !entries.is_empty() => {
                lines.extend(entries.iter().map(pair))
            }
            other => lines.extend(other.as_ref().map(ToString::to_string)),
        }
        lines.extend(body.extra.iter().map(pair));
        lines.extend(body.extra_tags.iter().map(|tag| tag.join(" ")));
        let facts = [
            ("Subject", body.subject()),
            ("Context", body.context_url.clone()),
            ("Confidence", body.confidence.clone()),
            ("Priority as written", body.odd_priority.clone()),
            ("Risk tier", self.risk.map(|risk| risk.word().to_owned())),
            (
                "Case id in content",
                request.case_id.clone().filter(|id| *id != request.case.d),
            ),
        ];
        lines.extend(
            facts
                .into_iter()
                .filter_map(|(label, value)| Some(format!("{label}: {}", value?))),
        );
        lines.push(format!("Case {} in {}", request.case.d, request.category));
        lines.join("\n").trim_start().to_owned()
    }
}

impl Fold {
    /// The panel that the request names, else its agent's action inboxes.
    pub fn panels_of(&self, request: &Request) -> Vec<&Panel> {
        if let Some(named) = &request.panel {
            return self.panel(named).into_iter().collect();
        }
        let is_inbox = |panel: &Panel| {
            panel
                .definition()
                .is_some_and(|definition| definition.schema == Some(Schema::ActionInbox))
        };
        let first = crate::protocol::Address::new(request.case.author, "");
        let own = self
            .panels
            .range(first..)
            .map(|(_, panel)| panel)
            .take_while(|panel| panel.address.author == request.case.author);
        own.filter(|panel| is_inbox(panel) && self.panel(&panel.address).is_some())
            .collect()
    }

    pub fn risk(&self, request: &Request) -> Option<Level> {
        if self
            .panels_of(request)
            .iter()
            .any(|panel| panel.has_high_stakes())
        {
            Some(raised(request.risk))
        } else {
            request.risk
        }
    }

    pub fn review(&self, request: &Arc<Request>) -> Review {
        let body = request.body();
        let definitions: Vec<&Arc<Definition>> = self
            .panels_of(request)
            .into_iter()
            .filter_map(Panel::definition)
            .collect();
        let offered = |action: &Action| match action {
            _ if self.check_action(request, &Proposal::to(*action)).is_err() => false,
            Action::Demote => definitions
                .iter()
                .any(|definition| definition.choices().any(|choice| choice == Action::Demote)),
            _ => true,
        };
        let declared: Vec<Field> = definitions
            .iter()
            .flat_map(|definition| definition.fields.iter().cloned())
            .collect();
        Review {
            request: request.clone(),
            risk: self.risk(request),
            actions: Action::ALL.iter().copied().filter(offered).collect(),
            flags: self.flags(request, &body, &declared),
            delegate: self.verdict(request).delegate(),
            declared,
            body,
        }
    }

    fn flags(&self, request: &Request, body: &Body, declared: &[Field]) -> Vec<Flag> {
        let agent = &request.case.author;
        let name = self.name(agent);
        let same_d = self
            .panels()
            .filter(|panel| panel.address.d == request.case.d)
            .filter_map(Panel::definition);
        let with_buttons = same_d
            .into_iter()
            .find(|definition| definition.buttons().next().is_some());
        let hidden_label = declared.iter().any(|field| text::has_hidden(&field.label));
        let down = match self.status(agent) {
            (status @ (AgentStatus::Crashed | AgentStatus::Stopped), Some(at)) => {
                Some(Flag::AgentDown(status, at))
            }
            _ => None,
        };
        let flags = [
            self.has_lost_part_of(request).then_some(Flag::Lost),
            self.is_revoked(agent).then_some(Flag::Revoked),
            request.past_limit.then_some(Flag::PastLimit),
            (body.raw_text.is_some() && !request.past_limit).then_some(Flag::NoObject),
            (body.has_hidden_text || hidden_label || text::has_hidden(&name.text))
                .then_some(Flag::HiddenText),
            body.repeated_key.clone().map(Flag::RepeatedKey),
            self.cases.rival(request).map(Flag::SharedCase),
            with_buttons.map(|definition| Flag::SharedWithPanel(definition.title.clone())),
            name.is_shared.then_some(Flag::SharedName),
            (self
                .versions(&request.case)
                .first()
                .is_some_and(|first| first.id != request.id))
            .then_some(Flag::Republished),
            down,
            self.is_unregistered(agent).then_some(Flag::Unregistered),
            (body.open_to_members && self.trust.agents == Trusted::Relay)
                .then_some(Flag::OpenToMembers),
        ];
        flags.into_iter().flatten().collect()
    }
}
