//! The way into the fold: each event changes what its kind is about, or is listed as a problem.

use std::fmt;

use super::cases::Deletion;
use super::{Fold, Problem};
use crate::protocol::attachment::Part;
use crate::protocol::decision::{Decision, DecisionError, Press};
use crate::protocol::kind::SignedBy;
use crate::protocol::lifecycle::{self, Report, ReportError};
use crate::protocol::request::{self, Request};
use crate::protocol::result::RunReport;
use crate::protocol::{self, Address, MISSING_D, PastLimit, Unusable, kind};
use crate::verified::VerifiedEvent;
use crate::{Event, Seconds, keys};

/// How many events that are dated too far ahead may wait for their time.
const MAX_EARLY: usize = 500;

/// Why an event cannot be applied as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
enum ApplyError {
    MissingD,
    /// It has a row in the table of kinds, and no arm in [`Fold::apply`].
    UnreadKind,
    PastLimit(PastLimit),
    Content(Unusable),
    Decision(DecisionError),
    Report(ReportError),
    /// With the words for the shape that its kind needs.
    Shape(&'static str),
}

impl fmt::Display for ApplyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnreadKind => f.write_str("Nothing reads events of this kind."),
            Self::MissingD => f.write_str(MISSING_D),
            Self::PastLimit(cause) => cause.fmt(f),
            Self::Content(cause) => cause.fmt(f),
            Self::Decision(cause) => cause.fmt(f),
            Self::Report(cause) => cause.fmt(f),
            Self::Shape(words) => f.write_str(words),
        }
    }
}

impl std::error::Error for ApplyError {}

impl From<Unusable> for ApplyError {
    fn from(cause: Unusable) -> Self {
        Self::Content(cause)
    }
}

impl Fold {
    /// Applies an event from outside, if it is genuine.
    pub fn hear(&mut self, event: Event) {
        if let Some(verified) = VerifiedEvent::verify(event, 0) {
            self.apply(&verified);
        }
    }

    /// Checks no signature. It is for an event that the caller has signed, or has verified before.
    pub fn apply_trusted(&mut self, event: Event) {
        self.apply(&VerifiedEvent {
            event,
            arrival: 0,
            owner: None,
        });
    }

    pub fn apply(&mut self, verified: &VerifiedEvent) {
        let event = &verified.event;
        let Some(signed_by) = kind::signed_by(event.kind) else {
            return;
        };
        if signed_by == SignedBy::TeamOwner {
            return self.apply_version(event);
        }
        if signed_by == SignedBy::Admin && self.set_aside(verified) {
            return;
        }
        if let Some(problem) = self.untrusted_author(event, signed_by) {
            self.list_problem(problem);
            return;
        }
        let applied = match event.kind {
            kind::REQUEST => self.apply_request(event),
            kind::DECISION => self.apply_decision(event),
            kind::RESULT => self.apply_result(event),
            kind::PART => self.apply_part(event),
            kind::DEFINITION => self.apply_definition(event),
            kind::SNAPSHOT | kind::DIFF => self.apply_snapshot_or_diff(verified),
            kind::RETIREMENT => self.apply_retirement(event),
            kind::LIFECYCLE => self.apply_report(verified),
            kind::SIGN_OF_LIFE => {
                self.signs_of_life.note(verified);
                Ok(())
            }
            kind::DELETION | kind::CHANNEL | kind::PROFILE => self.apply_name_or_deletion(verified),
            _ => Err(ApplyError::UnreadKind),
        };
        match applied {
            Ok(()) => self.changes.problems |= self.problems.note_sound(event),
            Err(error) => {
                self.list_error(event, &error);
                self.keep_if_early(verified);
            }
        }
    }

    /// Moves the clock, in either direction.
    pub fn advance(&mut self, now: Seconds) {
        let before = std::mem::replace(&mut self.now, now);
        self.changes.requests |= self.cases.cross_deadlines(before, now);
        let due: Vec<VerifiedEvent> = self
            .early
            .extract_if(.., |verified| !protocol::is_early(&verified.event, now))
            .collect();
        for verified in due {
            self.problems.remove(&verified.event);
            self.changes.problems = true;
            self.apply(&verified);
        }
    }

    /// The problem with an event that only an admin or an agent may sign, if someone else did.
    fn untrusted_author(&self, event: &Event, signed_by: SignedBy) -> Option<Problem> {
        let author = &event.author;
        let cause = match signed_by {
            SignedBy::Admin if self.chain().is_some() => return None,
            SignedBy::Admin if !self.trust.was_admin_at(author, event.created_at) => {
                if self.trust.is_former_admin(author) {
                    "It is dated after its signer stopped being an admin."
                } else {
                    "Its signer is not among the admins in the settings."
                }
            }
            SignedBy::Agent if !self.trust.agents.admits(author) => {
                "Its author is not among the agents in the settings."
            }
            _ => return None,
        };
        Some(Problem::untrusted(event, cause))
    }

    fn list_error(&mut self, event: &Event, error: &ApplyError) {
        let mut problem = Problem::new(event, error.to_string());
        // A report gets this far whoever signed it.
        if event.kind == kind::LIFECYCLE {
            problem.trusted =
                self.is_known(&event.author) || self.trusts_lifecycle_of(&event.author);
        }
        self.list_problem(problem);
    }

    fn list_problem(&mut self, problem: Problem) {
        self.problems.insert(problem);
        self.changes.problems = true;
    }

    fn keep_if_early(&mut self, verified: &VerifiedEvent) {
        if protocol::is_early(&verified.event, self.now)
            && self.early.len() < MAX_EARLY
            && !self.early.contains(verified)
        {
            self.early.push(verified.clone());
        }
    }

    /// Anyone may publish these, so a stranger's faulty one is no problem.
    fn apply_name_or_deletion(&mut self, verified: &VerifiedEvent) -> Result<(), ApplyError> {
        let event = &verified.event;
        if let Some(limit) = protocol::past_limit(event, self.now) {
            if self.is_known(&event.author) {
                return Err(ApplyError::PastLimit(limit));
            }
            return Ok(());
        }
        match event.kind {
            kind::DELETION => self.apply_deletion(event),
            kind::CHANNEL => self.changes.names |= self.names.note_channel(event),
            _ => {
                let is_newest = self.names.note_profile(verified);
                self.changes.names |= is_newest;
                self.changes.agents |= is_newest;
            }
        }
        Ok(())
    }

    fn apply_deletion(&mut self, event: &Event) {
        let deletion = Deletion {
            at: event.created_at,
            raw: event.raw.clone(),
        };
        let ids = event
            .tags_named("e")
            .filter_map(|tag| keys::event_id(tag.get(1)?));
        for id in ids {
            self.cases.delete(event.author, id, &deletion, self.now);
            let is_definition = self
                .panels
                .values()
                .any(|panel| panel.definition_id() == Some(id));
            self.changes.definitions |= is_definition;
        }
        let addresses = event
            .tags_named("a")
            .filter_map(|tag| Address::from_tag(tag.get(1)?));
        for (kind, address) in addresses {
            if address.author != event.author {
                continue;
            }
            match kind {
                kind::REQUEST => self.cases.withdraw(address, &deletion, self.now),
                kind::DEFINITION => self.retire(address, event.created_at),
                _ => {}
            }
        }
        self.changes.requests = true;
    }

    fn apply_report(&mut self, verified: &VerifiedEvent) -> Result<(), ApplyError> {
        let event = &verified.event;
        if !lifecycle::is_ours(event) {
            return Ok(());
        }
        let content = protocol::content(event, self.now)?;
        let report = Report::read(event, &content).map_err(ApplyError::Report)?;
        self.changes.agents |= self.agents.insert(report, verified.owner);
        Ok(())
    }

    fn apply_decision(&mut self, event: &Event) -> Result<(), ApplyError> {
        let d = event.d().ok_or(ApplyError::MissingD)?;
        let content = protocol::content(event, self.now)?;
        let decision = Decision::read(event, &content).map_err(ApplyError::Decision)?;
        let decision = self.cases.add_decision(decision, d, self.now);
        self.changes.requests = true;

        if Press::may_be(&content)
            && let Some(agent) = event.tag("p").and_then(keys::from_hex)
        {
            self.change_panel(Address::new(agent, d), |panel| panel.note_press(decision));
        }
        Ok(())
    }

    fn apply_result(&mut self, event: &Event) -> Result<(), ApplyError> {
        let content = protocol::content(event, self.now)?;
        self.add_result(
            RunReport::read(event, &content).ok_or(ApplyError::Shape(RunReport::NEEDS))?,
        );
        Ok(())
    }

    fn apply_part(&mut self, event: &Event) -> Result<(), ApplyError> {
        if let Some(limit) = protocol::oversize(event) {
            return Err(ApplyError::PastLimit(limit));
        }
        self.add_part(Part::read(event).ok_or(ApplyError::Shape(Part::NEEDS))?);
        Ok(())
    }

    /// A request whose content is unusable is still held, so that an admin can reject it.
    fn apply_request(&mut self, event: &Event) -> Result<(), ApplyError> {
        let d = event.d().ok_or(ApplyError::MissingD)?;
        let content = protocol::content(event, self.now);
        let request = Request::read(event, d, &content, &self.trust.timeouts);
        self.changes.agents |= !self.cases.indexes.has_asked(&event.author);
        self.cases.add_request(request, self.now);
        self.list_strangers_results(&event.id);
        self.changes.requests = true;
        let flaws = request::flaws(event, &content?);
        if !flaws.is_empty() {
            self.list_problem(Problem::flawed_request(event, flaws));
        }
        Ok(())
    }

    fn apply_definition(&mut self, event: &Event) -> Result<(), ApplyError> {
        let d = event.d().ok_or(ApplyError::MissingD)?;
        let content = protocol::content(event, self.now)?;
        if !self.agents.panel_authors.contains(&event.author) {
            self.agents.panel_authors.push(event.author);
            self.changes.agents = true;
        }
        let address = Address::new(event.author, d);
        self.changes.definitions |=
            self.change_panel(address, |panel| panel.define(event, content));
        Ok(())
    }

    fn apply_retirement(&mut self, event: &Event) -> Result<(), ApplyError> {
        let d = event.d().ok_or(ApplyError::MissingD)?;
        if let Some(limit) = protocol::past_limit(event, self.now) {
            return Err(ApplyError::PastLimit(limit));
        }
        self.retire(Address::new(event.author, d), event.created_at);
        Ok(())
    }

    fn apply_snapshot_or_diff(&mut self, verified: &VerifiedEvent) -> Result<(), ApplyError> {
        let event = &verified.event;
        let d = event.d().ok_or(ApplyError::MissingD)?;
        let content = protocol::content(event, self.now)?;
        let address = Address::new(event.author, d);
        self.changes.definitions |=
            self.change_panel(address, |panel| panel.update(verified, content));
        Ok(())
    }

    fn retire(&mut self, address: Address, at: Seconds) {
        self.change_panel(address, |panel| panel.retire(at));
        self.changes.definitions = true;
    }
}
