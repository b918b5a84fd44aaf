//! All that the relays hold of requests and of the team, and publishing versions on top of it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use countersign_core::fold::Fold;
use countersign_core::protocol::kind;
use countersign_core::relay::Filter;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::{self, Chain, Team, Version};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Draft, Event, EventId, PublicKey};

use countersign_agent::client::{self, Client, ClientError, Heard, Login, PATIENCE};
use countersign_agent::clock;

/// A version lists the open requests, so all of the history must be in.
const HISTORY_PATIENCE: Duration = Duration::from_secs(600);
/// A request may arrive between building a version and sending it.
const ATTEMPTS: usize = 3;

pub struct Record {
    login: Login,
    client: Client,
    heard: Heard,
    pub fold: Fold,
    /// Whether the relays hold a version of any team.
    pub has_versions: bool,
}

impl Record {
    pub async fn of_team(login: Login, mut chain: Chain) -> Result<Self> {
        client::team::update(&mut chain, &login, PATIENCE).await?;
        let fold = Fold::new(Trust::new(Trusted::default(), Trusted::Relay), clock::now());
        Self::load(login, fold.with_chain(Arc::new(chain))).await
    }

    pub async fn of_admins(login: Login, trust: Trust) -> Result<Self> {
        Self::load(login, Fold::new(trust, clock::now())).await
    }

    async fn load(login: Login, fold: Fold) -> Result<Self> {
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

    pub fn signer(&self) -> PublicKey {
        self.login.keys.public_key()
    }

    fn newest(&self) -> Option<EventId> {
        Some(self.fold.chain()?.newest()?.id)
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

    /// With a team `before`, that is the first version, and `wanted` the second.
    pub async fn found(&mut self, before: Option<&Team>, wanted: &Team) -> Result<()> {
        let draft = Version::draft(
            before.unwrap_or(wanted),
            None,
            &[],
            self.fold.date_for_version(),
        )?;
        let first = self
            .publish(&draft)
            .await
            .context("the team was not founded")?;
        let mut chain = Chain::new(first.id);
        chain.hear(&first);
        self.fold.adopt(Arc::new(chain));
        if before == Some(wanted) {
            let link = Version::read(&first)?.link_to();
            let draft = Version::draft(wanted, Some(link), &[], self.fold.date_for_version())?;
            let second = self
                .publish(&draft)
                .await
                .context("the team was not founded")?;
            self.take(second);
        }
        self.change_to(wanted).await
    }

    pub async fn change_to(&mut self, wanted: &Team) -> Result<()> {
        let mut refusals = 0;
        while let Some(draft) = self.fold.next_version(wanted)? {
            let mut expected = self.newest();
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
                self.newest() == expected,
                "someone else has just changed the team. Look at it, and apply the file again"
            );
        }
        Ok(())
    }

    async fn publish(&self, draft: &Draft) -> Result<Event, ClientError> {
        let wait = team::wait_before_sending(draft, clock::millis());
        tokio::time::sleep(Duration::from_millis(wait)).await;
        let event = draft.sign(&self.login.keys);
        self.client.publish(&event, PATIENCE).await?;
        Ok(event)
    }
}
