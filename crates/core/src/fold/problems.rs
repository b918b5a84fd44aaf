//! Faulty events, with causes that their authors can act on. A problem lasts only until it is mended.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Fault, Fold, Judged, Panel};
use crate::protocol::flaw::{Flaw, closest};
use crate::protocol::kind::Keep;
use crate::protocol::request::Request;
use crate::protocol::{Address, kind};
use crate::{Event, EventId, PublicKey, Seconds, retention, text};

pub const MAX_PROBLEMS: usize = 500;
/// How many of an agent's panels a flaw lists.
const PANELS_NAMED: usize = 10;
const FLAWED_REQUEST: &str = "The request is flawed. It still shows, and can be decided.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub id: EventId,
    pub author: PublicKey,
    pub kind: u16,
    pub d: Option<String>,
    pub created_at: Seconds,
    pub trusted: bool,
    pub cause: String,
    pub flaws: Vec<Flaw>,
    pub raw: Arc<str>,
}

impl Problem {
    pub(super) fn new(event: &Event, cause: String) -> Self {
        Self {
            id: event.id,
            author: event.author,
            kind: event.kind,
            d: event.d().map(str::to_owned),
            created_at: event.created_at,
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

    pub(super) fn flawed_request(event: &Event, flaws: Vec<Flaw>) -> Self {
        Self {
            flaws,
            ..Self::new(event, FLAWED_REQUEST.into())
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
#[derive(Default)]
struct Ranked(Vec<Arc<Problem>>);

impl Ranked {
    /// A second problem with one event adds its flaws to the first.
    fn insert(&mut self, problem: Problem) {
        match self
            .0
            .binary_search_by(|held| problem.rank().cmp(&held.rank()))
        {
            Ok(at) if self.0[at].flaws != problem.flaws => {
                Arc::make_mut(&mut self.0[at]).flaws.extend(problem.flaws);
            }
            Err(at) if at < MAX_PROBLEMS => {
                self.0.insert(at, Arc::new(problem));
                self.0.truncate(MAX_PROBLEMS);
            }
            _ => {}
        }
    }
}

/// The faults that an event shows by itself, and what is needed to tell that they are mended.
#[derive(Default)]
pub(super) struct Problems {
    found: Ranked,
    /// The newest sound event of each kind that a panel or a profile is made of.
    newest_sound: HashMap<(u16, Address), (Seconds, Reverse<EventId>)>,
}

impl Problems {
    pub fn insert(&mut self, problem: Problem) {
        self.found.insert(problem);
    }

    pub fn remove(&mut self, event: &Event) {
        self.found.0.retain(|problem| problem.id != event.id);
    }

    /// Says whether that may have mended a problem.
    pub fn note_sound(&mut self, event: &Event) -> bool {
        if kind::cached(event.kind) != Keep::WhileNewest {
            return false;
        }
        let address = Address::new(event.author, retention::subject(event));
        let recency = (event.created_at, Reverse(event.id));
        let newest = self.newest_sound.entry((event.kind, address));
        let newest = newest.or_insert(recency);
        *newest = recency.max(*newest);
        let mut listed = self.found.0.iter();
        listed.any(|problem| problem.author == event.author && problem.kind == event.kind)
    }

    fn is_replaced(&self, problem: &Problem, address: Address) -> bool {
        let newest = self.newest_sound.get(&(problem.kind, address));
        newest > Some(&(problem.created_at, Reverse(problem.id)))
    }
}

impl Fold {
    /// Trusted authors' first, and newest first. Whatever depends on other events is worked out here, on reading.
    pub fn problems(&self) -> Vec<Arc<Problem>> {
        let mut problems = Ranked(self.problems_but_missing_panels());
        self.add_missing_panels(&mut problems);
        problems.0
    }

    /// For a fold that does not hold its agents' panels.
    pub(crate) fn problems_but_missing_panels(&self) -> Vec<Arc<Problem>> {
        let found = self.problems.found.0.iter();
        let unmended = found.filter(|problem| !self.is_mended(problem));
        let mut problems = Ranked(unmended.cloned().collect());
        for problem in self.panels().filter_map(Panel::problem) {
            problems.insert(problem);
        }
        for problem in self.team_problems() {
            problems.insert(problem);
        }
        self.add_faulty_decisions(&mut problems);
        self.add_uncounted_reports(&mut problems);
        problems.0
    }

    /// Whether its author has replaced the event, or retired its panel.
    fn is_mended(&self, problem: &Problem) -> bool {
        let d = match &problem.d {
            _ if problem.kind == kind::PROFILE => "",
            Some(d) if problem.trusted => d,
            _ => return false,
        };
        let address = Address::new(problem.author, d);
        match problem.kind {
            kind::REQUEST => {
                let standing = self.versions(&address).last();
                standing.is_some_and(|standing| standing.id != problem.id)
            }
            kind::DECISION => self.last_signed(problem.author, d) > Some(problem.created_at),
            _ => self.is_retired(&address, problem) || self.problems.is_replaced(problem, address),
        }
    }

    fn is_retired(&self, address: &Address, problem: &Problem) -> bool {
        let definition = self.panels.get(address).and_then(Panel::definition_id);
        let deleted_at = definition.and_then(|id| self.cases.deleted_at(address.author, id));
        self.retired_at(address).max(deleted_at) >= Some(problem.created_at)
    }

    /// Once a request is closed, its panel no longer matters.
    fn add_missing_panels(&self, problems: &mut Ranked) {
        let is_missing = |panel: &Address| !self.has_panel_existed(panel);
        let plain = self.pending().filter(|request| !request.is_second_dialect);
        let naming_one = plain.filter_map(|request| {
            let panel = request.panel.as_deref().filter(|panel| is_missing(panel))?;
            Some((request, panel))
        });
        for (request, panel) in naming_one.take(MAX_PROBLEMS) {
            problems.insert(self.missing_panel(request, panel));
        }
    }

    fn missing_panel(&self, request: &Request, panel: &Address) -> Problem {
        let defined: Vec<&str> = self
            .panels()
            .filter(|other| other.address.author == panel.author)
            .map(|other| other.address.d.as_str())
            .take(PANELS_NAMED)
            .collect();
        let allowed = if defined.is_empty() {
            "a panel that its agent has defined, and it has defined none".into()
        } else {
            format!("a panel that its agent has defined: {}", defined.join(", "))
        };
        let flaw = Flaw {
            path: "panel".into(),
            found: format!("\"{}\"", text::shorten(&panel.d, 60)),
            allowed,
            suggestion: closest(&panel.d, &defined).map(str::to_owned),
        };
        Problem {
            id: request.id,
            author: request.case.author,
            kind: kind::REQUEST,
            d: Some(request.case.d.clone()),
            created_at: request.created_at,
            trusted: true,
            cause: FLAWED_REQUEST.into(),
            flaws: vec![flaw],
            raw: request.raw.clone(),
        }
    }

    fn add_faulty_decisions(&self, problems: &mut Ranked) {
        for request in self.cases.indexes.faulted.iter() {
            let history = self.verdict(request).history;
            for (
                at,
                Judged {
                    decision, fault, ..
                },
            ) in history.iter().enumerate()
            {
                let mends_it = |later: &Judged| {
                    later.fault.is_none() && later.decision.signer == decision.signer
                };
                if let Some(fault) = fault.filter(|fault| *fault != Fault::TeamUnknown)
                    && !history[at..].iter().any(mends_it)
                {
                    problems.insert(Problem {
                        id: decision.id,
                        author: decision.signer,
                        kind: kind::DECISION,
                        d: Some(request.case.d.clone()),
                        created_at: decision.created_at,
                        trusted: true,
                        cause: fault.to_string(),
                        flaws: Vec::new(),
                        raw: decision.raw.clone(),
                    });
                }
            }
        }
    }

    fn add_uncounted_reports(&self, problems: &mut Ranked) {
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
                    d: None,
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
