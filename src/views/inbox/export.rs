//! The listed history, as files.

use countersign_core::export;
use countersign_core::fold::Fold;
use countersign_core::protocol::request::Request;
use countersign_core::search::Found;
use leptos::task::spawn_local;

use crate::platform::{browser, time};
use crate::prelude::*;
use crate::state::store::use_store;
use crate::ui::button;

/// The page stays responsive between this many requests.
const SLICE: usize = 200;

#[component]
pub fn Exports(found: Memo<Found>) -> impl IntoView {
    let store = use_store();
    let save = move |name: &'static str, head: String, line: fn(&Fold, &Request) -> String| {
        let ids = found.read_untracked().ids.clone();
        spawn_local(async move {
            let parts = js_sys::Array::of1(&head.into());
            for ids in ids.chunks(SLICE) {
                let lines: String = store.peek(|fold| {
                    ids.iter()
                        .filter_map(|id| Some(line(fold, fold.request(id)?)))
                        .collect()
                });
                parts.push(&lines.into());
                time::sleep(0).await;
            }
            browser::download(name, &parts);
        });
    };
    // The byte order mark tells a spreadsheet that the file is UTF-8.
    let columns = || format!("\u{feff}{}", export::csv_line(&export::HISTORY_COLUMNS));
    view! {
        {button(
            "quiet",
            "Export CSV",
            move || save(
                "decisions.csv",
                columns(),
                |fold, request| export::history_line(fold, request, &time::iso),
            ),
        )}
        {button(
            "quiet",
            "Export signed text",
            move || save("decisions.jsonl", String::new(), export::signed_lines),
        )}
    }
}
