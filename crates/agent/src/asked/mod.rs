//! A request that is out: waiting for its answer, acting on it, and taking it back. `asking.rs` gets it out.

mod asking;

use std::time::Duration;

use anyhow::{Context, Result};
use countersign_core::agent::{self, Gate, GateState};
use countersign_core::protocol::result::RunStatus;
use countersign_core::relay::Filter;
use countersign_core::{Event, Millis};

use crate::client::{Publication, RATE_LIMIT_PATIENCE};
use crate::line::Line;
use crate::{Answer, Error, Question, Run, Status, answer, clock};

const SHORT_WAIT: Duration = Duration::from_secs(3);
/// A timer stands still while the computer sleeps, so the clock is read this often.
const CLOCK_CHECK: Duration = Duration::from_secs(1);
/// Waiting for a slow relay's history must not cost a decision its deadline.
const DEADLINE_MARGIN: Duration = Duration::from_millis(250);

/// A request that is out. Dropping this leaves it open.
pub struct Asked {
    line: Line,
    request: Event,
    gate: Gate,
    /// Nothing for a request that was resumed.
    question: Option<Question>,
    /// The parts and then the request, until a relay has taken them.
    unsent: Vec<Event>,
    /// While these are held, the parts and the request go on to the relays that are slow or away.
    publications: Vec<Publication>,
    /// The lines of progress that were told last.
    told: Vec<String>,
}

impl Asked {
    fn new(line: Line, request: Event, gate: Gate) -> Self {
        Self {
            line,
            request,
            gate,
            question: None,
            unsent: Vec::new(),
            publications: Vec::new(),
            told: Vec::new(),
        }
    }

    pub(crate) async fn resume(mut line: Line, request: Event) -> Result<Self> {
        line.check_clock(Duration::MAX / 4).await?;
        let mut gate = line.gate_with_history(&request).await?;
        let missing = gate
            .request()
            .map(|request| gate.fold().missing_parts(request))
            .unwrap_or_default();
        if !missing.is_empty() {
            line.client.fetch(&Filter::parts(&missing)).await?;
            line.hear_the_rest(&mut gate);
        }
        Ok(Self::new(line, request, gate))
    }

    /// The request in the page. Without the page's address, it is only `?request=` and the id.
    pub fn link(&self) -> String {
        self.line.agent.link_to(self.request.id)
    }

    /// Until the deadline, whose own second is still in time.
    pub fn time_left(&self) -> Duration {
        let deadline = self.gate.request().and_then(|request| request.deadline);
        let ends_at = deadline.map_or(Millis::MAX, |deadline| (deadline + 1) * 1000);
        Duration::from_millis(ends_at.saturating_sub(clock::millis()))
    }

    /// Waits for a decision or the deadline, through any number of reconnects.
    pub async fn wait(&mut self) -> Result<Answer, Error> {
        self.wait_for(Duration::MAX).await
    }

    /// The same, for this long at most. The answer may then be [`Status::Waiting`].
    pub async fn wait_for(&mut self, patience: Duration) -> Result<Answer, Error> {
        let began = clock::millis();
        let patience_left = || {
            patience.saturating_sub(Duration::from_millis(clock::millis().saturating_sub(began)))
        };
        loop {
            self.line.hear_the_rest(&mut self.gate);
            if self.gate.state() != GateState::Waiting {
                // History that is still on its way may hold a refusal, or a correction.
                let _ = self
                    .line
                    .client
                    .history(SHORT_WAIT.min(self.time_left().saturating_sub(DEADLINE_MARGIN)))
                    .await;
                self.line.hear_the_rest(&mut self.gate);
                self.join_twin().await?;
            }
            if self.gate.state() != GateState::Waiting {
                break;
            }
            self.tell_progress();
            if patience_left().is_zero() {
                break;
            }
            let wait = patience_left().min(self.time_left()).min(CLOCK_CHECK);
            if let Ok(event) = tokio::time::timeout(wait, self.line.heard.next()).await {
                self.gate
                    .hear(event.context("the connection ended")?, clock::now());
            }
        }
        let mut answer = Answer::read(&self.gate, self.link())?;
        if answer.status == Status::TimedOut && answer.in_words.is_empty() {
            answer
                .in_words
                .push(match self.line.client.history(Duration::ZERO).await {
                    Ok(()) => "Nobody decided in time.".into(),
                    Err(trouble) => format!("No decision came in time, and {trouble}."),
                });
        }
        Ok(answer)
    }

    fn tell_progress(&mut self) {
        let progress = answer::progress(&self.gate);
        for line in progress.iter().filter(|line| !self.told.contains(*line)) {
            self.line.agent.tell(line);
        }
        self.told = progress;
    }

    /// Uses the approval. Act only if this succeeds: our server lets one run start, and refuses any other.
    pub async fn start(&mut self) -> Result<Run, Error> {
        self.start_with("").await
    }

    pub(crate) async fn start_with(&mut self, summary: &str) -> Result<Run, Error> {
        let approved_edits = |gate: &Gate| Some(gate.fold().verdict(gate.request()?).ruling?.edits);
        // The caller is about to act on the fields that its answer had.
        let answered_with = approved_edits(&self.gate);
        let still_holds =
            |gate: &Gate| gate.holds_approval() && approved_edits(gate) == answered_with;
        self.fetch_results().await?;
        if self.last_status().is_some() {
            return Err(Error::AlreadyUsed);
        }
        if !still_holds(&self.gate) {
            return Err(Error::NotApproved);
        }
        let run = self.new_run().start(summary).await?;
        // A rate limit can hold the start up for minutes.
        self.line.hear_the_rest(&mut self.gate);
        if !still_holds(&self.gate) {
            run.failed("The approval ended first, and nothing ran")
                .await?;
            self.fetch_results().await?;
            return Err(Error::NotApproved);
        }
        Ok(run)
    }

    pub(crate) async fn fetch_results(&mut self) -> Result<()> {
        self.line.fetch_results(&self.request, &mut self.gate).await
    }

    pub(crate) fn last_status(&self) -> Option<RunStatus> {
        Some(self.gate.fold().last_report(self.gate.request()?)?.status)
    }

    pub(crate) fn new_run(&self) -> Run {
        Run::new(&self.line, &self.gate, self.request.id)
    }

    /// Takes the request back. An approval of it then releases nothing.
    pub async fn withdraw(&self) -> Result<(), Error> {
        let mut publication = self.send_withdrawal();
        publication
            .taken(RATE_LIMIT_PATIENCE)
            .await
            .context("the request was not withdrawn")?;
        publication.wait_for_stragglers().await;
        Ok(())
    }

    #[doc(hidden)]
    pub fn send_withdrawal(&self) -> Publication {
        self.line.client.send(
            &self
                .line
                .agent
                .sign(&agent::withdrawal(self.request.id, clock::now())),
        )
    }

    /// For a caller that is about to leave: slow relays get a moment to take the request too.
    #[doc(hidden)]
    pub async fn wait_for_stragglers(&mut self) {
        if let Some(request) = self.publications.last_mut() {
            request.wait_for_stragglers().await;
        }
    }

    /// Stops sending the request, and says whether a relay may have it.
    #[doc(hidden)]
    pub fn stop_sending(&mut self) -> bool {
        let request = std::mem::take(&mut self.publications).pop();
        self.unsent.is_empty()
            || request
                .is_some_and(|sent| sent.event_id() == self.request.id && sent.may_have_arrived())
    }
}
