//! One connection to each relay, for all that one request needs: the team, its earlier versions, and the answers.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use countersign_core::agent::Gate;
use countersign_core::protocol::kind;
use countersign_core::relay::Filter;
use countersign_core::team::Chain;
use countersign_core::{Event, keys};

use crate::client::{self, Client, Heard};
use crate::{Agent, Deciders, clock};

/// A run that ends after its name has been used again is among this many of the newest versions.
const VERSIONS: usize = 5;
/// In seconds. HTTP dates are whole seconds, and take time to arrive, so a smaller difference proves nothing.
const MIN_CLOCK_ERROR: i64 = 5;
const MAX_CLOCK_ERROR: i64 = 300;

pub struct Line {
    pub agent: Agent,
    pub client: Client,
    pub heard: Heard,
    /// How long to wait for a relay.
    pub patience: Duration,
}

impl Line {
    /// For a team, it has the newest version when this returns.
    pub async fn open(agent: &Agent, patience: Duration) -> Result<Self> {
        let first = match &*agent.deciders() {
            Some(Deciders::Team(chain)) => chain.filters().to_vec(),
            _ => vec![agent.login().idle_filter()],
        };
        let (client, heard) = Client::follow(agent.login(), &first, 0);
        let mut line = Self {
            agent: agent.clone(),
            client,
            heard,
            patience,
        };
        line.update_team().await?;
        Ok(line)
    }

    pub fn chain(&self) -> Option<Chain> {
        match &*self.agent.deciders() {
            Some(Deciders::Team(chain)) => Some(chain.clone()),
            _ => None,
        }
    }

    pub async fn update_team(&mut self) -> Result<()> {
        if let Some(mut chain) = self.chain() {
            client::team::update_through(&mut chain, &self.client, &mut self.heard, self.patience)
                .await?;
            self.agent.remember_team(&chain);
        }
        Ok(())
    }

    /// Waits until the agent is signed in, and all that it follows is in.
    pub async fn ready(&self) -> Result<()> {
        Ok(self.client.history(self.patience).await?)
    }

    /// The agent's latest requests with this `d`, or the one with this event id. The one that stands comes first.
    pub async fn versions(&mut self, id: &str) -> Result<Vec<Event>> {
        let me = self.agent.login().keys.public_key();
        let id = id.trim();
        let own = Filter {
            limit: VERSIONS,
            ..Filter::kinds(&[kind::REQUEST]).by(&[me])
        };
        let event_id = keys::event_id(id);
        let mut filters = vec![own.clone().tagged('d', &[id.to_owned()])];
        filters.extend(event_id.map(|id| Filter {
            ids: vec![id],
            ..own
        }));
        self.ready().await?;
        self.client.fetch(&filters).await?;

        let mut versions = Vec::new();
        let mut chain = self.chain();
        for event in self.heard.take_all() {
            let is_named = event.d() == Some(id) || Some(event.id) == event_id;
            if event.kind == kind::REQUEST && event.author == me && is_named && event.is_genuine() {
                versions.push(event);
            } else if let Some(chain) = &mut chain {
                chain.hear(&event);
                self.agent.remember_team(chain);
            }
        }
        versions.sort_by_key(|version| (std::cmp::Reverse(version.created_at), version.id));
        versions.dedup_by_key(|version| version.id);
        Ok(versions)
    }

    /// Makes a request's gate, and follows all that could open or shut it. With no deciders, it never opens.
    pub fn gate_for(&self, request: &Event) -> Gate {
        let gate = match &*self.agent.deciders() {
            Some(Deciders::Team(chain)) => Gate::for_team(request, Arc::new(chain.clone())),
            Some(Deciders::Admins(admins)) => Gate::new(request, admins),
            None => Gate::new(request, &[]),
        };
        self.client.refollow(&gate.all_filters());
        gate.taking_edits()
    }

    /// The same for a request that is out already, with all that has happened to it.
    pub async fn gate_with_history(&mut self, request: &Event) -> Result<Gate> {
        let mut gate = self.gate_for(request);
        self.ready().await?;
        self.hear_the_rest(&mut gate);
        Ok(gate)
    }

    /// A gate follows results only where its request promises them.
    pub async fn fetch_results(&mut self, request: &Event, gate: &mut Gate) -> Result<()> {
        let results = Filter::kinds(&[kind::RESULT])
            .by(&[request.author])
            .tagged('e', &[request.id.to_hex()]);
        self.client
            .fetch(&[results])
            .await
            .context("the request's earlier results could not be read")?;
        self.hear_the_rest(gate);
        Ok(())
    }

    pub fn hear_the_rest(&mut self, gate: &mut Gate) {
        for event in self.heard.take_all() {
            gate.hear(event, clock::now());
        }
        gate.advance(clock::now());
        if let Some(chain) = gate.chain() {
            self.agent.remember_team(chain);
        }
    }

    /// A deadline is by our clock. If that is slow, the request arrives with less time left, or none. If it is fast, the
    /// request stays open after we have gone.
    pub async fn check_clock(&self, timeout: Duration) -> Result<()> {
        self.client.connected(self.patience).await?;
        let half_the_time = timeout.as_secs().cast_signed() / 2;
        let tolerable = -MAX_CLOCK_ERROR..=half_the_time.clamp(MIN_CLOCK_ERROR, MAX_CLOCK_ERROR);
        let Some(lead) = self
            .client
            .clock_error(|lead| tolerable.contains(&lead))
            .await
        else {
            return Ok(());
        };
        let size = humantime::format_duration(Duration::from_secs(lead.unsigned_abs()));
        let side = if lead > 0 { "behind" } else { "ahead of" };
        bail!(
            "this computer's clock is {size} {side} the relay's, so the deadline would be wrong. Set the clock"
        )
    }
}
