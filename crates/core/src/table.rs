//! A panel's rows: their identity, their columns, and searching, filtering and sorting them.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashMap;

use crate::export::csv_line;
use crate::json::Json;
use crate::protocol::definition::{Field, FieldType};

const MAX_VALUES: usize = 60;
const STATUS_KEYS: [&str; 2] = ["status", "state"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// Follows the row through updates, so that only its changed cells are drawn again.
    pub key: String,
    /// What a tick holds on to. It is stricter than `key`: a tick may drop, but must never pass to another row.
    pub identity: String,
    pub value: Arc<Json>,
}

pub fn holds_rows(value: &Json, may_be_empty: bool) -> bool {
    matches!(value, Json::Array(items) if items.iter().all(Json::is_object) && (may_be_empty || !items.is_empty()))
}

/// A row is known by its `id`, else by its first value that is no status, since a status passes from row to row.
/// Where rows share one, each is known by its whole content.
pub fn rows(array: &Json, declared: &[Field]) -> Vec<Row> {
    let is_status = |(key, value): &&(String, Json)| {
        let is_enum =
            |field: &Field| field.name == *key && field.field_type == Some(FieldType::Enum);
        matches!(value, Json::Bool(_) | Json::Null)
            || STATUS_KEYS.contains(&key.as_str())
            || declared.iter().any(is_enum)
    };
    let name = |row: &Json| {
        let first = || {
            row.entries()
                .iter()
                .find(|entry| !is_status(entry))
                .map(|(_, first)| first)
        };
        row.get("id")
            .or_else(first)
            .map(Json::to_string)
            .unwrap_or_default()
    };
    let mut uses = HashMap::<String, usize>::default();
    array
        .items()
        .iter()
        .for_each(|row| *uses.entry(name(row)).or_default() += 1);
    let row = |value: &Json| {
        let key = Some(name(value))
            .filter(|name| uses[name] == 1)
            .unwrap_or_else(|| {
                let copies = uses.entry(format!(" {value}")).or_default();
                *copies += 1;
                format!("{value} {copies}")
            });
        Row {
            identity: identity(value, &key),
            key,
            value: Arc::new(value.clone()),
        }
    };
    array.items().iter().map(row).collect()
}

/// Without an `id`, only a row's status may change under a tick.
fn identity(row: &Json, key: &str) -> String {
    if row.get("id").is_some_and(|id| *id != Json::Null) {
        return key.to_owned();
    }
    let lasting: Vec<_> = row
        .entries()
        .iter()
        .filter(|(name, _)| !STATUS_KEYS.contains(&name.as_str()))
        .cloned()
        .collect();
    if lasting.is_empty() {
        format!("{key} {row}")
    } else {
        format!("{key} {}", Json::Object(lasting))
    }
}

/// The declared fields that some row has, and then every other key, as they first appear.
pub fn columns(rows: &[Row], declared: &[Field]) -> Vec<Field> {
    let in_use = declared
        .iter()
        .filter(|field| rows.iter().any(|row| row.value.get(&field.name).is_some()))
        .cloned();
    let others = rows
        .iter()
        .flat_map(|row| row.value.entries())
        .map(|(key, _)| Field::undeclared(key));
    let mut seen = HashMap::<String, usize>::default();
    in_use
        .chain(others)
        .filter(|field| seen.insert(field.name.clone(), 0).is_none())
        .collect()
}

/// What a row has in a column, as text.
pub fn cell(row: &Json, column: &str) -> String {
    row.get(column).map(Json::plain).unwrap_or_default()
}

/// `options` in their order, and then the column's other values.
pub fn values(rows: &[Row], column: &str, options: &[Json]) -> Vec<String> {
    let mut values = Vec::new();
    for value in options
        .iter()
        .map(Json::plain)
        .chain(rows.iter().map(|row| cell(&row.value, column)))
    {
        if values.len() < MAX_VALUES && !value.is_empty() && !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// Starts with a byte order mark, which tells a spreadsheet that the file is UTF-8.
pub fn csv(rows: &[Row], declared: &[Field]) -> String {
    let names: Vec<String> = columns(rows, declared)
        .into_iter()
        .map(|column| column.name)
        .collect();
    let line = |row: &Row| {
        csv_line(
            &names
                .iter()
                .map(|name| cell(&row.value, name))
                .collect::<Vec<_>>(),
        )
    };
    format!(
        "\u{feff}{}{}",
        csv_line(&names),
        rows.iter().map(line).collect::<String>()
    )
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sift {
    pub text: String,
    /// `(column, value)`.
    pub filters: Vec<(String, String)>,
    /// `(column, descending)`.
    pub order: Option<(String, bool)>,
}

impl Sift {
    /// `options` gives an enum column's values, whose order is the order to sort by.
    pub fn apply(&self, rows: &[Row], options: &dyn Fn(&str) -> Vec<Json>) -> Vec<Row> {
        let text = self.text.to_lowercase();
        let has_word = |row: &Row, word: &str| {
            row.value
                .entries()
                .iter()
                .any(|(_, value)| value.plain().to_lowercase().contains(word))
        };
        let passes = |row: &&Row| {
            self.filters
                .iter()
                .all(|(column, value)| cell(&row.value, column) == *value)
                && text.split_whitespace().all(|word| has_word(row, word))
        };
        let mut rows: Vec<Row> = rows.iter().filter(passes).cloned().collect();
        if let Some((column, descending)) = &self.order {
            let options = options(column);
            rows.sort_by(|a, b| {
                let (a, b) = if *descending { (b, a) } else { (a, b) };
                compare(a.value.get(column), b.value.get(column), &options)
            });
        }
        rows
    }
}

/// Listed options first, then numbers by size, then text.
fn compare(a: Option<&Json>, b: Option<&Json>, options: &[Json]) -> Ordering {
    let listed = |value| {
        options
            .iter()
            .position(|option| Some(option) == value)
            .unwrap_or(usize::MAX)
    };
    let number = |value: Option<&Json>| value.and_then(Json::as_f64).unwrap_or(f64::INFINITY);
    let text = |value: Option<&Json>| value.map(|value| value.plain().to_lowercase());
    listed(a)
        .cmp(&listed(b))
        .then_with(|| number(a).total_cmp(&number(b)))
        .then_with(|| text(a).cmp(&text(b)))
}
