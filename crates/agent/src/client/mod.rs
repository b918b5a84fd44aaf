//! An agent's client for its relays. It publishes to all of them, and hears from all of them.
//!
//! Nothing in this folder reads an argument or prints.

mod address;
pub mod http;
mod proxy;
mod publication;
mod relay_task;
mod socket;
mod stream;
pub mod team;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use countersign_core::protocol::kind;
use countersign_core::relay::{Filter, Phase, Query};
use countersign_core::{Event, Keys, Seconds, text};
use futures_util::future::select_all;
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout, timeout_at};

pub use address::RelayAddress;
pub use publication::Publication;
use relay_task::{RelayHandle, RelayState};

/// How long a command tries to reach a relay before it gives up.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// How long a command with no timeout of its own waits at a rate limit. That is two of the usual windows.
pub const RATE_LIMIT_PATIENCE: Duration = Duration::from_secs(135);
/// Once one relay has answered, the others get this much longer.
const STRAGGLERS: Duration = Duration::from_secs(2);

/// Which relays to talk to, and as whom.
pub struct Login {
    pub relays: Vec<RelayAddress>,
    pub keys: Keys,
    /// The owner's `auth` tag (NIP-OA). Some relays let an agent sign in only with it.
    pub proof: Option<[String; 4]>,
}

impl Login {
    /// An idle socket is probed with its filters, so it needs one. This one matches next to nothing.
    pub fn idle_filter(&self) -> Filter {
        Filter::kinds(&[kind::PROFILE]).by(&[self.keys.public_key()])
    }
}

/// Why no relay did what was asked. Each holds the words for all the relays.
#[derive(Debug)]
pub enum ClientError {
    Unreachable(String),
    /// Trying again later may work.
    NotNow(String),
    Refused(String),
}

impl fmt::Display for ClientError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreachable(causes) => write!(f, "no relay could be reached ({causes})"),
            Self::NotNow(causes) | Self::Refused(causes) => f.write_str(causes),
        }
    }
}

impl std::error::Error for ClientError {}

/// The connections end when its last clone is dropped.
#[derive(Clone)]
pub struct Client {
    relays: Vec<RelayHandle>,
    /// How often the filters have been changed.
    round: Arc<AtomicU64>,
}

/// The events that relays send, not verified. They wait here until they are taken, so drop this if none are wanted.
pub struct Heard(mpsc::UnboundedReceiver<Event>);

impl Heard {
    pub async fn next(&mut self) -> Option<Event> {
        self.0.recv().await
    }

    /// What has come since the last call, without waiting.
    pub fn take_all(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.0.try_recv().ok()).collect()
    }
}

impl Client {
    /// Follows `filters` on each relay, through reconnects, with the history since about `checkpoint`.
    pub fn follow(login: &Login, filters: &[Filter], checkpoint: Seconds) -> (Self, Heard) {
        let (sender, heard) = mpsc::unbounded_channel();
        (
            Self::streaming(login, filters, checkpoint, move |event| {
                _ = sender.send(event)
            }),
            Heard(heard),
        )
    }

    /// The same, but a relay is read no faster than `hear` takes its events, so that none pile up.
    pub fn streaming(
        login: &Login,
        filters: &[Filter],
        checkpoint: Seconds,
        hear: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let queries: Vec<Query> = filters.iter().cloned().map(Query::all_of).collect();
        let hear = Arc::new(hear);
        let spawn = |relay| relay_task::spawn(relay, login, &queries, checkpoint, hear.clone());
        Self {
            relays: login.relays.iter().map(spawn).collect(),
            round: Arc::default(),
        }
    }

    /// Follows these filters in place of the others, each new one with all its history.
    pub fn refollow(&self, filters: &[Filter]) {
        let round = self.round.fetch_add(1, Ordering::Relaxed) + 1;
        for relay in &self.relays {
            relay.follow(filters.iter().cloned().map(Query::all_of).collect(), round);
        }
    }

    /// A client that holds on to nothing that it hears, however long it runs.
    pub fn for_publishing(login: &Login) -> Self {
        let (client, _) = Self::follow(login, &[login.idle_filter()], 0);
        client
    }

    /// Starts sending at once, and goes on until every relay has answered or the result is dropped.
    pub fn send(&self, event: &Event) -> Publication {
        Publication::start(self, event)
    }

    /// A success once any relay has taken the event. For a caller that is about to leave.
    pub async fn publish(&self, event: &Event, at_most: Duration) -> Result<(), ClientError> {
        let mut publication = self.send(event);
        publication.taken(at_most).await?;
        publication.wait_for_stragglers().await;
        Ok(())
    }

    /// Waits until one relay's history is in, and a moment longer for the others.
    pub async fn history(&self, patience: Duration) -> Result<(), ClientError> {
        let is_live = |state: &RelayState| self.is_live(state);
        let deadline = Instant::now() + patience;
        if !self.any(patience, is_live).await {
            return Err(self.unreachable());
        }
        let left = deadline.saturating_duration_since(Instant::now());
        self.all(left.min(STRAGGLERS), is_live).await;
        Ok(())
    }

    /// Waits until every relay's history is in, for however long.
    pub async fn whole_history(&self) {
        while !self
            .relays
            .iter()
            .all(|relay| self.is_live(&relay.state.borrow()))
        {
            for relay in &self.relays {
                relay.until(|state| self.is_live(state)).await;
            }
        }
    }

    fn is_live(&self, state: &RelayState) -> bool {
        state.round == self.round.load(Ordering::Relaxed) && state.status.phase == Phase::Live
    }

    pub async fn connected(&self, patience: Duration) -> Result<(), ClientError> {
        if self.any(patience, |state| state.is_connected).await {
            Ok(())
        } else {
            Err(self.unreachable())
        }
    }

    pub async fn all_connected(&self, patience: Duration) -> Result<(), ClientError> {
        self.all(patience, |state| state.is_connected).await;
        let away = self
            .relays
            .iter()
            .filter(|relay| !relay.state.borrow().is_connected);
        let causes: Vec<String> = away.map(RelayHandle::trouble).collect();
        if causes.is_empty() {
            Ok(())
        } else {
            Err(ClientError::NotNow(causes.join("; ")))
        }
    }

    /// How many seconds this computer's clock is behind the relays', if none of them finds that tolerable.
    /// Call it once connected.
    pub async fn clock_error(&self, is_tolerable: impl Fn(i64) -> bool) -> Option<i64> {
        let agrees =
            |state: &RelayState| state.is_connected && state.clock_lead.is_none_or(&is_tolerable);
        if self.any(STRAGGLERS, agrees).await {
            return None;
        }
        let mut leads = self
            .relays
            .iter()
            .filter_map(|relay| relay.state.borrow().clock_lead);
        leads.find(|&lead| !is_tolerable(lead))
    }

    /// Asks again for stored events. When it returns, they are among those heard.
    pub async fn fetch(&self, filters: &[Filter]) -> Result<(), ClientError> {
        let mut answers: FuturesUnordered<_> = self
            .relays
            .iter()
            .map(|relay| relay.fetch(filters))
            .collect();
        let mut deadline = Instant::now() + RATE_LIMIT_PATIENCE;
        let mut causes = Vec::new();
        let mut is_answered = false;
        while let Ok(Some(answer)) = timeout_at(deadline, answers.next()).await {
            match answer {
                Ok(()) => {
                    is_answered = true;
                    deadline = deadline.min(Instant::now() + STRAGGLERS);
                }
                Err(cause) => causes.push(text::spelled_out(&cause)),
            }
        }
        if is_answered {
            Ok(())
        } else {
            Err(ClientError::Unreachable(causes.join("; ")))
        }
    }

    /// Says whether some relay came to this state in time.
    async fn any(&self, patience: Duration, is_ready: impl Fn(&RelayState) -> bool) -> bool {
        let waits = self
            .relays
            .iter()
            .map(|relay| Box::pin(relay.until(&is_ready)));
        timeout(patience, select_all(waits)).await.is_ok()
    }

    async fn all(&self, patience: Duration, is_ready: impl Fn(&RelayState) -> bool) {
        let deadline = Instant::now() + patience;
        for relay in &self.relays {
            let _ = timeout_at(deadline, relay.until(&is_ready)).await;
        }
    }

    pub fn unreachable(&self) -> ClientError {
        let causes: Vec<String> = self.relays.iter().map(RelayHandle::trouble).collect();
        ClientError::Unreachable(causes.join("; "))
    }
}
