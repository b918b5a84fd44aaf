//! Getting what a view needs and the page may lack: older history, and the request that a link names.

use countersign_core::feed::{Depth, Job, PageMessage};
use countersign_core::relay::Phase;
use countersign_core::{EventId, Millis};
use leptos::task::spawn_local;

use super::deployment::use_settings;
use super::store::use_store;
use crate::platform::time;
use crate::platform::worker::use_worker;
use crate::prelude::*;

const RETRY_MS: Millis = 2000;

/// Only a long record on our own server is loaded in steps.
pub fn need_history(depth: Depth) {
    let store = use_store();
    if use_settings().cutoff.is_some() && store.depth.get_untracked() < depth {
        store.depth.set(depth);
        use_worker().send(&PageMessage::Deepen(depth));
    }
}

/// Fetches a request ahead of the history, and again after an outage, for as long as the view lacks it.
pub fn need_request(id: EventId) {
    let store = use_store();
    let worker = use_worker();
    let settings = use_settings();
    let is_partial = settings.cutoff.is_some();
    let is_reachable = Memo::new(move |_| store.relays_phase.get() != Phase::Offline);
    effect(move || {
        let may_exist = is_partial || store.relays_phase.get_untracked() != Phase::Live;
        if !is_reachable.get() || !may_exist || store.peek(|fold| fold.request(&id).is_some()) {
            return;
        }
        *store.look_ups.write() += 1;
        spawn_local(async move {
            // On any other relay, the history brings it too.
            while worker.run(Job::Request(id.to_hex())).await.is_err()
                && is_partial
                && store.relays_phase.get_untracked() != Phase::Offline
            {
                time::sleep(RETRY_MS).await;
            }
            store.wake_readers();
            // Only the request says where to look for a later version of it, or a withdrawal of its whole case.
            if !is_partial && let Some(request) = store.peek(|fold| fold.request(&id).cloned()) {
                let relays = settings.relays.clone();
                let _ = worker
                    .refresh(relays, &request.case, id, request.panels_author())
                    .await;
                store.wake_readers();
            }
            *store.look_ups.write() -= 1;
        });
    });
}
