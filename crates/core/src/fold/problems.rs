//! Faulty events, with causes that their authors can act on.

use std::sync::Arc;

use super::{Fold, Judged, Panel};
use crate::protocol::flaw::Flaw;
use crate::protocol::kind;
use crate::{Event, EventId, PublicKey, Seconds};

pub const MAX_PROBLEMS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub id: EventId,
    pub author: PublicKey,
    pub kind: u16,
    pub created_at: Seconds,
    pub trusted: bool,
    pub cause: String,
    pub flaws: Vec<Flaw>,
    pub raw: Arc<str>,
}

impl Problem {
    pub(super) fn new(event: &Event, cause: String) -> Self {
        let Event {
            id,
            author,
            kind,
            created_at,
            ..
        } = *event;
        Self {
            id,
            author,
            kind,
            created_at,
            trusted: true,
            cause,
            flaws: Vec::new(),
            raw: event.raw.clone(),
        }
    }

    pub(super) fn untrusted(event: &Event, cause: &str) -> Self {
        Self {
            trusted: false,
            ..Self::new(event, cause.to_owned())
        }
    }

    /// The cause and every flaw, a line each.
    pub fn message(&self) -> String {
        self.flaws.iter().fold(self.cause.clone(), |message, flaw| {
            format!("{message}\n{flaw}")
        })
    }

    /// The least is the first to go.
    fn rank(&self) -> (bool, Seconds, EventId) {
        (self.trusted, self.created_at, self.id)
    }
}

/// The highest-ranking problems, highest first.
#[derive(Clone, Default)]
pub(super) struct Problems(Vec<Arc<Problem>>);

impl Problems {
    pub fn insert(&mut self, problem: Problem) {
        if let Err(at @ ..MAX_PROBLEMS) = self
            .0
            .binary_search_by(|held| problem.rank().cmp(&held.rank()))
        {
            self.0.insert(at, Arc::new(problem));
            self.0.truncate(MAX_PROBLEMS);
        }
    }

    pub fn remove(&mut self, event: &Event) {
        self.0.retain(|problem| problem.id != event.id);
    }
}

impl Fold {
    /// Trusted authors' first, and newest first. Faults that another event could cure are found here, on reading.
    pub fn problems(&self) -> Vec<Arc<Problem>> {
        let mut problems = self.problems.clone();
        self.panels()
            .filter_map(Panel::problem)
            .for_each(|problem| problems.insert(problem));
        for Judged {
            decision, fault, ..
        } in self
            .cases
            .faulted()
            .flat_map(|request| self.verdict(request).history)
        {
            if let Some(cause) = fault.map(|fault| fault.to_string()) {
                let id = decision.id;
                let author = decision.signer;
                let created_at = decision.created_at;
                let raw = decision.raw.clone();
                problems.insert(Problem {
                    id,
                    author,
                    kind: kind::DECISION,
                    created_at,
                    trusted: true,
                    cause,
                    flaws: Vec::new(),
                    raw,
                });
            }
        }
        for (agent, log) in &self.agents.logs {
            let reporters = self.reporters(agent);
            let cause = if reporters.is_empty() {
                "The agent that it is about is not among the trusted agents."
            } else {
                "Its signer is neither the agent nor its proven owner. It will count once the agent publishes the owner's attestation."
            };
            for report in log
                .reports
                .iter()
                .filter(|report| !reporters.contains(&report.signer))
            {
                let id = report.id;
                let author = report.signer;
                let created_at = report.created_at;
                let raw = report.raw.clone();
                let trusted = self.is_known(&author);
                let cause = cause.to_owned();
                problems.insert(Problem {
                    id,
                    author,
                    kind: kind::LIFECYCLE,
                    created_at,
                    trusted,
                    cause,
                    flaws: Vec::new(),
                    raw,
                });
            }
        }
        problems.0
    }
}
