//! Getting a request out, or finding that it is out already.

use anyhow::{Context, Result, bail, ensure};
use countersign_core::agent::{Gate, GateState};
use countersign_core::{Event, Seconds};

use super::Asked;
use crate::client::{ClientError, PATIENCE};
use crate::line::Line;
use crate::question::Signed;
use crate::{Agent, Deciders, Error, NO_DECIDERS, Question, answer, clock};

impl Asked {
    /// Publishes nothing, so it can be dropped at any time.
    #[doc(hidden)]
    pub async fn prepare(agent: &Agent, question: Question) -> Result<Self, Error> {
        let keys = &agent.login().keys;
        // Without an id it has a case of its own, so that no earlier approval can be replayed for it.
        let case = question
            .id
            .clone()
            .unwrap_or_else(|| format!("ask-{:016x}", fastrand::u64(..)));
        // A mistake is told before any relay is tried.
        question.sign(&case, None, clock::now(), keys)?;
        check_deciders(agent)?;

        let mut line = Line::open(agent, PATIENCE.min(question.timeout)).await?;
        let mut earliest_date = 0;
        if question.id.is_some()
            && let Some(newest) = line
                .versions(&case)
                .await
                .context("the request could not be looked up")?
                .into_iter()
                .next()
        {
            if let Some(gate) = joinable(&mut line, &question, &newest).await? {
                return Ok(Self {
                    question: Some(question),
                    ..Self::new(line, newest, gate)
                });
            }
            earliest_date = newest.created_at + 1;
        }
        let (signed, gate) = sign(&line, &question, &case, earliest_date)?;
        let mut asked = Self {
            question: Some(question),
            ..Self::new(line, signed.request.clone(), gate)
        };
        asked.set_unsent(signed);
        Ok(asked)
    }

    fn set_unsent(&mut self, Signed { parts, request }: Signed) {
        self.unsent = parts;
        self.unsent.push(request.clone());
        self.request = request;
    }

    /// Does nothing for a request that was joined.
    #[doc(hidden)]
    pub async fn publish(&mut self) -> Result<(), Error> {
        let mut sent = self.send_unsent().await;
        // The team may have changed between loading it and asking.
        if let (Err(error), Some(question)) = (&sent, &self.question)
            && matches!(error.downcast_ref(), Some(ClientError::Refused(_)))
            && self.gate.chain().is_some()
        {
            self.line.hear_the_rest(&mut self.gate);
            self.line.update_team().await?;
            let (signed, gate) = sign(
                &self.line,
                question,
                self.request.d().unwrap_or_default(),
                self.request.created_at,
            )?;
            self.gate = gate;
            self.set_unsent(signed);
            sent = self.send_unsent().await;
        }
        Ok(sent.context("the request was not published")?)
    }

    async fn send_unsent(&mut self) -> Result<()> {
        let (Some((request, parts)), Some(question)) = (self.unsent.split_last(), &self.question)
        else {
            return Ok(());
        };
        self.line.check_clock(question.timeout).await?;
        // One at a time, so that on a slow link each is answered within the usual time.
        for event in parts.iter().chain([request]) {
            let time_left = self.time_left();
            self.publications
                .push_mut(self.line.client.send(event))
                .taken(time_left)
                .await?;
        }
        self.unsent.clear();
        Ok(())
    }

    /// Two processes that ask the same at once publish a version each. Both then go by the one that stands.
    pub(super) async fn join_twin(&mut self) -> Result<()> {
        let (Some(question), Some(request)) = (&self.question, self.gate.request()) else {
            return Ok(());
        };
        let newest = self
            .gate
            .fold()
            .versions(&request.case)
            .last()
            .filter(|newest| newest.id != request.id);
        let Some(twin) = newest
            .and_then(|newest| Event::parse(&newest.raw).ok())
            .filter(|_| self.gate.state() == GateState::Replaced)
        else {
            return Ok(());
        };
        // After a run, the same question again is a new one, and its approval is not ours.
        if self.gate.fold().last_report(request).is_some() {
            return Ok(());
        }
        match joinable(&mut self.line, question, &twin).await? {
            Some(gate) => {
                (self.gate, self.request) = (gate, twin);
                self.line.agent.tell(&format!(
                    "The same was asked twice at once. Waiting on {}",
                    self.link()
                ));
                Ok(())
            }
            None => bail!("another process with this key replaced the request"),
        }
    }
}

fn check_deciders(agent: &Agent) -> Result<()> {
    let me = agent.login().keys.public_key();
    if let Deciders::Admins(admins) = agent.deciders().as_ref().context(NO_DECIDERS)? {
        ensure!(
            admins.iter().any(|admin| *admin != me),
            "the only admin is this agent, and nobody decides their own request"
        );
    }
    Ok(())
}

/// For a team, the request names the newest version.
fn sign(
    line: &Line,
    question: &Question,
    case: &str,
    earliest_date: Seconds,
) -> Result<(Signed, Gate)> {
    let team = line
        .chain()
        .map(|chain| chain.newest().map_or(chain.pin(), |version| version.id));
    let signed = question.sign(
        case,
        team,
        clock::now().max(earliest_date),
        &line.agent.login().keys,
    )?;
    let mut gate = line.gate_for(&signed.request);
    // A team can be changed while the request waits. A list of admins cannot.
    if let Some(words) = answer::shortfall(&gate).filter(|_| team.is_none()) {
        bail!("{words}");
    }
    for part in &signed.parts {
        gate.hear(part.clone(), clock::now());
    }
    Ok((signed, gate))
}

/// The gate of an earlier request, if that asks the same and its answer still holds.
async fn joinable(line: &mut Line, question: &Question, earlier: &Event) -> Result<Option<Gate>> {
    let Some(parts) = question.parts_if_asked_by(earlier, &line.agent.login().keys) else {
        return Ok(None);
    };
    line.check_clock(question.timeout).await?;
    let mut gate = line
        .gate_with_history(earlier)
        .await
        .context("the request could not be looked up")?;
    let request = gate.request().context("the event is no request")?;
    let is_over = request.is_past_deadline(clock::now())
        || gate.fold().is_withdrawn(request)
        || gate.state() == GateState::ApproverLeft
        || (gate.state() == GateState::Used && question.renews_when_used);
    for part in parts {
        gate.hear(part, clock::now());
    }
    Ok((!is_over).then_some(gate))
}
