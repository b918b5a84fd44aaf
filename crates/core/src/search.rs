//! Narrowing and ordering a list of requests.

use std::sync::Arc;

use memchr::memmem::Finder;

use crate::fold::{Fold, Resolution, ResultState};
use crate::protocol::decision::{Action, Decision};
use crate::protocol::request::{Level, Request};
use crate::protocol::words;
use crate::sort::sorted;
use crate::{EventId, PublicKey, Seconds, keys};

words!(Order { Priority = "priority", Newest = "newest", Oldest = "oldest", Deadline = "deadline" });

words!(
    /// How a request was closed. `Other` is any refusal that has no word of its own here.
    Ending {
        Approved = "approved",
        Rejected = "rejected",
        Amended = "amended",
        Conflict = "conflict",
        Withdrawn = "withdrawn",
        Expired = "expired",
        Other = "other",
    }
);

impl Ending {
    /// With the time of it. Nothing for a request that is not closed.
    fn of(fold: &Fold, request: &Request) -> Option<(Self, Seconds)> {
        let Some(ruling) = fold.verdict(request).ruling else {
            let at = fold.state(request).closed_at()?;
            let is_withdrawn = fold.is_withdrawn(request);
            return Some((
                if is_withdrawn {
                    Self::Withdrawn
                } else {
                    Self::Expired
                },
                at,
            ));
        };
        let ending = match (ruling.resolution, ruling.decision.action) {
            (Resolution::Approved, _) => Self::Approved,
            (Resolution::Conflict, _) => Self::Conflict,
            (_, Some(Action::Reject)) => Self::Rejected,
            (_, Some(Action::Amend)) => Self::Amended,
            _ => Self::Other,
        };
        Some((ending, ruling.decision.created_at))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// Every word must occur, in the request, its decisions, or the name of its agent or a decider.
    pub text: String,
    pub priority: Option<Level>,
    pub agent: Option<PublicKey>,
    pub category: Option<String>,
    pub risk: Option<Level>,
    pub delegated_to: Option<PublicKey>,
    /// Someone who can still move it forward.
    pub needs: Option<PublicKey>,
    pub ending: Option<Ending>,
    pub result: Option<ResultState>,
    /// Someone who has signed any of its decisions.
    pub decider: Option<PublicKey>,
    pub closed_from: Option<Seconds>,
    pub closed_before: Option<Seconds>,
    /// Nothing keeps the list's own order.
    pub order: Option<Order>,
}

/// The requests that match, and how many did not.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Found {
    pub ids: Vec<EventId>,
    pub hidden: usize,
}

impl Search {
    pub fn run(&self, fold: &Fold, requests: &mut dyn Iterator<Item = &Arc<Request>>) -> Found {
        let text = self.text.to_lowercase();
        let words = Word::all_in(&text, fold);
        let mut matching = Vec::new();
        let mut hidden = 0;
        for request in requests {
            let has_words = words.iter().all(|word| word.is_in(fold, request));
            if has_words && self.passes_filters(fold, request) {
                matching.push(request);
            } else {
                hidden += 1;
            }
        }
        let ids = match self.order {
            Some(order) => sorted_ids(order, &matching),
            None => matching.iter().map(|request| request.id).collect(),
        };
        Found { ids, hidden }
    }

    fn passes_filters(&self, fold: &Fold, request: &Request) -> bool {
        let category = self.category.as_ref();
        let is_delegate = |key| {
            let delegate = fold.verdict(request).delegate();
            delegate.is_some_and(|delegate| fold.is_same_person(&delegate, &key))
        };
        let has_signed = |key| {
            let decisions = fold.decisions_on(request);
            decisions
                .iter()
                .any(|decision| fold.is_same_person(&decision.signer, &key))
        };
        self.priority.is_none_or(|level| request.priority == level)
            && self.agent.is_none_or(|agent| request.case.author == agent)
            && category.is_none_or(|category| request.category == *category)
            && self
                .risk
                .is_none_or(|level| fold.risk(request) == Some(level))
            && self.delegated_to.is_none_or(is_delegate)
            && self.needs.is_none_or(|person| fold.needs(request, &person))
            && self.decider.is_none_or(has_signed)
            && self
                .result
                .is_none_or(|result| fold.result(request) == Some(result))
            && self.passes_ending(fold, request)
    }

    fn passes_ending(&self, fold: &Fold, request: &Request) -> bool {
        if self.ending.is_none() && self.closed_from.is_none() && self.closed_before.is_none() {
            return true;
        }
        let Some((ending, at)) = Ending::of(fold, request) else {
            return false;
        };
        self.ending.is_none_or(|wanted| ending == wanted)
            && self.closed_from.is_none_or(|from| at >= from)
            && self.closed_before.is_none_or(|before| at < before)
    }
}

/// One word of a search, ready to be looked for in many requests.
struct Word<'a> {
    finder: Finder<'a>,
    /// For a figure that is typed as the page shows it, with commas that the request does not have.
    bare_figure: Option<String>,
    /// The agents and deciders whose name or npub has the word. It is in all that they have signed.
    signers: Vec<PublicKey>,
}

impl<'a> Word<'a> {
    fn all_in(text: &'a str, fold: &Fold) -> Vec<Self> {
        let new = |word| Self {
            finder: Finder::new(word),
            bare_figure: without_commas(word),
            signers: Vec::new(),
        };
        let mut words: Vec<Self> = text.split_whitespace().map(new).collect();
        if words.is_empty() {
            return words;
        }
        for signer in fold.active_agents().iter().chain(fold.deciders()) {
            let name = fold.name(signer).text.to_lowercase();
            let npub = keys::npub(signer);
            for word in &mut words {
                // Without this prefix, a short word would be found in most npubs by chance.
                let is_npub = word.finder.needle().starts_with(b"npub1");
                if word.occurs_in(&name) || (is_npub && word.occurs_in(&npub)) {
                    word.signers.push(*signer);
                }
            }
        }
        words
    }

    fn occurs_in(&self, text: &str) -> bool {
        let has_figure = |figure: &String| text.contains(figure.as_str());
        self.finder.find(text.as_bytes()).is_some()
            || self.bare_figure.as_ref().is_some_and(has_figure)
    }

    fn is_in(&self, fold: &Fold, request: &Request) -> bool {
        let is_in_decision = |decision: &Arc<Decision>| {
            self.signers.contains(&decision.signer) || self.occurs_in(&decision.searchable)
        };
        self.signers.contains(&request.case.author)
            || self.occurs_in(&request.searchable)
            || fold.decisions_on(request).iter().any(is_in_decision)
    }
}

fn without_commas(word: &str) -> Option<String> {
    let bare = word.replace(',', "");
    (bare != word && crate::text::grouped(&bare) == word).then_some(bare)
}

fn sorted_ids(order: Order, requests: &[&Arc<Request>]) -> Vec<EventId> {
    let with_key = |request: &&Arc<Request>| (sort_key(order, request), request.id);
    let keyed = sorted(requests.iter().map(with_key).collect());
    keyed.into_iter().map(|(_, id)| id).collect()
}

fn sort_key(order: Order, request: &Request) -> u64 {
    match order {
        Order::Priority => request.queue_position(),
        Order::Newest => u64::MAX - request.created_at,
        Order::Oldest => request.created_at,
        // Those without a deadline come last, oldest first.
        Order::Deadline => request.deadline.unwrap_or(1 << 56 | request.created_at),
    }
}
