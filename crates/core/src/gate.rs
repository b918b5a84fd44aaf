//! What an agent waits behind. When in doubt, it stays shut.

use std::sync::Arc;

use crate::fold::{Fold, RequestState, Resolution};
use crate::protocol::kind;
use crate::protocol::request::Request;
use crate::relay::Filter;
use crate::settings::{Trust, Trusted};
use crate::team::Chain;
use crate::{Event, EventId, PublicKey, Seconds, keys, receipt};

/// How a request was decided.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether the agent may act: the request is approved in time, its deadline has not passed, and it is neither
    /// withdrawn nor replaced. An approval with edits is not one of what was asked, so it gives `false`.
    pub approved: bool,
    pub resolution: Resolution,
    /// The decision is dated after the request's deadline.
    pub late: bool,
    /// `approve`, `reject`, `amend` and so on. In a conflict this can be `approve`, so act on `approved` alone.
    pub action: String,
    /// What goes with the action, such as an amendment's `diff`.
    pub argument: Option<String>,
    pub reason: String,
    pub admin: PublicKey,
    /// The signed request and decisions, as `countersign verify` and the page read them.
    pub receipt: String,
}

/// Whether a gate is open, and if not, why.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GateState {
    Waiting,
    Released,
    /// Denied, in conflict, or approved with edits that the agent would not put in.
    Refused,
    TooLate,
    Withdrawn,
    Replaced,
    /// It was approved with a key that has left the team since.
    ApproverLeft,
    /// It promised a result, and a run has reported already.
    Used,
    /// The team has forked.
    Forked,
}

/// Waits for pinned admins to decide one exact request: one of them, or as many as its `need` tags say. It trusts nothing that a relay says.
pub struct Gate {
    fold: Fold,
    request: EventId,
    takes_edits: bool,
}

impl Gate {
    pub fn new(request: &Event, admins: &[PublicKey]) -> Self {
        let trust = Trust::new(
            Trusted::Keys(admins.to_vec()),
            Trusted::Keys(vec![request.author]),
        );
        Self::from_fold(request, Fold::new(trust, request.created_at))
    }

    /// A gate that goes by a team. It also needs to hear the team's later versions.
    #[doc(hidden)]
    pub fn for_team(request: &Event, chain: Arc<Chain>) -> Self {
        let trust = Trust::new(Trusted::default(), Trusted::Keys(vec![request.author]));
        Self::from_fold(
            request,
            Fold::new(trust, request.created_at).with_chain(chain),
        )
    }

    fn from_fold(request: &Event, mut fold: Fold) -> Self {
        fold.apply_trusted(request.clone());
        Self {
            fold,
            request: request.id,
            takes_edits: false,
        }
    }

    /// The NIP-01 filter for decisions on the request. If another process has the agent's key, also pass
    /// [`Gate::hear`] the agent's deletions and requests.
    pub fn filter(&self) -> String {
        format!(
            r##"{{"kinds":[{}],"#e":["{}"]}}"##,
            kind::DECISION,
            self.request
        )
    }

    /// Filters for the decisions, and for a withdrawal or a new version by another process that has the agent's key.
    #[doc(hidden)]
    pub fn all_filters(&self) -> Vec<Filter> {
        let Some(request) = self.request() else {
            return Vec::new();
        };
        let mut answers = Filter::answers_to(&[request.id]);
        if !request.terms().expects_result {
            answers.kinds.retain(|kind| *kind != kind::RESULT);
        }
        let later = Filter {
            since: Some(request.created_at),
            ..Filter::versions_of(&request.case)
        };
        let mut filters = vec![
            answers,
            Filter::deletions_of(kind::REQUEST, &request.case),
            later,
        ];
        if let Some(chain) = self.fold.chain() {
            filters.extend(chain.filters());
        }
        filters
    }

    #[doc(hidden)]
    pub fn chain(&self) -> Option<&Arc<Chain>> {
        self.fold.chain()
    }

    /// A person's name in the team, or else the key.
    #[doc(hidden)]
    pub fn name(&self, key: &PublicKey) -> String {
        let person = self.fold.person(key);
        person.map_or_else(|| keys::npub(key), |person| person.name.clone())
    }

    /// Takes any event from a relay, and the time. What counts is a genuine decision by a pinned admin, and the
    /// agent's own withdrawal or new version of the request.
    pub fn hear(&mut self, event: Event, now: Seconds) {
        self.advance(now);
        if matches!(
            event.kind,
            kind::DECISION
                | kind::DELETION
                | kind::REQUEST
                | kind::TEAM
                | kind::RESULT
                | kind::PART
        ) {
            self.fold.hear(event);
        }
    }

    /// Tells the gate the time. If time has passed since [`Gate::hear`], call this before acting on an outcome.
    pub fn advance(&mut self, now: Seconds) {
        // A clock that is set back does not open the gate again.
        self.fold.advance(now.max(self.fold.now()));
    }

    #[doc(hidden)]
    pub fn state(&self) -> GateState {
        let Some(request) = self.request() else {
            return GateState::Waiting;
        };
        match self.fold.verdict(request).ruling {
            _ if self.fold.is_forked() => GateState::Forked,
            Some(ruling) if ruling.is_late => GateState::TooLate,
            Some(ruling) if !ruling.is_approval_in_time() => GateState::Refused,
            Some(ruling) if !ruling.edits.is_empty() && !self.takes_edits => GateState::Refused,
            _ if self.fold.state(request) == RequestState::Replaced => GateState::Replaced,
            _ if self.fold.is_withdrawn(request) => GateState::Withdrawn,
            _ if request.is_past_deadline(self.fold.now()) => GateState::TooLate,
            Some(_)
                if request.terms().expects_result && self.fold.last_report(request).is_some() =>
            {
                GateState::Used
            }
            Some(_) if self.fold.rests_on_leavers(request) => GateState::ApproverLeft,
            Some(_) => GateState::Released,
            None => GateState::Waiting,
        }
    }

    /// Whether it would release, if no run had used the approval.
    #[doc(hidden)]
    pub fn holds_approval(&self) -> bool {
        matches!(self.state(), GateState::Released | GateState::Used)
            && !self
                .request()
                .is_some_and(|request| self.fold.rests_on_leavers(request))
    }

    /// Nothing until the request is decided.
    pub fn outcome(&self) -> Option<Outcome> {
        let request = self.request()?;
        let ruling = self.fold.verdict(request).ruling?;
        let statement = ruling.decision.statement();
        Some(Outcome {
            approved: self.state() == GateState::Released,
            resolution: ruling.resolution,
            late: ruling.is_late,
            action: statement.action,
            argument: statement
                .argument
                .filter(|_| self.fold.tally(request).is_plain()),
            reason: statement.reason,
            admin: ruling.decision.signer,
            receipt: receipt::write(&self.fold, request),
        })
    }

    /// For an agent that acts on the approved fields, and not on its own.
    #[doc(hidden)]
    pub fn taking_edits(self) -> Self {
        Self {
            takes_edits: true,
            ..self
        }
    }

    #[doc(hidden)]
    pub fn fold(&self) -> &Fold {
        &self.fold
    }

    /// Nothing if the event that the gate was made for is no request.
    #[doc(hidden)]
    pub fn request(&self) -> Option<&Arc<Request>> {
        self.fold.request(&self.request)
    }
}
