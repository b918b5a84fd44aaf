//! Getting one tool call approved.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use countersign_agent::{Agent, Asked, Status};
use tokio::time::{Instant, timeout};

use super::Options;
use crate::tool_call::{self, ToolCall};

/// However short `--wait` is, asking gets this long.
const ASKING_PATIENCE: Duration = Duration::from_secs(3);

pub struct Approvals {
    agent: Agent,
    /// By default the server's program. Its arguments may hold secrets, so they are not shown.
    server_name: String,
    /// What tells this gateway's calls from another's: its key, name and folder, and the server's whole command.
    scope: Vec<String>,
    wait: Duration,
    timeout: Duration,
}

pub enum Decided {
    /// With the call as it was approved. The approval is not used yet.
    Approved(Box<Asked>, ToolCall),
    /// With the words for the model.
    NotNow(String),
}

impl Approvals {
    pub fn new(options: &Options) -> Result<Self> {
        let agent = options.agent.agent()?;
        let mut scope = vec![agent.login().keys.public_key().to_hex()];
        scope.extend(
            options
                .server
                .iter()
                .map(|word| word.to_string_lossy().into_owned()),
        );
        let program = Path::new(&options.server[0])
            .file_name()
            .unwrap_or_default();
        let server_name = options
            .server_name
            .clone()
            .unwrap_or_else(|| program.to_string_lossy().into_owned());
        scope.extend([
            server_name.clone(),
            std::env::current_dir()?.to_string_lossy().into_owned(),
        ]);
        Ok(Self {
            agent,
            server_name,
            scope,
            wait: options.wait,
            timeout: options.timeout,
        })
    }

    pub async fn decide(&self, call: &ToolCall) -> Result<Decided> {
        let began = Instant::now();
        let scope: Vec<&str> = self.scope.iter().map(String::as_str).collect();
        let reasoning = format!(
            "A model calls this tool of the MCP server “{}”.",
            self.server_name
        );
        let question = call
            .question()
            .reasoning(&reasoning)
            .id(&call.id("mcp", &scope))
            .timeout(self.timeout);
        let asking = timeout(self.wait.max(ASKING_PATIENCE), self.agent.ask(question));
        let mut asked = asking.await.ok().context("no relay has answered")??;

        let answer = asked
            .wait_for(self.wait.saturating_sub(began.elapsed()))
            .await?;
        Ok(match answer.status {
            Status::Approved => Decided::Approved(Box::new(asked), call.as_approved(&answer)?),
            Status::Waiting => Decided::NotNow(format!(
                "This call needs a person's approval, and has not run yet. Give the user this link: {} \
                Then call again with exactly the same arguments. That waits on the same request, and runs once it is approved.",
                asked.link()
            )),
            _ => Decided::NotNow(tool_call::why_not(&answer)),
        })
    }
}
