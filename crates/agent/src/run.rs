//! Reporting what became of an approval.

use anyhow::Context;
use countersign_core::agent::{Gate, GateState};
use countersign_core::protocol::result::{ALREADY_USED, Details, RunReport, RunStatus};
use countersign_core::{EventId, Seconds};

use crate::agent::no_request;
use crate::client::{Client, PATIENCE, Publication, RATE_LIMIT_PATIENCE};
use crate::line::Line;
use crate::{Agent, Error, clock};

/// The one use of an approval. Until it is told how it ended, the page shows it as running.
#[must_use = "say how it ended"]
pub struct Run {
    agent: Agent,
    client: Client,
    request: EventId,
    name: String,
    /// No report is dated before the approval, or before the run's start, whatever this computer's clock says.
    earliest_date: Seconds,
}

impl Run {
    pub(crate) fn new(line: &Line, gate: &Gate, request: EventId) -> Self {
        let ruling = gate
            .request()
            .and_then(|request| gate.fold().verdict(request).ruling);
        Self {
            agent: line.agent.clone(),
            client: line.client.clone(),
            request,
            name: format!("{:032x}", fastrand::u128(..)),
            earliest_date: ruling
                .map_or(0, |ruling| ruling.decision.created_at)
                .max(clock::now()),
        }
    }

    pub(crate) async fn start(self, summary: &str) -> Result<Self, Error> {
        let mut publication = self.send(RunStatus::Started, &details(summary));
        let taken = publication.taken(RATE_LIMIT_PATIENCE).await;
        publication.wait_for_stragglers().await;
        if publication.was_refused_with(ALREADY_USED) {
            return Err(Error::AlreadyUsed);
        }
        taken.context("the start could not be reported, so the approval was not used")?;
        Ok(self)
    }

    /// The summary is published, so keep secrets out of it. It may be empty.
    pub async fn succeeded(self, summary: &str) -> Result<(), Error> {
        self.end(RunStatus::Succeeded, &details(summary)).await
    }

    /// The same for a failure.
    pub async fn failed(self, summary: &str) -> Result<(), Error> {
        self.end(RunStatus::Failed, &details(summary)).await
    }

    #[doc(hidden)]
    pub async fn end(self, status: RunStatus, details: &Details) -> Result<(), Error> {
        let mut publication = self.send(status, details);
        publication
            .taken(RATE_LIMIT_PATIENCE)
            .await
            .context("the result was not reported")?;
        publication.wait_for_stragglers().await;
        Ok(())
    }

    fn send(&self, status: RunStatus, details: &Details) -> Publication {
        let draft = RunReport::draft(
            self.request,
            &self.name,
            status,
            details,
            clock::now().max(self.earliest_date),
        );
        self.client.send(&self.agent.sign(&draft))
    }
}

fn details(summary: &str) -> Details {
    Details {
        exit_code: None,
        summary: summary.to_owned(),
    }
}

/// For a run that starts in one process, and ends in another.
#[doc(hidden)]
impl Agent {
    /// A start that was not approved is an error. It is published all the same, unless `only_if_approved`.
    pub async fn report_start(
        &self,
        id: &str,
        summary: &str,
        only_if_approved: bool,
    ) -> Result<(), Error> {
        let mut line = Line::open(self, PATIENCE).await?;
        let request = line
            .versions(id)
            .await?
            .into_iter()
            .next()
            .with_context(|| no_request(id))?;
        let mut gate = line.gate_with_history(&request).await?;
        line.fetch_results(&request, &mut gate).await?;
        if gate
            .request()
            .is_some_and(|request| gate.fold().last_report(request).is_some())
        {
            return Err(Error::AlreadyUsed);
        }
        if only_if_approved && gate.state() != GateState::Released {
            return Err(Error::NotApproved);
        }
        let _running = Run::new(&line, &gate, request.id).start(summary).await?;
        if gate.state() == GateState::Released {
            Ok(())
        } else {
            Err(Error::NotApproved)
        }
    }

    /// The newest run under this id that has started and not ended.
    pub async fn unfinished_run(&self, id: &str) -> Result<Option<Run>, Error> {
        let mut line = Line::open(self, PATIENCE).await?;
        for request in line.versions(id).await? {
            let mut gate = line.gate_for(&request);
            line.fetch_results(&request, &mut gate).await?;
            let last = gate
                .request()
                .and_then(|request| gate.fold().last_report(request));
            if let Some(start) = last.filter(|last| last.status == RunStatus::Started) {
                return Ok(Some(Run {
                    name: start.run.clone(),
                    earliest_date: start.created_at,
                    ..Run::new(&line, &gate, request.id)
                }));
            }
        }
        Ok(None)
    }

    /// A run of the newest request under this id, whose start nobody has reported.
    pub async fn unannounced_run(&self, id: &str) -> Result<Run, Error> {
        let mut line = Line::open(self, PATIENCE).await?;
        let request = line
            .versions(id)
            .await?
            .into_iter()
            .next()
            .with_context(|| no_request(id))?;
        let gate = line.gate_with_history(&request).await?;
        Ok(Run::new(&line, &gate, request.id))
    }
}
