//! The warnings that a request is shown with.

use super::{Fold, Panel, RequestState, ResultState, Tally};
use crate::protocol::definition::Field;
use crate::protocol::lifecycle::AgentStatus;
use crate::protocol::request::{Body, Request, Requirement};
use crate::settings::Trusted;
use crate::{PublicKey, Seconds, text};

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
    BadNeed,
    /// There are too few people for this requirement.
    Unmeetable(Requirement),
    /// The rules ask for more than its agent knows of.
    AgentIgnoresRules,
    /// Someone has approved it with edits.
    Edited,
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
            Self::BadNeed => "malformed",
            Self::Unmeetable(_) => "too few approvers",
            Self::AgentIgnoresRules => "agent ignores rules",
            Self::Edited => "edit proposed",
            Self::OpenToMembers => "from any member",
        }
    }

    /// An answer may reach someone else too.
    pub(super) fn is_shared_id(&self) -> bool {
        matches!(self, Self::SharedCase(_) | Self::SharedWithPanel(_))
    }
}

impl Fold {
    /// In the order in which they are shown.
    pub(super) fn flags(
        &self,
        request: &Request,
        body: &Body,
        declared: &[Field],
        tally: &Tally,
    ) -> Vec<Flag> {
        let agent = &request.case.author;
        let name = self.name(agent);
        let mut flags = Vec::new();
        if self.has_lost_part_of(request) {
            flags.push(Flag::Lost);
        }
        if self.is_revoked(agent) {
            flags.push(Flag::Revoked);
        }
        if request.past_limit {
            flags.push(Flag::PastLimit);
        } else if body.raw_text.is_some() {
            flags.push(Flag::NoObject);
        }
        let has_hidden_label = declared.iter().any(|field| text::has_hidden(&field.label));
        if body.has_hidden_text || has_hidden_label || text::has_hidden(&name.text) {
            flags.push(Flag::HiddenText);
        }
        if let Some(key) = &body.repeated_key {
            flags.push(Flag::RepeatedKey(key.clone()));
        }
        if let Some(rival) = self.cases.indexes.rival(request) {
            flags.push(Flag::SharedCase(rival));
        }
        if let Some(title) = self.title_of_panel_with_buttons(&request.case.d) {
            flags.push(Flag::SharedWithPanel(title.to_owned()));
        }
        if name.is_shared {
            flags.push(Flag::SharedName);
        }
        if let Some(first) = self.versions(&request.case).first()
            && first.id != request.id
        {
            flags.push(Flag::Republished);
        }
        if let (status, Some(at)) = self.status(agent)
            && matches!(status, AgentStatus::Crashed | AgentStatus::Stopped)
            && self.is_agent_still_to_act(request)
        {
            flags.push(Flag::AgentDown(status, at));
        }
        if self.is_unregistered(agent) {
            flags.push(Flag::Unregistered);
        }
        if body.open_to_members && self.trust.agents == Trusted::Relay {
            flags.push(Flag::OpenToMembers);
        }
        if self.state(request) == RequestState::Pending {
            self.add_flags_of_requirements(request, tally, &mut flags);
        }
        flags
    }

    fn is_agent_still_to_act(&self, request: &Request) -> bool {
        self.verdict(request).ruling.is_none() || self.result(request) == Some(ResultState::Waiting)
    }

    fn add_flags_of_requirements(&self, request: &Request, tally: &Tally, flags: &mut Vec<Flag>) {
        let terms = request.terms();
        if terms.bad_need.is_some() {
            flags.push(Flag::BadNeed);
        }
        if !tally.is_plain() {
            flags.extend(self.unmeetable(request, tally).map(Flag::Unmeetable));
        }
        if tally.is_beyond_agent(request) {
            flags.push(Flag::AgentIgnoresRules);
        }
        if self
            .verdict(request)
            .tallies
            .iter()
            .any(|tally| !tally.edits.is_empty())
        {
            flags.push(Flag::Edited);
        }
    }

    fn title_of_panel_with_buttons(&self, d: &str) -> Option<&str> {
        self.panels()
            .filter(|panel| panel.address.d == d)
            .filter_map(Panel::definition)
            .find(|definition| definition.buttons().next().is_some())
            .map(|definition| definition.title.as_str())
    }
}
