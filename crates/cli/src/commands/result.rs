//! `countersign result` and `countersign withdraw`, which come back to a request.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use countersign_agent::Error;
use countersign_core::protocol::result::RunStatus;

use super::ask::NOT_APPROVED;
use crate::options::AgentOptions;
use crate::output;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Status {
    Started,
    Succeeded,
    Failed,
}

#[derive(Args)]
pub struct Options {
    /// What `ask` had as --id, or the request's event id
    #[arg(value_name = "NAME")]
    id: String,
    #[arg(ignore_case = true)]
    status: Status,
    /// A few words for the page. Keep secrets out of them
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    summary: String,
    /// With `started`: report nothing unless the request is approved
    #[arg(long)]
    if_approved: bool,
    #[command(flatten)]
    agent: AgentOptions,
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let agent = options.agent.agent()?;
    if options.status == Status::Started {
        let words = match agent
            .report_start(&options.id, &options.summary, options.if_approved)
            .await
        {
            Ok(()) => return Ok(ExitCode::SUCCESS),
            Err(Error::AlreadyUsed) => "This approval was already used.",
            Err(Error::NotApproved) if options.if_approved => {
                "This agent holds no approval for it."
            }
            Err(Error::NotApproved) => {
                "The start is reported, but this agent holds no approval for it."
            }
            Err(error) => return Err(error.into()),
        };
        output::say(words);
        return Ok(ExitCode::from(NOT_APPROVED));
    }
    let status = if options.status == Status::Failed {
        RunStatus::Failed
    } else {
        RunStatus::Succeeded
    };
    agent
        .report_end(&options.id, status, &options.summary)
        .await?;
    Ok(ExitCode::SUCCESS)
}

#[derive(Args)]
pub struct WithdrawOptions {
    /// What `ask` had as --id, or the request's event id
    #[arg(value_name = "NAME")]
    id: String,
    #[command(flatten)]
    agent: AgentOptions,
}

pub async fn withdraw(options: WithdrawOptions) -> Result<()> {
    Ok(options
        .agent
        .publisher()?
        .resume(&options.id)
        .await?
        .withdraw()
        .await?)
}
