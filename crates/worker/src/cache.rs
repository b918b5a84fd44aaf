//! The event cache on disk. `docs/architecture.md` has its format.

use countersign_core::Seconds;
use countersign_core::feed::{Feed, Save};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::IdbTransaction;

use crate::database::{Database, Durability, answer, list};
use crate::error::StorageResult;
use crate::{alarm, page};

const VERSION: u32 = 1;
const LOG: &str = "log";
const LOOSE: &str = "loose";
const META: &str = "meta";
const PROGRESS: &str = "progress";
/// A chunk takes more events until it is this large, so that a trickle of them makes few chunks.
const CHUNK_BYTES: usize = 64 * 1024;

/// A piece of the log, stored as `[ids, events]`.
struct Chunk {
    key: JsValue,
    ids: Vec<u8>,
    events: String,
}

impl Chunk {
    /// The key sorts chunks by date. Its random part keeps two tabs' chunks apart.
    fn new(newest: Seconds) -> Self {
        let key = Array::of2(&(newest as f64).into(), &js_sys::Math::random().into());
        Self {
            key: key.into(),
            ids: Vec::new(),
            events: String::new(),
        }
    }

    fn value(&self) -> Array {
        let ids = Uint8Array::from(self.ids.as_slice());
        let events = Uint8Array::from(self.events.as_bytes());
        Array::of2(&ids, &events)
    }
}

pub struct Cache {
    database: Database,
    open_chunk: Option<Chunk>,
    saved_progress: String,
}

impl Cache {
    /// Sends every cached event to the page, and tells the feed what it need not fetch.
    pub async fn restore(relays: &str, feed: &mut Feed) -> StorageResult<Self> {
        let database = Database::open(&name(relays), VERSION, &[LOG, LOOSE, META]).await?;
        // Progress is read first, so that it never claims events that another tab adds meanwhile.
        let request = database.read(META)?.get(&PROGRESS.into())?;
        let progress = answer(&request).await?.as_string().unwrap_or_default();

        feed.restore_people(&progress);
        restore_loose(&database, feed).await?;
        restore_log(&database, feed).await?;
        feed.restore_checkpoints(&progress);
        Ok(Self {
            database,
            open_chunk: None,
            saved_progress: progress,
        })
    }

    pub async fn clear(relays: &str) -> StorageResult<()> {
        Database::delete(&name(relays)).await
    }

    /// One transaction, so that a checkpoint is never on disk without its events.
    pub async fn save(&mut self, save: Save) -> StorageResult<()> {
        let events = &save.events;
        let log_grew = !events.log.is_empty();
        if !log_grew && events.loose.is_empty() && save.progress == self.saved_progress {
            return Ok(());
        }
        if log_grew {
            let chunk = self
                .open_chunk
                .get_or_insert_with(|| Chunk::new(events.newest));
            chunk.ids.extend(&events.log_ids);
            chunk.events.push_str(&events.log);
        }
        let changed_chunk = self.open_chunk.as_ref().filter(|_| log_grew);
        let write_all = |transaction: &IdbTransaction| write(transaction, changed_chunk, &save);
        self.database.write(Durability::Relaxed, &write_all).await?;

        if changed_chunk.is_some_and(|chunk| chunk.events.len() >= CHUNK_BYTES) {
            self.open_chunk = None;
        }
        self.saved_progress = save.progress;
        Ok(())
    }
}

fn name(relays: &str) -> String {
    format!("countersign cache {relays}")
}

async fn restore_loose(database: &Database, feed: &mut Feed) -> StorageResult<()> {
    let loose = list(&database.read(LOOSE)?.get_all()?).await?;
    for text in loose.iter().filter_map(|value| value.as_string()) {
        feed.restore_loose(alarm::now(), &text);
    }
    page::send_events(&feed.take_batch().as_bytes().into());
    Ok(())
}

/// Newest first. The events go to the page unparsed, since the feed needs only their ids.
async fn restore_log(database: &Database, feed: &mut Feed) -> StorageResult<()> {
    let keys = list(&database.read(LOG)?.get_all_keys()?).await?;
    for key in keys.iter().rev() {
        let chunk = list(&database.read(LOG)?.get(&key)?).await?;
        let ids: Uint8Array = chunk.get(0).unchecked_into();
        let events: Uint8Array = chunk.get(1).unchecked_into();
        feed.restore_log_ids(&ids.to_vec());
        page::send_events(&events);
    }
    Ok(())
}

fn write(transaction: &IdbTransaction, chunk: Option<&Chunk>, save: &Save) -> StorageResult<()> {
    if let Some(chunk) = chunk {
        let log = transaction.object_store(LOG)?;
        log.put_with_key(&chunk.value(), &chunk.key)?;
    }
    let loose = transaction.object_store(LOOSE)?;
    for (id, text) in &save.events.loose {
        let key = id.to_hex().into();
        match text {
            Some(text) => loose.put_with_key(&text.into(), &key)?,
            None => loose.delete(&key)?,
        };
    }
    let meta = transaction.object_store(META)?;
    meta.put_with_key(&save.progress.as_str().into(), &PROGRESS.into())?;
    Ok(())
}
