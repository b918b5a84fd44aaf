//! A request's attachments. Their parts are fetched when it is opened.

use std::sync::Arc;

use countersign_core::feed::Job;
use countersign_core::protocol::request::Request;
use leptos::task::spawn_local;

use crate::platform::worker::use_worker;
use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{button, code_view, live, note, paragraph, safe};

pub fn attachments(request: Arc<Request>) -> Option<AnyView> {
    request.terms().attachments.first()?;
    let store = use_store();
    let worker = use_worker();
    let request = StoredValue::new(request);
    let is_fetching = RwSignal::new(false);
    let fetch = move || {
        let missing = store.peek(|fold| fold.missing_parts(&request.read_value()));
        if missing.is_empty() || is_fetching.get_untracked() {
            return;
        }
        is_fetching.set(true);
        let fetched = worker.run(Job::Parts(missing.iter().map(|id| id.to_hex()).collect()));
        spawn_local(async move {
            let _ = fetched.await;
            store.wake_readers();
            is_fetching.set(false);
        });
    };
    // A relay that was away may have them.
    effect(move || {
        store.phase.track();
        untrack(fetch);
    });

    let check = Memo::new(move |_| {
        store.read(&[Topic::Requests], |fold| {
            fold.check_attachments(&request.read_value())
        })
    });
    Some(live(move || match check.get() {
        Ok(()) => {
            let texts = store
                .peek(|fold| fold.attachments(&request.read_value()))
                .unwrap_or_default();
            untrack(|| {
                texts
                    .iter()
                    .map(|(name, text)| one(name, text))
                    .collect_view()
                    .into_any()
            })
        }
        Err(_) if is_fetching.get() => paragraph("muted", "Loading the attachments…"),
        Err(cause) => note(
            "danger",
            vec![
                paragraph("", &cause.to_string()),
                button("", "Try again", fetch),
            ],
        ),
    }))
}

fn one(name: &str, text: &str) -> AnyView {
    view! {
        <h3>{safe(name)}</h3>
        <div data-attachment=name.to_owned()>{code_view(name, text)}</div>
    }
}
