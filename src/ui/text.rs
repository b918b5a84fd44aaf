//! Text from events. It is never markup, and nothing in it is invisible.

use countersign_core::text::{self, Piece};

use crate::prelude::*;

/// Past this many, hidden characters are spelled out as text, so that a string cannot flood the page with elements.
const MAX_CHIPS: usize = 8;
const HEAD_CHARS: usize = 400;
const TAIL_CHARS: usize = 200;

/// `bdi` keeps a right-to-left string from reordering its neighbours.
pub fn safe(written: &str) -> AnyView {
    with_chips(written, text::reveal(written))
}

pub fn safe_code(written: &str) -> AnyView {
    with_chips(written, text::reveal_in_code(written))
}

fn with_chips(written: &str, pieces: Vec<Piece>) -> AnyView {
    if let [] | [Piece::Plain(_)] = pieces[..] {
        return view! { <bdi>{written.to_owned()}</bdi> };
    }
    let mut views = Vec::new();
    let mut rest = String::new();
    for (at, piece) in pieces.into_iter().enumerate() {
        match piece {
            Piece::Plain(plain) if at < 2 * MAX_CHIPS => views.push(plain.to_owned().into_any()),
            Piece::Hidden(label) if at < 2 * MAX_CHIPS => {
                views.push(view! { <mark>{label}</mark> })
            }
            Piece::Plain(plain) => rest.push_str(plain),
            Piece::Hidden(label) => rest.extend(["[", &label, "]"]),
        }
    }
    view! { <bdi>{views} {(!rest.is_empty()).then_some(rest)}</bdi> }
}

/// Shows the head and the tail of a long string, and says how much lies between.
pub fn long(written: &str) -> AnyView {
    let length = written.chars().count();
    if length <= 2 * (HEAD_CHARS + TAIL_CHARS) {
        return safe(written);
    }
    let offset = |chars| written.char_indices().nth(chars).map_or(0, |(at, _)| at);
    let head_to = offset(HEAD_CHARS);
    let tail_from = offset(length - TAIL_CHARS);
    let written = written.to_owned();
    let warning = if text::has_hidden(&written[head_to..tail_from]) {
        ", some of them hidden"
    } else {
        ""
    };
    let label = format!(
        "Show {}{warning}",
        text::count(length - HEAD_CHARS - TAIL_CHARS, "more character")
    );
    let open = RwSignal::new(false);
    let show = move || {
        if open.get() {
            return safe(&written);
        }
        view! {
            {safe(&written[..head_to])}
            <button class="fold" on:click=move |_| open.set(true)>
                {label.clone()}
            </button>
            {safe(&written[tail_from..])}
        }
    };
    show.into_any()
}

pub fn capitalized(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .map(|first| first.to_ascii_uppercase())
        .into_iter()
        .chain(letters)
        .collect()
}
