//! A viewer for commands, SQL, plans, diffs and logs.

mod line;
mod window;

use std::sync::Arc;

use countersign_core::code::{Document, Edit};
use countersign_core::text;
use leptos::ev::KeyboardEvent;

use super::controls::{checkbox, icon_button, search_box};
use super::display::{expander, state};
use super::flow::{live, when};
use super::icon::Icon;
use crate::prelude::*;
use window::Window;

/// How many destroying lines get a button each. The arrows reach them all.
const JUMPS: usize = 4;
const JUMP_CHARS: usize = 36;

pub fn code_view(name: &str, written: &str) -> AnyView {
    let document = Arc::new(Document::read(name, written));
    let has_lines = document.lines().len() > 1;
    let window = Window::new(document.clone());
    // The end of a lone command must not be out of sight.
    window.wraps.set(!has_lines);
    let warning = move || view! { <small class="overrun">"Some lines run past the edge. Wrap shows them whole."</small> };
    view! {
        <div class="viewer">
            <header>
                <small>{summary(&document)}</small>
                {has_lines.then(|| finder(document.clone(), window))}
                {checkbox(
                    "Wrap".into_any(),
                    move || window.wraps.get(),
                    move |wraps| window.set_wrap(wraps),
                )}
            </header>
            {destroying(&document, window)}
            {when(move || window.is_cut.get(), warning)}
            {window.view(text::spelled_out(name))}
        </div>
    }
}

/// The viewer behind a fold, where there is no room for it.
pub fn folded_code_view(name: &str, written: &str) -> AnyView {
    let document = Document::read(name, written);
    let count = document.destroying().len();
    let danger = (count > 0).then(|| state("danger", Icon::Alert, &destroy_words(count)));
    let name = name.to_owned();
    let written = written.to_owned();
    expander((summary(&document), " ", danger), move || {
        code_view(&name, &written)
    })
}

fn destroy_words(count: usize) -> String {
    match count {
        1 => "1 line destroys or replaces".to_owned(),
        _ => format!("{} destroy or replace", text::count(count, "line")),
    }
}

/// Such as `25 lines · 3 added · 1 removed`.
fn summary(document: &Document) -> String {
    let mut parts = vec![text::count(document.lines().len(), "line")];
    for (edit, word) in [
        (Edit::Added, "added"),
        (Edit::Changed, "changed"),
        (Edit::Removed, "removed"),
    ] {
        let count = document.count(edit);
        if count > 0 {
            parts.push(format!("{} {word}", text::grouped(&count.to_string())));
        }
    }
    if document.has_colours() {
        parts.push("colour codes".into());
    }
    parts.join(" · ")
}

fn finder(document: Arc<Document>, window: Window) -> AnyView {
    let found = Memo::new(move |_| document.find(&window.sought.read()));
    let seek = move |typed| {
        window.sought.set(typed);
        if let Some(first) = found.read_untracked().first() {
            window.jump_to(*first);
        }
    };
    let step_on_enter = move |event: KeyboardEvent| {
        if event.key() == "Enter" && !event.ctrl_key() && !event.meta_key() {
            window.step(&found.read_untracked(), !event.shift_key());
        }
    };
    let tally = move || {
        let found = found.read();
        let place = found
            .iter()
            .position(|at| Some(*at) == window.current.get());
        match place {
            _ if window.sought.read().is_empty() => String::new(),
            Some(place) => format!("{} of {}", place + 1, found.len()),
            None => format!("{} found", found.len()),
        }
    };
    view! {
        <div class="finder" on:keydown=step_on_enter>
            {search_box("Find", move || window.sought.get(), seek)}
            <small aria-live="polite">{live(tally)}</small>
        </div>
    }
}

/// Counts the lines that destroy or replace, with ways to reach each.
fn destroying(document: &Document, window: Window) -> Option<AnyView> {
    let places = document.destroying();
    if places.is_empty() {
        return None;
    }
    let words = destroy_words(places.len());
    let jump = |&at: &usize| {
        let line = text::spelled_out(&text::shorten(
            document.plain(&document.lines()[at]).trim(),
            JUMP_CHARS,
        ));
        view! {
            <button type="button" class="chip" title=line on:click=move |_| window.jump_to(at)>
                {format!("Line {}", at + 1)}
            </button>
        }
    };
    let jumps = places.iter().take(JUMPS).map(jump).collect_view();
    let has_more = places.len() > JUMPS;
    let places = StoredValue::new(places);
    let arrow = move |sign, name, is_forwards| {
        icon_button(sign, name, move |_| {
            window.step(&places.read_value(), is_forwards)
        })
    };
    let arrows = has_more.then(|| {
        vec![
            arrow(Icon::Up, "Previous line that destroys", false),
            arrow(Icon::Down, "Next line that destroys", true),
        ]
    });
    Some(view! { <div class="jumps">{state("danger", Icon::Alert, &words)} {jumps} {arrows}</div> })
}
