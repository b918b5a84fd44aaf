//! `countersign team apply`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use countersign_agent::Deciders;
use countersign_agent::client::{self, Login, PATIENCE};
use countersign_core::json::Json;
use countersign_core::protocol::kind;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::{Role, Team, changes};
use countersign_core::{PublicKey, keys, text};

use super::{Source, file, publishing};
use crate::commands::move_pin;
use crate::reading::Reading;
use crate::{input, output};

#[derive(Args)]
pub struct Options {
    /// The team as JSON, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    source: Source,
    /// Say what would change, and sign nothing
    #[arg(long)]
    dry_run: bool,
    /// For founding: the page's settings, for its admins and former admins
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Found a team although the relay has versions of another
    #[arg(long)]
    new: bool,
}

pub async fn run(options: Options) -> Result<()> {
    let json = file::read_json(&options.file)?;
    let source = &options.source;
    let login = source.login.login()?;
    let saved = source.login.saved()?;
    let reading = match source.deciders.or_saved(saved.as_ref())? {
        Some(Deciders::Team(chain)) => {
            let trust = Trust::new(Trusted::default(), Trusted::Relay);
            let reading = publishing::read_everything(login, trust, Some(chain)).await?;
            change(&options, &json, reading).await?
        }
        Some(Deciders::Admins(admins)) => found(&options, &json, login, admins).await?,
        None => found(&options, &json, login, Vec::new()).await?,
    };
    if options.dry_run {
        return Ok(());
    }
    let chain = reading.fold.chain().context("the team was not founded")?;
    move_pin(saved.as_ref(), chain);
    let pin = chain.newest().context("the team has no version")?.id;
    output::print(&format!("{pin}\n")).context("cannot write the pin")
}

async fn change(options: &Options, json: &Json, mut reading: Reading) -> Result<Reading> {
    let today = reading
        .fold
        .team()
        .cloned()
        .context("the team has no version")?;
    let wanted = file::team_in(json, Some(&today))?;
    describe(Some(&today), &wanted);
    if !options.dry_run {
        check_owner(&today, &reading)?;
        publishing::change_to(&mut reading, &wanted).await?;
    }
    Ok(reading)
}

async fn found(
    options: &Options,
    json: &Json,
    login: Login,
    flagged: Vec<PublicKey>,
) -> Result<Reading> {
    let wanted = file::team_in(json, None)?;
    let mut trust = Trust::new(Trusted::Keys(flagged), Trusted::Relay);
    if let Some(path) = &options.settings {
        let mut settings = input::settings(path)?;
        settings.set("agents", "relay".into());
        trust = Trust::read(&settings).context("--settings")?;
        ensure!(
            trust.team.is_none(),
            "these settings have a team already. Give its pin with --team"
        );
    }
    let admins = [&[login.keys.public_key()], trust.admins.listed()].concat();
    let are_admins_named = trust.admins != Trusted::default();
    // Our server holds no decision but an admin's. On another relay, anyone may have signed one.
    if client::http::are_our_servers(&login.relays, PATIENCE).await {
        trust.admins = Trusted::Relay;
    }
    let mut reading = publishing::read_everything(login, trust, None).await?;
    ensure!(
        options.new || !reading.has_any(kind::TEAM).await?,
        "the relay has a team already. To change it, give --team with its pin. To found another, add --new"
    );
    ensure!(
        are_admins_named
            || reading
                .fold
                .problems()
                .iter()
                .all(|problem| problem.trusted),
        "the relay has past decisions. Say whose count, with --admin or --settings"
    );

    let has_past = reading.fold.deciders().next().is_some();
    let before = has_past.then(|| reading.fold.team_before(&wanted, &admins));
    if let Some(before) = &before {
        output::say("First, so that past decisions keep their resolutions:");
        describe(None, before);
        output::say("Then:");
    }
    describe(before.as_ref(), &wanted);
    if !options.dry_run {
        check_owner(&wanted, &reading)?;
        publishing::found(&mut reading, before.as_ref(), &wanted).await?;
    }
    Ok(reading)
}

fn check_owner(team: &Team, reading: &Reading) -> Result<()> {
    ensure!(
        team.is_at_least(Role::Owner, &reading.login.keys.public_key()),
        "only an owner can sign a version of the team. Give an owner's key with --key-file"
    );
    Ok(())
}

fn describe(before: Option<&Team>, after: &Team) {
    let changes = changes::between(before, after, &keys::npub);
    for change in &changes {
        output::say(text::spelled_out(&change.proposed()));
    }
    if changes.is_empty() {
        output::say("Nothing changes.");
    }
    for shortfall in after.shortfalls() {
        output::say(format!("warning: {}", text::spelled_out(&shortfall)));
    }
}
