//! The `export` capability.

use countersign_core::json::Json;
use countersign_core::protocol::definition::Capability;
use countersign_core::table;
use leptos::prelude::*;

use super::live_panel::LivePanel;
use crate::platform::browser;
use crate::ui::{Make, button, when};

/// `data` gives an array of rows, or a flat state, which is one row of CSV.
pub fn exports(panel: LivePanel, data: impl Make<Json> + Copy) -> AnyView {
    let save = move |extension: &str, text: String| {
        browser::download_text(
            &format!("{}.{extension}", panel.address.read_value().d),
            &text,
        )
    };
    let csv = move |data: Json| {
        let array = if data.is_object() {
            Json::Array(vec![data])
        } else {
            data
        };
        let fields = &panel.definition.read().fields;
        table::csv(&table::rows(&array, fields), fields)
    };
    let buttons = move || {
        view! {
            {button("quiet", "Export CSV", move || save("csv", csv(data())))}
            {button("quiet", "Export JSON", move || save("json", data().to_string()))}
        }
    };
    when(move || panel.can(Capability::Export), buttons)
}
