//! IndexedDB, as futures.

use std::cell::Cell;
use std::rc::Rc;

use js_sys::{Array, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbFactory, IdbObjectStore, IdbRequest, IdbTransaction};

use crate::error::{StorageError, StorageResult};
use crate::page::scope;

#[wasm_bindgen]
extern "C" {
    // web-sys keeps the `durability` option behind its unstable flag.
    type WithOptions;

    #[wasm_bindgen(method, catch)]
    fn transaction(
        this: &WithOptions,
        stores: &JsValue,
        mode: &str,
        options: &JsValue,
    ) -> Result<IdbTransaction, JsValue>;
}

pub enum Durability {
    /// A write waits for the disk itself.
    Strict,
    Relaxed,
}

#[derive(Clone)]
pub struct Database {
    connection: IdbDatabase,
    is_given_up: Rc<Cell<bool>>,
}

impl Database {
    pub async fn open(name: &str, version: u32, stores: &'static [&str]) -> StorageResult<Self> {
        let request = factory()?.open_with_u32(name, version)?;
        let opening = request.clone();
        let create_stores = Closure::once_into_js(move || -> Result<(), JsValue> {
            let database: IdbDatabase = opening.result()?.unchecked_into();
            for store in stores {
                database.create_object_store(store)?;
            }
            Ok(())
        });
        request.set_onupgradeneeded(Some(create_stores.unchecked_ref()));
        let connection: IdbDatabase = answer(&request).await?.unchecked_into();

        // Another tab that clears or upgrades it must not wait for us.
        let database = Self {
            connection,
            is_given_up: Rc::default(),
        };
        let closing = database.clone();
        let give_up = Closure::once_into_js(move || {
            closing.is_given_up.set(true);
            closing.connection.close();
        });
        database
            .connection
            .set_onversionchange(Some(give_up.unchecked_ref()));
        Ok(database)
    }

    fn connection(&self) -> StorageResult<&IdbDatabase> {
        if self.is_given_up.get() {
            return Err(StorageError::GivenUp);
        }
        Ok(&self.connection)
    }

    pub async fn delete(name: &str) -> StorageResult<()> {
        let request = factory()?.delete_database(name)?;
        answer(&request).await?;
        Ok(())
    }

    pub fn read(&self, store: &str) -> StorageResult<IdbObjectStore> {
        let transaction = self.connection()?.transaction_with_str(store)?;
        Ok(transaction.object_store(store)?)
    }

    /// Resolves once all that `write` did is committed.
    pub async fn write(
        &self,
        durability: Durability,
        write: &dyn Fn(&IdbTransaction) -> StorageResult<()>,
    ) -> StorageResult<()> {
        let transaction = self.begin_writing(durability)?;
        if let Err(error) = write(&transaction) {
            let _ = transaction.abort();
            return Err(error);
        }
        let ended = Promise::new(&mut |resolve, reject| {
            transaction.set_oncomplete(Some(&resolve));
            transaction.set_onabort(Some(&reject));
        });
        match JsFuture::from(ended).await {
            Ok(_) => Ok(()),
            Err(_) => Err(StorageError::Browser(transaction.error().into())),
        }
    }

    fn begin_writing(&self, durability: Durability) -> StorageResult<IdbTransaction> {
        let connection = self.connection()?;
        let durability = match durability {
            Durability::Strict => "strict",
            Durability::Relaxed => "relaxed",
        };
        let options = js_sys::Object::new();
        Reflect::set(&options, &"durability".into(), &durability.into())?;
        let all_stores = Reflect::get(connection, &"objectStoreNames".into())?;
        let database: &WithOptions = connection.unchecked_ref();
        Ok(database.transaction(&all_stores, "readwrite", &options)?)
    }
}

fn factory() -> StorageResult<IdbFactory> {
    scope().indexed_db()?.ok_or(StorageError::NoIndexedDb)
}

pub async fn answer(request: &IdbRequest) -> StorageResult<JsValue> {
    let settled = Promise::new(&mut |resolve, reject| {
        request.set_onsuccess(Some(&resolve));
        request.set_onerror(Some(&reject));
    });
    match JsFuture::from(settled).await {
        Ok(_) => Ok(request.result()?),
        Err(_) => Err(StorageError::Browser(request.error()?.into())),
    }
}

/// The answer to a request that gives an array.
pub async fn list(request: &IdbRequest) -> StorageResult<Array> {
    Ok(answer(request).await?.unchecked_into())
}
