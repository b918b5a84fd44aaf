//! From an owner's click to a new version of the team on the relays.
//!
//! A version never waits in the outbox. Sent later, after someone else's, it would fork the team.

use countersign_core::feed::PageMessage;
use countersign_core::fold::{Fold, Objection};
use countersign_core::relay::{Phase, Reply};
use countersign_core::team::{self, Link, Team, Version};
use countersign_core::{Draft, Event, EventId, Millis};

use super::account::Account;
use super::deployment::Deployment;
use super::prompts::{Prompts, Purpose, Turn};
use super::store::PanelRegistry;
use crate::platform::time;
use crate::platform::worker::WorkerLink;
use crate::prelude::*;

/// A request may arrive between building a version and sending it, and our server then refuses the version.
const ATTEMPTS: usize = 3;
const PATIENCE: Millis = 15_000;
const CHANGED_MEANWHILE: &str = "The team has changed meanwhile. Look at it, and try again.";

pub struct TeamChanges {
    pub deployment: &'static Deployment,
    pub worker: &'static WorkerLink,
    pub store: &'static PanelRegistry,
    pub account: &'static Account,
    pub prompts: &'static Prompts,
    /// The version that is on its way, and what the relays have said to it.
    pub sending: StoredValue<(String, Vec<Reply>)>,
    /// A version that a relay may or may not have. It is settled before another is signed.
    pub unconfirmed: StoredValue<Option<Event>>,
}

enum NotTaken {
    Refused(String),
    NoAnswer,
}

impl NotTaken {
    fn words(self) -> String {
        match self {
            Self::Refused(words) => format!("The server refused the change: {words}."),
            Self::NoAnswer => {
                "The server has not confirmed the change. Trying again sends the same one first."
                    .into()
            }
        }
    }
}

impl TeamChanges {
    /// Signs and publishes `after`, unless the team is no longer `before`.
    pub async fn change(&self, before: &Team, after: &Team) -> Result<(), String> {
        self.check_connection(self.deployment.settings.session.is_some())?;
        // Once another version has taken its place, sending it would be a fork.
        if let Some(earlier) = self.unconfirmed.get_value()
            && Version::read(&earlier)
                .is_ok_and(|version| version.previous() == self.store.peek(newest))
            && let Err(cause @ NotTaken::NoAnswer) = self.publish(&earlier).await
        {
            return Err(cause.words());
        }
        let turn = self.prompts.turn().await;
        let mut refusals = 0;
        loop {
            self.store.advance_clock();
            if self
                .store
                .peek(|fold| fold.team() != Some(before) && fold.team() != Some(after))
            {
                return Err(CHANGED_MEANWHILE.into());
            }
            let next = self.store.peek(|fold| fold.next_version(after));
            let Some(draft) = next.map_err(|error| error.to_string())? else {
                return Ok(());
            };
            let base = self.store.peek(newest);
            let event = self.sign(&turn, &draft).await?;
            if self.store.peek(newest) != base {
                return Err(CHANGED_MEANWHILE.into());
            }
            match self.publish(&event).await {
                Ok(()) if self.store.peek(newest) == Some(event.id) => self.store.wake_readers(),
                Ok(()) => return Err(CHANGED_MEANWHILE.into()),
                Err(NotTaken::Refused(_)) if refusals + 1 < ATTEMPTS => refusals += 1,
                Err(cause) => return Err(cause.words()),
            }
        }
    }

    /// Founds the team in place of the admins, and gives its pin.
    pub async fn found(&self, wanted: &Team) -> Result<EventId, String> {
        self.check_connection(false)?;
        let founder = self.account.get_untracked().ok_or("Sign in first.")?;
        let turn = self.prompts.turn().await;
        let first = self.store.peek(|fold| fold.team_before(wanted, &[founder]));
        let root = self.sign_and_publish(&turn, &first, None).await?;
        if first == *wanted && self.store.peek(|fold| fold.deciders().next().is_none()) {
            return Ok(root);
        }
        self.sign_and_publish(
            &turn,
            wanted,
            Some(Link {
                root,
                previous: root,
            }),
        )
        .await
    }

    async fn sign_and_publish(
        &self,
        turn: &Turn,
        team: &Team,
        link: Option<Link>,
    ) -> Result<EventId, String> {
        self.store.advance_clock();
        let draft = self
            .store
            .peek(|fold| Version::draft(team, link, &fold.open_for(team), fold.date_for_version()));
        let event = self
            .sign(turn, &draft.map_err(|error| error.to_string())?)
            .await?;
        self.publish(&event).await.map_err(NotTaken::words)?;
        Ok(event.id)
    }

    /// Sends every version to every relay again, for one that was away when the team changed.
    pub async fn send_again(&self) -> Result<(), String> {
        let line = self
            .store
            .peek(|fold| fold.chain().map(|chain| chain.line().to_vec()));
        let line = line.unwrap_or_default();
        // A server that has only the pin takes those before it from there backwards.
        for version in line.iter().rev() {
            self.replies_to(version.id, &version.raw).await;
        }
        for version in line {
            let replies = self.replies_to(version.id, &version.raw).await;
            if replies
                .iter()
                .filter(|reply| **reply == Reply::Accepted)
                .count()
                < self.deployment.settings.relays.len()
            {
                return Err(
                    "A server has not taken the team's versions. Try again when all are connected."
                        .into(),
                );
            }
        }
        Ok(())
    }

    /// A version must list every open request. Only our own server checks that it does.
    fn check_connection(&self, server_checks: bool) -> Result<(), String> {
        match self.store.phase.get_untracked() {
            _ if self.store.peek(Fold::is_forked) => Err(self.store.explain(&Objection::Forked)),
            Phase::Live => Ok(()),
            Phase::Loading if server_checks => Ok(()),
            _ => Err(
                "The team can be changed only while the page is live, with all of its history."
                    .into(),
            ),
        }
    }

    async fn sign(&self, turn: &Turn, draft: &Draft) -> Result<Event, String> {
        let signed = self
            .prompts
            .sign_in_turn(
                turn,
                Purpose::TeamChange,
                draft,
                self.account.get_untracked(),
            )
            .await;
        let event = signed.map_err(|error| error.to_string())?;
        time::sleep(team::wait_before_sending(draft, time::millis())).await;
        Ok(event)
    }

    async fn replies_to(&self, id: EventId, raw: &str) -> Vec<Reply> {
        let relays = &self.deployment.settings.relays;
        self.sending.set_value((id.to_hex(), Vec::new()));
        self.worker.send(&PageMessage::Publish {
            event: raw.to_owned(),
            relays: relays.clone(),
        });
        let give_up_at = time::millis() + PATIENCE;
        while self.sending.read_value().1.len() < relays.len() && time::millis() < give_up_at {
            time::sleep(20).await;
        }
        self.sending.read_value().1.clone()
    }

    async fn publish(&self, version: &Event) -> Result<(), NotTaken> {
        self.unconfirmed.set_value(Some(version.clone()));
        let replies = self.replies_to(version.id, &version.raw).await;
        let relays = self.deployment.settings.relays.len();
        let is_refusal = |reply: &Reply| matches!(reply, Reply::Refused(_));
        let outcome = match replies.first() {
            _ if replies.contains(&Reply::Accepted) => Ok(()),
            Some(Reply::Refused(words))
                if replies.len() == relays && replies.iter().all(is_refusal) =>
            {
                Err(NotTaken::Refused(words.clone()))
            }
            _ => return Err(NotTaken::NoAnswer),
        };
        self.unconfirmed.set_value(None);
        outcome
    }

    /// Says whether the reply was to a version.
    pub fn relay_replied(&self, id: &str, reply: &Reply) -> bool {
        let (awaited, replies) = &mut *self.sending.write_value();
        if awaited == id {
            replies.push(reply.clone());
        }
        awaited == id
    }
}

fn newest(fold: &Fold) -> Option<EventId> {
    Some(fold.chain()?.newest()?.id)
}

pub fn use_team_changes() -> &'static TeamChanges {
    expect_context()
}
