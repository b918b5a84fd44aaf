//! The command that `ask` runs once it is approved.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, bail};
use countersign_agent::{Answer, Asked, Error};
use countersign_core::protocol::result::{Details, RunStatus};

use super::{COMMAND_FAILED, NOT_APPROVED, Options};
use crate::output;
use crate::process::{self, Group, Supervisor, Tail};
use crate::signals::Signals;

const FIELDS_VARIABLE: &str = "COUNTERSIGN_FIELDS";

/// As a shell would need it written, so that approvers see where each argument ends.
pub fn as_line(command: &[OsString]) -> Result<String> {
    let words: Option<Vec<&str>> = command.iter().map(|word| word.to_str()).collect();
    Ok(shlex::try_join(words.context(
        "the command is not UTF-8 text, so it cannot be shown",
    )?)?)
}

/// Gives the exit status of `ask`.
pub async fn run(
    options: &Options,
    asked: &mut Asked,
    answer: &Answer,
    signals: &mut Signals,
) -> Result<u8> {
    let mut supervisor = Supervisor::new()?;
    let started = tokio::select! {
        biased;
        _ = signals.next() => bail!("interrupted. The command did not run"),
        started = asked.start() => started,
    };
    let run = match started {
        Ok(run) => run,
        Err(cause @ (Error::AlreadyUsed | Error::NotApproved)) => {
            output::say(format!("The command did not run: {cause}."));
            return Ok(NOT_APPROVED);
        }
        Err(error) => return Err(error).context("the command did not run"),
    };

    let mut command = process::without_key(&options.command);
    command.env(FIELDS_VARIABLE, &answer.fields);
    let (status, details) = match execute(command, options.publish_output, &mut supervisor).await {
        Ok((status, output)) if status.success() => (RunStatus::Succeeded, details(status, output)),
        Ok((status, output)) => (RunStatus::Failed, details(status, output)),
        Err(error) => {
            let summary = format!("cannot start {}: {error}", options.command[0].display());
            output::say(&summary);
            (
                RunStatus::Failed,
                Details {
                    exit_code: None,
                    summary,
                },
            )
        }
    };
    // Whatever becomes of the report, the exit status says how the command ended.
    if let Err(cause) = run.end(status, &details).await {
        output::say(format!(
            "warning: {cause}. Report it later with: countersign result {} {}",
            answer.request,
            status.word()
        ));
    }
    Ok(if status == RunStatus::Succeeded {
        0
    } else {
        COMMAND_FAILED
    })
}

/// Gives its status, and with `keeps_output`, the end of what it wrote.
async fn execute(
    mut command: Command,
    keeps_output: bool,
    supervisor: &mut Supervisor,
) -> io::Result<(ExitStatus, String)> {
    let tail = keeps_output.then(|| Tail::of(&mut command)).transpose()?;
    let status = supervisor.wait(Group::start(command)?).await?;
    Ok((status, tail.map(Tail::finish).unwrap_or_default()))
}

fn details(status: ExitStatus, output: String) -> Details {
    let killed = status
        .signal()
        .map(|signal| format!("Ended by signal {signal}\n"));
    Details {
        exit_code: status.code().map(|code| code.to_string()),
        summary: (killed.unwrap_or_default() + &output).trim_end().to_owned(),
    }
}
