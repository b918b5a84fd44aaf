//! `countersign ask`. It believes nothing but a pinned admin's or approver's signature on this very request.

mod question;
mod report;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use countersign_core::agent::{self, Gate, GateState};
use countersign_core::json::Json;
use countersign_core::{Event, Millis, text};

use crate::client::{
    self, Client, ClientError, Heard, Login, PATIENCE, Publication, RATE_LIMIT_PATIENCE,
};
use crate::options::{DeciderOptions, Deciders, LoginOptions, NO_DECIDERS};
use crate::signals::{self, Signals};
use crate::{clock, output};
use question::QuestionOptions;
use report::describe;

const NOT_APPROVED: u8 = 1;
const TIMED_OUT: u8 = 3;
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// A timer stands still while the computer sleeps, so the clock is read this often.
const CLOCK_CHECK: Duration = Duration::from_secs(1);
/// Waiting for a slow relay's history must not cost a decision its deadline.
const DEADLINE_MARGIN: Duration = Duration::from_millis(250);
/// In seconds. HTTP dates are whole seconds, and take time to arrive, so a smaller difference proves nothing.
const MIN_CLOCK_ERROR: i64 = 5;
const MAX_CLOCK_ERROR: i64 = 300;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    login: LoginOptions,
    #[command(flatten)]
    deciders: DeciderOptions,
    #[command(flatten)]
    question: QuestionOptions,
    /// Print one JSON object in place of the receipt, with the fields as approved
    #[arg(long)]
    json: bool,
    /// The page's address, for the request's link
    #[arg(long, value_name = "URL", env = "COUNTERSIGN_PAGE")]
    page: Option<String>,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    ensure!(
        options.json || options.question.editable.is_empty(),
        "--editable needs --json, so that the script gets the values that were approved"
    );
    let login = options.login.login()?;
    let saved = options.login.saved()?;
    let mut deciders = options
        .deciders
        .or_saved(saved.as_ref())?
        .context(NO_DECIDERS)?;
    let fields = options.question.all_fields()?;
    let page = options
        .page
        .as_ref()
        .or(saved.as_ref().map(|saved| &saved.settings.page));
    let page = page.map_or("", |page| page.trim());
    // A mistake in the request is told before any relay is tried.
    super::sign_if_sound(&options.question.draft(&fields)?, &login.keys)?;
    let mut signals = Signals::catch(&signals::FATAL)?;

    let mut may_try_again = true;
    let (mut asking, request, error) = loop {
        let (request, gate) = tokio::select! {
            prepared = prepare(&options, &fields, &login, &mut deciders) => prepared?,
            _ = signals.next() => bail!("interrupted"),
        };
        let mut asking = Asking::start(&login, gate, options.question.timeout);
        let waited = tokio::select! {
            biased;
            waited = asking.ask(&request, options.question.timeout, page) => waited,
            _ = signals.next() => Err(anyhow!("interrupted")),
        };
        if let Some(chain) = asking.gate.chain() {
            super::move_pin(saved.as_ref(), chain);
        }
        match waited {
            Ok(()) => return asking.conclude(options.json.then_some(page)).await,
            // The team may have changed between loading it and asking.
            Err(error) if may_try_again && asking.gate.chain().is_some() && is_refusal(&error) => {
                may_try_again = false
            }
            Err(error) => break (asking, request, error),
        }
    };

    // Nobody is waiting any more, so nobody must be left to decide.
    if !asking
        .publication
        .take()
        .is_some_and(|sent| sent.may_have_arrived())
    {
        return Err(error);
    }
    let withdrawal = agent::withdrawal(request.id, clock::now()).sign(&login.keys);
    match asking.withdraw(&withdrawal, &mut signals).await {
        Ok(()) => bail!("{error:#}. The request is withdrawn"),
        Err(cause) => bail!("{error:#}, and the request could not be withdrawn: {cause}"),
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ClientError::Refused(_)))
}

/// Signs the request, and makes its gate. For a team, the request names the newest version.
async fn prepare(
    options: &Options,
    fields: &Json,
    login: &Login,
    deciders: &mut Deciders,
) -> Result<(Event, Gate)> {
    match deciders {
        Deciders::Admins(admins) => {
            ensure!(
                admins.iter().any(|admin| *admin != login.keys.public_key()),
                "the only admin is this agent, and nobody decides their own request"
            );
            let request = options.question.draft(fields)?.sign(&login.keys);
            let gate = Gate::new(&request, admins).taking_edits();
            // A team can be changed while the request waits. A list of admins cannot.
            if let Some(words) = report::shortfall(&gate) {
                bail!("{words}");
            }
            Ok((request, gate))
        }
        Deciders::Team(chain) => {
            client::team::update(chain, login, PATIENCE.min(options.question.timeout)).await?;
            let newest = chain.newest().map_or(chain.pin(), |version| version.id);
            let request = options
                .question
                .draft(fields)?
                .tag(&["team", &newest.to_hex()])
                .sign(&login.keys);
            let gate = Gate::for_team(&request, Arc::new(chain.clone())).taking_edits();
            Ok((request, gate))
        }
    }
}

struct Asking {
    client: Client,
    heard: Heard,
    gate: Gate,
    /// While this is held, the request goes on to the relays that are slow or away.
    publication: Option<Publication>,
    ends_at: Millis,
}

impl Asking {
    fn start(login: &Login, gate: Gate, timeout: Duration) -> Self {
        let (client, heard) = Client::follow(login, &gate.all_filters(), 0);
        Self {
            client,
            heard,
            gate,
            publication: None,
            ends_at: clock::millis() + timeout.as_millis() as Millis,
        }
    }

    fn time_left(&self) -> Duration {
        Duration::from_millis(self.ends_at.saturating_sub(clock::millis()))
    }

    /// Publishes the request, and feeds the gate until it stops waiting or the time is up.
    async fn ask(&mut self, request: &Event, timeout: Duration, page: &str) -> Result<()> {
        self.publish(request, timeout)
            .await
            .context("the request was not published")?;
        output::say(format!(
            "Waiting up to {} for a decision on {page}?request={}",
            humantime::format_duration(timeout),
            request.id
        ));
        let mut told = Vec::new();
        while self.gate.state() == GateState::Waiting && !self.time_left().is_zero() {
            let progress = report::progress(&self.gate);
            for line in progress.iter().filter(|line| !told.contains(*line)) {
                output::say(text::spelled_out(line));
            }
            told = progress;
            let wait = self.time_left().min(CLOCK_CHECK);
            if let Ok(event) = tokio::time::timeout(wait, self.heard.next()).await {
                self.gate
                    .hear(event.context("the connection ended")?, clock::now());
            }
            if self.gate.state() != GateState::Waiting {
                // History that is still on its way may hold a refusal, or a correction.
                let patience = SHORT_WAIT.min(self.time_left().saturating_sub(DEADLINE_MARGIN));
                let _ = self.client.history(patience).await;
                self.hear_the_rest();
            }
        }
        Ok(())
    }

    async fn publish(&mut self, request: &Event, timeout: Duration) -> Result<()> {
        self.client.connected(PATIENCE.min(timeout)).await?;
        check_clock(&self.client, timeout).await?;
        let time_left = self.time_left();
        let publication = self.publication.insert(self.client.send(request));
        Ok(publication.taken(time_left).await?)
    }

    /// Only a rate limit is worth more than a short wait, and only while the request is open.
    async fn withdraw(&self, withdrawal: &Event, signals: &mut Signals) -> Result<()> {
        let mut publication = self.client.send(withdrawal);
        if let Err(cause) = publication.taken(SHORT_WAIT).await {
            let patience = self.time_left().min(RATE_LIMIT_PATIENCE);
            if !publication.is_at_a_rate_limit() || patience.is_zero() {
                return Err(cause.into());
            }
            // A terminal that closes sends its signal twice.
            signals.discard_waiting();
            output::say(
                "Waiting out a rate limit to withdraw the request. Interrupt again to leave it open.",
            );
            tokio::select! {
                taken = publication.taken(patience) => taken?,
                _ = signals.next() => return Err(cause.into()),
            }
        }
        publication.wait_for_stragglers().await;
        Ok(())
    }

    fn hear_the_rest(&mut self) {
        for event in self.heard.take_all() {
            self.gate.hear(event, clock::now());
        }
    }

    /// Prints the outcome, and gives its exit status. With the page's address, it prints JSON.
    async fn conclude(&mut self, as_json: Option<&str>) -> Result<ExitCode> {
        self.hear_the_rest();
        self.gate.advance(clock::now());
        match (self.gate.state(), self.gate.outcome()) {
            (GateState::Withdrawn, _) => {
                bail!("another process with this key withdrew the request")
            }
            (GateState::Replaced, _) => bail!("another process with this key replaced the request"),
            (GateState::Forked, _) => bail!(client::team::FORKED),
            (
                state @ (GateState::Released | GateState::Refused | GateState::ApproverLeft),
                Some(outcome),
            ) => {
                let printed = as_json.map_or(outcome.receipt.clone(), |page| {
                    report::json(&self.gate, page)
                });
                output::print(&printed).context("cannot write the receipt")?;
                describe(&self.gate, &outcome);
                if state == GateState::ApproverLeft {
                    output::say(
                        "That approval is from a key that has left the team, so it releases nothing.",
                    );
                }
                return Ok(if outcome.approved {
                    ExitCode::SUCCESS
                } else {
                    ExitCode::from(NOT_APPROVED)
                });
            }
            (_, Some(outcome)) => {
                describe(&self.gate, &outcome);
                let late = if outcome.late {
                    "The decision is dated"
                } else {
                    "The decision reached this process"
                };
                output::say(format!(
                    "{late} after the deadline, so it releases nothing."
                ));
            }
            (_, None) => match self.client.history(Duration::ZERO).await {
                Ok(()) => output::say("Nobody decided in time."),
                Err(trouble) => output::say(format!("No decision came in time, and {trouble}.")),
            },
        }
        if let Some(page) = as_json {
            output::print(&report::json(&self.gate, page)).context("cannot write the result")?;
        }
        Ok(ExitCode::from(TIMED_OUT))
    }
}

/// The deadline is by our clock. If that is slow, the request arrives with less time left, or none. If it is fast, the
/// request stays open after we have gone.
async fn check_clock(client: &Client, timeout: Duration) -> Result<()> {
    let half_the_time = timeout.as_secs().cast_signed() / 2;
    let tolerable = -MAX_CLOCK_ERROR..=half_the_time.clamp(MIN_CLOCK_ERROR, MAX_CLOCK_ERROR);
    let Some(lead) = client.clock_error(|lead| tolerable.contains(&lead)).await else {
        return Ok(());
    };
    let size = humantime::format_duration(Duration::from_secs(lead.unsigned_abs()));
    let side = if lead > 0 { "behind" } else { "ahead of" };
    bail!(
        "this computer's clock is {size} {side} the relay's, so the deadline would be wrong. Set the clock"
    )
}
