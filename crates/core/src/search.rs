//! Narrowing and ordering a list of requests.

use std::sync::Arc;

use memchr::memmem::Finder;

use crate::fold::Fold;
use crate::protocol::request::{Level, Request};
use crate::protocol::words;
use crate::{EventId, PublicKey, keys};

words!(Order { Priority = "priority", Newest = "newest", Oldest = "oldest", Deadline = "deadline" });

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Search {
    /// Every word must occur.
    pub text: String,
    pub priority: Option<Level>,
    pub agent: Option<PublicKey>,
    pub category: Option<String>,
    pub risk: Option<Level>,
    pub delegated_to: Option<PublicKey>,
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
            if self.passes_filters(fold, request) && words.iter().all(|word| word.is_in(request)) {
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
        let delegate = || fold.verdict(request).delegate();
        self.priority.is_none_or(|level| request.priority == level)
            && self.agent.is_none_or(|agent| request.case.author == agent)
            && category.is_none_or(|category| request.category == *category)
            && self
                .risk
                .is_none_or(|level| fold.risk(request) == Some(level))
            && self.delegated_to.is_none_or(|key| delegate() == Some(key))
    }
}

/// One word of a search, ready to be looked for in many requests.
struct Word<'a> {
    finder: Finder<'a>,
    /// The agents whose name or npub has the word. It is in all their requests.
    agents: Vec<PublicKey>,
}

impl<'a> Word<'a> {
    fn all_in(text: &'a str, fold: &Fold) -> Vec<Self> {
        let new = |word| Self {
            finder: Finder::new(word),
            agents: Vec::new(),
        };
        let mut words: Vec<Self> = text.split_whitespace().map(new).collect();
        if words.is_empty() {
            return words;
        }
        for agent in fold.active_agents() {
            let name = fold.name(&agent).text.to_lowercase();
            let npub = keys::npub(&agent);
            for word in &mut words {
                // Without this prefix, a short word would be found in most npubs by chance.
                let is_npub = word.finder.needle().starts_with(b"npub1");
                if word.occurs_in(&name) || (is_npub && word.occurs_in(&npub)) {
                    word.agents.push(agent);
                }
            }
        }
        words
    }

    fn occurs_in(&self, text: &str) -> bool {
        self.finder.find(text.as_bytes()).is_some()
    }

    fn is_in(&self, request: &Request) -> bool {
        self.agents.contains(&request.case.author) || self.occurs_in(&request.searchable)
    }
}

fn sorted_ids(order: Order, requests: &[&Arc<Request>]) -> Vec<EventId> {
    let with_key = |request: &&Arc<Request>| (sort_key(order, request), request.id);
    let mut keyed: Vec<_> = requests.iter().map(with_key).collect();
    keyed.sort_unstable();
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
