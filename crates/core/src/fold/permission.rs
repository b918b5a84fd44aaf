//! Whether this person may sign this decision now, and why not.
//!
//! A row, a bulk review, the detail, the outbox and the server all ask [`Fold::may_decide`]. They differ only in
//! the [`Place`] that they name. The page asks before the signer's prompt, after it, and before each send.

use std::sync::Arc;

use super::deciders::Deciders;
use super::objection::{Objection, Unread};
use super::resolution::fault_of_approval;
use super::{Fault, Fold, GRACE, RequestState, Review};
use crate::protocol::decision::{Action, Decision, Press, Proposal, reason_shortfall};
use crate::protocol::request::{Level, Request};
use crate::protocol::{self, Address, kind, words};
use crate::{Event, EventId, PublicKey, Seconds, keys, team};

words!(
    /// A role in another server's API. The greater outranks the lesser.
    ApiRole { Reviewer = "reviewer", Moderator = "moderator", Admin = "admin", Owner = "owner" }
);

/// Where a decision is being made or passed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// `is_cut` says that a line of the row does not fit on screen.
    Row {
        is_cut: bool,
    },
    Bulk,
    #[default]
    Detail,
    /// It is signed, and about to be sent.
    Outbox {
        signed_at: Seconds,
        is_taken: bool,
    },
    Server,
}

/// Who would sign, and what their tab knows that no event says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signing {
    pub signer: Option<PublicKey>,
    pub place: Place,
    pub is_offline: bool,
    /// Another answer to the same request or panel is at the signer, or on its way to a relay.
    pub is_answering: bool,
    /// Something has been typed for this request that this place would not show.
    pub has_draft: bool,
    /// The origin of a site that frames the page without leave.
    pub foreign_frame: Option<String>,
}

impl Signing {
    pub fn by(signer: PublicKey, place: Place) -> Self {
        Self {
            signer: Some(signer),
            place,
            ..Self::default()
        }
    }

    fn check_tab(&self) -> Result<(), Objection> {
        match &self.foreign_frame {
            Some(origin) => Err(Objection::Framed(origin.clone())),
            None if self.is_offline => Err(Objection::Offline),
            None => Ok(()),
        }
    }
}

impl Fold {
    /// Of several objections, this gives the one that is hardest to mend.
    pub fn may_decide(
        &self,
        request: &Arc<Request>,
        proposal: &Proposal,
        signing: &Signing,
    ) -> Result<(), Objection> {
        self.check_state(request, proposal, signing.place)?;
        let signer = self.check_signer(signing)?;
        self.check_say(request, &signer)?;
        self.check_action(request, proposal)?;
        self.check_supersession(request, proposal, &signer)?;
        self.check_requirements(request, proposal, &signer, signing.place)?;
        if signing.is_answering {
            return Err(Objection::BeingAnswered);
        }
        if let Some(unread) = self.unread(request, proposal, signing) {
            return Err(Objection::Unread(unread));
        }
        if proposal.action == Some(Action::Approve) && signing.place == Place::Detail {
            self.check_attachments(request)
                .map_err(Objection::Attachment)?;
        }
        self.check_content(request, proposal)?;
        signing.check_tab()
    }

    /// The same for a press of a button in the panel's `definition`.
    pub fn may_press(
        &self,
        panel: &Address,
        definition: EventId,
        signing: &Signing,
    ) -> Result<(), Objection> {
        let standing = self
            .panel(panel)
            .filter(|live| live.is_defined_as(definition))
            .and_then(|live| live.definition_id())
            .ok_or(Objection::PanelChanged)?;
        if self.is_lost(&standing) {
            return Err(Objection::Lost);
        }
        if self.is_revoked(&panel.author) {
            return Err(Objection::AgentRevoked);
        }
        self.check_signer(signing)?;
        if signing.is_answering {
            return Err(Objection::BeingAnswered);
        }
        signing.check_tab()
    }

    /// Whether an agent may take this genuine event for a press of one of its panel's buttons.
    pub fn is_press_of(&self, panel: &Address, event: &Event) -> bool {
        let content = protocol::content(event, self.now).unwrap_or_default();
        let is_addressed = event.kind == kind::DECISION
            && event.d() == Some(&panel.d)
            && event.tag("p").and_then(keys::from_hex) == Some(panel.author);
        let answers_no_request = Decision::read(event, &content)
            .is_ok_and(|press| self.request(&press.target).is_none());
        is_addressed
            && answers_no_request
            && content.text("action").is_some()
            && Press::may_be(&content)
            && !self.is_forked()
            && self.is_at_least(team::Role::Approver, &event.author)
            && self
                .chain()
                .is_none_or(|chain| chain.could_decide_at(&event.author, event.created_at))
    }

    /// The decision that this admin would supersede: their own before anyone else's, and the one that stands first.
    pub fn supersedable(&self, request: &Request, admin: &PublicKey) -> Option<EventId> {
        let history = self.verdict(request).history;
        let deciders = self.cases.deciders_of(request);
        let within_reach = history.iter().filter(|each| {
            let signer = &each.decision.signer;
            each.mark.is_in_force()
                && (deciders.may_supersede(admin, signer) || self.outranks(admin, signer))
        });
        let first = within_reach.min_by_key(|each| {
            (
                !deciders.is_same_person(&each.decision.signer, admin),
                each.mark != super::Mark::Stands,
            )
        });
        first.map(|each| each.decision.id)
    }

    /// Whether a request could be handed to this person.
    pub fn can_be_delegate(&self, request: &Request, person: &PublicKey) -> bool {
        self.is_at_least(team::Role::Approver, person) && self.check_say(request, person).is_ok()
    }

    fn check_state(
        &self,
        request: &Request,
        proposal: &Proposal,
        place: Place,
    ) -> Result<(), Objection> {
        // An unsent decision lapses at the deadline, unless it was signed later, and so knowingly late.
        let has_lapsed = |deadline| match place {
            Place::Outbox {
                signed_at,
                is_taken,
            } => !is_taken && signed_at < deadline,
            _ => false,
        };
        match self.state(request) {
            _ if self.has_lost_part_of(request) => Err(Objection::Lost),
            RequestState::Replaced => Err(Objection::Replaced),
            RequestState::Withdrawn(_) => Err(Objection::Withdrawn),
            RequestState::Expired(deadline) if has_lapsed(deadline) => Err(Objection::Lapsed),
            RequestState::Expired(deadline) if deadline + GRACE <= self.now => {
                Err(Objection::LongExpired)
            }
            // It may need more approvals than we can know.
            RequestState::Decided(ruling)
                if request.is_unseen()
                    && ruling.decision.approves()
                    && proposal.action == Some(Action::Approve) =>
            {
                Ok(())
            }
            RequestState::Decided(ruling) if proposal.supersedes.is_none() => {
                Err(Objection::AlreadyDecided(ruling))
            }
            _ => Ok(()),
        }
    }

    fn check_signer(&self, signing: &Signing) -> Result<PublicKey, Objection> {
        if self.is_forked() {
            return Err(Objection::Forked);
        }
        let signer = signing.signer.ok_or(Objection::SignedOut)?;
        match self.chain() {
            _ if self.is_at_least(team::Role::Approver, &signer) => Ok(signer),
            None => Err(Objection::NotAdmin),
            Some(_) if self.lacks_team() => Err(Objection::TeamUnknown),
            Some(_) => Err(Objection::NotAnApprover),
        }
    }

    /// Whether someone who may decide today has a say on this request.
    fn check_say(&self, request: &Request, signer: &PublicKey) -> Result<(), Objection> {
        let deciders = self.cases.deciders_of(request);
        if deciders.is_same_person(signer, &request.case.author) {
            return Err(Objection::OwnRequest);
        }
        match deciders.team() {
            _ if matches!(deciders, Deciders::Unknown) => Err(Objection::TeamUnknown),
            Some(team) if !team.is_at_least(team::Role::Approver, signer) => {
                Err(Objection::JoinedLater)
            }
            _ => Ok(()),
        }
    }

    /// No flaw in a request or its agent keeps it from being rejected, so that it can leave the inbox.
    pub(super) fn check_action(
        &self,
        request: &Request,
        proposal: &Proposal,
    ) -> Result<(), Objection> {
        match proposal.action {
            // Neither does one keep an approval from being taken back.
            Some(Action::Reject) => Ok(()),
            None if proposal.supersedes.is_some() => Ok(()),
            _ if request.past_limit => Err(Objection::PastLimit),
            _ if request.terms().bad_need.is_some() => {
                Err(Objection::WouldNotCount(Fault::BadNeed))
            }
            _ if self.is_revoked(&request.case.author) => Err(Objection::AgentRevoked),
            _ => Ok(()),
        }
    }

    fn check_requirements(
        &self,
        request: &Request,
        proposal: &Proposal,
        signer: &PublicKey,
        place: Place,
    ) -> Result<(), Objection> {
        match proposal.action {
            // Without the request, neither its fields nor its own needs are known.
            _ if request.is_unseen() => Ok(()),
            // Most relays would keep the delegation in place of the approval.
            Some(Action::Delegate)
                if place != Place::Server && self.own_approval(request, signer).is_some() =>
            {
                Err(Objection::AlreadyApproved)
            }
            Some(Action::Approve) => {
                let deciders = self.cases.deciders_of(request);
                if let Some(fault) =
                    fault_of_approval(request, proposal.edits.as_ref(), signer, deciders)
                {
                    return Err(Objection::WouldNotCount(fault));
                }
                match self.own_approval(request, signer) {
                    Some(own) if proposal.supersedes != Some(own) => {
                        Err(Objection::AlreadyApproved)
                    }
                    _ => Ok(()),
                }
            }
            // From another client, such an answer is a plain refusal.
            Some(action)
                if place != Place::Server
                    && !action.is_basic()
                    && !self.tally(request).is_plain() =>
            {
                Err(Objection::NotOffered)
            }
            _ => Ok(()),
        }
    }

    fn check_supersession(
        &self,
        request: &Request,
        proposal: &Proposal,
        signer: &PublicKey,
    ) -> Result<(), Objection> {
        let Some(id) = proposal.supersedes else {
            return Ok(());
        };
        let verdict = self.verdict(request);
        let earlier = verdict
            .history
            .iter()
            .find(|each| each.decision.id == id)
            .ok_or(Objection::NoRightToSupersede)?;
        // Other readers do not know the roles. They count a refusal all the same, and nothing else.
        let overrules = proposal.refuses() && self.outranks(signer, &earlier.decision.signer);
        let deciders = self.cases.deciders_of(request);
        if !deciders.may_supersede(signer, &earlier.decision.signer) && !overrules {
            return Err(Objection::NoRightToSupersede);
        }
        match verdict.ruling {
            Some(ruling) if !earlier.mark.is_in_force() => Err(Objection::AlreadyDecided(ruling)),
            _ => Ok(()),
        }
    }

    fn outranks(&self, key: &PublicKey, other: &PublicKey) -> bool {
        let role = |key| {
            self.roles
                .iter()
                .filter(|(holder, _)| holder == key)
                .map(|(_, role)| *role)
                .max()
        };
        // A team has its own roles.
        self.chain().is_none()
            && role(key)
                .zip(role(other))
                .is_some_and(|(ours, theirs)| ours > theirs)
    }

    /// Why the request must be opened first. A row or a list signs only what it shows.
    fn unread(
        &self,
        request: &Arc<Request>,
        proposal: &Proposal,
        signing: &Signing,
    ) -> Option<Unread> {
        if !matches!(signing.place, Place::Row { .. } | Place::Bulk) {
            return None;
        }
        if matches!(self.state(request), RequestState::Expired(_)) {
            return Some(Unread::Expired);
        }
        if signing.has_draft {
            return Some(Unread::Draft);
        }
        let review = self.review(request);
        match signing.place {
            Place::Row { is_cut } => unread_in_row(&review, proposal, is_cut),
            _ => {
                let is_signer = |person| {
                    signing
                        .signer
                        .is_some_and(|signer| self.is_same_person(&signer, person))
                };
                unread_in_bulk(&review, review.delegate.as_ref().is_none_or(is_signer))
            }
        }
    }

    fn check_content(&self, request: &Request, proposal: &Proposal) -> Result<(), Objection> {
        match proposal.action {
            Some(action)
                if !action.extra_keys().is_empty() && proposal.argument.trim().is_empty() =>
            {
                return Err(Objection::LacksArgument(action));
            }
            Some(Action::Delegate) => {
                let person = keys::from_hex(&proposal.argument)
                    .ok_or(Objection::LacksArgument(Action::Delegate))?;
                if !self.can_be_delegate(request, &person) {
                    return Err(Objection::DelegateCannotDecide(person));
                }
            }
            _ => {}
        }
        if self.demands_reason(request, proposal.supersedes)
            && reason_shortfall(&proposal.reason) > 0
        {
            return Err(Objection::NeedsReason);
        }
        Ok(())
    }

    pub fn demands_reason(&self, request: &Request, supersedes: Option<EventId>) -> bool {
        supersedes.is_some() || matches!(self.risk(request), Some(Level::High | Level::Critical))
    }
}

/// Rejecting needs no full view, unless the answer may reach someone else too.
fn unread_in_row(review: &Review, proposal: &Proposal, is_cut: bool) -> Option<Unread> {
    let rejects = proposal.action == Some(Action::Reject);
    if let Some(flag) = review
        .flags
        .iter()
        .find(|flag| !rejects || flag.is_shared_id())
    {
        return Some(Unread::Flagged(flag.clone()));
    }
    if !rejects && (is_cut || !review.fits_a_row()) {
        return Some(Unread::TooLong);
    }
    None
}

fn unread_in_bulk(review: &Review, is_for_signer: bool) -> Option<Unread> {
    if review.request.priority == Level::Critical || review.risk == Some(Level::Critical) {
        return Some(Unread::Critical);
    }
    if let Some(flag) = review.flags.first() {
        return Some(Unread::Flagged(flag.clone()));
    }
    if !is_for_signer {
        return Some(Unread::Delegated);
    }
    if !review.fits_a_list() {
        return Some(Unread::TooLong);
    }
    None
}
