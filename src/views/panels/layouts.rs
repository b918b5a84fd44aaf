//! The four ways to lay rows out. In each, an update redraws only the cells that changed.

use std::sync::Arc;

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Capability, Field, FieldType, Layout};
use countersign_core::table::{self, Row};
use countersign_core::text;

use super::table::Table;
use crate::prelude::*;
use crate::ui::json_view::{self, typed};
use crate::ui::{checkbox, expander, fact, keyed, live, safe, sideways, unseen, when};

/// The columns past these are in a fold on each row.
const MAX_COLUMNS: usize = 8;
/// Rows with any further value go in the lane for others.
const MAX_LANES: usize = 60;

type RowValue = Memo<Option<Arc<Json>>>;

pub fn layout(table: Table) -> AnyView {
    match table.panel.definition.read().layout {
        Some(Layout::Kanban) => kanban(table),
        Some(Layout::CardGrid) => {
            view! { <div class="cards small">{keyed(move || table.keys(), move |key| table.card(key))}</div> }
        }
        Some(Layout::SplitDetail) => split_detail(table),
        Some(Layout::InboxTable) | None => grid(table),
    }
}

impl Table {
    fn keys(self) -> Vec<String> {
        self.shown
            .read()
            .iter()
            .map(|row| row.key.clone())
            .collect()
    }

    fn column_names(self) -> Vec<String> {
        self.columns
            .read()
            .iter()
            .take(MAX_COLUMNS)
            .map(|column| column.name.clone())
            .collect()
    }

    fn cell(self, row: RowValue, column: Memo<Field>) -> AnyView {
        let value = Memo::new(move |_| {
            row.read()
                .as_ref()
                .and_then(|row| row.get(&column.read().name).cloned())
        });
        (move || {
            value
                .read()
                .as_ref()
                .map(|value| typed(value, column.read().field_type, 1))
        })
        .into_any()
    }

    fn title(self, row: RowValue) -> String {
        let first = self
            .columns
            .read()
            .first()
            .and_then(|column| Some(table::cell(row.read().as_deref()?, &column.name)));
        text::shorten(
            &first
                .filter(|title| !title.trim().is_empty())
                .unwrap_or_else(|| "(untitled)".into()),
            80,
        )
    }

    fn selector(self, key: String, row: RowValue) -> AnyView {
        let key = StoredValue::new(key);
        let set = move |on: bool| {
            let Some(identity) = self.identity(&key.read_value()) else {
                return;
            };
            let mut selected = self.selected.write();
            selected.retain(|held| *held != identity);
            if on {
                selected.push(identity);
            }
        };
        let is_ticked = move || {
            self.identity(&key.read_value())
                .is_some_and(|identity| self.selected.read().contains(&identity))
        };
        when(
            move || self.selects(),
            move || {
                checkbox(
                    unseen(format!("Select {}", text::spelled_out(&self.title(row)))),
                    is_ticked,
                    set,
                )
            },
        )
    }

    fn overflows(self) -> bool {
        self.columns.read().len() > MAX_COLUMNS
    }

    fn all_fields(self, row: RowValue) -> AnyView {
        expander("All fields", move || {
            live(move || {
                row.read()
                    .as_deref()
                    .map(|row| json_view::fields(row, &self.panel.definition.read().fields))
            })
        })
    }

    fn facts(self, row: RowValue) -> AnyView {
        let line = move |name| {
            let column = self.column(name);
            fact(move || safe(&column.read().label), self.cell(row, column))
        };
        view! {
            <dl class="facts">{keyed(move || self.column_names(), line)}</dl>
            {when(move || self.overflows(), move || self.all_fields(row))}
        }
    }

    fn card(self, key: String) -> AnyView {
        let row = self.row(key.clone());
        view! { <div class="card">{self.selector(key, row)} {self.facts(row)}</div> }
    }
}

fn grid(table: Table) -> AnyView {
    let head = move |name: String| {
        let column = table.column(name);
        let descending = move || {
            table
                .sift
                .read()
                .order
                .as_ref()
                .filter(|(name, _)| *name == column.read().name)
                .map(|(_, descending)| *descending)
        };
        let direction = move || {
            descending().map(|descending| {
                if descending {
                    "descending"
                } else {
                    "ascending"
                }
            })
        };
        let sort = move |_| {
            let order = (column.read().name.clone(), descending() == Some(false));
            table.sift.write().order = Some(order);
        };
        let label = move || {
            let label = json_view::label(&Field::undeclared(&column.read().label));
            if table.panel.can(Capability::Sort) {
                view! {
                    <button class="quiet" on:click=sort>
                        {label}
                    </button>
                }
            } else {
                label
            }
        };
        view! { <th aria-sort=tidy(direction)>{live(label)}</th> }
    };
    let line = move |key: String| {
        let row = table.row(key.clone());
        let key = StoredValue::new(key);
        view! {
            <tr>
                {when(
                    move || table.selects(),
                    move || view! { <td>{table.selector(key.get_value(), row)}</td> },
                )}
                {keyed(
                    move || table.column_names(),
                    move |name| view! { <td>{table.cell(row, table.column(name))}</td> },
                )}
                {when(
                    move || table.overflows(),
                    move || view! { <td>{table.all_fields(row)}</td> },
                )}
            </tr>
        }
    };
    let extra_head = |label: &'static str| view! { <th>{unseen(label.into())}</th> };
    let grid = view! {
        <table>
            <thead>
                <tr>
                    {when(move || table.selects(), move || extra_head("Selected"))}
                    {keyed(move || table.column_names(), head)}
                    {when(move || table.overflows(), move || extra_head("More"))}
                </tr>
            </thead>
            <tbody>{keyed(move || table.keys(), line)}</tbody>
        </table>
    };
    sideways("columns", grid.into_any())
}

/// One lane for each value of the first enum field, and one for rows that have none of them.
fn kanban(table: Table) -> AnyView {
    let field = Memo::new(move |_| {
        let definition = table.panel.definition.read();
        let enums = || {
            definition
                .fields
                .iter()
                .filter(|field| field.field_type == Some(FieldType::Enum))
        };
        enums()
            .find(|field| table.columns.read().contains(field))
            .or(enums().next())
            .map(|field| field.name.clone())
            .unwrap_or_default()
    });
    let named = Memo::new(move |_| -> Vec<String> {
        let rows = table.all.read();
        let options = table.panel.options(&field.read());
        let values = table::values(&rows, &field.read(), &options);
        values
            .into_iter()
            .take(MAX_LANES)
            .map(Json::plain)
            .collect()
    });
    let in_lane = move |rows: Memo<Vec<Row>>, lane: &str| -> Vec<String> {
        let lane_of = |row: &Json| {
            Some(table::cell(row, &field.read()))
                .filter(|value| named.read().contains(value))
                .unwrap_or_default()
        };
        rows.read()
            .iter()
            .filter(|row| lane_of(&row.value) == lane)
            .map(|row| row.key.clone())
            .collect()
    };
    let lanes = move || {
        named
            .get()
            .into_iter()
            .chain((!in_lane(table.sifted, "").is_empty()).then(String::new))
            .collect()
    };
    let lane = move |name: String| {
        let title = safe(&text::shorten(
            if name.is_empty() { "Other" } else { &name },
            60,
        ));
        let name = StoredValue::new(name);
        let keys = Memo::new(move |_| in_lane(table.shown, &name.read_value()));
        let count = tidy(move || {
            match (
                keys.read().len(),
                in_lane(table.sifted, &name.read_value()).len(),
            ) {
                (here, all) if here < all => format!("{all}, {here} on this page"),
                (here, _) => here.to_string(),
            }
        });
        view! {
            <div class="lane">
                <h3>{title} " " <small>{count}</small></h3>
                {keyed(move || keys.get(), move |key| table.card(key))}
            </div>
        }
    };
    let board = view! { <div class="kanban">{keyed(lanes, lane)}</div> };
    sideways("lanes", board.into_any())
}

fn split_detail(table: Table) -> AnyView {
    let chosen = RwSignal::new(String::new());
    let open = Memo::new(move |_| {
        Some(chosen.get())
            .filter(|key| table.keys().contains(key))
            .or_else(|| table.keys().into_iter().next())
    });
    let item = move |key: String| {
        let row = table.row(key.clone());
        let key = StoredValue::new(key);
        let is_open = move || (open.read().as_ref() == Some(&*key.read_value())).then_some("true");
        view! {
            <li>
                {table.selector(key.get_value(), row)}
                <button
                    class="quiet"
                    aria-current=tidy(is_open)
                    on:click=move |_| chosen.set(key.get_value())
                >
                    {live(move || safe(&table.title(row)))}
                </button>
            </li>
        }
    };
    view! {
        <div class="split">
            <ul>{keyed(move || table.keys(), item)}</ul>
            <div tabindex="0">
                {keyed(
                    move || open.get().into_iter().collect(),
                    move |key| table.facts(table.row(key)),
                )}
            </div>
        </div>
    }
}
