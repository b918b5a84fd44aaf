//! Publishing versions of the team, on top of all that the relays hold.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use countersign_agent::client::{self, ClientError, Login, PATIENCE};
use countersign_agent::{Deciders, clock};
use countersign_core::protocol::kind;
use countersign_core::relay::Filter;
use countersign_core::settings::Trust;
use countersign_core::team::{self, Chain, Team, Version};
use countersign_core::{Draft, Event, EventId};

use crate::reading::Reading;

/// A request may arrive between building a version and sending it.
const ATTEMPTS: usize = 3;

pub async fn read_everything(login: Login, trust: Trust, chain: Option<Chain>) -> Result<Reading> {
    let mut reading = Reading::open(login, trust, chain.map(Deciders::Team)).await?;
    let all = Filter::kinds(&[kind::DELETION, kind::TEAM, kind::REQUEST, kind::DECISION]);
    reading
        .load_from_all(&[all])
        .await
        .context("a version lists the open requests, so every relay must answer")?;
    Ok(reading)
}

/// With a team `before`, that is the first version, and `wanted` the second.
pub async fn found(reading: &mut Reading, before: Option<&Team>, wanted: &Team) -> Result<()> {
    const NOT_FOUNDED: &str = "the team was not founded";
    let date = reading.fold.date_for_version();
    let draft = Version::draft(before.unwrap_or(wanted), None, &[], date)?;
    let first = publish(reading, &draft).await.context(NOT_FOUNDED)?;
    let mut chain = Chain::new(first.id);
    chain.hear(&first);
    reading.fold.adopt(Arc::new(chain));
    if before == Some(wanted) {
        let link = Version::read(&first)?.link_to();
        let draft = Version::draft(wanted, Some(link), &[], reading.fold.date_for_version())?;
        let second = publish(reading, &draft).await.context(NOT_FOUNDED)?;
        reading.fold.apply_trusted(second);
    }
    change_to(reading, wanted).await
}

pub async fn change_to(reading: &mut Reading, wanted: &Team) -> Result<()> {
    let mut refusals = 0;
    while let Some(draft) = reading.fold.next_version(wanted)? {
        let mut expected = newest(reading);
        match publish(reading, &draft).await {
            Ok(event) => {
                expected = Some(event.id);
                reading.fold.apply_trusted(event);
            }
            Err(ClientError::Refused(_)) if refusals + 1 < ATTEMPTS => refusals += 1,
            Err(cause) => return Err(cause).context("the change was not published"),
        }
        reading.catch_up();
        ensure!(!reading.fold.is_forked(), client::team::FORKED);
        ensure!(
            newest(reading) == expected,
            "someone else has just changed the team. Look at it, and apply the file again"
        );
    }
    Ok(())
}

fn newest(reading: &Reading) -> Option<EventId> {
    Some(reading.fold.chain()?.newest()?.id)
}

async fn publish(reading: &Reading, draft: &Draft) -> Result<Event, ClientError> {
    let wait = team::wait_before_sending(draft, clock::millis());
    tokio::time::sleep(Duration::from_millis(wait)).await;
    let event = draft.sign(&reading.login.keys);
    reading.client.publish(&event, PATIENCE).await?;
    Ok(event)
}
