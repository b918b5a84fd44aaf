//! Narrowing and ordering a list of requests.

use std::sync::Arc;

use memchr::memmem::Finder;

use crate::fold::Fold;
use crate::protocol::request::{Level, Request};
use crate::protocol::words;
use crate::{EventId, PublicKey};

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
        let agents = if text.is_empty() {
            Vec::new()
        } else {
            fold.active_agents()
        };
        let names: Vec<_> = agents
            .iter()
            .map(|agent| {
                format!(
                    "{} {}",
                    fold.name(agent).text.to_lowercase(),
                    crate::keys::npub(agent)
                )
            })
            .collect();
        let named = |word: &str| {
            let is_named = |name: &String| {
                if word.starts_with("npub1") {
                    name.contains(word)
                } else {
                    name.rsplit_once(' ')
                        .is_some_and(|(name, _)| name.contains(word))
                }
            };
            agents
                .iter()
                .zip(&names)
                .filter(|(_, name)| is_named(name))
                .map(|(agent, _)| *agent)
                .collect()
        };
        let words: Vec<(_, Vec<PublicKey>)> = text
            .split_whitespace()
            .map(|word| (Finder::new(word), named(word)))
            .collect();
        let mut total = 0;
        let matching = requests.inspect(|_| total += 1).filter(|request| {
            self.passes_filters(fold, request)
                && words.iter().all(|(word, agents)| {
                    agents.contains(&request.case.author)
                        || word.find(request.searchable.as_bytes()).is_some()
                })
        });
        let ids: Vec<EventId> = match self.order {
            None => matching.map(|request| request.id).collect(),
            Some(order) => {
                let mut keyed: Vec<_> = matching
                    .map(|request| (sort_key(order, request), request.id))
                    .collect();
                keyed.sort_unstable();
                keyed.into_iter().map(|(_, id)| id).collect()
            }
        };
        Found {
            hidden: total - ids.len(),
            ids,
        }
    }

    fn passes_filters(&self, fold: &Fold, request: &Request) -> bool {
        self.priority
            .is_none_or(|priority| request.priority == priority)
            && self.agent.is_none_or(|agent| request.case.author == agent)
            && self
                .category
                .as_ref()
                .is_none_or(|category| request.category == *category)
            && self
                .risk
                .is_none_or(|risk| fold.risk(request) == Some(risk))
            && self
                .delegated_to
                .is_none_or(|person| fold.verdict(request).delegate() == Some(person))
    }
}

fn sort_key(order: Order, request: &Request) -> u64 {
    match order {
        Order::Priority => (request.priority as u64) << 56 | request.created_at,
        Order::Newest => u64::MAX - request.created_at,
        Order::Oldest => request.created_at,
        Order::Deadline => request.deadline.unwrap_or(1 << 56 | request.created_at),
    }
}
