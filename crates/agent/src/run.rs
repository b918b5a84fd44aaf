//! Reporting what became of an approval.

use anyhow::Context;
use countersign_core::agent::Gate;
use countersign_core::protocol::result::{ALREADY_USED, Details, RunReport, RunStatus};
use countersign_core::{EventId, Seconds};

use crate::client::{Client, Publication, RATE_LIMIT_PATIENCE};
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

    /// The same run, as another process has begun it.
    pub(crate) fn begun_by(self, start: &RunReport) -> Self {
        Self {
            name: start.run.clone(),
            earliest_date: start.created_at,
            ..self
        }
    }

    pub(crate) async fn start(self, summary: &str) -> Result<Self, Error> {
        let mut publication = self.send(RunStatus::Started, &details(summary));
        let taken = publication.taken(RATE_LIMIT_PATIENCE).await;
        publication.wait_for_stragglers().await;
        if publication.was_refused_with(ALREADY_USED) {
            return Err(Error::AlreadyUsed);
        }
        taken.context("the start could not be reported, so nothing ran. If a relay has it all the same, the approval is used")?;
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
