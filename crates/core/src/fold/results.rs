//! What became of a request: the runs that its agent has reported.

use std::sync::Arc;

use super::{Fold, Problem, Resolution};
use crate::protocol::request::Request;
use crate::protocol::result::{RunReport, RunStatus};
use crate::protocol::words;
use crate::{Event, EventId, Seconds};

const NOT_THE_AUTHOR: &str = "Only a request's author can report its result.";
/// For how long a request whose result needs a look stays on the overview.
pub const TROUBLE_LASTS: Seconds = 7 * 24 * 3600;

words!(ResultState {
    Waiting = "waiting",
    Running = "running",
    Succeeded = "succeeded",
    Failed = "failed",
    Unapproved = "unapproved",
});

impl ResultState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "Not picked up",
            Self::Running => "Running",
            Self::Succeeded => "Succeeded",
            Self::Failed => "Failed",
            Self::Unapproved => "Ran without approval",
        }
    }

    /// Someone should look at it.
    pub fn is_trouble(self) -> bool {
        !matches!(self, Self::Running | Self::Succeeded)
    }
}

/// The reports that share a `run`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    pub began_at: Seconds,
    /// Its end, whatever the dates, or else its start.
    pub last: Arc<RunReport>,
}

impl Fold {
    /// Those by the request's author, earliest first.
    pub fn run_reports(&self, request: &Request) -> Vec<Arc<RunReport>> {
        let mut reports = self.results.get(&request.id).cloned().unwrap_or_default();
        reports.retain(|report| report.author == request.case.author);
        reports
    }

    /// In the order in which they began.
    pub fn runs(&self, request: &Request) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        for report in self.run_reports(request) {
            match runs.iter_mut().find(|run| run.last.run == report.run) {
                Some(run) if report.status != RunStatus::Started => run.last = report,
                Some(_) => {}
                None => runs.push(Run {
                    began_at: report.created_at,
                    last: report,
                }),
            }
        }
        runs
    }

    /// Of several runs, the last to report speaks for the request.
    pub fn last_report(&self, request: &Request) -> Option<Arc<RunReport>> {
        self.runs(request)
            .into_iter()
            .map(|run| run.last)
            .max_by_key(|last| last.order())
    }

    /// Nothing where no result is reported or due.
    pub fn result(&self, request: &Request) -> Option<ResultState> {
        let is_approved = || self.verdict(request).resolution() == Resolution::Approved;
        let Some(last) = self.last_report(request) else {
            return (request.terms().expects_result && is_approved())
                .then_some(ResultState::Waiting);
        };
        let was_approved = |run: &Run| {
            self.cases.verdict_at(request, run.began_at).resolution() == Resolution::Approved
        };
        Some(match last.status {
            _ if !is_approved() && !self.runs(request).iter().all(was_approved) => {
                ResultState::Unapproved
            }
            RunStatus::Started => ResultState::Running,
            RunStatus::Succeeded => ResultState::Succeeded,
            RunStatus::Failed => ResultState::Failed,
        })
    }

    /// It ran on an approval that was taken back or refused afterwards.
    pub fn was_overturned_after_run(&self, request: &Request) -> bool {
        let has_run_on_approval = self
            .result(request)
            .is_some_and(|result| result != ResultState::Unapproved);
        has_run_on_approval && self.verdict(request).resolution() != Resolution::Approved
    }

    /// Such as "Failed, with exit code 1: Saved plan is stale".
    pub fn result_in_words(&self, request: &Request) -> Option<String> {
        let mut words = self.result(request)?.label().to_owned();
        let details = self
            .last_report(request)
            .map(|last| last.details())
            .unwrap_or_default();
        if let Some(code) = details.exit_code.filter(|code| code != "0") {
            words += &format!(", with exit code {code}");
        }
        if self.runs(request).len() > 1 {
            words += ", in the last of several runs";
        }
        if !details.summary.is_empty() {
            words += &format!(": {}", details.summary);
        }
        Some(words)
    }

    /// An approval is used once, so no run may start after another has reported.
    pub fn is_second_start(&self, report: &RunReport) -> bool {
        let mut earlier = self.results.get(&report.request).into_iter().flatten();
        report.status == RunStatus::Started
            && earlier.any(|other| other.author == report.author && other.run != report.run)
    }

    /// The requests that are open or lately closed, and whose result someone should look at.
    pub fn troubled_requests(&self) -> Vec<(EventId, ResultState)> {
        let lately = self
            .cases
            .indexes
            .closed
            .between(self.now.saturating_sub(TROUBLE_LASTS), Seconds::MAX);
        let with_trouble = |request: &Arc<Request>| {
            Some((
                request.id,
                self.result(request).filter(|result| result.is_trouble())?,
            ))
        };
        self.pending()
            .chain(lately.rev())
            .filter_map(with_trouble)
            .collect()
    }

    pub(super) fn add_result(&mut self, report: RunReport) {
        let request = report.request;
        let held = self.results.entry(request).or_default();
        if let Err(at) = held.binary_search_by_key(&report.order(), |other| other.order()) {
            held.reserve_exact(1);
            held.insert(at, Arc::new(report));
        }
        self.changes.requests = true;
        self.list_strangers_results(&request);
    }

    /// Called when a result or its request comes, since either may be the first.
    pub(super) fn list_strangers_results(&mut self, request: &EventId) {
        let (Some(reports), Some(request)) =
            (self.results.get(request), self.cases.request(request))
        else {
            return;
        };
        for report in reports
            .iter()
            .filter(|report| report.author != request.case.author)
        {
            if let Ok(event) = Event::parse(&report.raw) {
                self.problems
                    .insert(Problem::new(&event, NOT_THE_AUTHOR.into()));
                self.changes.problems = true;
            }
        }
    }
}
