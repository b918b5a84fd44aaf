//! An agent's client for its relays. It publishes to all of them, and hears from all of them.

mod relay_task;

use std::time::Duration;

use anyhow::{Result, bail};
use countersign_core::relay::{Filter, Phase, Query, RelayStatus, Reply};
use countersign_core::{Event, Keys, Seconds, text};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout_at};

use relay_task::{RelayHandle, RelayReply};

/// How long a command tries to reach a relay before it gives up.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// Once one relay has answered, the others get this much longer.
const STRAGGLERS: Duration = Duration::from_secs(2);

pub struct Client {
    relays: Vec<RelayHandle>,
    /// Not verified.
    pub events: mpsc::UnboundedReceiver<Event>,
}

impl Client {
    /// Follows `filters` on each relay, through reconnects, until it is dropped.
    pub fn connect(urls: &[String], keys: &Keys, filters: &[Filter]) -> Self {
        Self::resume(urls, keys, filters, 0)
    }

    /// The same, with only the history since about `checkpoint`.
    pub fn resume(urls: &[String], keys: &Keys, filters: &[Filter], checkpoint: Seconds) -> Self {
        let queries: Vec<Query> = filters.iter().cloned().map(Query::all_of).collect();
        let (heard, events) = mpsc::unbounded_channel();
        let spawn =
            |url: &String| relay_task::spawn(url, keys, &queries, checkpoint, heard.clone());
        Self {
            relays: urls.iter().map(spawn).collect(),
            events,
        }
    }

    /// Starts sending at once. The outcome is a success once any relay has taken the event.
    pub fn publish(
        &self,
        event: &Event,
        patience: Duration,
    ) -> impl Future<Output = Result<()>> + use<> {
        self.send(event, patience, STRAGGLERS)
    }

    /// The same, for a caller that stays connected, and so need not wait for the other relays.
    pub fn publish_and_stay(
        &self,
        event: &Event,
        patience: Duration,
    ) -> impl Future<Output = Result<()>> + use<> {
        self.send(event, patience, Duration::ZERO)
    }

    fn send(
        &self,
        event: &Event,
        patience: Duration,
        stragglers: Duration,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (sender, mut replies) = mpsc::unbounded_channel();
        for relay in &self.relays {
            relay.publish(event.clone(), sender.clone());
        }
        let statuses = self.statuses();
        async move {
            let mut deadline = Instant::now() + patience;
            let mut taken = false;
            let mut failure = None;
            while let Ok(Some(RelayReply { url, reply })) =
                timeout_at(deadline, replies.recv()).await
            {
                match reply {
                    Reply::Accepted => {
                        taken = true;
                        deadline = deadline.min(Instant::now() + stragglers);
                    }
                    Reply::Refused(words) => {
                        let words = text::spelled_out(&words);
                        failure = Some(format!("{url} refused it: {words}"));
                    }
                    Reply::Later(words) => {
                        let words = text::spelled_out(&words);
                        failure = Some(format!("{url} has not taken it: {words}"));
                    }
                }
            }
            if !taken {
                bail!(failure.unwrap_or_else(|| why_unreachable(&statuses)));
            }
            Ok(())
        }
    }

    /// Waits until history is in, and gives what has been heard since the last call.
    pub async fn history(&mut self, patience: Duration) -> Result<Vec<Event>> {
        let mut deadline = Instant::now() + patience;
        while self.live_count() < self.relays.len() && Instant::now() < deadline {
            if self.live_count() > 0 {
                deadline = deadline.min(Instant::now() + STRAGGLERS);
            }
            sleep(Duration::from_millis(10)).await;
        }
        if self.live_count() == 0 {
            bail!(why_unreachable(&self.statuses()));
        }
        Ok(self.heard())
    }

    /// What has been heard since the last call, without waiting.
    pub fn heard(&mut self) -> Vec<Event> {
        std::iter::from_fn(|| self.events.try_recv().ok()).collect()
    }

    fn statuses(&self) -> Vec<watch::Receiver<RelayStatus>> {
        self.relays
            .iter()
            .map(|relay| relay.status.clone())
            .collect()
    }

    fn live_count(&self) -> usize {
        let is_live = |relay: &&RelayHandle| relay.status.borrow().phase == Phase::Live;
        self.relays.iter().filter(is_live).count()
    }
}

fn why_unreachable(statuses: &[watch::Receiver<RelayStatus>]) -> String {
    let mut causes = Vec::new();
    for status in statuses {
        let status = status.borrow();
        let trouble = status.trouble.as_deref().unwrap_or("no answer");
        causes.push(format!("{}: {}", status.url, text::spelled_out(trouble)));
    }
    format!("no relay could be reached ({})", causes.join("; "))
}
