//! Requests and the decisions on them. A case is all the versions of one request.
//!
//! Whatever may change a case's state ends in `Cases::reindex`, which keeps the lists in `indexes.rs` true.

mod indexes;
mod queries;

use std::sync::Arc;

use foldhash::HashMap;

use super::deciders::Deciders;
use super::resolution::resolve;
use super::shards::Shards;
use super::{GRACE, RequestState, Verdict};
use crate::protocol::Address;
use crate::protocol::decision::Decision;
use crate::protocol::request::Request;
use crate::settings::Trust;
use crate::team::Chain;
use crate::{EventId, PublicKey, Seconds};
use indexes::Indexes;

#[derive(Default)]
struct Case {
    /// Oldest first. The last one stands.
    versions: Vec<Arc<Request>>,
    withdrawn_until: Option<Deletion>,
    indexed: Option<Indexed>,
}

/// Of several deletions of one thing, the latest counts.
#[derive(Clone)]
pub(super) struct Deletion {
    pub at: Seconds,
    pub raw: Arc<str>,
}

/// The version and state under which the indexes hold a case.
struct Indexed {
    request: Arc<Request>,
    state: RequestState,
}

#[derive(Default)]
pub(super) struct Cases {
    trust: Trust,
    /// Nothing without a pin.
    pub chain: Option<Arc<Chain>>,
    /// Of any request that has been answered, or answer to one.
    pub latest_date: Seconds,
    requests: Shards<EventId, Arc<Request>>,
    by_address: Shards<Address, Case>,
    /// By the id that they name, held or not. Earliest first.
    decisions: Shards<EventId, Vec<Arc<Decision>>>,
    deletions: HashMap<(PublicKey, EventId), Deletion>,
    /// When each admin last used each `d`.
    last_signed: Shards<Address, Seconds>,
    /// In order.
    deciders: Vec<PublicKey>,
    /// Every category in use, by name.
    categories: Vec<String>,
    pub indexes: Indexes,
}

impl Cases {
    pub fn new(trust: Trust) -> Self {
        Self {
            chain: trust.team.map(Chain::new).map(Arc::new),
            trust,
            ..Self::default()
        }
    }

    pub fn add_request(&mut self, request: Request, now: Seconds) {
        // A request that was dated too far ahead comes again once it is within the limit.
        if let Some(held) = self.requests.get(&request.id)
            && held.past_limit == request.past_limit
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
        let versions = &mut self
            .by_address
            .entry(request.case.clone())
            .or_default()
            .versions;
        versions.reserve_exact(1);
        match versions.binary_search_by_key(&request.recency(), |version| version.recency()) {
            Ok(at) => versions[at] = request.clone(),
            Err(at) => versions.insert(at, request.clone()),
        }
        self.rejudge(&request, now);
    }

    pub fn add_decision(&mut self, decision: Decision, d: &str, now: Seconds) -> Arc<Decision> {
        let last = self
            .last_signed
            .entry(Address::new(decision.signer, d))
            .or_default();
        *last = decision.created_at.max(*last);
        if let Err(at) = self.deciders.binary_search(&decision.signer) {
            self.deciders.insert(at, decision.signer);
        }
        let decision = Arc::new(decision);
        let held = self.decisions.entry(decision.target).or_default();
        if let Err(at) = held.binary_search_by_key(&decision.order(), |other| other.order()) {
            held.reserve_exact(1);
            held.insert(at, decision.clone());
            if let Some(request) = self.requests.get(&decision.target).cloned() {
                self.rejudge(&request, now);
            }
        }
        decision
    }

    /// Judges again each answered request on which the versions from this place in the chain have a bearing.
    pub fn rejudge_from(&mut self, changed_from: usize, now: Seconds) {
        let Some(chain) = &self.chain else { return };
        let is_affected = |request: &&Arc<Request>| {
            let last_decision = self.decisions.get(&request.id).and_then(|all| all.last());
            last_decision.is_some_and(|decision| {
                let judge = chain.judge(request).unwrap_or(0);
                judge.max(chain.place_on(decision.created_at)) >= changed_from
            })
        };
        let affected: Vec<_> = self
            .requests
            .values()
            .filter(is_affected)
            .cloned()
            .collect();
        for request in affected {
            self.rejudge(&request, now);
        }
    }

    pub fn delete(&mut self, author: PublicKey, id: EventId, deletion: &Deletion, now: Seconds) {
        if self.deleted_at(author, id) < Some(deletion.at) {
            self.deletions.insert((author, id), deletion.clone());
        }
        if let Some(request) = self.requests.get(&id).cloned() {
            self.reindex(&request.case, now);
        }
    }

    pub fn deleted_at(&self, author: PublicKey, id: EventId) -> Option<Seconds> {
        self.deletions
            .get(&(author, id))
            .map(|deletion| deletion.at)
    }

    pub fn withdraw(&mut self, address: Address, until: &Deletion, now: Seconds) {
        let case = self.by_address.entry(address.clone()).or_default();
        if case
            .withdrawn_until
            .as_ref()
            .is_none_or(|held| held.at < until.at)
        {
            case.withdrawn_until = Some(until.clone());
        }
        self.reindex(&address, now);
    }

    /// Reindexes each request whose deadline lies between two readings of the clock. Says whether a list changed.
    pub fn cross_deadlines(&mut self, before: Seconds, now: Seconds) -> bool {
        let from = before.min(now) + 1;
        let to = before.max(now) + 1;
        let crossed: Vec<_> = self.indexes.deadlines.between(from, to).cloned().collect();
        for request in &crossed {
            self.reindex(&request.case, now);
        }
        let mut crossed_grace = self
            .indexes
            .deadlines
            .between(from.saturating_sub(GRACE), to.saturating_sub(GRACE));
        !crossed.is_empty() || crossed_grace.next().is_some()
    }

    pub fn verdict(&self, request: &Request) -> Verdict {
        resolve(
            request,
            self.decisions_on(&request.id),
            self.deciders_of(request),
        )
    }

    /// The verdict by the decisions that are dated no later than this second.
    pub fn verdict_at(&self, request: &Request, second: Seconds) -> Verdict {
        let decisions = self.decisions_on(&request.id);
        let count = decisions.partition_point(|decision| decision.created_at <= second);
        resolve(request, &decisions[..count], self.deciders_of(request))
    }

    /// The verdict without the keys that are no approver's any more.
    pub fn verdict_of_remaining(&self, request: &Request) -> Verdict {
        resolve(
            request,
            self.decisions_on(&request.id),
            self.deciders_of(request).remaining(),
        )
    }

    pub fn request(&self, id: &EventId) -> Option<&Arc<Request>> {
        self.requests.get(id)
    }

    pub fn deciders_of(&self, request: &Request) -> Deciders<'_> {
        Deciders::of(request, &self.trust, self.chain.as_deref())
    }

    fn decisions_on(&self, id: &EventId) -> &[Arc<Decision>] {
        self.decisions.get(id).map_or(&[], Vec::as_slice)
    }

    fn versions(&self, address: &Address) -> &[Arc<Request>] {
        self.by_address
            .get(address)
            .map_or(&[], |case| &case.versions)
    }

    /// Brings the indexes up to date after a version, or a decision on it, has come.
    fn rejudge(&mut self, request: &Arc<Request>, now: Seconds) {
        let history = self.verdict(request).history;
        if let Some(last) = history.last() {
            self.latest_date = self
                .latest_date
                .max(request.created_at)
                .max(last.decision.created_at);
        }
        if history.iter().any(|judged| judged.fault.is_some()) {
            self.indexes.faulted.insert(request.created_at, request);
        } else {
            self.indexes.faulted.remove(request.created_at, request);
        }
        self.reindex(&request.case, now);
        if !self.stands(request) {
            self.reindex_replaced(request);
        }
    }

    fn stands(&self, request: &Request) -> bool {
        let newest = self.versions(&request.case).last();
        newest.is_some_and(|newest| newest.id == request.id)
    }

    fn reindex_replaced(&mut self, request: &Arc<Request>) {
        let ruling = self.verdict(request).ruling;
        let decided_at = ruling.map(|ruling| ruling.decision.created_at);
        self.indexes.set_replaced(request, decided_at);
    }

    /// Takes a case out of the indexes, and puts it back as it stands now.
    fn reindex(&mut self, address: &Address, now: Seconds) {
        let Some(request) = self.versions(address).last().cloned() else {
            return;
        };
        let state = self.standing_state(&request, now);
        let Some(case) = self.by_address.get_mut(address) else {
            return;
        };
        let previous = case.indexed.replace(Indexed {
            request: request.clone(),
            state: state.clone(),
        });
        if let Some(previous) = previous {
            self.indexes.remove(&previous.request, &previous.state);
            if previous.request.id != request.id {
                self.reindex_replaced(&previous.request);
            }
        }
        self.indexes.add(&request, &state);
    }

    fn standing_state(&self, request: &Request, now: Seconds) -> RequestState {
        if let Some(ruling) = self.verdict(request).ruling {
            return RequestState::Decided(ruling);
        }
        if let Some(withdrawal) = self.withdrawal(request) {
            return RequestState::Withdrawn(withdrawal.at);
        }
        match request.deadline {
            Some(deadline) if deadline <= now => RequestState::Expired(deadline),
            _ => RequestState::Pending,
        }
    }

    fn withdrawal(&self, request: &Request) -> Option<&Deletion> {
        let case = self.by_address.get(&request.case)?;
        let by_id = self.deletions.get(&(request.case.author, request.id));
        by_id.or(case
            .withdrawn_until
            .as_ref()
            .filter(|until| until.at >= request.created_at))
    }
}
