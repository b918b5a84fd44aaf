//! The relay itself, from `nostr-relay-builder`. It is built on an older `nostr`, whose types stay in this file.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use countersign_core::Event;
use nostr_lmdb::NostrLMDB;
use nostr_relay_builder::prelude::{Filter, JsonUtil, Kind, LocalRelay, NostrDatabase, RateLimit, RelayBuilder};
use tokio::io::DuplexStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::ledger::LASTING_KINDS;

pub const MAX_SUBSCRIPTIONS: usize = 200;
pub const MAX_LIMIT: usize = 5000;
const PIPE_BYTES: usize = 1 << 20;

pub struct Relay {
    relay: LocalRelay,
    store: Arc<NostrLMDB>,
}

impl Relay {
    pub fn open(folder: &Path) -> Result<Self> {
        let store = Arc::new(NostrLMDB::open(folder)?);
        // The gate has each agent's own rate limit.
        let limits = RateLimit { max_reqs: MAX_SUBSCRIPTIONS, notes_per_minute: 1_000_000 };
        let builder = RelayBuilder::default().database(store.clone()).rate_limit(limits).max_filter_limit(MAX_LIMIT);
        Ok(Self { relay: LocalRelay::new(builder), store })
    }

    /// A socket to the relay, inside this process. It has no other.
    pub async fn connect(&self) -> WebSocketStream<DuplexStream> {
        let ((ours, theirs), relay) = (tokio::io::duplex(PIPE_BYTES), self.relay.clone());
        tokio::spawn(
            async move { _ = relay.take_connection(theirs, SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).await },
        );
        WebSocketStream::from_raw_socket(ours, Role::Client, None).await
    }

    pub async fn lasting_events(&self) -> Result<Vec<Event>> {
        let stored = self.store.query(Filter::new().kinds(LASTING_KINDS.map(Kind::from))).await?;
        Ok(stored.into_iter().filter_map(|event| Event::parse(&event.as_json()).ok()).collect())
    }
}
