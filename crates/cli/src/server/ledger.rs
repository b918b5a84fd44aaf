//! What the server knows beyond the relay's store: the registry, and every version that the store replaces.
//!
//! Each write is on disk before it returns.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::Path;

use anyhow::{Result, ensure};
use countersign_core::protocol::{attestation, kind, nip98};
use countersign_core::record::Record;
use countersign_core::registry::Registry;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::{Event, PublicKey, Seconds};
use redb::{Database, ReadableTable, TableDefinition, WriteTransaction};
use serde::{Deserialize, Serialize};

use crate::clock;

const FORMAT: u64 = 1;
const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
/// Each event's JSON, by id.
const EVENTS: TableDefinition<&str, &str> = TableDefinition::new("events");
/// Each [`Registration`] as JSON, by key.
const AGENTS: TableDefinition<&str, &str> = TableDefinition::new("agents");
/// The date of each NIP-98 event that has been used, by id.
const USED_TOKENS: TableDefinition<&str, u64> = TableDefinition::new("used_tokens");

/// Panels are left to the relay's store, since only their newest events matter.
pub const LASTING_KINDS: [u16; 5] = [kind::PROFILE, kind::DELETION, kind::REQUEST, kind::DECISION, kind::LIFECYCLE];
const DEFAULT_RATE: u32 = 60;

#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub pubkey: PublicKey,
    pub name: String,
    pub description: String,
    /// Nothing for an agent that was named on the command line.
    pub registered_by: Option<PublicKey>,
    pub registered_at: Seconds,
    pub rate_limit_per_min: u32,
    pub active: bool,
}

impl Registration {
    pub fn new(pubkey: PublicKey, name: &str) -> Self {
        let (name, description) = (name.to_owned(), String::new());
        Self {
            pubkey,
            name,
            description,
            registered_by: None,
            registered_at: clock::now(),
            rate_limit_per_min: DEFAULT_RATE,
            active: true,
        }
    }
}

pub struct Ledger {
    database: Database,
    fold: Registry,
    agents: BTreeMap<PublicKey, Registration>,
    /// When each agent published, in the last minute.
    spent: HashMap<PublicKey, VecDeque<Seconds>>,
}

impl Ledger {
    pub fn open(path: &Path, admins: Trusted) -> Result<Self> {
        let fold = Registry::new(Trust::new(admins, Trusted::Relay), clock::now());
        let mut ledger =
            Self { database: Database::create(path)?, fold, agents: BTreeMap::new(), spent: HashMap::new() };
        let transaction = ledger.database.begin_write()?;
        let format = transaction.open_table(META)?.insert("format", FORMAT)?.map_or(FORMAT, |found| found.value());
        ensure!(format == FORMAT, "it has format {format}, and this version of countersign reads only format {FORMAT}");
        for entry in transaction.open_table(AGENTS)?.iter()? {
            let registration: Registration = serde_json::from_str(entry?.1.value())?;
            ledger.agents.insert(registration.pubkey, registration);
        }
        for entry in transaction.open_table(EVENTS)?.iter()? {
            ledger.fold_in(Event::parse(entry?.1.value())?);
        }
        transaction.commit()?;
        Ok(ledger)
    }

    fn write<T>(&self, change: impl FnOnce(&WriteTransaction) -> Result<T>) -> Result<T> {
        let transaction = self.database.begin_write()?;
        let outcome = change(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }

    fn fold_in(&mut self, event: Event) {
        self.fold.apply(&Record { owner: attestation::proven_owner(&event), event, arrival: 0 });
        self.fold.take_changes();
    }

    /// Keeps events that the relay has accepted.
    pub fn record(&mut self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        let lasting: Vec<Event> = events.into_iter().filter(|event| LASTING_KINDS.contains(&event.kind)).collect();
        if lasting.is_empty() {
            return Ok(());
        }
        let fresh = self.write(|transaction| {
            let (mut table, mut fresh) = (transaction.open_table(EVENTS)?, Vec::new());
            for event in lasting {
                if table.get(event.id.to_hex().as_str())?.is_none() {
                    table.insert(event.id.to_hex().as_str(), &*event.raw)?;
                    fresh.push(event);
                }
            }
            Ok(fresh)
        })?;
        self.advance_clock();
        fresh.into_iter().for_each(|event| self.fold_in(event));
        Ok(())
    }

    pub fn advance_clock(&mut self) {
        self.fold.advance(clock::now());
    }

    pub fn fold(&self) -> &Registry {
        &self.fold
    }

    pub fn register(&mut self, registration: Registration) -> Result<()> {
        let (key, json) = (registration.pubkey.to_hex(), serde_json::to_string(&registration)?);
        self.write(|transaction| Ok(transaction.open_table(AGENTS)?.insert(key.as_str(), json.as_str()).map(drop)?))?;
        self.agents.insert(registration.pubkey, registration);
        Ok(())
    }

    /// Says whether this is the first use of a NIP-98 event. It is remembered across a restart.
    pub fn use_token(&mut self, token: &Event, now: Seconds) -> Result<bool> {
        self.write(|transaction| {
            let mut used = transaction.open_table(USED_TOKENS)?;
            used.retain(|_, dated| dated + 2 * nip98::WINDOW >= now)?;
            Ok(used.insert(token.id.to_hex().as_str(), token.created_at)?.is_none())
        })
    }

    pub fn registrations(&self) -> impl Iterator<Item = &Registration> {
        self.agents.values()
    }

    pub fn registration(&self, agent: &PublicKey) -> Option<&Registration> {
        self.agents.get(agent)
    }

    pub fn is_active(&self, agent: &PublicKey) -> bool {
        self.registration(agent).is_some_and(|registration| registration.active)
    }

    pub fn is_admin(&self, key: &PublicKey) -> bool {
        self.fold.trust().admins.admits(key)
    }

    pub fn owns(&self, key: &PublicKey, agent: &PublicKey) -> bool {
        self.fold.owners(agent).iter().any(|owner| owner.key == *key)
    }

    pub fn knows(&self, key: &PublicKey) -> bool {
        self.is_admin(key)
            || self.is_active(key)
            || self.registrations().any(|agent| agent.active && self.owns(key, &agent.pubkey))
    }

    /// Counts one event against an agent's rate limit, or says how many seconds it must wait.
    pub fn spend(&mut self, agent: &PublicKey, now: Seconds) -> Result<(), Seconds> {
        let limit = self.registration(agent).map_or(0, |registration| registration.rate_limit_per_min);
        let spent = self.spent.entry(*agent).or_default();
        spent.drain(..spent.partition_point(|at| at + 60 <= now));
        if spent.len() >= limit as usize {
            return Err(spent.front().map_or(60, |oldest| oldest + 60 - now));
        }
        spent.push_back(now);
        Ok(())
    }
}
