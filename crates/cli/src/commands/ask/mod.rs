//! `countersign ask`. It believes nothing but a pinned admin's or approver's signature on this very request.

mod command;
mod question;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use countersign_agent::client::RATE_LIMIT_PATIENCE;
use countersign_agent::{Answer, Asked, Status};

use crate::options::AgentOptions;
use crate::output;
use crate::signals::{self, Signals};
use question::QuestionOptions;

pub const NOT_APPROVED: u8 = 1;
const TIMED_OUT: u8 = 3;
const STILL_OPEN: u8 = 4;
const COMMAND_FAILED: u8 = 5;
const SHORT_WAIT: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    agent: AgentOptions,
    #[command(flatten)]
    question: QuestionOptions,
    /// Print one JSON object in place of the receipt, with the fields as approved
    #[arg(long, conflicts_with = "command")]
    json: bool,
    /// Exit 4 while the request is open, and come back later. It needs --id and --timeout
    #[arg(long, requires_all = ["id", "timeout"])]
    no_wait: bool,
    /// Publish the end of the command's output with its result. Everyone in the team can then read it
    #[arg(long, requires = "command")]
    publish_output: bool,
    /// Run this once it is approved, and report how it ended. It gets the approved fields as JSON in COUNTERSIGN_FIELDS
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let has_command = !options.command.is_empty();
    ensure!(
        options.json || has_command || options.question.editable.is_empty(),
        "--editable needs --json or a command to run, so that the script gets the values that were approved"
    );
    // `ask … -- $COMMAND` with nothing in the variable must not pass for a command that has succeeded.
    ensure!(
        has_command
            || std::env::args_os()
                .next_back()
                .is_none_or(|last| last != "--"),
        "no command follows --"
    );
    let agent = options.agent.agent()?;
    let mut question = options.question.read()?;
    if has_command {
        question = question
            .command(&command::as_line(&options.command)?)
            .expect_result();
    }

    let mut signals = Signals::catch(&signals::FATAL)?;
    let mut asked = tokio::select! {
        prepared = Asked::prepare(&agent, question) => prepared?,
        _ = signals.next() => bail!("interrupted"),
    };
    let waited = tokio::select! {
        biased;
        waited = publish_and_wait(&mut asked, &options) => waited,
        _ = signals.next() => Err(Stop::Early(anyhow!("interrupted"))),
    };
    let answer = match waited {
        Ok(answer) => answer,
        Err(Stop::Closed(error)) => return Err(error),
        Err(Stop::Early(error)) => {
            return Err(give_up(&mut asked, error, &options, &mut signals).await);
        }
    };

    if options.json {
        output::print(&(answer.to_json() + "\n")).context("cannot write the result")?;
    } else if let Some(receipt) = answer
        .receipt
        .as_ref()
        .filter(|_| !has_command && answer.status != Status::TimedOut)
    {
        output::print(receipt).context("cannot write the receipt")?;
    }
    answer.in_words.iter().for_each(output::say);
    Ok(ExitCode::from(match answer.status {
        Status::Approved if has_command => {
            command::run(&options, &mut asked, &answer, &mut signals).await?
        }
        Status::Approved => 0,
        Status::Waiting if options.no_wait => STILL_OPEN,
        Status::Waiting | Status::TimedOut => TIMED_OUT,
        _ => NOT_APPROVED,
    }))
}

/// Why there is no answer.
enum Stop {
    /// The request may still be open.
    Early(anyhow::Error),
    /// It was withdrawn or replaced, or the team has forked.
    Closed(anyhow::Error),
}

async fn publish_and_wait(asked: &mut Asked, options: &Options) -> Result<Answer, Stop> {
    asked
        .publish()
        .await
        .map_err(|error| Stop::Early(error.into()))?;
    let timeout = options.question.timeout();
    let patience = match options.question.id {
        _ if options.no_wait => Duration::ZERO,
        // The request that was joined may have a later deadline. One of our own ends within this second.
        Some(_) => timeout + Duration::from_secs(2),
        None => Duration::MAX,
    };
    if options.no_wait {
        asked.wait_for_stragglers().await;
    } else {
        let longest = timeout.min(Duration::from_secs(asked.time_left().as_secs() + 1));
        output::say(format!(
            "Waiting up to {} for a decision on {}",
            humantime::format_duration(longest),
            asked.link()
        ));
    }
    let answer = asked
        .wait_for(patience)
        .await
        .map_err(|error| Stop::Closed(error.into()))?;
    if answer.status == Status::Waiting {
        output::say(format!("The request is still open: {}", asked.link()));
    }
    Ok(answer)
}

/// Without an id nobody can come back to the request, so nobody must be left to decide it.
async fn give_up(
    asked: &mut Asked,
    error: anyhow::Error,
    options: &Options,
    signals: &mut Signals,
) -> anyhow::Error {
    if !asked.stop_sending() {
        return error;
    }
    if options.question.id.is_some() {
        return anyhow!(
            "{error:#}. The request stays open, and `countersign withdraw` takes it back"
        );
    }
    match withdraw(asked, signals).await {
        Ok(()) => anyhow!("{error:#}. The request is withdrawn"),
        Err(cause) => anyhow!("{error:#}, and the request could not be withdrawn: {cause}"),
    }
}

/// Only a rate limit is worth more than a short wait, and only while the request is open.
async fn withdraw(asked: &Asked, signals: &mut Signals) -> Result<()> {
    let mut publication = asked.send_withdrawal();
    if let Err(cause) = publication.taken(SHORT_WAIT).await {
        let patience = asked.time_left().min(RATE_LIMIT_PATIENCE);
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
