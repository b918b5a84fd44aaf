//! `countersign verify`.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use countersign_core::fold::Mark;
use countersign_core::json::Json;
use countersign_core::receipt::{self, Proof};
use countersign_core::settings::Trust;
use countersign_core::{keys, text};

use crate::{input, output};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Expectation {
    /// An approval that was made in time, with no refusal beside it
    Approved,
}

#[derive(Args)]
pub struct Options {
    /// The receipt, or - for standard input
    receipt: PathBuf,
    /// The public keys of those who may decide
    #[arg(long = "admin", value_name = "KEY", env = "COUNTERSIGN_ADMIN", hide_env_values = true, num_args = 1..)]
    #[arg(required_unless_present = "settings")]
    admins: Vec<String>,
    /// The page's settings, for its admins, former admins and timeouts. --admin beats its admins
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Exit 1 unless the receipt shows this
    #[arg(long, value_name = "RESOLUTION", ignore_case = true)]
    expect: Option<Expectation>,
}

impl Options {
    fn trust(&self) -> Result<Trust> {
        let mut settings = match &self.settings {
            Some(path) => input::settings(path)?,
            None => Json::object([]),
        };
        let flagged = input::public_keys("--admin", &self.admins)?;
        if !flagged.is_empty() || settings.get("admins").is_none() {
            let keys = flagged.iter().map(|key| key.to_hex().into());
            settings.set("admins", Json::Array(keys.collect()));
        }
        // Any agent may have asked.
        settings.set("agents", "relay".into());
        let trust = Trust::read(&settings).context("--settings")?;
        // A receipt has passed no relay's gate, so `"admins": "relay"` would let anyone decide.
        ensure!(
            !trust.admins.listed().is_empty(),
            "--admin is empty. Give the keys of those who may decide"
        );
        Ok(trust)
    }
}

pub fn run(options: Options) -> Result<ExitCode> {
    let trust = options.trust()?;
    let file = input::read(&options.receipt, receipt::MAX_BYTES)?;
    let proof = match receipt::check(&file, &trust) {
        Ok(proof) => proof,
        Err(cause) => {
            output::say(format!(
                "This receipt proves nothing. {}",
                text::spelled_out(&cause.to_string())
            ));
            return Ok(ExitCode::FAILURE);
        }
    };
    let mut out = String::new();
    writeln!(
        out,
        "The signatures are valid: an admin signed this decision on exactly this request."
    )?;
    for (label, value) in facts(&proof) {
        writeln!(out, "  {label:<10} {}", text::spelled_out(&value))?;
    }
    for caveat in proof.caveats() {
        writeln!(out, "{caveat}")?;
    }
    writeln!(out, "{}", receipt::DOES_NOT_PROVE)?;
    output::print(&out).context("cannot write the result")?;
    if options.expect == Some(Expectation::Approved) && !proof.ruling.is_approval_in_time() {
        output::say(format!(
            "This is no approval made in time. Its resolution is: {}.",
            proof.ruling.summary()
        ));
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// The lines to print, each as a label and a value.
fn facts(proof: &Proof) -> Vec<(&'static str, String)> {
    let decision = &proof.ruling.decision;
    let statement = decision.statement();
    let body = proof.request.body();
    let mut facts = vec![
        ("resolution", proof.ruling.summary()),
        ("decision", statement.action),
    ];
    if let Some(action) = decision.action
        && let Some(argument) = statement.argument
    {
        for line in argument.lines() {
            facts.push((action.extra_keys()[0], line.to_owned()));
        }
    }
    facts.extend([
        ("signed by", keys::npub(&decision.signer)),
        ("reason", statement.reason),
        ("request", body.title),
        ("fields", body.fields.unwrap_or_default().to_string()),
        ("asked by", keys::npub(&proof.request.case.author)),
        ("event id", proof.request.id.to_hex()),
    ]);
    for other in &proof.history {
        if other.mark == Mark::Stands {
            continue;
        }
        let statement = other.decision.statement();
        let signer = keys::npub(&other.decision.signer);
        let mark = other.mark.label().to_lowercase();
        facts.push((
            "also",
            format!(
                "{} by {signer} ({mark}): {}",
                statement.action, statement.reason
            ),
        ));
    }
    facts
}
