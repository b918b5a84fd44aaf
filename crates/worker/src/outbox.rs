//! The outbox on disk, shared with other tabs. It is apart from the cache, so that clearing that loses no signature.
//!
//! Each entry is stored as `[relays, text]`. It belongs to any page that has one of those relays, so that it outlives a
//! change of the settings, and another deployment on this origin leaves it alone.

use countersign_core::feed::WorkerMessage;
use countersign_core::json;
use js_sys::Array;
use wasm_bindgen::prelude::*;
use web_sys::{BroadcastChannel, MessageEvent};

use crate::database::{Database, Stored, list};
use crate::page;

const NAME: &str = "countersign outbox";
const VERSION: u32 = 1;
const ENTRIES: &str = "entries";

#[derive(Clone)]
pub struct Outbox {
    database: Database,
    /// With spaces between.
    relays: String,
    other_tabs: BroadcastChannel,
}

impl Outbox {
    /// Sends every entry to the page, and from then on those that other tabs write.
    pub async fn restore(relays: &str) -> Stored<Self> {
        let other_tabs = BroadcastChannel::new(&format!("{NAME} {relays}"))?;
        let forward = Closure::<dyn Fn(MessageEvent)>::new(|event: MessageEvent| {
            drop(page::scope().post_message(&event.data()))
        });
        other_tabs.set_onmessage(Some(forward.into_js_value().unchecked_ref()));
        let database = Database::open(NAME, VERSION, &[ENTRIES]).await?;
        let store = database.read(ENTRIES)?;
        let ids = store.get_all_keys()?;
        let entries = store.get_all()?;
        let entries = list(&entries).await?;
        for (id, stored) in ids
            .result()?
            .unchecked_into::<Array>()
            .iter()
            .zip(entries.iter())
        {
            let [signed_for, entry] =
                [0, 1].map(|at| stored.unchecked_ref::<Array>().get(at).as_string());
            if signed_for
                .unwrap_or_default()
                .split(' ')
                .any(|relay| relays.split(' ').any(|ours| ours == relay))
            {
                page::report(&WorkerMessage::Kept {
                    id: id.as_string().unwrap_or_default(),
                    entry,
                });
            }
        }
        Ok(Self {
            database,
            relays: relays.to_owned(),
            other_tabs,
        })
    }

    pub async fn keep(&self, id: String, entry: Option<String>) -> Stored<()> {
        let write = |transaction: &web_sys::IdbTransaction| {
            let store = transaction.object_store(ENTRIES)?;
            let key = id.as_str().into();
            let stored = entry
                .as_ref()
                .map(|entry| Array::of2(&self.relays.as_str().into(), &entry.into()));
            stored
                .map_or_else(
                    || store.delete(&key),
                    |stored| store.put_with_key(&stored, &key),
                )
                .map(drop)
        };
        self.database.write(true, &write).await?;
        self.other_tabs
            .post_message(&json::serialize(&WorkerMessage::Kept { id, entry }).into())
    }
}
