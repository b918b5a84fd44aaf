//! `countersign verify`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use countersign_core::settings::Trusted;
use countersign_core::{keys, receipt, text};

use crate::input::{self, Admins};

#[derive(Args)]
pub struct Options {
    /// The receipt, or - for standard input
    receipt: PathBuf,
    #[command(flatten)]
    admins: Admins,
}

pub fn run(options: Options) -> Result<ExitCode> {
    let admins = Trusted::Keys(options.admins.keys()?);
    let proof = match receipt::check(&input::read(&options.receipt, receipt::MAX_BYTES)?, &admins) {
        Ok(proof) => proof,
        Err(cause) => {
            eprintln!("This receipt proves nothing. {}", text::spelled_out(&cause));
            return Ok(ExitCode::FAILURE);
        }
    };
    let (body, statement, mut out) = (proof.request.body(), proof.decision.statement(), std::io::stdout());
    writeln!(out, "The signatures are valid: an admin signed this decision on exactly this request.")?;
    for (label, value) in [
        ("decision", statement.action),
        ("signed by", keys::npub(&proof.decision.signer)),
        ("reason", statement.reason),
        ("request", body.title),
        ("fields", body.fields.unwrap_or_default().to_string()),
        ("asked by", keys::npub(&proof.request.case.author)),
        ("event id", proof.request.id.to_hex()),
    ] {
        writeln!(out, "  {label:<10} {}", text::spelled_out(&value))?;
    }
    if proof.registry.verdict(&proof.request).has_conflict() {
        writeln!(out, "The receipt also holds a conflicting decision. The agent may have acted on either.")?;
    }
    writeln!(out, "{}", receipt::DOES_NOT_PROVE)?;
    Ok(ExitCode::SUCCESS)
}
