//! Reading requests from the relays into a fold, as the page does.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use countersign_agent::client::{self, Client, Heard, Login, PATIENCE};
use countersign_agent::{Deciders, NO_DECIDERS, clock};
use countersign_core::fold::Fold;
use countersign_core::protocol::kind;
use countersign_core::protocol::request::Request;
use countersign_core::relay::Filter;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::{EventId, Keys, PublicKey};
use tokio::time::timeout;

use crate::input;
use crate::options::{DeciderOptions, LoginOptions};

/// A long history takes a while.
const HISTORY_PATIENCE: Duration = Duration::from_secs(600);

#[derive(Args)]
pub struct Source {
    #[command(flatten)]
    pub login: LoginOptions,
    #[command(flatten)]
    pub deciders: DeciderOptions,
}

#[derive(Args)]
pub struct ReadingOptions {
    /// The page's settings, for its former admins and timeouts
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    #[command(flatten)]
    pub source: Source,
}

impl ReadingOptions {
    /// All but who decides.
    fn trust(&self) -> Result<Trust> {
        let mut trust = Trust::new(Trusted::default(), Trusted::Relay);
        if let Some(path) = &self.settings {
            let mut settings = input::settings(path)?;
            for key in ["admins", "agents"] {
                settings.set(key, "relay".into());
            }
            let written = Trust::read(&settings).context("--settings")?;
            trust.former_admins = written.former_admins;
            trust.timeouts = written.timeouts;
        }
        Ok(trust)
    }
}

pub struct Reading {
    pub login: Login,
    pub client: Client,
    heard: Heard,
    pub fold: Fold,
}

impl Reading {
    /// For someone who signs nothing. A public relay needs no particular key.
    pub async fn as_reader(options: &ReadingOptions) -> Result<Self> {
        let login = options.source.login.login_or(|| Ok(Keys::generate()))?;
        Self::as_signer(options, login).await
    }

    pub async fn as_signer(options: &ReadingOptions, login: Login) -> Result<Self> {
        let Source {
            login: given,
            deciders,
        } = &options.source;
        let deciders = deciders
            .or_saved(given.saved()?.as_ref())?
            .context(NO_DECIDERS)?;
        Self::open(login, options.trust()?, Some(deciders)).await
    }

    /// Connects, and brings any team up to date. With no `deciders`, `trust` says who decides.
    pub async fn open(login: Login, trust: Trust, mut deciders: Option<Deciders>) -> Result<Self> {
        let (client, mut heard) = Client::follow(&login, &[login.idle_filter()], 0);
        client.history(PATIENCE).await?;
        if let Some(Deciders::Team(chain)) = &mut deciders {
            client::team::update_through(chain, &client, &mut heard, PATIENCE).await?;
        }
        let fold = match deciders {
            Some(deciders) => deciders.fold(trust, clock::now()),
            None => Fold::new(trust, clock::now()),
        };
        Ok(Self {
            login,
            client,
            heard,
            fold,
        })
    }

    /// Pages through all that matches, and goes on following it. A relay that is slow or away is not waited for.
    pub async fn load(&mut self, filters: &[Filter]) -> Result<()> {
        self.client.refollow(filters);
        self.client.history(HISTORY_PATIENCE).await?;
        self.catch_up();
        Ok(())
    }

    /// The same, but it fails unless every relay has given all that it has.
    pub async fn load_from_all(&mut self, filters: &[Filter]) -> Result<()> {
        self.client.refollow(filters);
        self.client.all_connected(PATIENCE).await?;
        timeout(HISTORY_PATIENCE, self.client.whole_history())
            .await
            .context("a relay has not given its whole history")?;
        self.catch_up();
        Ok(())
    }

    /// Takes in what has come since the last call.
    pub fn catch_up(&mut self) {
        self.fold.advance(clock::now());
        for event in self.heard.take_all() {
            self.fold.hear(event);
        }
    }

    /// Whether a relay holds any event of this kind.
    pub async fn has_any(&mut self, kind: u16) -> Result<bool> {
        let one = Filter {
            limit: 1,
            ..Filter::kinds(&[kind])
        };
        self.client.fetch(&[one]).await?;
        let heard = self.heard.take_all();
        let has_any = heard.iter().any(|event| event.kind == kind);
        for event in heard {
            self.fold.hear(event);
        }
        Ok(has_any)
    }

    /// Loads the agents' names, from their profiles and from the server's list.
    pub async fn load_names(&mut self, agents: &[PublicKey]) -> Result<()> {
        for some in agents.chunks(Filter::MAX_VALUES) {
            self.load(&[Filter::kinds(&[kind::PROFILE]).by(some)])
                .await?;
        }
        if let [relay] = &self.login.relays[..]
            && let Some(listings) = client::http::listed_agents(relay, &self.login.keys).await
        {
            self.fold.set_listings(listings);
        }
        Ok(())
    }

    /// Loads one request with all that the page would show beside it.
    pub async fn load_request(&mut self, id: EventId) -> Result<Arc<Request>> {
        self.load(&[Filter {
            ids: vec![id],
            ..Filter::kinds(&[kind::REQUEST])
        }])
        .await?;
        let request = self
            .fold
            .request(&id)
            .cloned()
            .context("no relay shows this key a request with that id")?;
        self.load_names(&[request.case.author]).await?;
        let parts = Filter::parts(&self.fold.missing_parts(&request));
        if !parts.is_empty() {
            self.client.fetch(&parts).await?;
        }
        // The first round brings the other versions and the panels, and the second what answers those.
        for _ in 0..2 {
            self.load(&self.fold.filters_for(&request)).await?;
        }
        Ok(request)
    }
}
