//! `countersign run` and `countersign report`.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;
use countersign_core::protocol::{attestation, kind};
use countersign_core::relay::Filter;
use countersign_core::{Event, Keys, PublicKey, Seconds, agent, keys};
use tokio::process::Command;
use tokio::time::sleep;

use crate::client::{Client, PATIENCE};
use crate::clock;
use crate::input::{self, Relays, Secret};
use crate::signals::Signals;

/// How long the last report may hold up the exit.
const LAST_WORDS: Duration = Duration::from_secs(3);
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// What a shell gives for a command that it cannot start.
const CANNOT_START: u8 = 127;

#[derive(Args)]
struct Envelope {
    #[command(flatten)]
    relays: Relays,
    #[command(flatten)]
    secret: Secret,
    /// The channel that the report belongs to
    #[arg(long, value_name = "ID", default_value = "general")]
    channel: String,
    /// Report as the owner of this agent, and not as the agent
    #[arg(long, value_name = "KEY")]
    agent: Option<String>,
    /// The owner's proof, as `countersign attest` prints it
    #[arg(
        long,
        value_name = "TAG",
        env = "COUNTERSIGN_AUTH",
        hide_env_values = true
    )]
    auth: Option<String>,
}

#[derive(Args)]
pub struct ReportOptions {
    /// Such as started, stopped or crashed
    #[arg(value_name = "TYPE")]
    what: String,
    #[command(flatten)]
    envelope: Envelope,
}

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    envelope: Envelope,
    /// Start the command again after a crash
    #[arg(long)]
    restart: bool,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

struct Reporter {
    client: Client,
    keys: Keys,
    agent: PublicKey,
    channel: String,
    auth: Option<[String; 4]>,
    /// Within one second a crash reads as before a start, so each report is dated after the last.
    last: Seconds,
}

impl Reporter {
    fn new(envelope: Envelope) -> Result<Self> {
        let keys = envelope.secret.keys()?;
        let agent = envelope.agent.map_or(Ok(keys.public_key()), |agent| {
            input::public_key("--agent", &agent)
        })?;
        let auth = envelope
            .auth
            .filter(|tag| !tag.trim().is_empty() && agent == keys.public_key())
            .map(|tag| serde_json::from_str(&tag));
        let auth = auth
            .transpose()
            .context("--auth is not what `countersign attest` prints")?;
        let recent = Filter::kinds(&[kind::LIFECYCLE])
            .by(&[agent, keys.public_key()])
            .tagged('h', std::slice::from_ref(&envelope.channel));
        let client = Client::resume(&envelope.relays.urls()?, &keys, &[recent], clock::now());
        Ok(Self {
            client,
            keys,
            agent,
            channel: envelope.channel,
            auth,
            last: 0,
        })
    }

    fn sign(&mut self, what: &str) -> Result<Event> {
        self.last = clock::now().max(self.last + 1);
        let owner = self
            .auth
            .as_ref()
            .and_then(|tag| keys::from_hex(&tag[1]))
            .unwrap_or(self.keys.public_key());
        let mut draft = agent::report(what, &self.agent, &owner, &self.channel, self.last);
        draft.tags.extend(self.auth.clone().map(Vec::from));
        let event = super::sign_if_sound(&draft, &self.keys)?;
        anyhow::ensure!(
            self.auth.is_none() || attestation::proven_owner(&event).is_some(),
            "--auth is not a valid proof for this agent and this report"
        );
        Ok(event)
    }

    /// Sends in the background. A failure is only worth a warning, since it must not stop the command.
    fn tell(&mut self, what: &'static str, patience: Duration) -> tokio::task::JoinHandle<()> {
        let sent = self
            .sign(what)
            .map(|event| self.client.publish(&event, patience));
        tokio::spawn(async move {
            if let Err(error) = async { sent?.await }.await {
                eprintln!("countersign: \"{what}\" was not reported: {error:#}");
            }
        })
    }
}

pub async fn report(options: ReportOptions) -> Result<()> {
    anyhow::ensure!(!options.what.trim().is_empty(), "the type is empty");
    let mut reporter = Reporter::new(options.envelope)?;
    let earlier = reporter
        .client
        .history(PATIENCE)
        .await
        .context("nothing was published")?;
    let about_it = earlier
        .iter()
        .filter(|event| event.tag("agent") == Some(&reporter.agent.to_hex()) && event.is_genuine());
    reporter.last = about_it.map(|event| event.created_at).max().unwrap_or(0);
    let event = reporter.sign(options.what.trim())?;
    reporter.client.publish(&event, PATIENCE).await
}

pub async fn run(options: RunOptions) -> Result<ExitCode> {
    let mut reporter = Reporter::new(options.envelope)?;
    let mut signals = Signals::listen()?;
    let mut how = "started";
    let mut pause = Duration::ZERO;
    let (last_report, code) = loop {
        let mut child = match Command::new(&options.command[0])
            .args(&options.command[1..])
            .spawn()
        {
            Ok(child) => child,
            Err(error) => {
                eprintln!(
                    "countersign: cannot start {}: {error}",
                    options.command[0].display()
                );
                break (reporter.tell("crashed", LAST_WORDS), CANNOT_START);
            }
        };
        reporter.tell(how, PATIENCE);
        let began = Instant::now();
        let status = loop {
            tokio::select! {
                biased;
                () = signals.pass_next_to(child.id()) => {}
                status = child.wait() => break status?,
            }
        };
        let stopped = status.success() || signals.told_to_end();
        if stopped || !options.restart {
            break (
                reporter.tell(if stopped { "stopped" } else { "crashed" }, LAST_WORDS),
                exit_code(status),
            );
        }
        reporter.tell("crashed", PATIENCE);
        pause = if began.elapsed() > MAX_PAUSE {
            Duration::ZERO
        } else {
            pause
        };
        pause = (pause * 2).clamp(Duration::from_secs(1), MAX_PAUSE);
        tokio::select! {
            () = sleep(pause) => how = "restarted",
            () = async { while !signals.told_to_end() { signals.pass_next_to(None).await } } => {
                break (reporter.tell("stopped", LAST_WORDS), exit_code(status));
            }
        }
    };
    last_report.await?;
    // The next run's "started" must not be dated before this run's last report.
    sleep(
        Duration::from_millis((reporter.last * 1000).saturating_sub(clock::millis()))
            .min(LAST_WORDS),
    )
    .await;
    Ok(ExitCode::from(code))
}

fn exit_code(status: ExitStatus) -> u8 {
    status
        .code()
        .or(status.signal().map(|signal| 128 + signal))
        .unwrap_or(1) as u8
}
