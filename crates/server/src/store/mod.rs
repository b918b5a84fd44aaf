//! The server's one store: `record.sqlite`, whose tables are in `schema.sql`.
//!
//! No history is held in memory. Whoever needs a case loads just its events into a fold of their own.

mod access;
mod agents;
mod alerts;
mod append;
mod backup;
mod cases;
mod current;
mod load;
mod migration;
mod query;
mod replaced;

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, bail};
use rusqlite::{Connection, Result, Transaction, TransactionBehavior};

pub use access::{Joiner, Link};
pub use agents::{DEFAULT_RATE, Registration};
pub use backup::back_up;
pub use cases::Touch;
pub(crate) use load::apply;

const FILE: &str = "record.sqlite";
const FORMAT: u32 = 2;
const READERS: usize = 4;
/// An operator's backup may hold the database for a moment.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// What the write-ahead log is cut back to after a burst.
const IDLE_LOG_BYTES: u32 = 4 << 20;

/// An event's place in the order of arrival.
pub type Position = i64;

pub struct Store {
    writer: Mutex<Connection>,
    readers: Vec<Mutex<Connection>>,
    reads: AtomicUsize,
    /// A second server on the folder would store events that this one's subscribers never hear of.
    _lock: File,
}

/// The tables, within one transaction. Dropping this undoes all that was written through it.
pub struct Tables<'a>(Transaction<'a>);

/// The right to write. There is one.
pub struct Writer<'a>(MutexGuard<'a, Connection>);

impl Store {
    /// Makes the folder if it is missing, and migrates one of format 1.
    pub async fn open(folder: &Path) -> anyhow::Result<Self> {
        fs::create_dir_all(folder)?;
        let lock = File::create(folder.join("lock"))?;
        take_lock(&lock)?;

        let path = folder.join(FILE);
        let mut writer = connect(&path).context("SQLite cannot use it. The disk may be full")?;
        replaced::create_table(&writer)?;
        match writer.pragma_query_value(None, "user_version", |row| row.get(0))? {
            FORMAT => {}
            0 => create(&mut writer, folder).await?,
            other => bail!(
                "it has format {other}, and this version of countersign reads only formats up to {FORMAT}"
            ),
        }
        let readers = (0..READERS)
            .map(|_| connect(&path).map(Mutex::new))
            .collect::<Result<_>>()?;
        Ok(Self {
            writer: Mutex::new(writer),
            readers,
            reads: AtomicUsize::new(0),
            _lock: lock,
        })
    }

    /// Reads one consistent state of the tables, and holds up no writer.
    pub fn read<T>(&self, read: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        let idle = self
            .readers
            .iter()
            .find_map(|reader| reader.try_lock().ok());
        let next = || &self.readers[self.reads.fetch_add(1, Ordering::Relaxed) % READERS];
        let mut reader =
            idle.unwrap_or_else(|| next().lock().unwrap_or_else(PoisonError::into_inner));
        read(&Tables(reader.transaction()?))
    }

    /// All of the change is on disk when this returns, or none of it.
    pub fn write<T>(&self, change: impl FnOnce(&Tables) -> Result<T>) -> Result<T> {
        let mut writer = self.writer();
        let tables = writer.begin()?;
        let outcome = change(&tables)?;
        tables.commit()?;
        Ok(outcome)
    }

    /// Writes about as much as a large event does.
    pub(crate) fn probe(&self) -> Result<()> {
        self.write(|tables| {
            tables.0.execute_batch(
                "DELETE FROM probe; INSERT INTO probe VALUES (randomblob(128 * 1024))",
            )
        })
    }

    /// Moves the write-ahead log into the file, which is then whole by itself.
    pub(crate) fn checkpoint(&self) -> Result<()> {
        self.writer()
            .0
            .pragma_update(None, "wal_checkpoint", "TRUNCATE")
    }

    pub(crate) fn writer(&self) -> Writer<'_> {
        Writer(self.writer.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Writer<'_> {
    pub fn begin(&mut self) -> Result<Tables<'_>> {
        self.0
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .map(Tables)
    }
}

impl Tables<'_> {
    pub(crate) fn commit(self) -> Result<()> {
        self.0.commit()
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        self.0.prepare_cached(sql)?.execute(parameters)
    }

    fn exists(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<bool> {
        self.0.prepare_cached(sql)?.exists(parameters)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.0
            .prepare_cached(sql)?
            .query_map(parameters, read)?
            .collect()
    }
}

fn take_lock(file: &File) -> anyhow::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another server is using it"),
        other => Ok(other?),
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "journal_size_limit", IDLE_LOG_BYTES)?;
    // With anything less, a power cut could lose a commit that was acknowledged. macOS needs both.
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "fullfsync", true)?;
    Ok(connection)
}

/// The tables, the migrated data and the format's number are one transaction. After a kill, it starts over.
async fn create(connection: &mut Connection, folder: &Path) -> anyhow::Result<()> {
    let old = migration::OldFolder::read(folder).await?;
    let tables = Tables(connection.transaction_with_behavior(TransactionBehavior::Immediate)?);
    tables.0.execute_batch(include_str!("schema.sql"))?;
    if let Some(old) = &old {
        old.import(&tables)?;
    }
    tables.0.pragma_update(None, "user_version", FORMAT)?;
    tables.commit()?;
    if old.is_some() {
        tracing::info!(
            "Migrated to {FILE}. ledger.redb and relay/ are no longer used, and can be removed."
        );
    }
    Ok(())
}
