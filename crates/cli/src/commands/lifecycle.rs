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
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::client::{Client, PATIENCE};
use crate::clock;
use crate::input::{self, Relays, Secret};
use crate::signals::Signals;

/// How long the last report may hold up the exit.
const LAST_REPORT_WAIT: Duration = Duration::from_secs(3);
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// What a shell gives for a command that it cannot start.
const CANNOT_START: u8 = 127;

#[derive(Args)]
struct ReporterOptions {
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
    reporter: ReporterOptions,
}

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    reporter: ReporterOptions,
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
    fn new(options: ReporterOptions) -> Result<Self> {
        let keys = options.secret.keys()?;
        let agent = match &options.agent {
            Some(agent) => input::public_key("--agent", agent)?,
            None => keys.public_key(),
        };
        // The proof belongs only on the agent's own reports.
        let auth = match &options.auth {
            Some(tag) if !tag.trim().is_empty() && agent == keys.public_key() => {
                let tag = serde_json::from_str(tag)
                    .context("--auth is not what `countersign attest` prints")?;
                Some(tag)
            }
            _ => None,
        };
        let recent = Filter::kinds(&[kind::LIFECYCLE])
            .by(&[agent, keys.public_key()])
            .tagged('h', std::slice::from_ref(&options.channel));
        let client = Client::resume(&options.relays.urls()?, &keys, &[recent], clock::now());
        Ok(Self {
            client,
            keys,
            agent,
            channel: options.channel,
            auth,
            last: 0,
        })
    }

    /// The owner that the proof names, else whoever signs.
    fn owner(&self) -> PublicKey {
        let named = match &self.auth {
            Some([_, owner, ..]) => keys::from_hex(owner),
            None => None,
        };
        named.unwrap_or(self.keys.public_key())
    }

    fn sign(&mut self, what: &str) -> Result<Event> {
        self.last = clock::now().max(self.last + 1);
        let owner = self.owner();
        let mut draft = agent::report(what, &self.agent, &owner, &self.channel, self.last);
        if let Some(auth) = &self.auth {
            draft.tags.push(auth.to_vec());
        }
        let event = super::sign_if_sound(&draft, &self.keys)?;
        anyhow::ensure!(
            self.auth.is_none() || attestation::proven_owner(&event).is_some(),
            "--auth is not a valid proof for this agent and this report"
        );
        Ok(event)
    }

    /// A failure is only worth a warning, since it must not stop the command.
    fn report_in_background(&mut self, what: &'static str, patience: Duration) -> JoinHandle<()> {
        let signed = self.sign(what);
        let publishing = signed.map(|event| self.client.publish(&event, patience));
        tokio::spawn(async move {
            let published = match publishing {
                Ok(publishing) => publishing.await,
                Err(error) => Err(error),
            };
            if let Err(error) = published {
                eprintln!("countersign: \"{what}\" was not reported: {error:#}");
            }
        })
    }
}

pub async fn report(options: ReportOptions) -> Result<()> {
    anyhow::ensure!(!options.what.trim().is_empty(), "the type is empty");
    let mut reporter = Reporter::new(options.reporter)?;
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
    let mut reporter = Reporter::new(options.reporter)?;
    let mut signals = Signals::listen()?;
    let ending = supervise(
        &options.command,
        options.restart,
        &mut reporter,
        &mut signals,
    )
    .await?;
    reporter
        .report_in_background(ending.report, LAST_REPORT_WAIT)
        .await?;

    // The next run's "started" must not be dated before this run's last report.
    let dated_ahead = (reporter.last * 1000).saturating_sub(clock::millis());
    sleep(Duration::from_millis(dated_ahead).min(LAST_REPORT_WAIT)).await;
    Ok(ExitCode::from(ending.code))
}

/// How the command ended for good.
struct Ending {
    report: &'static str,
    code: u8,
}

impl Ending {
    fn stopped(code: u8) -> Self {
        Self {
            report: "stopped",
            code,
        }
    }

    fn crashed(code: u8) -> Self {
        Self {
            report: "crashed",
            code,
        }
    }
}

/// Runs the command until it ends for good, and makes every report but the last.
async fn supervise(
    command: &[OsString],
    restart: bool,
    reporter: &mut Reporter,
    signals: &mut Signals,
) -> Result<Ending> {
    let program = &command[0];
    let mut start_report = "started";
    let mut pause = Duration::ZERO;
    loop {
        let child = match Command::new(program).args(&command[1..]).spawn() {
            Ok(child) => child,
            Err(error) => {
                eprintln!("countersign: cannot start {}: {error}", program.display());
                return Ok(Ending::crashed(CANNOT_START));
            }
        };
        reporter.report_in_background(start_report, PATIENCE);
        let began = Instant::now();
        let status = wait_passing_signals(child, signals).await?;
        let code = exit_code(status);
        if status.success() || signals.told_to_end() {
            return Ok(Ending::stopped(code));
        }
        if !restart {
            return Ok(Ending::crashed(code));
        }
        reporter.report_in_background("crashed", PATIENCE);

        // The pause doubles with each crash, and starts afresh after a long run.
        if began.elapsed() > MAX_PAUSE {
            pause = Duration::ZERO;
        }
        pause = (pause * 2).clamp(Duration::from_secs(1), MAX_PAUSE);
        tokio::select! {
            () = sleep(pause) => start_report = "restarted",
            () = signals.wait_until_told_to_end() => return Ok(Ending::stopped(code)),
        }
    }
}

async fn wait_passing_signals(mut child: Child, signals: &mut Signals) -> Result<ExitStatus> {
    loop {
        tokio::select! {
            biased;
            () = signals.pass_next_to(child.id()) => {}
            status = child.wait() => return Ok(status?),
        }
    }
}

/// As a shell gives it: 128 and the signal's number, for a command that a signal ended.
fn exit_code(status: ExitStatus) -> u8 {
    let by_signal = status.signal().map(|signal| 128 + signal);
    status.code().or(by_signal).unwrap_or(1) as u8
}
