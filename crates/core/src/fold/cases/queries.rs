//! What the fold says about requests.

use std::sync::Arc;

use crate::fold::{Fold, GRACE, RequestState, Verdict};
use crate::protocol::Address;
use crate::protocol::decision::Decision;
use crate::protocol::request::Request;
use crate::{EventId, PublicKey, Seconds};

impl Fold {
    pub fn request(&self, id: &EventId) -> Option<&Arc<Request>> {
        self.cases.request(id)
    }

    /// Stands in for a request that only another relay has, so that the decisions on it can still be judged.
    pub fn suppose_request(&mut self, id: EventId, case: Address) -> Arc<Request> {
        let version = self.chain().and_then(|chain| Some(chain.newest()?.id));
        let unseen = || Request::unseen(id, case.clone(), version);
        self.cases.add_request(unseen(), self.now);
        Arc::new(unseen())
    }

    pub fn state(&self, request: &Request) -> RequestState {
        let case = self.cases.by_address.get(&request.case);
        match case.and_then(|case| case.indexed.as_ref()) {
            Some(standing) if standing.request.id == request.id => standing.state.clone(),
            _ => RequestState::Replaced,
        }
    }

    pub fn verdict(&self, request: &Request) -> Verdict {
        self.cases.verdict(request)
    }

    /// Every decision on a request, whether it counts or not. Earliest first.
    pub(crate) fn decisions_on(&self, request: &Request) -> &[Arc<Decision>] {
        self.cases.decisions_on(&request.id)
    }

    /// Everyone who has signed a decision.
    pub fn deciders(&self) -> impl Iterator<Item = &PublicKey> {
        self.cases.deciders.iter()
    }

    /// The same, with one key for each person.
    pub fn people_who_decided(&self) -> Vec<PublicKey> {
        let mut people: Vec<PublicKey> = Vec::new();
        for key in self.deciders() {
            if !people.iter().any(|other| self.is_same_person(key, other)) {
                people.push(*key);
            }
        }
        people
    }

    /// Whether its agent has taken it back. A decision outranks that in the request's state.
    pub fn is_withdrawn(&self, request: &Request) -> bool {
        self.cases.withdrawal(request).is_some()
    }

    /// The signed text of the event that did so.
    pub(crate) fn withdrawal(&self, request: &Request) -> Option<&Arc<str>> {
        self.cases.withdrawal(request).map(|deletion| &deletion.raw)
    }

    /// Every held version of a case, oldest first.
    pub fn versions(&self, case: &Address) -> &[Arc<Request>] {
        self.cases.versions(case)
    }

    /// The newest version before this one that was decided, with its place among the versions.
    pub fn last_decided_before(&self, request: &Request) -> Option<(usize, &Arc<Request>)> {
        let mut versions = self.versions(&request.case).iter().enumerate();
        versions.rfind(|(_, version)| {
            version.recency() < request.recency() && self.verdict(version).ruling.is_some()
        })
    }

    /// By priority, then oldest first.
    pub fn pending(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.cases.indexes.pending.iter()
    }

    /// Requests that expired so lately that the viewer's clock may be at fault. The latest comes first.
    pub fn just_expired(&self) -> impl Iterator<Item = &Arc<Request>> {
        let to = self.now + 1;
        let from = to.saturating_sub(GRACE);
        self.cases.indexes.deadlines.between(from, to).rev()
    }

    /// Standing requests that are decided, withdrawn or expired. The last to close comes first.
    pub fn closed(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.history().filter(|request| self.cases.stands(request))
    }

    /// The same, with each version that was decided before its agent replaced it.
    pub fn history(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.cases.indexes.closed.iter().rev()
    }

    pub fn categories(&self) -> &[String] {
        &self.cases.categories
    }

    /// Whether some pending request has this `d` or `case_id`.
    pub fn has_pending_under(&self, id: &str) -> bool {
        self.cases.indexes.has_pending_under(id)
    }

    pub fn pending_count(&self, agent: &PublicKey) -> usize {
        let counts = &self.cases.indexes.pending_counts;
        counts.get(agent).copied().unwrap_or(0)
    }

    /// When this admin last signed a decision or a press with this `d`.
    pub fn last_signed(&self, admin: PublicKey, d: &str) -> Option<Seconds> {
        self.cases.last_signed.get(&Address::new(admin, d)).copied()
    }

    pub fn holds_decision(&self, decision: &Decision) -> bool {
        let held = self.cases.decisions_on(&decision.target);
        held.iter().any(|other| other.id == decision.id)
    }
}
