//! A run that starts in one process, and ends in another.

use countersign_core::protocol::result::RunStatus;

use crate::client::PATIENCE;
use crate::line::Line;
use crate::{Agent, Error, Run};

#[doc(hidden)]
impl Agent {
    /// A start that was not approved is an error. It is published all the same, unless `only_if_approved`.
    pub async fn report_start(
        &self,
        id: &str,
        summary: &str,
        only_if_approved: bool,
    ) -> Result<(), Error> {
        let mut asked = self.resume(id).await?;
        match asked.start_with(summary).await {
            Err(Error::NotApproved) if !only_if_approved && asked.last_status().is_none() => {
                let _running = asked.new_run().start(summary).await?;
                Err(Error::NotApproved)
            }
            started => started.map(drop),
        }
    }

    /// The newest run under this id that has started and not ended. One from before a later approval is not meant.
    pub async fn unfinished_run(&self, id: &str) -> Result<Option<Run>, Error> {
        let mut line = Line::open(self, PATIENCE).await?;
        for request in line.versions(id).await? {
            let mut gate = line.gate_with_history(&request).await?;
            line.fetch_results(&request, &mut gate).await?;
            match gate
                .request()
                .and_then(|request| gate.fold().last_report(request))
            {
                Some(start) if start.status == RunStatus::Started => {
                    return Ok(Some(Run::new(&line, &gate, request.id).begun_by(&start)));
                }
                _ if gate.holds_approval() => break,
                _ => {}
            }
        }
        Ok(None)
    }

    /// Ends that run, or else one whose start nobody has reported. Saying the same again adds nothing.
    pub async fn report_end(
        &self,
        id: &str,
        status: RunStatus,
        summary: &str,
    ) -> Result<(), Error> {
        let run = match self.unfinished_run(id).await? {
            Some(run) => run,
            None => {
                let mut asked = self.resume(id).await?;
                asked.fetch_results().await?;
                if asked.last_status() == Some(status) {
                    return Ok(());
                }
                asked.new_run()
            }
        };
        if status == RunStatus::Succeeded {
            run.succeeded(summary).await
        } else {
            run.failed(summary).await
        }
    }
}
