//! Requests, the decisions on them, and the indexes that keep 50,000 of them in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::Fold;
use super::resolution::{Ruling, Verdict, resolve};
use super::shards::Shards;
use crate::protocol::Address;
use crate::protocol::decision::Decision;
use crate::protocol::request::Request;
use crate::settings::Trust;
use crate::{EventId, PublicKey, Seconds};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RequestState {
    Pending,
    Decided(Ruling),
    Withdrawn(Seconds),
    Expired(Seconds),
    /// The agent has published the case again.
    Replaced,
}

impl RequestState {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Decided(_) => "decided",
            Self::Withdrawn(_) => "withdrawn",
            Self::Expired(_) => "expired",
            Self::Replaced => "replaced",
        }
    }

    /// The action that decided the request.
    pub fn outcome(&self) -> Option<&'static str> {
        if let Self::Decided(ruling) = self {
            Some(ruling.action())
        } else {
            None
        }
    }

    pub fn closed_at(&self) -> Option<Seconds> {
        match self {
            Self::Decided(ruling) => Some(ruling.decision.created_at),
            Self::Withdrawn(at) | Self::Expired(at) => Some(*at),
            Self::Pending | Self::Replaced => None,
        }
    }
}

type Index = BTreeMap<(u64, EventId), Arc<Request>>;

#[derive(Default)]
struct Case {
    /// Oldest first. The last one stands.
    versions: Vec<Arc<Request>>,
    withdrawn_until: Option<Seconds>,
    /// The version and state under which the indexes hold the case.
    filed: Option<(Arc<Request>, RequestState)>,
}

#[derive(Default)]
pub(super) struct Cases {
    trust: Trust,
    requests: Shards<EventId, Arc<Request>>,
    cases: Shards<Address, Case>,
    /// By the id that they name, held or not. Earliest first.
    decisions: Shards<EventId, Vec<Arc<Decision>>>,
    deletions: HashMap<(PublicKey, EventId), Seconds>,
    /// When each admin last used each `d`.
    last_signed: Shards<Address, Seconds>,
    /// Every category in use, by name.
    categories: Vec<String>,

    /// By priority, then age.
    pub pending: Index,
    /// By the time of closing. A replaced version stays here if it was decided.
    closed: Index,
    /// The time under which `closed` holds each replaced version.
    replaced_closed_at: HashMap<EventId, Seconds>,
    /// Pending and expired requests, by deadline.
    deadlines: Index,
    /// Requests that have a faulty decision.
    faulted: Index,
    /// For each `d` and `case_id`, how many pending requests each agent has under it.
    open_ids: HashMap<String, Vec<(PublicKey, usize)>>,
    /// The number of pending requests of each agent that has ever asked.
    pub tallies: HashMap<PublicKey, usize>,
}

impl Cases {
    pub fn new(trust: Trust) -> Self {
        Self {
            trust,
            ..Self::default()
        }
    }

    pub fn add_request(&mut self, request: Request, now: Seconds) {
        if self
            .requests
            .get(&request.id)
            .is_some_and(|held| held.past_limit == request.past_limit)
        {
            return;
        }
        if let Err(at) = self.categories.binary_search(&request.category) {
            self.categories.insert(at, request.category.clone());
        }
        let request = Arc::new(request);
        self.requests
            .entry(request.id)
            .insert_entry(request.clone());
        let versions = &mut self.cases.entry(request.case.clone()).or_default().versions;
        versions.reserve_exact(1);
        match versions.binary_search_by_key(&request.recency(), |version| version.recency()) {
            Ok(at) => versions[at] = request.clone(),
            Err(at) => versions.insert(at, request.clone()),
        }
        self.review(&request, now);
    }

    pub fn add_decision(&mut self, decision: Decision, d: &str, now: Seconds) -> Arc<Decision> {
        let last = self
            .last_signed
            .entry(Address::new(decision.signer, d))
            .or_default();
        *last = decision.created_at.max(*last);
        let decision = Arc::new(decision);
        let held = self.decisions.entry(decision.target).or_default();
        if let Err(at) = held.binary_search_by_key(&decision.order(), |other| other.order()) {
            held.reserve_exact(1);
            held.insert(at, decision.clone());
            if let Some(request) = self.requests.get(&decision.target).cloned() {
                self.review(&request, now);
            }
        }
        decision
    }

    pub fn delete(&mut self, author: PublicKey, id: EventId, at: Seconds, now: Seconds) {
        let latest = self.deletions.entry((author, id)).or_default();
        *latest = at.max(*latest);
        if let Some(request) = self.requests.get(&id).cloned() {
            self.refile(&request.case, now);
        }
    }

    pub fn deleted_at(&self, author: PublicKey, id: EventId) -> Option<Seconds> {
        self.deletions.get(&(author, id)).copied()
    }

    pub fn withdraw(&mut self, address: Address, until: Seconds, now: Seconds) {
        let case = self.cases.entry(address.clone()).or_default();
        case.withdrawn_until = case.withdrawn_until.max(Some(until));
        self.refile(&address, now);
    }

    /// Refiles each request whose deadline lies between two readings of the clock. Says whether a list changed.
    pub fn cross_deadlines(&mut self, before: Seconds, now: Seconds) -> bool {
        let from = before.min(now) + 1;
        let to = before.max(now) + 1;
        let crossed: Vec<_> = between(&self.deadlines, from, to).cloned().collect();
        crossed
            .iter()
            .for_each(|request| self.refile(&request.case, now));
        let left_grace = between(
            &self.deadlines,
            from.saturating_sub(super::GRACE),
            to.saturating_sub(super::GRACE),
        )
        .next();
        !crossed.is_empty() || left_grace.is_some()
    }

    pub fn verdict(&self, request: &Request) -> Verdict {
        resolve(
            request,
            self.decisions.get(&request.id).map_or(&[], Vec::as_slice),
            &self.trust,
        )
    }

    fn review(&mut self, request: &Arc<Request>, now: Seconds) {
        let faulted = self
            .verdict(request)
            .history
            .iter()
            .any(|each| each.fault.is_some());
        place(&mut self.faulted, request.created_at, request, faulted);
        self.refile(&request.case, now);
        if !self.stands(request) {
            self.refile_replaced(request);
        }
    }

    fn stands(&self, request: &Request) -> bool {
        let newest = self
            .cases
            .get(&request.case)
            .and_then(|case| case.versions.last());
        newest.is_some_and(|newest| newest.id == request.id)
    }

    fn refile_replaced(&mut self, request: &Arc<Request>) {
        if let Some(closed_at) = self.replaced_closed_at.remove(&request.id) {
            place(&mut self.closed, closed_at, request, false);
        }
        if let Some(ruling) = self.verdict(request).ruling {
            self.replaced_closed_at
                .insert(request.id, ruling.decision.created_at);
            place(&mut self.closed, ruling.decision.created_at, request, true);
        }
    }

    fn refile(&mut self, address: &Address, now: Seconds) {
        let Some(case) = self.cases.get(address) else {
            return;
        };
        let Some(request) = case.versions.last().cloned() else {
            return;
        };
        let state = self.standing_state(&request, now);
        let filing = Some((request.clone(), state.clone()));
        if let Some((old, old_state)) = self
            .cases
            .get_mut(address)
            .and_then(|case| std::mem::replace(&mut case.filed, filing))
        {
            self.index(&old, &old_state, false);
            if old.id != request.id {
                self.refile_replaced(&old);
            }
        }
        self.index(&request, &state, true);
    }

    fn standing_state(&self, request: &Request, now: Seconds) -> RequestState {
        if let Some(ruling) = self.verdict(request).ruling {
            return RequestState::Decided(ruling);
        }
        if let Some(at) = self.withdrawn_at(request) {
            return RequestState::Withdrawn(at);
        }
        match request.deadline {
            Some(deadline) if deadline <= now => RequestState::Expired(deadline),
            _ => RequestState::Pending,
        }
    }

    fn withdrawn_at(&self, request: &Request) -> Option<Seconds> {
        let by_address = self
            .cases
            .get(&request.case)?
            .withdrawn_until
            .filter(|&until| until >= request.created_at);
        self.deleted_at(request.case.author, request.id)
            .or(by_address)
    }

    fn index(&mut self, request: &Arc<Request>, state: &RequestState, present: bool) {
        let agent = request.case.author;
        let step = if present { 1 } else { -1 };
        let tally = self.tallies.entry(agent).or_default();
        if let (RequestState::Pending | RequestState::Expired(_), Some(deadline)) =
            (state, request.deadline)
        {
            place(&mut self.deadlines, deadline, request, present);
        }
        if let Some(closed_at) = state.closed_at() {
            return place(&mut self.closed, closed_at, request, present);
        }
        *tally = tally.saturating_add_signed(step);
        place(
            &mut self.pending,
            (request.priority as u64) << 56 | request.created_at,
            request,
            present,
        );
        for id in [Some(&request.case.d), request.case_id.as_ref()]
            .into_iter()
            .flatten()
        {
            let users = self.open_ids.entry(id.clone()).or_default();
            match users.iter_mut().find(|(user, _)| *user == agent) {
                Some((_, count)) => *count = count.saturating_add_signed(step),
                None => users.push((agent, 1)),
            }
            users.retain(|(_, count)| *count > 0);
            if users.is_empty() {
                self.open_ids.remove(id);
            }
        }
    }

    /// Another agent that has a pending request under this request's `d` or `case_id`.
    pub fn rival(&self, request: &Request) -> Option<PublicKey> {
        let users = [request.case.d.as_str(), request.case_id()]
            .into_iter()
            .filter_map(|id| self.open_ids.get(id))
            .flatten();
        users
            .map(|(user, _)| *user)
            .filter(|user| *user != request.case.author)
            .min()
    }

    pub fn faulted(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.faulted.values()
    }
}

fn place(index: &mut Index, key: u64, request: &Arc<Request>, present: bool) {
    if present {
        index.insert((key, request.id), request.clone());
    } else {
        index.remove(&(key, request.id));
    }
}

fn between(index: &Index, from: u64, to: u64) -> impl DoubleEndedIterator<Item = &Arc<Request>> {
    let lowest = EventId::from_byte_array([0; 32]);
    index
        .range((from, lowest)..(to, lowest))
        .map(|(_, request)| request)
}

impl Fold {
    pub fn request(&self, id: &EventId) -> Option<&Arc<Request>> {
        self.cases.requests.get(id)
    }

    /// Stands in for a request that only another relay has, so that the decisions on it can still be judged.
    pub fn suppose_request(&mut self, id: EventId, case: Address) -> Arc<Request> {
        self.cases
            .add_request(Request::unseen(id, case.clone()), self.now);
        Arc::new(Request::unseen(id, case))
    }

    pub fn state(&self, request: &Request) -> RequestState {
        match self
            .cases
            .cases
            .get(&request.case)
            .and_then(|case| case.filed.as_ref())
        {
            Some((standing, state)) if standing.id == request.id => state.clone(),
            _ => RequestState::Replaced,
        }
    }

    pub fn verdict(&self, request: &Request) -> Verdict {
        self.cases.verdict(request)
    }

    /// Whether its agent has taken it back. A decision outranks that in the request's state.
    pub fn is_withdrawn(&self, request: &Request) -> bool {
        self.cases.withdrawn_at(request).is_some()
    }

    /// Every held version of a case, oldest first.
    pub fn versions(&self, case: &Address) -> &[Arc<Request>] {
        self.cases
            .cases
            .get(case)
            .map_or(&[], |case| &case.versions)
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
        self.cases.pending.values()
    }

    /// Requests that expired so lately that the viewer's clock may be at fault. The latest comes first.
    pub fn just_expired(&self) -> impl Iterator<Item = &Arc<Request>> {
        between(
            &self.cases.deadlines,
            (self.now + 1).saturating_sub(super::GRACE),
            self.now + 1,
        )
        .rev()
    }

    /// Standing requests that are decided, withdrawn or expired. The last to close comes first.
    pub fn closed(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.history().filter(|request| self.cases.stands(request))
    }

    /// The same, with each version that was decided before its agent replaced it.
    pub fn history(&self) -> impl Iterator<Item = &Arc<Request>> {
        self.cases.closed.values().rev()
    }

    pub fn categories(&self) -> &[String] {
        &self.cases.categories
    }

    /// Whether some pending request has this `d` or `case_id`.
    pub fn has_pending_under(&self, id: &str) -> bool {
        self.cases.open_ids.contains_key(id)
    }

    pub fn pending_count(&self, agent: &PublicKey) -> usize {
        self.cases.tallies.get(agent).copied().unwrap_or(0)
    }

    /// When this admin last signed a 31403 with this `d`.
    pub fn last_signed(&self, admin: PublicKey, d: &str) -> Option<Seconds> {
        self.cases.last_signed.get(&Address::new(admin, d)).copied()
    }

    pub fn holds_decision(&self, decision: &Decision) -> bool {
        self.cases
            .decisions
            .get(&decision.target)
            .is_some_and(|held| held.iter().any(|other| other.id == decision.id))
    }
}
