//! `countersign team apply`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use countersign_core::fold::Fold;
use countersign_core::protocol::kind;
use countersign_core::relay::Filter;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::{self, Chain, Role, Team, Version, changes};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Draft, Event, PublicKey, text};

use super::{Source, file};
use crate::client::{self, Client, ClientError, Heard, Login, PATIENCE};
use crate::commands::move_pin;
use crate::options::Deciders;
use crate::{clock, output};

/// A version lists the open requests, so all of the history must be in.
const HISTORY_PATIENCE: Duration = Duration::from_secs(600);
/// A request may arrive between building a version and sending it.
const ATTEMPTS: usize = 3;

pub async fn run(path: &Path, source: &Source, is_dry_run: bool) -> Result<()> {
    let json = file::read_json(path)?;
    let login = source.login.login()?;
    let saved = source.login.saved()?;
    let mut record = Record::load(login, source.deciders.or_saved(saved.as_ref())?).await?;
    let signer = record.login.keys.public_key();
    let today = record.fold.team().cloned();
    let wanted = file::team_in(&json, today.as_ref())?;
    ensure!(
        is_dry_run
            || today
                .as_ref()
                .unwrap_or(&wanted)
                .is_at_least(Role::Owner, &signer),
        "only an owner can sign a version of the team. Give an owner's key with --key-file"
    );

    let changes = changes::between(today.as_ref(), &wanted);
    for change in &changes {
        output::say(text::spelled_out(&change.proposed()));
    }
    if changes.is_empty() {
        output::say("Nothing changes.");
    }
    if is_dry_run {
        return Ok(());
    }
    if today.is_none() {
        record.found(&wanted, signer).await?;
    }
    record.change_to(&wanted).await?;

    let chain = record.fold.chain().context("the team was not founded")?;
    move_pin(saved.as_ref(), chain);
    let pin = chain.newest().context("the team has no version")?.id;
    output::print(&format!("{pin}\n")).context("cannot write the pin")
}

/// All that the relays hold of requests and of the team.
struct Record {
    login: Login,
    client: Client,
    heard: Heard,
    fold: Fold,
    /// Whether the relays hold a version of any team.
    has_versions: bool,
}

impl Record {
    async fn load(login: Login, deciders: Option<Deciders>) -> Result<Self> {
        let with_admins = |admins| Fold::new(Trust::new(admins, Trusted::Relay), clock::now());
        let fold = match deciders {
            Some(Deciders::Team(mut chain)) => {
                client::team::update(&mut chain, &login, PATIENCE).await?;
                with_admins(Trusted::default()).with_chain(Arc::new(chain))
            }
            Some(Deciders::Admins(keys)) => with_admins(Trusted::Keys(keys)),
            None => with_admins(Trusted::Relay),
        };
        let all = Filter::kinds(&[kind::DELETION, kind::TEAM, kind::REQUEST, kind::DECISION]);
        let (client, heard) = Client::follow(&login, &[all], 0);
        client.connected(PATIENCE).await?;
        client.history(HISTORY_PATIENCE).await?;
        let mut record = Self {
            login,
            client,
            heard,
            fold,
            has_versions: false,
        };
        record.catch_up();
        Ok(record)
    }

    fn catch_up(&mut self) {
        self.fold.advance(clock::now());
        for event in self.heard.take_all() {
            self.has_versions |= event.kind == kind::TEAM;
            self.take(event);
        }
    }

    fn take(&mut self, event: Event) {
        if let Some(verified) = VerifiedEvent::verify(event, 0) {
            self.fold.apply(&verified);
        }
    }

    /// Signs the first version. Where anything has been decided, that one holds the admins who did it.
    async fn found(&mut self, wanted: &Team, founder: PublicKey) -> Result<()> {
        let has_past = self.fold.deciders().next().is_some();
        let first = if has_past {
            self.fold.team_before(wanted, founder)
        } else {
            wanted.clone()
        };
        let draft = Version::draft(&first, None, &[], self.fold.date_for_version())?;
        let event = match self.publish(&draft).await {
            Err(ClientError::Refused(cause)) if self.has_versions => {
                bail!("{cause}. To change a team that exists, give --team with its pin")
            }
            published => published?,
        };
        let mut chain = Chain::new(event.id);
        chain.hear(&event);
        self.fold.adopt(Arc::new(chain));
        Ok(())
    }

    async fn change_to(&mut self, wanted: &Team) -> Result<()> {
        let newest = |fold: &Fold| fold.chain().and_then(|chain| Some(chain.newest()?.id));
        let mut refusals = 0;
        while let Some(draft) = self.fold.next_version(wanted)? {
            let mut expected = newest(&self.fold);
            match self.publish(&draft).await {
                Ok(event) => {
                    expected = Some(event.id);
                    self.take(event);
                }
                Err(ClientError::Refused(_)) if refusals + 1 < ATTEMPTS => refusals += 1,
                Err(cause) => return Err(cause).context("the change was not published"),
            }
            self.catch_up();
            ensure!(!self.fold.is_forked(), client::team::FORKED);
            ensure!(
                newest(&self.fold) == expected,
                "someone else has just changed the team. Look at it, and apply the file again"
            );
        }
        Ok(())
    }

    async fn publish(&self, draft: &Draft) -> Result<Event, ClientError> {
        tokio::time::sleep(Duration::from_millis(team::wait_before_sending(
            draft,
            clock::millis(),
        )))
        .await;
        let event = draft.sign(&self.login.keys);
        self.client.publish(&event, PATIENCE).await?;
        Ok(event)
    }
}
