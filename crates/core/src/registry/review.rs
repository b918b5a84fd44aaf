//! What an admin must know before answering a request, and whether an answer may be signed at all.

use std::sync::Arc;

use super::{Mark, Panel, Registry, Role, State};
use crate::protocol::decision::{Action, Answer, Decision, MIN_REASON_CHARS, reason_shortfall};
use crate::protocol::definition::{Definition, Field, Schema};
use crate::protocol::lifecycle::Status;
use crate::protocol::request::{Body, Level, Request, raised};
use crate::settings::Trusted;
use crate::{EventId, PublicKey, Seconds, keys, text};

/// How long after its deadline a request can still be decided, since the viewer's clock may be wrong.
pub const GRACE: Seconds = 3600;

/// A reason to read a request in full before approving it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flag {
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
    AgentDown(Status, Seconds),
    Unregistered,
    OpenToMembers,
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
}

impl Review {
    pub fn needs_reason(&self) -> bool {
        needs_reason(self.risk)
    }

    /// An answer may reach someone else too, so none is signed from a row or in bulk.
    pub fn is_entangled(&self) -> bool {
        self.flags.iter().any(|flag| matches!(flag, Flag::SharedCase(_) | Flag::SharedWithPanel(_)))
    }
}

fn needs_reason(risk: Option<Level>) -> bool {
    risk.is_some_and(|risk| risk <= Level::High)
}

impl Registry {
    /// The panel that the request names, else its agent's action inboxes.
    pub fn panels_of(&self, request: &Request) -> Vec<&Panel> {
        if let Some(named) = &request.panel {
            return self.panel(named).into_iter().collect();
        }
        let is_inbox =
            |panel: &Panel| panel.definition().is_some_and(|definition| definition.schema == Some(Schema::ActionInbox));
        let first = crate::protocol::Address::new(request.case.author, "");
        let own = self
            .panels
            .range(first..)
            .map(|(_, panel)| panel)
            .take_while(|panel| panel.address.author == request.case.author);
        own.filter(|panel| is_inbox(panel) && self.panel(&panel.address).is_some()).collect()
    }

    pub fn risk(&self, request: &Request) -> Option<Level> {
        if self.panels_of(request).iter().any(|panel| panel.has_high_stakes()) {
            Some(raised(request.risk))
        } else {
            request.risk
        }
    }

    pub fn review(&self, request: &Arc<Request>) -> Review {
        let body = request.body();
        let definitions: Vec<&Arc<Definition>> =
            self.panels_of(request).into_iter().filter_map(Panel::definition).collect();
        let offered = |action: &Action| match action {
            _ if request.past_limit => *action == Action::Reject,
            Action::Demote => {
                definitions.iter().any(|definition| definition.choices().any(|choice| choice == Action::Demote))
            }
            _ => true,
        };
        let declared: Vec<Field> =
            definitions.iter().flat_map(|definition| definition.fields.iter().cloned()).collect();
        Review {
            request: request.clone(),
            risk: self.risk(request),
            actions: Action::ALL.iter().copied().filter(offered).collect(),
            flags: self.flags(request, &body, &declared),
            declared,
            body,
        }
    }

    fn flags(&self, request: &Request, body: &Body, declared: &[Field]) -> Vec<Flag> {
        let agent = &request.case.author;
        let name = self.name(agent);
        let same_d = self.panels().filter(|panel| panel.address.d == request.case.d).filter_map(Panel::definition);
        let with_buttons = same_d.into_iter().find(|definition| definition.buttons().next().is_some());
        let hidden_label = declared.iter().any(|field| text::has_hidden(&field.label));
        let down = match self.status(agent) {
            (status @ (Status::Crashed | Status::Stopped), Some(at)) => Some(Flag::AgentDown(status, at)),
            _ => None,
        };
        let flags = [
            request.past_limit.then_some(Flag::PastLimit),
            (body.raw_text.is_some() && !request.past_limit).then_some(Flag::NoObject),
            (body.has_hidden_text || hidden_label || text::has_hidden(&name.text)).then_some(Flag::HiddenText),
            body.repeated_key.clone().map(Flag::RepeatedKey),
            self.cases.rival(request).map(Flag::SharedCase),
            with_buttons.map(|definition| Flag::SharedWithPanel(definition.title.clone())),
            name.is_shared.then_some(Flag::SharedName),
            (self.versions(&request.case).first().is_some_and(|first| first.id != request.id))
                .then_some(Flag::Republished),
            down,
            self.is_unregistered(agent).then_some(Flag::Unregistered),
            (body.open_to_members && self.trust.agents == Trusted::Relay).then_some(Flag::OpenToMembers),
        ];
        flags.into_iter().flatten().collect()
    }

    /// The decisions that can be superseded: the one that stands, and those in conflict with it.
    pub fn in_force(&self, request: &Request) -> Vec<Arc<Decision>> {
        let history = self.verdict(request).history.into_iter();
        history
            .filter(|(_, mark)| matches!(mark, Mark::Stands | Mark::Conflicts))
            .map(|(decision, _)| decision)
            .collect()
    }

    /// Why the request takes no new decision now. `supersedes` is the decision that the new one would replace.
    pub fn obstacle(&self, request: &Request, supersedes: Option<EventId>) -> Option<&'static str> {
        match self.state(request) {
            State::Replaced => Some("The agent changed this request. The new version needs its own decision."),
            State::Withdrawn(_) => Some("The agent withdrew this request."),
            State::Expired(deadline) if deadline + GRACE <= self.now => {
                Some("This request expired more than an hour ago.")
            }
            State::Decided(_) if self.in_force(request).iter().all(|decision| Some(decision.id) != supersedes) => {
                Some("This request was decided meanwhile.")
            }
            State::Decided(_) | State::Pending | State::Expired(_) => None,
        }
    }

    /// Why this admin cannot sign this answer now.
    pub fn objection(&self, request: &Request, admin: &PublicKey, answer: &Answer) -> Option<String> {
        let earlier = self.in_force(request).into_iter().find(|decision| Some(decision.id) == answer.supersedes);
        let reason_demanded = answer.supersedes.is_some() || needs_reason(self.risk(request));
        let cause = if let Some(obstacle) = self.obstacle(request, answer.supersedes) {
            obstacle
        } else if *admin == request.case.author {
            "Nobody decides their own request."
        } else if request.past_limit && answer.action != Action::Reject {
            "This request is past a limit, and can only be rejected."
        } else if earlier.is_some_and(|earlier| !Role::may_supersede(self.roles(), admin, &earlier.signer)) {
            "Only its signer, or someone with a higher role, may supersede this decision."
        } else if answer.action == Action::Delegate && keys::from_hex(&answer.argument).is_none() {
            "Choose a person, or paste their public key."
        } else if !answer.action.extra_keys().is_empty() && answer.argument.trim().is_empty() {
            if answer.action == Action::Amend { "Change at least one field." } else { "Fill in the field above." }
        } else if reason_demanded && reason_shortfall(&answer.reason) > 0 {
            return Some(format!("This decision needs a reason of at least {MIN_REASON_CHARS} characters."));
        } else {
            return None;
        };
        Some(cause.to_owned())
    }
}
