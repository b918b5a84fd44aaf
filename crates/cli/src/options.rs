//! The options that several commands share: which relays, as whom, and who decides.
//!
//! A flag or a variable comes first. What is left out comes from the agent that `countersign join` saved.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use countersign_core::team::Chain;
use countersign_core::{Keys, PublicKey};

use crate::client::{Login, RelayAddress};
use crate::input::{self, listed};
use crate::output;
use crate::saved_agent::SavedAgent;

pub const KEY_VARIABLE: &str = "COUNTERSIGN_KEY";

#[derive(Args)]
pub struct Secret {
    /// A file that holds the secret key (nsec or hex). Without it, COUNTERSIGN_KEY must
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Secret {
    pub fn keys(&self) -> Result<Keys> {
        self.given()?.with_context(|| {
            format!(
                "no secret key. Set {KEY_VARIABLE} or give --key-file; `countersign key` makes one"
            )
        })
    }

    pub fn given(&self) -> Result<Option<Keys>> {
        match (
            &self.key_file,
            std::env::var(KEY_VARIABLE).unwrap_or_default(),
        ) {
            (Some(path), _) => input::key_file(path).map(Some),
            (None, text) if text.trim().is_empty() => Ok(None),
            (None, text) => input::secret_key(&text, KEY_VARIABLE).map(Some),
        }
    }
}

#[derive(Args)]
pub struct AgentName {
    /// Which of this machine's agents to be [default: the first that joined]
    #[arg(long = "as", value_name = "NAME", env = "COUNTERSIGN_AS")]
    name: Option<String>,
}

impl AgentName {
    fn given(&self) -> Option<&str> {
        self.name.as_deref().filter(|name| !name.trim().is_empty())
    }

    pub fn saved(&self) -> Result<Option<SavedAgent>> {
        let name = self
            .given()
            .map(str::to_owned)
            .or_else(SavedAgent::default_name);
        name.as_deref().map(SavedAgent::load).transpose()
    }
}

#[derive(Args)]
pub struct LoginOptions {
    /// The relay's address. Repeat it, or use commas, for several
    #[arg(
        long = "relay",
        value_name = "URL",
        env = "COUNTERSIGN_RELAY",
        hide_env_values = true
    )]
    urls: Vec<String>,
    #[command(flatten)]
    pub secret: Secret,
    #[command(flatten)]
    agent: AgentName,
    /// The owner's proof, as `countersign attest` prints it
    #[arg(
        long,
        value_name = "TAG",
        env = "COUNTERSIGN_AUTH",
        hide_env_values = true
    )]
    auth: Option<String>,
}

impl LoginOptions {
    /// An agent that was not asked for by name is of no use on another server.
    pub fn saved(&self) -> Result<Option<SavedAgent>> {
        if self.urls.is_empty() || self.agent.given().is_some() {
            return self.agent.saved();
        }
        let is_its_relay = |saved: &SavedAgent| {
            let mut relays = listed(&self.urls).flat_map(RelayAddress::parse);
            relays.any(|relay| relay.url == saved.settings.relay)
        };
        Ok(self.agent.saved().ok().flatten().filter(is_its_relay))
    }

    pub fn login(&self) -> Result<Login> {
        self.login_or(|| self.secret.keys())
    }

    /// `no_key` has the last word where no key is given or saved.
    pub fn login_or(&self, no_key: impl FnOnce() -> Result<Keys>) -> Result<Login> {
        let saved = self.saved()?;
        let urls = match &saved {
            _ if !self.urls.is_empty() => self.urls.clone(),
            Some(saved) => vec![saved.settings.relay.clone()],
            None => {
                bail!("no relay. Run `countersign join` with a link from the page, or give --relay")
            }
        };
        let mut relays = Vec::new();
        for url in listed(&urls) {
            relays.push(
                RelayAddress::parse(url)
                    .context("--relay")?
                    .through_proxy()?,
            );
        }
        ensure!(!relays.is_empty(), "--relay is empty");

        let keys = match (self.secret.given(), saved) {
            // A variable that is set for another agent must not beat the one that is asked for.
            (_, Some(saved)) if self.agent.given().is_some() && self.secret.key_file.is_none() => {
                input::key_file(&saved.key_file())?
            }
            (Ok(None), Some(saved)) => input::key_file(&saved.key_file())?,
            (given, _) => given?.map_or_else(no_key, Ok)?,
        };
        let proof = self.auth.as_deref().filter(|tag| !tag.trim().is_empty());
        let proof = proof
            .map(serde_json::from_str)
            .transpose()
            .map_err(|_| anyhow!("--auth is not what `countersign attest` prints"))?;
        Ok(Login {
            relays,
            keys,
            proof,
        })
    }
}

/// Whose decisions count.
pub enum Deciders {
    Admins(Vec<PublicKey>),
    /// With those of its versions that are at hand.
    Team(Chain),
}

#[derive(Args)]
pub struct DeciderOptions {
    /// The public keys of those who may decide, where there is no team
    #[arg(long = "admin", value_name = "KEY", env = "COUNTERSIGN_ADMIN", hide_env_values = true, num_args = 1..)]
    admins: Vec<String>,
    /// The team's pin: the id of one of its versions
    #[arg(
        long,
        value_name = "PIN",
        env = "COUNTERSIGN_TEAM",
        hide_env_values = true
    )]
    team: Option<String>,
}

impl DeciderOptions {
    /// `--team` beats `--admin`.
    pub fn given(&self) -> Result<Option<Deciders>> {
        if let Some(pin) = self.team.as_deref().filter(|pin| !pin.trim().is_empty()) {
            return Ok(Some(Deciders::Team(Chain::new(input::pin(pin)?))));
        }
        if self.admins.is_empty() {
            return Ok(None);
        }
        let keys = input::public_keys("--admin", &self.admins)?;
        ensure!(
            !keys.is_empty(),
            "--admin is empty. Give the keys of those who may decide"
        );
        Ok(Some(Deciders::Admins(keys)))
    }

    /// Either beats a saved pin.
    pub fn or_saved(&self, saved: Option<&SavedAgent>) -> Result<Option<Deciders>> {
        match (self.given()?, saved) {
            (None, Some(saved)) => Ok(Some(Deciders::Team(saved.chain()?))),
            (admins @ Some(Deciders::Admins(_)), Some(_)) => {
                output::say(
                    "warning: --admin or COUNTERSIGN_ADMIN is set, so this agent's team is not used.",
                );
                Ok(admins)
            }
            (given, _) => Ok(given),
        }
    }
}

pub const NO_DECIDERS: &str = "nobody is named who may decide. Give the keys with --admin or the pin with --team, or run `countersign join`";
