//! The `export` capability.

use countersign_core::json::Json;
use countersign_core::protocol::definition::Capability;
use countersign_core::table;

use super::live_panel::LivePanel;
use super::table::Table;
use crate::platform::{browser, time};
use crate::prelude::*;
use crate::state::store::use_store;
use crate::ui::{Make, button, when};

/// The rows that pass the search and the filters, under all of the table's columns.
pub fn of_rows(rows: Table) -> AnyView {
    let csv = move || table::csv(&rows.sifted.read(), &rows.columns.read(), &time::iso);
    let json = move || {
        let listed = rows.sifted.read();
        Json::Array(listed.iter().map(|row| Json::clone(&row.value)).collect())
    };
    buttons(rows.panel, csv, json)
}

/// A flat state is one row of CSV.
pub fn of_state(panel: LivePanel) -> AnyView {
    let store = use_store();
    let state = move || {
        store
            .panel(&panel.address.read_value(), |panel| Some(panel.state()))
            .unwrap_or_default()
    };
    let csv = move || {
        let declared = &panel.definition.read().fields;
        let rows = table::rows(&Json::Array(vec![state()]), declared);
        table::csv(&rows, &table::columns(&rows, declared), &time::iso)
    };
    buttons(panel, csv, state)
}

fn buttons(
    panel: LivePanel,
    csv: impl Make<String> + Copy,
    json: impl Make<Json> + Copy,
) -> AnyView {
    let save = move |extension: &str, text: String| {
        browser::download_text(
            &format!("{}.{extension}", panel.address.read_value().d),
            &text,
        )
    };
    let buttons = move || {
        view! {
            {button("quiet", "Export CSV", move || save("csv", csv()))}
            {button("quiet", "Export JSON", move || save("json", json().to_string()))}
        }
    };
    when(move || panel.can(Capability::Export), buttons)
}
