//! The outbox on disk, shared with other tabs. It is apart from the cache, so that clearing that loses no signature.

use countersign_core::feed::Report;
use countersign_core::json;
use wasm_bindgen::prelude::*;
use web_sys::{BroadcastChannel, MessageEvent};

use crate::database::{Database, Stored, list};
use crate::page;

const VERSION: u32 = 1;
const ENTRIES: &str = "entries";

#[derive(Clone)]
pub struct Outbox {
    database: Database,
    other_tabs: BroadcastChannel,
}

impl Outbox {
    /// Sends every entry to the page, and from then on those that other tabs write.
    pub async fn restore(relays: &str) -> Stored<Self> {
        let name = format!("countersign outbox {relays}");
        let other_tabs = BroadcastChannel::new(&name)?;
        let forward =
            Closure::<dyn Fn(MessageEvent)>::new(|event: MessageEvent| drop(page::scope().post_message(&event.data())));
        other_tabs.set_onmessage(Some(forward.into_js_value().unchecked_ref()));
        let database = Database::open(&name, VERSION, &[ENTRIES]).await?;
        let store = database.read(ENTRIES)?;
        let (ids, entries) = (store.get_all_keys()?, store.get_all()?);
        let entries = list(&entries).await?;
        for (id, entry) in ids.result()?.unchecked_into::<js_sys::Array>().iter().zip(entries.iter()) {
            page::report(&Report::Kept { id: id.as_string().unwrap_or_default(), entry: entry.as_string() });
        }
        Ok(Self { database, other_tabs })
    }

    pub async fn keep(&self, id: String, entry: Option<String>) -> Stored<()> {
        let write = |transaction: &web_sys::IdbTransaction| {
            let (store, key) = (transaction.object_store(ENTRIES)?, id.as_str().into());
            entry.as_ref().map_or_else(|| store.delete(&key), |entry| store.put_with_key(&entry.into(), &key)).map(drop)
        };
        self.database.write(true, &write).await?;
        self.other_tabs.post_message(&json::serialize(&Report::Kept { id, entry }).into())
    }
}
