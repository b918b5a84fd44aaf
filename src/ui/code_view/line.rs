//! One line in the viewer.

use countersign_core::code::{Document, Edit, Line, Style};
use countersign_core::text;

use crate::prelude::*;
use crate::ui::text::safe_code;

/// The rest of a line is plain, so that its colours cannot flood the page with elements.
const MAX_SPANS: usize = 24;

pub fn classes(line: &Line) -> String {
    let edit = match line.edit {
        Some(Edit::Added) => "added",
        Some(Edit::Removed) => "removed",
        Some(Edit::Changed) => "changed",
        None => "",
    };
    format!("{edit} {}", if line.destroys { "destroys" } else { "" })
}

/// A line that holds what is `sought` shows that in place of its colours.
pub fn content(document: &Document, line: &Line, sought: &str) -> AnyView {
    let plain = document.plain(line);
    let found = plain
        .to_ascii_lowercase()
        .find(&sought.to_ascii_lowercase());
    if let Some(from) = found.filter(|_| !sought.is_empty()) {
        let to = from + sought.len();
        return view! {
            {safe_code(&plain[..from])}
            <span class="found">{safe_code(&plain[from..to])}</span>
            {safe_code(&plain[to..])}
        };
    }
    // A colour code must not split a run of spaces into parts that each look harmless.
    if text::reveal_in_code(plain).len() > 1 {
        return safe_code(plain);
    }
    let mut views = Vec::new();
    let mut drawn = 0;
    for span in document.spans(line).iter().take(MAX_SPANS) {
        views.push(styled(span.style, span.text));
        drawn += span.text.len();
    }
    if drawn < plain.len() {
        views.push(safe_code(&plain[drawn..]));
    }
    views.into_any()
}

fn styled(style: Style, text: &str) -> AnyView {
    if style == Style::default() {
        return safe_code(text);
    }
    let colour = style.colour.map(|colour| colour.word());
    view! {
        <span data-colour=colour class:bold=style.is_bold>
            {safe_code(text)}
        </span>
    }
}
