//! Bringing a team's versions up to date from the relays.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use countersign_core::team::Chain;

use super::{Client, Heard, Login};

/// Fails unless the versions lead from the first to the pin, and on to one newest.
pub async fn update(chain: &mut Chain, login: &Login, patience: Duration) -> Result<()> {
    let (client, mut heard) = Client::follow(login, &chain.filters(), 0);
    update_through(chain, &client, &mut heard, patience).await
}

/// The same on connections that are open. They follow only the team afterwards.
pub async fn update_through(
    chain: &mut Chain,
    client: &Client,
    heard: &mut Heard,
    patience: Duration,
) -> Result<()> {
    // The first round may only bring the pin, which says where the rest is.
    loop {
        let filters = chain.filters();
        client.refollow(&filters);
        client
            .history(patience)
            .await
            .context("the team could not be loaded")?;
        for event in heard.take_all() {
            chain.hear(&event);
        }
        if chain.filters() == filters {
            break;
        }
    }
    match chain.missing() {
        Some(id) => {
            bail!("the team could not be loaded: no relay has its version {id}. Check the pin")
        }
        None => ensure!(
            chain.team().is_some(),
            "the pin, or a version before it, is not valid"
        ),
    }
    ensure!(!chain.is_forked(), FORKED);
    Ok(())
}

pub const FORKED: &str = "the team has forked: two versions follow the same one. Give --team with a version of the right branch";
