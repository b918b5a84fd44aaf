//! History as files: what is listed, or an archive of a period for an auditor.

use countersign_core::audit::{self, Auditor, Manifest};
use countersign_core::fold::Fold;
use countersign_core::relay::Phase;
use countersign_core::search::{Found, Search};
use countersign_core::{EventId, Seconds, export};
use js_sys::{Array, Uint8Array};
use leptos::task::spawn_local;

use crate::platform::{browser, time};
use crate::prelude::*;
use crate::state::store::{PanelRegistry, use_store};
use crate::ui::{button, live, paragraph};

/// The page stays responsive between this many requests.
const SLICE: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Csv,
    SignedText,
    Archive,
}

#[derive(Clone, Copy)]
struct Exporter {
    store: &'static PanelRegistry,
    found: Memo<Found>,
    search: Memo<Search>,
    /// How many requests are done, of how many. Nothing while no export is under way.
    progress: RwSignal<Option<(usize, usize)>>,
}

#[component]
pub fn Exports(found: Memo<Found>, search: Memo<Search>) -> impl IntoView {
    let exporter = Exporter {
        store: use_store(),
        found,
        search,
        progress: RwSignal::new(None),
    };
    let is_busy = Memo::new(move |_| exporter.progress.get().is_some());
    let start =
        move |label, form| button("quiet", label, move || spawn_local(exporter.export(form)));
    let bar = move || {
        exporter.progress.get().map(|(done, all)| view! { <progress aria-label="Export" value=done.to_string() max=all.to_string() /> })
    };
    live(move || match exporter.store.phase.get() {
        _ if is_busy.get() => live(bar),
        // A file that lacked requests would not say so.
        Phase::Connecting | Phase::Loading => {
            paragraph("muted", "Exports wait for the history to load.")
        }
        phase => view! {
            {start("Export CSV", Form::Csv)}
            {start("Export signed text", Form::SignedText)}
            {(phase == Phase::Live).then(|| start("Export for an audit", Form::Archive))}
        },
    })
}

/// A file's text in pieces, which the browser holds.
#[derive(Default)]
struct Pieces {
    parts: Array,
    bytes: u64,
}

impl Pieces {
    fn of(text: &str) -> Self {
        let mut pieces = Self::default();
        pieces.push(text);
        pieces
    }

    fn push(&mut self, text: &str) {
        self.parts.push(&Uint8Array::from(text.as_bytes()));
        self.bytes += text.len() as u64;
    }
}

impl Exporter {
    async fn export(self, form: Form) {
        let auditor = self
            .store
            .peek(|fold| auditor(fold, &self.search.read_untracked()));
        let ids = match form {
            Form::Archive => self.store.peek(|fold| cases_of(fold, &auditor)),
            _ => self.found.read_untracked().ids.clone(),
        };
        let (mut csv, mut events) = (Pieces::of(&Auditor::csv_head()), Pieces::default());
        for (number, some) in ids.chunks(SLICE).enumerate() {
            self.progress.set(Some((number * SLICE, ids.len())));
            for id in some {
                let (lines, signed) = self
                    .store
                    .peek(|fold| entry(fold, id, form, &auditor))
                    .unwrap_or_default();
                csv.push(&lines);
                events.push(&signed);
            }
            time::sleep(0).await;
        }
        self.progress.set(None);
        match form {
            Form::Csv => browser::download("decisions.csv", &csv.parts),
            Form::SignedText => browser::download("decisions.jsonl", &events.parts),
            Form::Archive => browser::download("audit.tar", &archive(&auditor, csv, events)),
        }
    }
}

fn entry(fold: &Fold, id: &EventId, form: Form, auditor: &Auditor) -> Option<(String, String)> {
    let request = fold.request(id)?;
    match form {
        Form::Csv => Some((
            export::history_line(fold, request, &time::iso),
            String::new(),
        )),
        Form::SignedText => Some((String::new(), export::signed_lines(fold, request))),
        Form::Archive => auditor.entry(fold, &request.case),
    }
}

/// The list's days are the period. Its other filters would leave requests out, and so do not apply.
fn auditor(fold: &Fold, search: &Search) -> Auditor {
    let manifest = Manifest {
        since: search.closed_from.unwrap_or(0),
        before: search.closed_before.unwrap_or(fold.now() + 24 * 3600),
        made_at: fold.now(),
        agent_names: fold
            .active_agents()
            .iter()
            .map(|agent| (*agent, fold.name(agent).text))
            .collect(),
        timeouts: fold.trust().timeouts.clone(),
    };
    let date = |second: Seconds| time::iso(second).replace(".000Z", "Z");
    Auditor {
        manifest,
        trust: fold.trust().clone(),
        chain: fold.chain().cloned(),
        date,
    }
}

/// The standing request of each case that has one in the period.
fn cases_of(fold: &Fold, auditor: &Auditor) -> Vec<EventId> {
    let standing = fold.pending().chain(fold.closed());
    standing
        .filter(|request| !auditor.requests(fold, &request.case).is_empty())
        .map(|request| request.id)
        .collect()
}

fn archive(auditor: &Auditor, csv: Pieces, events: Pieces) -> Array {
    let files = [
        Pieces::of(&auditor.manifest.write()),
        Pieces::of(&auditor.team_lines()),
        csv,
        events,
    ];
    let mut parts = Array::new();
    for (name, file) in audit::FILES.iter().zip(&files) {
        let (header, padding) = audit::tar_frame(name, file.bytes, auditor.manifest.made_at);
        parts.push(&Uint8Array::from(&header[..]));
        parts = parts.concat(&file.parts);
        parts.push(&Uint8Array::from(&padding[..]));
    }
    parts
}
