//! Reading requests from the relays into a fold, as the page does.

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
use countersign_core::verified::VerifiedEvent;
use countersign_core::{EventId, Keys, PublicKey};

use crate::options::{DeciderOptions, LoginOptions};

/// A long history takes a while.
const HISTORY_PATIENCE: Duration = Duration::from_secs(600);
/// Deployed relays refuse a filter with many more values.
const AUTHORS_PER_FILTER: usize = 80;

#[derive(Args)]
pub struct Source {
    #[command(flatten)]
    pub login: LoginOptions,
    #[command(flatten)]
    pub deciders: DeciderOptions,
}

pub struct Reading {
    pub login: Login,
    pub client: Client,
    pub heard: Heard,
    pub fold: Fold,
}

impl Reading {
    /// For someone who signs nothing. A public relay needs no particular key.
    pub async fn as_reader(source: &Source) -> Result<Self> {
        Self::open(source, source.login.login_or(|| Ok(Keys::generate()))?).await
    }

    pub async fn open(source: &Source, login: Login) -> Result<Self> {
        let deciders = source
            .deciders
            .or_saved(source.login.saved()?.as_ref())?
            .context(NO_DECIDERS)?;
        let (client, mut heard) = Client::follow(&login, &[login.idle_filter()], 0);
        client.history(PATIENCE).await?;
        let under = |admins| {
            Fold::new(
                Trust::new(Trusted::Keys(admins), Trusted::Relay),
                clock::now(),
            )
        };
        let fold = match deciders {
            Deciders::Admins(admins) => under(admins),
            Deciders::Team(mut chain) => {
                client::team::update_through(&mut chain, &client, &mut heard, PATIENCE).await?;
                under(Vec::new()).with_chain(Arc::new(chain))
            }
        };
        Ok(Self {
            login,
            client,
            heard,
            fold,
        })
    }

    /// Pages through all that matches.
    pub async fn load(&mut self, filters: &[Filter]) -> Result<()> {
        self.client.refollow(filters);
        self.client.history(HISTORY_PATIENCE).await?;
        self.take_in();
        Ok(())
    }

    fn take_in(&mut self) {
        self.fold.advance(clock::now());
        for verified in self
            .heard
            .take_all()
            .into_iter()
            .filter_map(|event| VerifiedEvent::verify(event, 0))
        {
            self.fold.apply(&verified);
        }
    }

    /// Loads the agents' names, from their profiles and from the server's list.
    pub async fn load_names(&mut self, agents: &[PublicKey]) -> Result<()> {
        for some in agents.chunks(AUTHORS_PER_FILTER) {
            self.load(&[Filter::kinds(&[kind::PROFILE]).by(some)])
                .await?;
        }
        if let [relay] = &self.login.relays[..] {
            self.fold
                .set_listings(client::http::listed_agents(relay, &self.login.keys).await);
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
        let agent = [request.case.author];
        self.load_names(&agent).await?;
        let parts = Filter::parts(&self.fold.missing_parts(&request));
        if !parts.is_empty() {
            self.client.fetch(&parts).await?;
        }
        let panels_author = request.panel.as_ref().map_or(agent, |panel| [panel.author]);
        self.load(&[
            Filter::kinds(&[kind::DECISION, kind::DELETION, kind::RESULT])
                .tagged('e', &[id.to_hex()]),
            Filter::kinds(&[kind::REQUEST])
                .by(&agent)
                .tagged('d', std::slice::from_ref(&request.case.d)),
            Filter::kinds(&[kind::DELETION])
                .by(&agent)
                .tagged('a', &[request.case.as_tag(kind::REQUEST)]),
            Filter::kinds(&[kind::DEFINITION, kind::RETIREMENT]).by(&panels_author),
        ])
        .await?;
        Ok(request)
    }
}
