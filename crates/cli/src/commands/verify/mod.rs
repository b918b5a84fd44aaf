//! `countersign verify`.

mod archive;

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use countersign_core::fold::Mark;
use countersign_core::json::Json;
use countersign_core::receipt::{self, Proof, ReceiptError};
use countersign_core::settings::Trust;
use countersign_core::team::Chain;
use countersign_core::{keys, text};

use crate::options::{AgentName, DeciderOptions};
use crate::{input, output};
use countersign_agent::versions_file;
use countersign_agent::{Deciders, NO_DECIDERS};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Expectation {
    /// An approval that was made in time, with no refusal beside it
    Approved,
}

#[derive(Args)]
pub struct Options {
    /// The receipt, or - for standard input. Or an archive from `export` or the page
    receipt: PathBuf,
    #[command(flatten)]
    deciders: DeciderOptions,
    #[command(flatten)]
    agent: AgentName,
    /// What `countersign team show --versions` wrote. It links a pin to a receipt that is older
    #[arg(long, value_name = "FILE")]
    versions: Option<PathBuf>,
    /// The page's settings, for its pin or admins, former admins and timeouts. --team and --admin beat them
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Exit 1 unless the receipt shows this
    #[arg(long, value_name = "RESOLUTION", ignore_case = true)]
    expect: Option<Expectation>,
}

impl Options {
    /// The settings, and for a team, those of its versions that are at hand.
    fn trust(&self) -> Result<(Trust, Option<Chain>)> {
        let mut settings = match &self.settings {
            Some(path) => input::settings(path)?,
            None => Json::object([]),
        };
        let names_deciders = settings.get("admins").or(settings.get("team")).is_some();
        let deciders = match self.deciders.given()? {
            None if !names_deciders => Some(Deciders::Team(
                self.agent.saved()?.context(NO_DECIDERS)?.chain()?,
            )),
            given => given,
        };
        match &deciders {
            Some(Deciders::Admins(keys)) => {
                settings.set("team", Json::Null);
                settings.set(
                    "admins",
                    Json::Array(keys.iter().map(|key| key.to_hex().into()).collect()),
                );
            }
            Some(Deciders::Team(chain)) => settings.set("team", chain.pin().to_hex().into()),
            None => {}
        }
        // Any agent may have asked.
        settings.set("agents", "relay".into());
        let trust = Trust::read(&settings).context("--settings")?;
        // A receipt has passed no relay's gate, so `"admins": "relay"` would let anyone decide.
        ensure!(
            trust.team.is_some() || !trust.admins.listed().is_empty(),
            "--admin is empty. Give the keys of those who may decide"
        );
        let mut chain = match deciders {
            Some(Deciders::Team(chain)) => Some(chain),
            _ => trust.team.map(Chain::new),
        };
        if let Some(path) = &self.versions {
            let chain = chain.as_mut().context("--versions needs --team")?;
            for version in versions_file::read(path)? {
                chain.hear(&version);
            }
        }
        Ok((trust, chain))
    }
}

pub fn run(options: Options) -> Result<ExitCode> {
    let (trust, chain) = options.trust()?;
    if archive::is_one(&options.receipt) {
        ensure!(
            options.expect.is_none(),
            "--expect is for a receipt, and this is an archive"
        );
        return archive::run(&options.receipt, trust, chain);
    }
    let file = input::read(&options.receipt, receipt::MAX_BYTES)?;
    let proof = match receipt::check(&file, &trust, chain.map(Arc::new)) {
        Ok(proof) => proof,
        Err(cause) => {
            output::say(format!(
                "This receipt proves nothing. {}",
                text::spelled_out(&cause.to_string())
            ));
            match cause {
                ReceiptError::NoPin => output::say("Give the pin with --team."),
                ReceiptError::PinNotLinked => output::say(
                    "For a newer pin, add --versions with what `countersign team show --versions` writes.",
                ),
                ReceiptError::Unreadable(_) if holds_a_receipt(&file) => output::say(
                    "It looks like what --json prints. Give only its `receipt`, as in: jq .receipt FILE | countersign verify -",
                ),
                _ => {}
            }
            return Ok(ExitCode::FAILURE);
        }
    };
    let signer = if proof.chain.is_some() {
        "an approver"
    } else {
        "an admin"
    };
    let mut out = String::new();
    writeln!(
        out,
        "The signatures are valid: {signer} signed this decision on exactly this request."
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

/// Nobody has signed what stands around it, so such a file is not passed as a whole.
fn holds_a_receipt(file: &str) -> bool {
    Json::parse(file).is_ok_and(|json| json.get("receipt").is_some())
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
    let fields = proof.request.fields();
    facts.extend(
        proof
            .requirements
            .iter()
            .map(|words| ("needed", words.clone())),
    );
    facts.extend(
        proof
            .ruling
            .edits
            .in_words(&fields)
            .into_iter()
            .map(|words| ("edit", words)),
    );
    facts.extend([
        ("signed by", proof.name(&decision.signer)),
        ("reason", statement.reason),
        ("request", body.title),
        (
            "fields",
            proof
                .ruling
                .edits
                .put_into(body.fields.unwrap_or_default())
                .to_string(),
        ),
        ("asked by", keys::npub(&proof.request.case.author)),
        ("event id", proof.request.id.to_hex()),
    ]);
    facts.extend(body.command.map(|command| ("command", command)));
    match &proof.attachments {
        Ok(texts) => facts.extend(texts.iter().map(|(name, written)| {
            (
                "attached",
                format!("{name}, {}", text::count(written.lines().count(), "line")),
            )
        })),
        Err(cause) => facts.push(("attached", cause.to_string())),
    }
    facts.extend(proof.result.clone().map(|words| ("result", words)));
    if let Some(chain) = &proof.chain
        && let Some(place) = chain.judge(&proof.request)
    {
        facts.push((
            "team",
            format!("{}, version {}", chain.line()[place].team.name, place + 1),
        ));
    }
    for other in &proof.history {
        if other.mark == Mark::Stands {
            continue;
        }
        let statement = other.decision.statement();
        let signer = proof.name(&other.decision.signer);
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
