//! `countersign ask`. It believes nothing but a pinned admin's signature on this very request.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use countersign_core::agent::{self, Gate, Outcome};
use countersign_core::json::Json;
use countersign_core::protocol::kind;
use countersign_core::protocol::request::Level;
use countersign_core::relay::Filter;
use countersign_core::{Draft, keys, text};
use tokio::signal::unix::{SignalKind, signal};

use crate::client::{Client, PATIENCE};
use crate::clock;
use crate::input::{self, Admins, Relays, Secret};

const NOT_APPROVED: u8 = 1;
const TIMED_OUT: u8 = 3;
const MAX_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 3600);
const BRIEFLY: Duration = Duration::from_secs(3);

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
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true, allow_hyphen_values = true)]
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
    let duration = written.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(&written));
    duration
        .ok()
        .filter(|duration| (Duration::from_secs(1)..=MAX_TIMEOUT).contains(duration))
        .ok_or_else(|| "give a time from 1s to 1year".into())
}

impl Options {
    fn draft(&self) -> Result<Draft> {
        let mut fields = match &self.fields_file {
            Some(path) => {
                Json::parse_file(&input::read(path, input::MAX_JSON_BYTES)?).context("--fields is not valid JSON")?
            }
            None => Json::object([]),
        };
        for field in &self.fields {
            let (key, value) =
                field.split_once('=').filter(|(key, _)| !key.is_empty()).context("--field must be KEY=VALUE")?;
            ensure!(fields.is_object(), "--field can only add to --fields that are a JSON object");
            ensure!(fields.get(key).is_none(), "the field {key:?} is given twice");
            fields.set(key, value.into());
        }
        ensure!(!self.title.trim().is_empty(), "--title is empty");
        // A case of its own, so that no earlier approval can be replayed for it.
        let (case, now) = (format!("ask-{:016x}", fastrand::u64(..)), clock::now());
        let draft = agent::request(&case, &self.title, &fields.to_string(), &self.reasoning, now)?;
        Ok(draft
            .tag(&["priority", self.priority.word()])
            .tag(&["deadline", &(now + self.timeout.as_secs()).to_string()]))
    }
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let (relays, admins, keys) = (options.relays.urls()?, options.admins.keys()?, options.secret.keys()?);
    ensure!(
        admins.iter().any(|admin| *admin != keys.public_key()),
        "the only admin is this agent, and nobody decides their own request"
    );
    let request = super::sign_if_sound(&options.draft()?, &keys)?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut client =
        Client::connect(&relays, &keys, Filter::kinds(&[kind::DECISION]).tagged('e', &[request.id.to_hex()]));
    let (mut gate, mut published) = (Gate::new(&request, &admins), false);
    let asking = async {
        client.publish(&request, PATIENCE.min(options.timeout)).await.context("the request was not published")?;
        published = true;
        eprintln!(
            "Waiting up to {} for a decision on ?request={}",
            humantime::format_duration(options.timeout),
            request.id
        );
        decision(&mut client, &mut gate).await
    };
    let outcome = tokio::select! {
        biased;
        outcome = tokio::time::timeout(options.timeout, asking) => Some(outcome),
        _ = interrupt.recv() => None,
        _ = terminate.recv() => None,
    };
    match outcome {
        Some(Ok(outcome)) => conclude(&outcome?),
        Some(Err(_)) if published => conclude_at_deadline(&mut client, &mut gate).await,
        Some(Err(_)) => bail!("the request was not published: no relay took it in time"),
        None => {
            let withdrawal = agent::withdrawal(request.id, clock::now()).sign(&keys);
            client
                .publish(&withdrawal, BRIEFLY)
                .await
                .context("interrupted, and the request could not be withdrawn")?;
            bail!("interrupted. The request is withdrawn")
        }
    }
}

async fn decision(client: &mut Client, gate: &mut Gate) -> Result<Outcome> {
    loop {
        gate.hear(client.events.recv().await.context("the connection ended")?, clock::now());
        if gate.outcome().is_some() {
            // History comes newest first, and it is the first decision that stands.
            let history = client.history(BRIEFLY).await.unwrap_or_else(|_| client.heard());
            history.into_iter().for_each(|event| gate.hear(event, clock::now()));
        }
        if let Some(outcome) = gate.outcome() {
            return Ok(outcome);
        }
    }
}

/// A decision may have come while a slow relay was being waited for.
async fn conclude_at_deadline(client: &mut Client, gate: &mut Gate) -> Result<ExitCode> {
    client.heard().into_iter().for_each(|event| gate.hear(event, clock::now()));
    if let Some(outcome) = gate.outcome() {
        return conclude(&outcome);
    }
    match client.history(Duration::ZERO).await {
        Ok(_) => eprintln!("Nobody decided in time."),
        Err(trouble) => eprintln!("No decision came in time, and {trouble}."),
    }
    Ok(ExitCode::from(TIMED_OUT))
}

fn conclude(outcome: &Outcome) -> Result<ExitCode> {
    std::io::stdout().write_all(outcome.receipt.as_bytes()).context("cannot write the receipt")?;
    eprintln!("{} by {}: {}", outcome.action, keys::npub(&outcome.admin), text::spelled_out(&outcome.reason));
    if outcome.action == "approve" && !outcome.approved {
        eprintln!("Another decision conflicts with this one, so it does not count as an approval.");
    }
    Ok(if outcome.approved { ExitCode::SUCCESS } else { ExitCode::from(NOT_APPROVED) })
}
