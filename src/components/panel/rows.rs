//! A panel's table of rows, and the capabilities that act on it.

use std::sync::Arc;

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Capability, Field, FieldType};
use countersign_core::table::{self, Row, Sift};
use countersign_core::text;
use leptos::prelude::*;

use super::export::exports;
use super::outgoing::Outgoing;
use super::{Live, layouts};
use crate::app::app;
use crate::components::bits::{Options, keyed, menu, pages, search_box, slice, when};

const PAGE: usize = 25;

/// The state of one table. It outlives every update of the rows.
#[derive(Clone, Copy)]
pub struct Table {
    pub panel: Live,
    pub columns: Memo<Vec<Field>>,
    all: Memo<Vec<Row>>,
    /// The rows that pass the search and filters, sorted.
    pub sifted: Memo<Vec<Row>>,
    /// Those of them on this page.
    pub shown: Memo<Vec<Row>>,
    pub sift: RwSignal<Sift>,
    /// By their identities.
    pub selected: RwSignal<Vec<String>>,
}

/// `rows`, or else the state's only array of objects. The `last` one keeps its table while it is empty.
pub fn key_of_rows(panel: Live, has_chat: bool, last: Option<&String>) -> Option<String> {
    let holds_rows = |key: &&String| {
        panel
            .value(key)
            .is_some_and(|value| table::holds_rows(&value, *key == "rows" || Some(*key) == last))
    };
    let keys = panel.keys.read();
    let candidates: Vec<&String> = keys
        .iter()
        .filter(|key| !(has_chat && *key == "messages"))
        .filter(holds_rows)
        .collect();
    candidates
        .iter()
        .find(|key| **key == "rows" || candidates.len() == 1)
        .map(|key| (*key).clone())
}

pub fn rows(panel: Live, key: String, outgoing: Outgoing) -> AnyView {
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
    let selected = outgoing.selected;
    let sifted = Memo::new(move |_| sift.read().apply(&all.read(), &|name| panel.options(name)));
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
    Effect::new(move || {
        selected
            .write_untracked()
            .retain(|ticked| all.read().iter().any(|row| row.identity == *ticked));
        let ticked = |rows: &[Row]| -> Vec<Json> {
            let ticked = rows
                .iter()
                .filter(|row| table.selects() && selected.read().contains(&row.identity));
            ticked.map(|row| Json::clone(&row.value)).collect()
        };
        let rows = ticked(&all.read());
        outgoing
            .has_hidden_rows
            .set(ticked(&table.shown.read()).len() < rows.len());
        outgoing.rows.set(rows);
    });
    on_cleanup(move || {
        outgoing.rows.try_set(Vec::new());
        outgoing.has_hidden_rows.try_set(false);
        selected.try_set(Vec::new());
    });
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
    .into_any()
}

impl Table {
    pub fn selects(self) -> bool {
        self.panel.can(Capability::BulkAction) && app().admin().is_some()
    }

    pub fn row(self, key: String) -> Memo<Option<Arc<Json>>> {
        Memo::new(move |_| {
            self.shown
                .read()
                .iter()
                .find(|row| row.key == key)
                .map(|row| row.value.clone())
        })
    }

    pub fn identity(self, key: &str) -> Option<String> {
        self.shown
            .read()
            .iter()
            .find(|row| row.key == key)
            .map(|row| row.identity.clone())
    }

    /// A column's values: those that the state lists, in its order, and then any others that the rows have.
    pub fn values_of(self, column: &str) -> Vec<String> {
        table::values(&self.all.read(), column, &self.panel.options(column))
    }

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
        let listed = move || {
            Json::Array(
                self.sifted
                    .read()
                    .iter()
                    .map(|row| Json::clone(&row.value))
                    .collect(),
            )
        };
        view! {
            {when(move || self.panel.can(Capability::Search), search)}
            {keyed(filterable, move |column| self.filter(column))}
            {when(
                move || self.panel.can(Capability::Sort),
                move || menu("Sort", orders, order, set_order),
            )}
            {exports(self.panel, listed)}
        }
        .into_any()
    }

    fn filter(self, column: String) -> AnyView {
        let label = self
            .panel
            .definition
            .read()
            .field(&column)
            .map_or_else(|| column.clone(), |field| field.label.clone());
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
        let options = move || {
            let mut values = self.values_of(&column.read_value());
            values.extend(
                Some(chosen()).filter(|chosen| !chosen.is_empty() && !values.contains(chosen)),
            );
            values
                .into_iter()
                .map(|value| (value.clone(), text::shorten(&value, 40)))
                .collect()
        };
        let choose = move |value: String| {
            let mut sift = self.sift.write();
            sift.filters
                .retain(|(name, _)| *name != *column.read_value());
            sift.filters
                .extend((!value.is_empty()).then(|| (column.get_value(), value)));
        };
        menu(&label, options, chosen, choose)
    }
}
