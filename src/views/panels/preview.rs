//! A taste of a large value, for a panel's card. The panel's own page has all of it.

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Field, Schema};
use countersign_core::{table, text};

use super::chat::MESSAGES;
use super::live_panel::LivePanel;
use crate::prelude::*;
use crate::ui::json_view::typed;
use crate::ui::safe;

const ROWS: usize = 3;
const COLUMNS: usize = 3;
const CELL_CHARS: usize = 32;
const CHARS: usize = 120;

/// Nothing for a value that a card can show whole.
pub fn preview(panel: LivePanel, key: &str, value: &Json) -> Option<AnyView> {
    if value.is_scalar() {
        return None;
    }
    if panel.is(Schema::ChatBridge)
        && key == MESSAGES
        && let Some(said) = value
            .items()
            .last()
            .and_then(|last| last.text("text").or(last.as_str()))
    {
        return Some(safe(&text::shorten(said, CHARS)));
    }
    if table::holds_rows(value, false) {
        return Some(first_rows(value, &panel.definition.read().fields));
    }
    let written = value.inline();
    (written.chars().count() > CHARS / 2).then(|| safe(&text::shorten(&written, CHARS)))
}

fn first_rows(array: &Json, declared: &[Field]) -> AnyView {
    let first = Json::Array(array.items().iter().take(ROWS).cloned().collect());
    let rows = table::rows(&first, declared);
    let mut columns = table::columns(&rows, declared);
    columns.truncate(COLUMNS);
    let line = |row: &table::Row| {
        let cells = columns.iter().map(|column| {
            view! { <td>{row.value.get(&column.name).map(|value| cell(value, column))}</td> }
        });
        view! { <tr>{cells.collect_view()}</tr> }
    };
    let head =
        |column: &Field| view! { <th>{safe(&text::shorten(&column.label, CELL_CHARS))}</th> };
    let more = array.items().len().saturating_sub(ROWS);
    view! {
        <table class="preview">
            <thead>
                <tr>{columns.iter().map(head).collect_view()}</tr>
            </thead>
            <tbody>{rows.iter().map(line).collect_view()}</tbody>
        </table>
        {(more > 0)
            .then(|| view! { <small>{format!("and {}", text::count(more, "more row"))}</small> })}
    }
}

fn cell(value: &Json, column: &Field) -> AnyView {
    let written = value.inline();
    if value.is_scalar() && written.chars().count() <= CELL_CHARS {
        typed(value, column.field_type, 1)
    } else {
        safe(&text::shorten(&written, CELL_CHARS))
    }
}
