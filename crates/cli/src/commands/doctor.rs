//! `countersign doctor`: each thing that `ask` needs, in turn.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use countersign_agent::client::{self, Client, ClientError, Login};
use countersign_agent::{Deciders, NO_DECIDERS, clock};
use countersign_core::fold::MAX_LEAD;
use countersign_core::{agent, keys, text};

use crate::output;
use crate::reading::Source;

const PATIENCE: Duration = Duration::from_secs(4);

/// Prints a line for each check.
#[derive(Default)]
struct Checks {
    has_failed: bool,
}

impl Checks {
    /// Says whether it passed.
    fn tell(&mut self, what: &str, outcome: Result<String>) -> bool {
        let (verdict, words) = match &outcome {
            Ok(words) => ("ok", words.clone()),
            Err(error) => ("FAILED", format!("{error:#}")),
        };
        output::announce(output::without_passwords(&format!(
            "{verdict:<7}{what:<14}{}",
            text::spelled_out(&words)
        )));
        self.has_failed |= outcome.is_err();
        outcome.is_ok()
    }
}

pub async fn run(source: Source) -> ExitCode {
    let mut checks = Checks::default();
    match source.login.login() {
        Ok(login) => check_all(&source, &login, &mut checks).await,
        Err(error) => _ = checks.tell("key and relay", Err(error)),
    }
    if checks.has_failed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

async fn check_all(source: &Source, login: &Login, checks: &mut Checks) {
    checks.tell("key", Ok(keys::npub(&login.keys.public_key())));
    let mut reached = Vec::new();
    for relay in &login.relays {
        let client = Client::for_publishing(&Login {
            relays: vec![relay.clone()],
            keys: login.keys.clone(),
            proof: login.proof.clone(),
        });
        let connected = client.connected(PATIENCE).await.map(|()| relay.to_string());
        if checks.tell("server", connected.map_err(Into::into)) {
            checks.tell("clock", check_clock(&client).await);
            reached.push(client);
        }
    }
    if reached.is_empty() {
        return;
    }
    let deciders = newest_deciders(source, login).await;
    let person = match &deciders {
        Ok(Deciders::Team(chain)) => chain
            .newest()
            .and_then(|newest| newest.team.person(&login.keys.public_key())),
        _ => None,
    };
    for client in &reached {
        let outcome = match person {
            Some(person) => Ok(format!("this key is {}'s, and no agent's", person.name)),
            None => check_registration(client, login).await,
        };
        checks.tell("registration", outcome);
    }
    checks.tell(
        "team",
        deciders.and_then(|deciders| check_team(deciders, login)),
    );
}

async fn check_clock(client: &Client) -> Result<String> {
    match client
        .clock_error(|lead| lead.unsigned_abs() <= MAX_LEAD / 2)
        .await
    {
        Some(lead) => bail!(
            "it is {} s {} the server's. Set the clock",
            lead.abs(),
            if lead > 0 { "behind" } else { "ahead of" }
        ),
        None => Ok(format!(
            "within {} s of the server's, as far as that tells the time",
            MAX_LEAD / 2
        )),
    }
}

/// Nobody stores a sign of life, and our server takes one only from an active agent.
async fn check_registration(client: &Client, login: &Login) -> Result<String> {
    let advice = "Connect the agent from the page's Agents view";
    client.history(PATIENCE).await.context(advice)?;
    match client
        .publish(
            &agent::sign_of_life(clock::now()).sign(&login.keys),
            PATIENCE,
        )
        .await
    {
        // One that a running agent has just given makes this one a duplicate.
        Err(ClientError::Refused(words)) if words.contains("duplicate:") => {}
        published => published.context(advice)?,
    }
    Ok("the server takes this agent's events".into())
}

async fn newest_deciders(source: &Source, login: &Login) -> Result<Deciders> {
    let saved = source.login.saved()?;
    let mut deciders = source
        .deciders
        .or_saved(saved.as_ref())?
        .context(NO_DECIDERS)?;
    if let Deciders::Team(chain) = &mut deciders {
        client::team::update(chain, login, PATIENCE).await?;
    }
    Ok(deciders)
}

fn check_team(deciders: Deciders, login: &Login) -> Result<String> {
    match deciders {
        Deciders::Admins(admins) => {
            ensure!(
                admins != [login.keys.public_key()],
                "the only admin is this agent, and nobody decides their own request"
            );
            Ok(format!("none, and {}", text::count(admins.len(), "admin")))
        }
        Deciders::Team(chain) => {
            let newest = chain.newest().context("the team has no version")?;
            let pin = if newest.id == chain.pin() {
                "The pin is the newest".into()
            } else {
                format!("The pin is older. The newest is {}", newest.id)
            };
            Ok(format!(
                "{}, version {}. {pin}",
                newest.team.name,
                chain.line().len()
            ))
        }
    }
}
