//! The event cache on disk. `docs/architecture.md` has its format.

use countersign_core::feed::{Feed, Unsaved};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;

use crate::database::{Database, Stored, answer, list};
use crate::page;

const VERSION: u32 = 1;
const LOG: &str = "log";
const LOOSE: &str = "loose";
const META: &str = "meta";
const PROGRESS: &str = "progress";
/// A chunk takes more records until it is this large, so that a trickle of events makes few chunks.
const CHUNK_BYTES: usize = 64 * 1024;

struct Chunk {
    key: JsValue,
    ids: Vec<u8>,
    records: String,
}

pub struct Cache {
    database: Database,
    open_chunk: Option<Chunk>,
    progress: String,
}

fn name(relays: &str) -> String {
    format!("countersign cache {relays}")
}

impl Cache {
    /// Sends every cached event to the page, newest first, and tells the feed what it need not fetch.
    pub async fn restore(relays: &str, feed: &mut Feed) -> Stored<Self> {
        let database = Database::open(&name(relays), VERSION, &[LOG, LOOSE, META]).await?;
        // Progress is read first: what another tab adds meanwhile only makes it more modest.
        let progress = answer(&database.read(META)?.get(&PROGRESS.into())?)
            .await?
            .as_string()
            .unwrap_or_default();
        feed.restore_people(&progress);
        for verified in list(&database.read(LOOSE)?.get_all()?)
            .await?
            .iter()
            .filter_map(|verified| verified.as_string())
        {
            feed.restore_loose(js_sys::Date::now() as u64, &verified);
        }
        page::deliver(&feed.take_batch().as_bytes().into());
        for key in list(&database.read(LOG)?.get_all_keys()?)
            .await?
            .iter()
            .rev()
        {
            let chunk = list(&database.read(LOG)?.get(&key)?).await?;
            feed.restore_log_ids(&chunk.get(0).unchecked_into::<Uint8Array>().to_vec());
            page::deliver(&chunk.get(1).unchecked_into());
        }
        feed.restore_checkpoints(&progress);
        Ok(Self {
            database,
            open_chunk: None,
            progress,
        })
    }

    pub async fn clear(relays: &str) -> Stored<()> {
        Database::delete(&name(relays)).await
    }

    /// One transaction, so that a checkpoint is never on disk without its events.
    pub async fn save(&mut self, unsaved: Unsaved, progress: String) -> Stored<()> {
        let grew = !unsaved.log.is_empty();
        if !grew && unsaved.loose.is_empty() && progress == self.progress {
            return Ok(());
        }
        if grew {
            let key = || {
                Array::of2(
                    &(unsaved.newest as f64).into(),
                    &js_sys::Math::random().into(),
                )
                .into()
            };
            let chunk = self.open_chunk.get_or_insert_with(|| Chunk {
                key: key(),
                ids: Vec::new(),
                records: String::new(),
            });
            chunk.ids.extend(unsaved.log_ids);
            chunk.records.push_str(&unsaved.log);
        }
        let write = |transaction: &web_sys::IdbTransaction| {
            if let Some(chunk) = self.open_chunk.as_ref().filter(|_| grew) {
                let value = Array::of2(
                    &Uint8Array::from(&chunk.ids[..]),
                    &Uint8Array::from(chunk.records.as_bytes()),
                );
                transaction
                    .object_store(LOG)?
                    .put_with_key(&value, &chunk.key)?;
            }
            let loose = transaction.object_store(LOOSE)?;
            for (id, verified) in &unsaved.loose {
                match verified {
                    Some(verified) => loose.put_with_key(&verified.into(), &id.to_hex().into())?,
                    None => loose.delete(&id.to_hex().into())?,
                };
            }
            transaction
                .object_store(META)?
                .put_with_key(&progress.as_str().into(), &PROGRESS.into())
                .map(drop)
        };
        self.database.write(false, &write).await?;
        self.open_chunk
            .take_if(|chunk| chunk.records.len() >= CHUNK_BYTES);
        self.progress = progress;
        Ok(())
    }
}
