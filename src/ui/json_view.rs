//! Any JSON value, for reading. Nothing is rounded, reordered or left out without saying so.

use std::sync::Arc;

use countersign_core::json::{Json, needs_quotes};
use countersign_core::protocol::definition::{Field, FieldType};
use countersign_core::{code, text};

use super::code_view::{code_view, folded_code_view};
use super::display::{badge, expander, fact};
use super::flow::{pages, slice};
use super::sideways::sideways;
use super::text::{long, safe};
use crate::platform::time;
use crate::prelude::*;

/// About how many values show unfolded. The rest wait behind folds, so that the page stays small.
pub const BUDGET: usize = 240;
const VIEWER_BUDGET: usize = 13;
const PAGE: usize = 60;
const MAX_COLUMNS: usize = 10;
/// An array with at most this many values, and no text among them, is written on one line.
const INLINE_VALUES: usize = 24;

/// An object's entries, with the declared fields first.
pub fn fields(value: &Json, declared: &[Field]) -> AnyView {
    match value {
        Json::Object(entries) if !entries.is_empty() => object(value, declared, BUDGET),
        Json::String(text) if code::is_code("", text) => code_view("Fields", text),
        other => view! { <div class="lone">{any(other, BUDGET)}</div> },
    }
}

/// The entries of an object, each with its declaration if it has one. Declared ones come first.
pub fn labelled<'a>(object: &'a Json, declared: &[Field]) -> Vec<(Field, &'a Json)> {
    let mut known = Vec::new();
    let mut others = Vec::new();
    for (key, value) in object.entries() {
        match declared.iter().position(|field| field.name == *key) {
            Some(at) => known.insert(
                known.partition_point(|(other, _)| *other <= at),
                (at, (declared[at].clone(), value)),
            ),
            None => others.push((Field::undeclared(key), value)),
        }
    }
    known
        .into_iter()
        .map(|(_, entry)| entry)
        .chain(others)
        .collect()
}

/// A label, and the key as well where the two differ: the key is what the agent acts on.
pub fn label(field: &Field) -> AnyView {
    let squash = |text: &str| text.to_lowercase().replace(['_', '-'], " ");
    let key = (squash(&field.label) != squash(&field.name)).then(|| {
        view! {
            " "
            <code>{safe(&field.name)}</code>
        }
    });
    view! {
        {if field.label.is_empty() { safe("\"\"") } else { long(&field.label) }}
        {key}
    }
}

/// A value in the light of its declared type.
pub fn typed(value: &Json, field_type: Option<FieldType>, budget: usize) -> AnyView {
    match (field_type, value) {
        (Some(expected), _) if !expected.fits(value) => view! {
            {any(value, budget)}
            " "
            <small class="mistyped">{format!("expected {}", expected.described())}</small>
        },
        (Some(FieldType::Timestamp), Json::Number(digits)) => {
            let date = time::date(value.as_f64().unwrap_or(0.0) as u64);
            view! {
                <span>{date}</span>
                " "
                <small>{digits.clone()}</small>
            }
        }
        (Some(FieldType::Int | FieldType::Float), Json::Number(digits)) if digits.len() <= 24 => {
            // The commas are drawn by the stylesheet, so a copy has the exact digits.
            let groups = text::grouped(digits)
                .split(',')
                .map(|group| view! { <span>{group.to_owned()}</span> })
                .collect_view();
            view! { <span class="number grouped">{groups}</span> }
        }
        (Some(FieldType::Enum), Json::String(word)) if word.len() <= 40 && !needs_quotes(word) => {
            view! { <span class=format!("badge {}", tone(value))>{safe(word)}</span> }
        }
        _ => any(value, budget),
    }
}

/// The colour for a status word. None is green, which is kept for what a relay confirmed.
pub fn tone(value: &Json) -> &'static str {
    match value
        .as_str()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .as_str()
    {
        "ok" | "up" | "healthy" | "running" | "passing" | "passed" | "ready" | "active"
        | "done" | "live" | "operational" => "good",
        "degraded" | "warning" | "warn" | "slow" | "paused" | "pending" | "stale" | "waiting"
        | "review" => "warning",
        "down" | "error" | "failed" | "failing" | "critical" | "crashed" | "offline"
        | "blocked" | "unhealthy" => "danger",
        _ => "",
    }
}

pub fn any(value: &Json, budget: usize) -> AnyView {
    let token = |class: &'static str, content: AnyView| {
        view! { <span class=class>{content}</span> }
    };
    match value {
        Json::String(text) if needs_quotes(text) => token(
            "string",
            view! {
                "\""
                {long(text)}
                "\""
            },
        ),
        Json::String(text) => long(text),
        Json::Number(digits) => token("number", long(digits)),
        _ if weight(value) == 1 => token("literal", value.to_string().into_any()),
        Json::Array(_) if weight(value) <= INLINE_VALUES && has_no_text(value) => {
            token("literal", long(&value.to_string().replace(',', ", ")))
        }
        _ if cost(value) > budget && budget < BUDGET => {
            let hidden = text::count(weight(value) - 1, "value");
            let value = Arc::new(value.clone());
            let outline = if value.is_object() {
                text::count(value.entries().len(), "key")
            } else {
                text::count(value.items().len(), "item")
            };
            let is_flat = weight(&value) - 1 == value.entries().len() + value.items().len();
            expander(
                if is_flat {
                    outline
                } else {
                    format!("{outline}, {hidden} in all")
                },
                move || any(&value, BUDGET),
            )
        }
        Json::Array(items) => columns(items).map_or_else(
            || list(items, budget),
            |columns| table(items, &columns, budget),
        ),
        _ => object(value, &[], budget),
    }
}

/// The viewer, for text that belongs in it.
fn as_code(key: &str, value: &Json, budget: usize) -> Option<AnyView> {
    let written = value.as_str().filter(|text| code::is_code(key, text))?;
    let name = if key.is_empty() { "Text" } else { key };
    if budget >= VIEWER_BUDGET {
        Some(code_view(name, written))
    } else {
        code::is_block(written).then(|| folded_code_view(name, written))
    }
}

/// How much of a budget a value takes.
fn cost(value: &Json) -> usize {
    let mut blocks = 0;
    value.each_text(&mut |text| blocks += usize::from(code::is_block(text)));
    weight(value) + blocks * VIEWER_BUDGET
}

fn has_no_text(value: &Json) -> bool {
    value.as_str().is_none() && !value.is_object() && value.items().iter().all(has_no_text)
}

/// How many values there are in a value, itself included.
fn weight(value: &Json) -> usize {
    1 + value
        .items()
        .iter()
        .chain(value.entries().iter().map(|(_, value)| value))
        .map(weight)
        .sum::<usize>()
}

/// The budget for each child of a container.
fn share(total_weight: usize, shown_children: usize, budget: usize) -> usize {
    if total_weight <= budget {
        budget.min(BUDGET - 1)
    } else {
        (budget / shown_children.max(2)).max(1)
    }
}

fn paged(
    size: usize,
    length: usize,
    draw: Box<dyn Fn(std::ops::Range<usize>) -> AnyView + Send + Sync>,
) -> AnyView {
    if length <= size {
        return draw(0..length);
    }
    let (range, controls) = pages(size, move || length);
    view! {
        {move || draw(range.get())}
        {controls}
    }
}

fn object(value: &Json, declared: &[Field], budget: usize) -> AnyView {
    let repeated = value.repeated_keys();
    let rows: Vec<_> = labelled(value, declared)
        .into_iter()
        .map(|(field, value)| {
            (
                repeated.contains(&field.name.as_str()),
                field,
                value.clone(),
            )
        })
        .collect();
    let each = share(cost(value), rows.len().min(PAGE), budget);
    let row = move |(is_repeated, field, value): &(bool, Field, Json)| {
        fact(
            view! {
                {label(field)}
                {is_repeated.then(|| badge("danger", "duplicate key"))}
            },
            as_code(&field.name, value, each)
                .unwrap_or_else(|| typed(value, field.field_type, each)),
        )
    };
    paged(
        PAGE,
        rows.len(),
        Box::new(move |range| {
            view! { <dl class="facts">{slice(&rows, range).iter().map(row).collect_view()}</dl> }
        }),
    )
}

fn list(items: &[Json], budget: usize) -> AnyView {
    let each = share(items.iter().map(cost).sum(), items.len().min(PAGE), budget);
    let items = items.to_vec();
    let item = move |item: &Json| view! { <li>{as_code("", item, each).unwrap_or_else(|| any(item, each))}</li> };
    paged(
        PAGE,
        items.len(),
        Box::new(move |range| {
            view! { <ol class="items">{slice(&items, range).iter().map(item).collect_view()}</ol> }
        }),
    )
}

/// The keys that every item has, where the items are like objects.
fn columns(items: &[Json]) -> Option<Vec<String>> {
    let keys: Vec<String> = items
        .first()?
        .entries()
        .iter()
        .map(|(key, _)| key.clone())
        .collect();
    let fits_a_cell =
        |key: &str, cell: &Json| !cell.as_str().is_some_and(|text| code::is_code(key, text));
    let alike = |item: &Json| {
        item.entries().len() == keys.len()
            && item.repeated_keys().is_empty()
            && keys
                .iter()
                .all(|key| item.get(key).is_some_and(|cell| fits_a_cell(key, cell)))
    };
    (items.len() > 1 && (1..=MAX_COLUMNS).contains(&keys.len()) && items.iter().all(alike))
        .then_some(keys)
}

fn table(items: &[Json], columns: &[String], budget: usize) -> AnyView {
    let size = (BUDGET / columns.len()).min(PAGE);
    let each = share(
        items.iter().map(cost).sum(),
        items.len().min(size) * columns.len(),
        budget,
    );
    let items = items.to_vec();
    let columns = columns.to_vec();
    paged(
        size,
        items.len(),
        Box::new(move |range| {
            let cells = |item: &Json| {
                columns
                    .iter()
                    .filter_map(|key| item.get(key))
                    .map(|cell| view! { <td>{any(cell, each)}</td> })
                    .collect_view()
            };
            let rows = slice(&items, range)
                .iter()
                .map(|item| view! { <tr>{cells(item)}</tr> })
                .collect_view();
            let heads = columns
                .iter()
                .map(|key| view! { <th>{label(&Field::undeclared(key))}</th> })
                .collect_view();
            let table = view! {
                <table>
                    <thead>
                        <tr>{heads}</tr>
                    </thead>
                    <tbody>{rows}</tbody>
                </table>
            };
            sideways("columns", table.into_any())
        }),
    )
}
