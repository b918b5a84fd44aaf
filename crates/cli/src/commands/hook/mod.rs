//! `countersign hook claude-code`. Claude Code lets a call through when a hook fails, so every failure here is a denial.

mod input;
mod reply;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Args, ValueEnum};
use countersign_agent::{Agent, Asked, Question, state_folder};
use countersign_core::text;
use tokio::time::{Instant, timeout, timeout_at};

use crate::options::{AgentOptions, duration};
use crate::output;
use crate::signals::{self, Signals};
use crate::tool_call::{self, ToolCall};
use input::{Event, Input};
use reply::Reply;

/// Claude Code writes the input at once.
const INPUT_PATIENCE: Duration = Duration::from_secs(5);
/// After `--timeout`, for using an approval that came at the last moment.
const LAST_WAIT: Duration = Duration::from_secs(5);
const REPORT_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, ValueEnum)]
enum Caller {
    ClaudeCode,
}

#[derive(Args)]
pub struct Options {
    /// The program that calls the hook
    caller: Caller,
    /// How long people have to decide. Keep it at least 10s under the hook's own time-out, which is 10m unless you set it
    #[arg(long, value_name = "TIME", default_value = "9m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    agent: AgentOptions,
}

pub async fn run(options: Options) -> ExitCode {
    let signals = Signals::catch(&signals::FATAL);
    let input = Input::read(INPUT_PATIENCE).await;
    let event = input.event();
    // A task of its own, so that even a panic ends in a denial.
    let answering = tokio::spawn(async move {
        match event.context("the input is not the JSON of a hook for a tool call")? {
            Event::PreToolUse | Event::PermissionRequest => gate(&options, &input, signals?).await,
            Event::PostToolUse | Event::PostToolUseFailure => {
                timeout(REPORT_PATIENCE, report(&options, &input))
                    .await
                    .context("no answer")?
            }
        }
    });
    let answered = answering.await.unwrap_or_else(|panic| Err(panic.into()));
    answered.unwrap_or_else(Reply::Failure).give(event)
}

/// For a failure that comes before [`run`], such as a bad flag. Nothing if a person is calling, and no hook.
pub async fn fail(error: anyhow::Error) -> Option<ExitCode> {
    let input = Input::read(INPUT_PATIENCE).await;
    (!input.is_absent()).then(|| Reply::Failure(error).give(input.event()))
}

async fn gate(options: &Options, input: &Input, mut signals: Signals) -> Result<Reply> {
    let deadline = Instant::now() + options.timeout + LAST_WAIT;
    let agent = options.agent.agent()?;
    let call = input.call()?;
    let id = input.id_of_use().unwrap_or_else(|| input.id_of(&call));
    let question = question(input, &call).id(&id).timeout(options.timeout);
    let too_late = |_| anyhow!("no answer came in time");

    let mut asked = tokio::select! {
        prepared = timeout_at(deadline, Asked::prepare(&agent, question)) => prepared.map_err(too_late)??,
        _ = signals.next() => return Err(anyhow!("interrupted")),
    };
    let (reply, approved) = tokio::select! {
        decided = timeout_at(deadline, decide(&mut asked, &call, options.timeout)) => decided.map_err(too_late)??,
        _ = signals.next() => {
            let _ = timeout(LAST_WAIT, asked.withdraw()).await;
            return Err(anyhow!("interrupted"));
        }
    };
    // The later hooks see only the edited input, and nothing else names the call of a permission request.
    if let Some(edited) = approved
        .map(|call| input.id_of(&call))
        .filter(|edited| input.id_of_use().is_none() && *edited != id)
    {
        let _ = note_of(&agent, &edited).and_then(|path| fs::write(path, &id));
    }
    Ok(reply)
}

/// Also gives the call as it was approved.
async fn decide(
    asked: &mut Asked,
    call: &ToolCall,
    patience: Duration,
) -> Result<(Reply, Option<ToolCall>)> {
    asked.publish().await?;
    output::say(format!("Waiting for a decision on {}", asked.link()));
    let answer = asked.wait_for(patience).await?;
    if !answer.is_approved() {
        return Ok((Reply::Deny(tool_call::why_not(&answer)), None));
    }
    let approved = call.as_approved(&answer)?;
    // A later hook says how it ended.
    let _running = asked.start().await?;
    let edited =
        Some(approved.arguments().clone()).filter(|arguments| arguments != call.arguments());
    Ok((
        Reply::Allow {
            reason: answer.in_words.join(" "),
            edited,
        },
        Some(approved),
    ))
}

fn question(input: &Input, call: &ToolCall) -> Question {
    let reasoning = format!(
        "Claude Code wants to use {} in {}",
        text::shorten(&call.tool, 100),
        input.folder()
    );
    let question = call.question().reasoning(&reasoning);
    match input::diff(call.arguments()) {
        Some(diff) => question.attach("edit.diff", &diff),
        None => question,
    }
}

/// The tool's output may hold secrets, so it stays out. A call that no hook has gated has nothing to report on.
async fn report(options: &Options, input: &Input) -> Result<Reply> {
    let agent = options.agent.publisher()?;
    let of_call = input.call().ok().map(|call| input.id_of(&call));
    let noted = of_call.as_ref().and_then(|id| {
        let path = note_of(&agent, id).ok()?;
        fs::read_to_string(&path)
            .ok()
            .inspect(|_| _ = fs::remove_file(&path))
    });
    for id in [input.id_of_use(), noted.or(of_call)].into_iter().flatten() {
        match agent.unfinished_run(&id).await? {
            Some(run) if input.event() == Some(Event::PostToolUse) => run.succeeded("").await?,
            Some(run) => run.failed("").await?,
            None => {}
        }
    }
    Ok(Reply::Nothing)
}

/// The file that holds the id under which an edited call was asked, until it has run.
fn note_of(agent: &Agent, edited_id: &str) -> std::io::Result<PathBuf> {
    Ok(state_folder::open(&agent.login().keys.public_key(), "edited-calls-1")?.join(edited_id))
}
