//! `countersign ask`. It believes nothing but a pinned admin's signature on this very request.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use countersign_core::agent::{self, Gate, GateState, Outcome, Resolution};
use countersign_core::json::Json;
use countersign_core::protocol::request::Level;
use countersign_core::{Draft, Event, Millis, keys, text};
use tokio::signal::unix::{SignalKind, signal};

use crate::client::{Client, PATIENCE};
use crate::clock;
use crate::input::{self, Admins, Relays, Secret};

const NOT_APPROVED: u8 = 1;
const TIMED_OUT: u8 = 3;
const MAX_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 3600);
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// A timer stands still while the computer sleeps, so the clock is read this often.
const CLOCK_CHECK: Duration = Duration::from_secs(1);
/// Waiting for a slow relay's history must not cost a decision its deadline.
const DEADLINE_MARGIN: Duration = Duration::from_millis(250);

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    relays: Relays,
    #[command(flatten)]
    admins: Admins,
    #[command(flatten)]
    secret: Secret,
    /// What is to be decided
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: String,
    /// A field to show, as text
    #[arg(long = "field", value_name = "KEY=VALUE")]
    fields: Vec<String>,
    /// A JSON file of fields, or - for standard input
    #[arg(long = "fields", value_name = "FILE")]
    fields_file: Option<PathBuf>,
    /// Why the agent asks
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    reasoning: String,
    /// critical, high, medium or low
    #[arg(long, value_name = "P", default_value = "medium", value_parser = level)]
    priority: Level,
    /// How long to wait, such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    timeout: Duration,
}

fn level(written: &str) -> Result<Level, String> {
    Level::read(written).ok_or_else(|| format!("use one of {}", Level::WORDS.join(", ")))
}

fn duration(written: &str) -> Result<Duration, String> {
    // In upper case, "10M" would be ten months.
    let written = written.trim().to_lowercase();
    let duration = match written.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => humantime::parse_duration(&written).ok(),
    };
    let allowed = Duration::from_secs(1)..=MAX_TIMEOUT;
    match duration {
        Some(duration) if allowed.contains(&duration) => Ok(duration),
        _ => Err("give a time from 1s to 1year".into()),
    }
}

impl Options {
    /// Those of `--fields`, and then each `--field`.
    fn all_fields(&self) -> Result<Json> {
        let mut fields = match &self.fields_file {
            Some(path) => Json::parse_file(&input::read(path, input::MAX_JSON_BYTES)?)
                .context("--fields is not valid JSON")?,
            None => Json::object([]),
        };
        for field in &self.fields {
            let (key, value) = field
                .split_once('=')
                .filter(|(key, _)| !key.is_empty())
                .context("--field must be KEY=VALUE")?;
            ensure!(
                fields.is_object(),
                "--field can only add to --fields that are a JSON object"
            );
            ensure!(
                fields.get(key).is_none(),
                "the field {key:?} is given twice"
            );
            fields.set(key, value.into());
        }
        Ok(fields)
    }

    fn draft(&self) -> Result<Draft> {
        let fields = self.all_fields()?;
        ensure!(!self.title.trim().is_empty(), "--title is empty");
        // A case of its own, so that no earlier approval can be replayed for it.
        let case = format!("ask-{:016x}", fastrand::u64(..));
        let now = clock::now();
        let draft = agent::request(
            &case,
            &self.title,
            &fields.to_string(),
            &self.reasoning,
            now,
        )?;
        Ok(draft
            .tag(&["priority", self.priority.word()])
            .tag(&["deadline", &(now + self.timeout.as_secs()).to_string()]))
    }
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let relays = options.relays.urls()?;
    let admins = options.admins.keys()?;
    let keys = options.secret.keys()?;
    ensure!(
        admins.iter().any(|admin| *admin != keys.public_key()),
        "the only admin is this agent, and nobody decides their own request"
    );
    let request = super::sign_if_sound(&options.draft()?, &keys)?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut gate = Gate::new(&request, &admins);
    let mut client = Client::connect(&relays, &keys, &gate.all_filters());
    tokio::select! {
        biased;
        waited = ask(&mut client, &mut gate, &request, options.timeout) => {
            waited?;
            return conclude(&mut client, &mut gate).await;
        }
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    };
    let withdrawal = agent::withdrawal(request.id, clock::now()).sign(&keys);
    client
        .publish(&withdrawal, SHORT_WAIT)
        .await
        .context("interrupted, and the request could not be withdrawn")?;
    bail!("interrupted. The request is withdrawn")
}

/// Publishes the request, and feeds the gate until it stops waiting or the time is up.
async fn ask(
    client: &mut Client,
    gate: &mut Gate,
    request: &Event,
    timeout: Duration,
) -> Result<()> {
    let ends_at = clock::millis() + timeout.as_millis() as Millis;
    let time_left = || Duration::from_millis(ends_at.saturating_sub(clock::millis()));
    client
        .publish_and_stay(request, PATIENCE.min(timeout))
        .await
        .context("the request was not published")?;
    eprintln!(
        "Waiting up to {} for a decision on ?request={}",
        humantime::format_duration(timeout),
        request.id
    );

    while gate.state() == GateState::Waiting && !time_left().is_zero() {
        let wait = time_left().min(CLOCK_CHECK);
        if let Ok(event) = tokio::time::timeout(wait, client.events.recv()).await {
            gate.hear(event.context("the connection ended")?, clock::now());
        }
        if gate.state() != GateState::Waiting {
            // History that is still on its way may hold a refusal, or a correction.
            let patience = SHORT_WAIT.min(time_left().saturating_sub(DEADLINE_MARGIN));
            let history = client.history(patience).await;
            for event in history.unwrap_or_else(|_| client.heard()) {
                gate.hear(event, clock::now());
            }
        }
    }
    Ok(())
}

/// Prints the outcome, and gives its exit status.
async fn conclude(client: &mut Client, gate: &mut Gate) -> Result<ExitCode> {
    for event in client.heard() {
        gate.hear(event, clock::now());
    }
    gate.advance(clock::now());
    match (gate.state(), gate.outcome()) {
        (GateState::Withdrawn, _) => bail!("another process with this key withdrew the request"),
        (GateState::Replaced, _) => bail!("another process with this key replaced the request"),
        (GateState::Released | GateState::Refused, Some(outcome)) => {
            std::io::stdout()
                .write_all(outcome.receipt.as_bytes())
                .context("cannot write the receipt")?;
            describe(&outcome);
            return Ok(if outcome.approved {
                ExitCode::SUCCESS
            } else {
                ExitCode::from(NOT_APPROVED)
            });
        }
        (_, Some(outcome)) => {
            describe(&outcome);
            let late = if outcome.late {
                "The decision is dated"
            } else {
                "The decision reached this process"
            };
            eprintln!("{late} after the deadline, so it releases nothing.");
        }
        (_, None) => match client.history(Duration::ZERO).await {
            Ok(_) => eprintln!("Nobody decided in time."),
            Err(trouble) => eprintln!("No decision came in time, and {trouble}."),
        },
    }
    Ok(ExitCode::from(TIMED_OUT))
}

fn describe(outcome: &Outcome) {
    eprintln!(
        "{} by {}: {}",
        outcome.action,
        keys::npub(&outcome.admin),
        text::spelled_out(&outcome.reason)
    );
    let argument = outcome.argument.as_deref().unwrap_or_default();
    for line in argument.lines() {
        eprintln!("  {}", text::spelled_out(line));
    }
    if outcome.resolution == Resolution::Conflict {
        eprintln!("Another decision conflicts with this one, and a conflict is never an approval.");
    }
}
