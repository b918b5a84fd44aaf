//! IndexedDB, as futures.

use js_sys::{Array, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbFactory, IdbObjectStore, IdbRequest, IdbTransaction};

use crate::page::scope;

pub type Stored<T> = Result<T, JsValue>;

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
    ) -> Stored<IdbTransaction>;
}

#[derive(Clone)]
pub struct Database(IdbDatabase);

impl Database {
    pub async fn open(name: &str, version: u32, stores: &'static [&str]) -> Stored<Self> {
        let request = factory()?.open_with_u32(name, version)?;
        let opening = request.clone();
        let create = Closure::once_into_js(move || -> Stored<()> {
            let database: IdbDatabase = opening.result()?.unchecked_into();
            stores
                .iter()
                .try_for_each(|store| database.create_object_store(store).map(drop))
        });
        request.set_onupgradeneeded(Some(create.unchecked_ref()));
        let database: IdbDatabase = answer(&request).await?.unchecked_into();
        // Another tab is clearing or upgrading it, and must not wait for us.
        let closing = database.clone();
        database.set_onversionchange(Some(
            Closure::once_into_js(move || closing.close()).unchecked_ref(),
        ));
        Ok(Self(database))
    }

    pub async fn delete(name: &str) -> Stored<()> {
        answer(&factory()?.delete_database(name)?.into())
            .await
            .map(drop)
    }

    pub fn read(&self, store: &str) -> Stored<IdbObjectStore> {
        self.0.transaction_with_str(store)?.object_store(store)
    }

    /// Resolves once all that `write` did is committed. `durable` waits for the disk itself.
    pub async fn write(
        &self,
        durable: bool,
        write: &dyn Fn(&IdbTransaction) -> Stored<()>,
    ) -> Stored<()> {
        let options = js_sys::Object::new();
        Reflect::set(
            &options,
            &"durability".into(),
            &(if durable { "strict" } else { "relaxed" }).into(),
        )?;
        let stores = Reflect::get(&self.0, &"objectStoreNames".into())?;
        let transaction =
            self.0
                .unchecked_ref::<WithOptions>()
                .transaction(&stores, "readwrite", &options)?;
        write(&transaction).inspect_err(|_| drop(transaction.abort()))?;
        let ended = Promise::new(&mut |resolve, reject| {
            transaction.set_oncomplete(Some(&resolve));
            transaction.set_onabort(Some(&reject));
        });
        JsFuture::from(ended)
            .await
            .map(drop)
            .map_err(|_| transaction.error().into())
    }
}

fn factory() -> Stored<IdbFactory> {
    scope()
        .indexed_db()?
        .ok_or_else(|| "this browser has no IndexedDB".into())
}

pub async fn answer(request: &IdbRequest) -> Stored<JsValue> {
    let settled = Promise::new(&mut |resolve, reject| {
        request.set_onsuccess(Some(&resolve));
        request.set_onerror(Some(&reject));
    });
    match JsFuture::from(settled).await {
        Ok(_) => request.result(),
        Err(_) => Err(request.error()?.into()),
    }
}

pub async fn list(request: &IdbRequest) -> Stored<Array> {
    answer(request).await.map(JsCast::unchecked_into)
}

pub fn describe(error: &JsValue) -> String {
    let said = |key: &str| {
        Reflect::get(error, &key.into())
            .ok()?
            .as_string()
            .filter(|text| !text.is_empty())
    };
    error
        .as_string()
        .or_else(|| said("message"))
        .or_else(|| said("name"))
        .unwrap_or_else(|| "storage failed".into())
}
