//! What an admin must know before answering a request.

use std::sync::Arc;

use super::{Flag, Fold, Panel, Tally};
use crate::json::Json;
use crate::protocol::Address;
use crate::protocol::decision::{Action, Proposal};
use crate::protocol::definition::{Definition, Field, Schema};
use crate::protocol::request::{Body, Level, Request, raised};
use crate::{PublicKey, Seconds, code};

/// How long after its deadline a request can still be decided, since the viewer's clock may be wrong.
pub const GRACE: Seconds = 3600;
/// How many characters a row has room for on a line and in its priority, and how many fields.
pub const ROW_CHARS: usize = 240;
pub const ROW_PRIORITY_CHARS: usize = 12;
pub const ROW_FIELDS: usize = 6;
/// A request with more text than this is not read in a list.
const LIST_CHARS: usize = 1200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    pub request: Arc<Request>,
    pub body: Body,
    pub risk: Option<Level>,
    /// Labels and types for the body's fields.
    pub declared: Vec<Field>,
    pub actions: Vec<Action>,
    pub flags: Vec<Flag>,
    /// Who must approve, and who has.
    pub tally: Tally,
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
            || self.other_case_id().is_some()
            || !body.extra.is_empty()
            || !body.extra_tags.is_empty();
        let lines = [&body.title, &body.reasoning, &self.request.category];
        let lines_fit = lines.iter().all(|line| is_short(line, ROW_CHARS));
        let priority = body.odd_priority.as_deref().unwrap_or_default();
        !says_more
            && !self.needs_the_viewer()
            && fields_fit
            && lines_fit
            && is_short(priority, ROW_PRIORITY_CHARS)
    }

    /// The case id in the content, where it differs from the `d` tag.
    fn other_case_id(&self) -> Option<String> {
        let in_content = self.request.case_id.clone();
        in_content.filter(|id| *id != self.request.case.d)
    }

    pub(super) fn fits_a_list(&self) -> bool {
        self.whole_text().len() <= LIST_CHARS && !self.needs_the_viewer()
    }

    /// A command, an attachment, or text with line breaks or colours is not read well in a row or a list.
    fn needs_the_viewer(&self) -> bool {
        let mut has_block = code::is_block(&self.body.reasoning)
            || self.body.command.is_some()
            || !self.request.terms().attachments.is_empty();
        if let Some(fields) = &self.body.fields {
            fields.each_text(&mut |text| has_block |= code::is_block(text));
        }
        has_block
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
            Some(Json::Object(entries)) => lines.extend(entries.iter().map(pair)),
            Some(other) => lines.push(other.to_string()),
            None => {}
        }
        lines.extend(body.extra.iter().map(pair));
        lines.extend(body.extra_tags.iter().map(|tag| tag.join(" ")));
        let facts = [
            ("Command", body.command.clone()),
            ("Subject", body.subject()),
            ("Context", body.context_url.clone()),
            ("Confidence", body.confidence.clone()),
            ("Priority as written", body.odd_priority.clone()),
            ("Risk tier", self.risk.map(|risk| risk.word().to_owned())),
            ("Case id in content", self.other_case_id()),
        ];
        for (label, value) in facts {
            if let Some(value) = value {
                lines.push(format!("{label}: {value}"));
            }
        }
        for count in self.tally.counts.iter().filter(|_| !self.tally.is_plain()) {
            lines.push(format!(
                "Approvals: {} of {}",
                count.fraction().0,
                count.requirement.in_words()
            ));
        }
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
        let agent = request.case.author;
        let from_first = self.panels.range(Address::new(agent, "")..);
        from_first
            .map(|(_, panel)| panel)
            .take_while(|panel| panel.address.author == agent)
            .filter(|panel| is_inbox(panel) && self.panel(&panel.address).is_some())
            .collect()
    }

    pub fn risk(&self, request: &Request) -> Option<Level> {
        let panels = self.panels_of(request);
        if panels.iter().any(|panel| panel.has_high_stakes()) {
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
        let mut choices = definitions
            .iter()
            .flat_map(|definition| definition.choices());
        let panel_offers_demote = choices.any(|choice| choice == Action::Demote);
        let tally = self.tally(request);
        let offered = |action: &Action| {
            let is_allowed = self.check_action(request, &Proposal::to(*action)).is_ok();
            is_allowed
                && (action.is_basic() || tally.is_plain())
                && (*action != Action::Demote || panel_offers_demote)
        };
        let declared: Vec<Field> = definitions
            .iter()
            .flat_map(|definition| definition.fields.iter().cloned())
            .collect();
        Review {
            request: request.clone(),
            risk: self.risk(request),
            actions: Action::ALL.iter().copied().filter(offered).collect(),
            flags: self.flags(request, &body, &declared, &tally),
            tally,
            delegate: self.verdict(request).delegate(),
            declared,
            body,
        }
    }
}
