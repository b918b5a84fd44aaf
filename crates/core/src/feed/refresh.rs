//! Fetching the latest on one case or panel from several relays, before the page acts on it.

use super::{Feed, Output, WorkerMessage};
use crate::protocol::{Address, kind};
use crate::relay::{Filter, Scope};
use crate::{EventId, Millis, PublicKey, keys};

/// Once one relay has answered, a slow one gets this much longer.
const PATIENCE: Millis = 1000;
const LIMIT: usize = 200;
const CASE_LIMIT: usize = 2000;

pub(super) struct Refresh {
    ticket: u32,
    /// How many relays have neither answered nor failed.
    awaited: usize,
    answered: Vec<String>,
    /// What became of the others, a sentence each.
    failures: Vec<String>,
    /// Set once a relay has answered.
    give_up_at: Option<Millis>,
}

impl Refresh {
    pub fn deadline(&self) -> Option<Millis> {
        self.give_up_at
    }

    fn is_over(&self, now: Millis) -> bool {
        self.awaited == 0 || self.give_up_at.is_some_and(|at| at <= now)
    }

    fn into_message(self) -> WorkerMessage {
        let outcome = if self.answered.is_empty() {
            Err(format!("No relay answered. {}", self.failures.join(" ")))
        } else {
            Ok(self.answered.join("\n"))
        };
        WorkerMessage::Done(self.ticket, outcome)
    }
}

/// All that could have replaced, decided or withdrawn the target, which is a request or a panel's definition.
pub(super) fn filters(address: &Address, target: EventId, panels_author: PublicKey) -> Vec<Filter> {
    // An agent with very many panels must not crowd this one out.
    let own_panel = Filter::panels_by(address.author).tagged('d', std::slice::from_ref(&address.d));
    limited(vec![
        Filter::versions_of(address),
        Filter::answers_to(&[target]),
        Filter::deletions_of(kind::REQUEST, address),
        Filter::deletions_of(kind::DEFINITION, address),
        own_panel,
        Filter::panels_by(panels_author),
    ])
}

/// The request comes last, so that it never shows without its decisions.
pub(super) fn request(id: EventId) -> Vec<Filter> {
    let itself = Filter {
        ids: vec![id],
        ..Filter::kinds(&[kind::REQUEST])
    };
    limited(vec![Filter::answers_to(&[id]), itself])
}

fn limited(mut filters: Vec<Filter>) -> Vec<Filter> {
    for filter in &mut filters {
        filter.limit = LIMIT;
    }
    filters
}

pub(super) fn parts(ids: &[String]) -> Vec<Filter> {
    let ids: Vec<_> = ids.iter().filter_map(|id| keys::event_id(id)).collect();
    Filter::parts(&ids)
}

impl Feed {
    /// Of a long record, no history will follow, so a request must come with its whole case.
    pub(super) fn with_case_of(&self, request: EventId, filters: &[Filter]) -> Vec<Filter> {
        let scope = Some(Scope::Case(request));
        let case = self.authors.cutoff.map(|_| Filter {
            scope,
            limit: CASE_LIMIT,
            ..Filter::kinds(&kind::CASE_KINDS)
        });
        [case.as_slice(), filters].concat()
    }

    pub(super) fn begin_refresh(&mut self, ticket: u32, relays: &[String], filters: &[Filter]) {
        let mut awaited = 0;
        for connection in self.connections_to(relays) {
            connection.fetch(ticket, filters.to_vec());
            awaited += 1;
        }
        self.refreshes.push(Refresh {
            ticket,
            awaited,
            answered: Vec::new(),
            failures: Vec::new(),
            give_up_at: None,
        });
    }

    pub(super) fn fetched(
        &mut self,
        now: Millis,
        relay: String,
        ticket: u32,
        outcome: Result<(), String>,
    ) {
        let Some(refresh) = self.refreshes.iter_mut().find(|each| each.ticket == ticket) else {
            return;
        };
        refresh.awaited -= 1;
        match outcome {
            Ok(()) => {
                refresh.answered.push(relay);
                refresh.give_up_at.get_or_insert(now + PATIENCE);
            }
            Err(words) => refresh.failures.push(words),
        }
    }

    pub(super) fn finish_refreshes(&mut self, now: Millis) {
        for refresh in self.refreshes.extract_if(.., |each| each.is_over(now)) {
            let message = refresh.into_message();
            self.outputs.push_back(Output::WorkerMessage(message));
        }
    }
}
