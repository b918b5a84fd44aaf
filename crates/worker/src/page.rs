//! Messages to the page: reports as text, and records as bytes.

use countersign_core::feed::WorkerMessage;
use countersign_core::{json, verified};
use js_sys::{Array, Uint8Array};
use wasm_bindgen::JsCast;
use web_sys::DedicatedWorkerGlobalScope;

/// The page folds each message in one task, so this bounds how long it is busy.
pub const BATCH_BYTES: u32 = 96 * 1024;

pub fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

pub fn report(report: &WorkerMessage) {
    let _ = scope().post_message(&json::serialize(report).into());
}

pub fn deliver(records: &Uint8Array) {
    let mut from = 0;
    while from < records.length() {
        let search_from = (from + BATCH_BYTES).cast_signed();
        let end_mark = records
            .unchecked_ref::<Array>()
            .index_of(&u32::from(verified::END).into(), search_from);
        let to = u32::try_from(end_mark).map_or(records.length(), |at| at + 1);
        let batch = records.slice(from, to);
        let _ = scope().post_message_with_transfer(&batch, &Array::of1(&batch.buffer()));
        from = to;
    }
}
