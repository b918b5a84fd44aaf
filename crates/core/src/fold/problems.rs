//! Faulty events, with causes that their authors can act on.

use std::sync::Arc;

use super::{Fold, Panel};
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
        let mut lines = vec![self.cause.clone()];
        lines.extend(self.flaws.iter().map(Flaw::to_string));
        lines.join("\n")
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
        let place = self
            .0
            .binary_search_by(|held| problem.rank().cmp(&held.rank()));
        if let Err(at) = place
            && at < MAX_PROBLEMS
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
        for problem in self.panels().filter_map(Panel::problem) {
            problems.insert(problem);
        }
        self.add_faulty_decisions(&mut problems);
        self.add_uncounted_reports(&mut problems);
        problems.0
    }

    fn add_faulty_decisions(&self, problems: &mut Problems) {
        for request in self.cases.indexes.faulted.iter() {
            for judged in self.verdict(request).history {
                let Some(fault) = judged.fault else {
                    continue;
                };
                let decision = judged.decision;
                problems.insert(Problem {
                    id: decision.id,
                    author: decision.signer,
                    kind: kind::DECISION,
                    created_at: decision.created_at,
                    trusted: true,
                    cause: fault.to_string(),
                    flaws: Vec::new(),
                    raw: decision.raw.clone(),
                });
            }
        }
    }

    fn add_uncounted_reports(&self, problems: &mut Problems) {
        for (agent, log) in &self.agents.logs {
            let reporters = self.reporters(agent);
            let cause = if reporters.is_empty() {
                "The agent that it is about is not among the trusted agents."
            } else {
                "Its signer is neither the agent nor its proven owner. It will count once the agent publishes the owner's attestation."
            };
            for report in &log.reports {
                if reporters.contains(&report.signer) {
                    continue;
                }
                problems.insert(Problem {
                    id: report.id,
                    author: report.signer,
                    kind: kind::LIFECYCLE,
                    created_at: report.created_at,
                    trusted: self.is_known(&report.signer),
                    cause: cause.to_owned(),
                    flaws: Vec::new(),
                    raw: report.raw.clone(),
                });
            }
        }
    }
}
