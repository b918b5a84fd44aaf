//! A panel's table of rows, and the capabilities that act on it.

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Capability, Field, FieldType};
use countersign_core::table::{self, Row, Sift};
use countersign_core::text;

use super::live_panel::LivePanel;
use super::press_draft::PressDraft;
use super::table::Table;
use super::{chat, export, layouts};
use crate::platform::locale::BrowserLocale;
use crate::prelude::*;
use crate::ui::{Options, keyed, menu, pages, search_box, slice, when};

const PAGE: usize = 25;
/// A filter's values past these are drawn once someone reaches for its menu, so that the page stays small.
const CHOICES_AT_REST: usize = 200;

/// `rows`, or else the state's only array of objects. The `last` one keeps its table while it is empty.
pub fn key_of_rows(panel: LivePanel, has_chat: bool, last: Option<&String>) -> Option<String> {
    let holds_rows = |key: &&String| {
        panel
            .value(key)
            .is_some_and(|value| table::holds_rows(&value, *key == "rows" || Some(*key) == last))
    };
    let keys = panel.keys.read();
    let candidates: Vec<&String> = keys
        .iter()
        .filter(|key| !(has_chat && *key == chat::MESSAGES))
        .filter(holds_rows)
        .collect();
    candidates
        .iter()
        .find(|key| **key == "rows" || candidates.len() == 1)
        .map(|key| (*key).clone())
}

pub fn rows(panel: LivePanel, key: String, draft: PressDraft) -> AnyView {
    let all = {
        let key = key.clone();
        let value = Memo::new(move |_| panel.value(&key));
        Memo::new(move |_| {
            value
                .read()
                .as_deref()
                .map(|array| table::rows(array, &panel.definition.read().fields))
                .unwrap_or_default()
        })
    };
    let columns = Memo::new(move |_| table::columns(&all.read(), &panel.definition.read().fields));
    let sift = RwSignal::new(Sift::default());
    let selected = draft.selected;
    let sifted = Memo::new(move |_| {
        let declared = &panel.definition.read().fields;
        let options = |name: &str| panel.options(name);
        sift.read()
            .apply(&all.read(), declared, &options, &BrowserLocale)
    });
    let (range, controls) = pages(PAGE, move || sifted.read().len());
    let table = Table {
        panel,
        columns,
        all,
        sifted,
        shown: Memo::new(move |_| slice(&sifted.read(), range.get()).to_vec()),
        sift,
        selected,
    };
    attach_ticked_rows(table, draft);
    let count = move || match (all.read().len(), sifted.read().len()) {
        (all, shown) if shown < all => format!(
            "{} ({} hidden by filters)",
            text::count(shown, "row"),
            all - shown
        ),
        (all, _) => text::count(all, "row"),
    };
    let layout = move || {
        vec![
            panel
                .definition
                .read()
                .layout
                .map_or("", |layout| layout.word())
                .to_owned(),
        ]
    };
    view! {
        <div class="filters">{table.tools()} <small>{count}</small></div>
        <div data-key=key>{keyed(layout, move |_| layouts::layout(table))}</div>
        {controls}
    }
}

/// Keeps the rows that would go with a press in step with the ticks and the agent's updates.
fn attach_ticked_rows(table: Table, draft: PressDraft) {
    let ticked_among = move |rows: &[Row]| -> Vec<Json> {
        let is_ticked =
            |row: &&Row| table.selects() && table.selected.read().contains(&row.identity);
        rows.iter()
            .filter(is_ticked)
            .map(|row| Json::clone(&row.value))
            .collect()
    };
    effect(move || {
        let all = table.all.read();
        let ticks_before = table.selected.read().len();
        let still_there = |ticked: &String| all.iter().any(|row| row.identity == *ticked);
        table.selected.write_untracked().retain(still_there);
        if table.selected.read().len() < ticks_before {
            draft.has_lost_ticks.set(true);
        }
        let rows = ticked_among(&all);
        let on_screen = ticked_among(&table.shown.read());
        draft.has_hidden_rows.set(on_screen.len() < rows.len());
        draft.rows.set(rows);
    });
    on_cleanup(move || {
        if table
            .selected
            .try_read_untracked()
            .is_some_and(|selected| !selected.is_empty())
        {
            draft.has_lost_ticks.set(true);
        }
        draft.rows.set(Vec::new());
        draft.has_hidden_rows.set(false);
        table.selected.set(Vec::new());
    });
}

impl Table {
    fn tools(self) -> AnyView {
        let sift = self.sift;
        let search = move || {
            search_box(
                "Search rows",
                move || sift.read().text.clone(),
                move |typed| sift.write().text = typed,
            )
        };
        let filterable = move || {
            let columns = self
                .columns
                .get()
                .into_iter()
                .filter(|_| self.panel.can(Capability::Filter));
            let has_few_values = |column: &Field| {
                matches!(column.field_type, Some(FieldType::Enum | FieldType::Bool))
            };
            let (few, others): (Vec<Field>, Vec<Field>) = columns.partition(has_few_values);
            let mut names: Vec<String> = if few.is_empty() { others } else { few }
                .into_iter()
                .take(4)
                .map(|column| column.name)
                .collect();
            // A filter in use keeps its menu, or it could not be cleared.
            let in_use: Vec<String> = sift
                .read()
                .filters
                .iter()
                .map(|(name, _)| name.clone())
                .filter(|name| !names.contains(name))
                .collect();
            names.extend(in_use);
            names
        };
        let orders = move || -> Options {
            let both = |column: &Field| {
                [
                    (format!("+{}", column.name), format!("{} ↑", column.label)),
                    (format!("-{}", column.name), format!("{} ↓", column.label)),
                ]
            };
            self.columns.read().iter().flat_map(both).collect()
        };
        let order = move || {
            sift.read()
                .order
                .as_ref()
                .map(|(name, descending)| format!("{}{name}", if *descending { '-' } else { '+' }))
                .unwrap_or_default()
        };
        let set_order = move |value: String| {
            sift.write().order = value
                .split_at_checked(1)
                .map(|(sign, name)| (name.to_owned(), sign == "-"))
        };
        view! {
            {when(move || self.panel.can(Capability::Search), search)}
            {keyed(filterable, move |column| self.filter(column))}
            {when(
                move || self.panel.can(Capability::Sort),
                move || menu("Sort", orders, order, set_order),
            )}
            {export::of_rows(self)}
        }
    }

    fn filter(self, column: String) -> AnyView {
        let field = self.column(column.clone());
        let column = StoredValue::new(column);
        let chosen = move || {
            self.sift
                .read()
                .filters
                .iter()
                .find(|(name, _)| *name == *column.read_value())
                .map(|(_, value)| value.clone())
                .unwrap_or_default()
        };
        let is_reached = RwSignal::new(false);
        let options = move || {
            let field = field.read();
            let listed = self.panel.options(&field.name);
            let mut choices =
                table::filter_choices(&self.all.read(), &field, &listed, &BrowserLocale);
            if !is_reached.get() {
                choices.truncate(CHOICES_AT_REST);
            }
            let chosen = chosen();
            if !chosen.is_empty() && choices.iter().all(|(value, _)| *value != chosen) {
                choices.push((chosen.clone(), chosen));
            }
            for (_, label) in &mut choices {
                *label = text::shorten(label, 40);
            }
            choices
        };
        let reach = move || is_reached.set(true);
        let choose = move |value: String| {
            let mut sift = self.sift.write();
            sift.filters
                .retain(|(name, _)| *name != *column.read_value());
            if !value.is_empty() {
                sift.filters.push((column.get_value(), value));
            }
        };
        view! {
            <span on:pointerenter=move |_| reach() on:focusin=move |_| reach()>
                {menu(&field.read().label, options, chosen, choose)}
            </span>
        }
    }
}
