//! Agents' panels: as cards, and one in full.

mod buttons;
mod chat;
mod export;
mod form;
mod layouts;
mod outgoing;
mod requests;
mod rows;
mod values;

use std::sync::Arc;

use countersign_core::fold::Fold;
use countersign_core::json::Json;
use countersign_core::protocol::Address;
use countersign_core::protocol::definition::{Capability, Definition, Schema};
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::{Seconds, text};
use leptos::prelude::*;

use super::bits::{badge, empty, keyed, link, live, note, pages, per_account, slice, when};
use super::request::agent_down;
use super::text::{long, name, safe};
use crate::app::app;
use crate::store::Topic;
use crate::time;
use outgoing::Outgoing;

/// A panel looks stale once it has been silent for this many times its `refresh_secs`.
const STALE_AFTER: Seconds = 4;
/// About how many elements a page of cards may have, and what a card and each of its values add.
const ELEMENTS: usize = 1700;
const ELEMENTS_PER_CARD: usize = 16;
const ELEMENTS_PER_VALUE: usize = 6;

/// One panel's parts. Each memo wakes only the views of what has changed.
#[derive(Clone, Copy)]
struct Live {
    address: StoredValue<Address>,
    definition: Memo<Arc<Definition>>,
    keys: Memo<Vec<String>>,
    /// Shown on its own page, and not as a card.
    in_full: bool,
}

impl Live {
    fn new(address: Address, in_full: bool) -> Option<Self> {
        let store = &app().store;
        let first = store.peek(|fold| fold.panel(&address)?.definition().cloned())?;
        let address = StoredValue::new(address);
        let definition = Memo::new(move |_| {
            store
                .panel(&address.read_value(), |panel| panel.definition().cloned())
                .unwrap_or_else(|| first.clone())
        });
        let keys = Memo::new(move |_| {
            store
                .panel(&address.read_value(), |panel| {
                    Some(panel.keys().into_iter().map(str::to_owned).collect())
                })
                .unwrap_or_default()
        });
        Some(Self {
            address,
            definition,
            keys,
            in_full,
        })
    }

    fn value(self, key: &str) -> Option<Arc<Json>> {
        app().store.panel(&self.address.read_value(), |panel| {
            panel.value(key).cloned()
        })
    }

    fn is(self, schema: Schema) -> bool {
        self.definition.read().schema == Some(schema)
    }

    fn can(self, capability: Capability) -> bool {
        self.definition.read().can(capability)
    }

    /// Names one of the panel's text boxes, for keeping what this account types in it.
    fn box_name(self, part: &str) -> String {
        let account = app()
            .account
            .get_untracked()
            .map(|key| key.to_hex())
            .unwrap_or_default();
        format!("{part} of {} by {account}", *self.address.read_value())
    }

    /// An enum's values, where the state lists them.
    fn options(self, field: &str) -> Vec<Json> {
        self.value(&format!("{field}_options"))
            .map(|options| {
                options
                    .items()
                    .iter()
                    .filter(|option| option.is_scalar())
                    .take(100)
                    .cloned()
                    .collect()
            })
            .unwrap_or_default()
    }
}

/// With a `limit`, the first few. Without, all of them, in pages.
#[component]
pub fn PanelCards(#[prop(optional)] limit: Option<usize>) -> impl IntoView {
    let app = app();
    let addresses = Memo::new(move |_| {
        app.store.read(&[Topic::Definitions], |fold| {
            fold.panels()
                .map(|panel| panel.address.to_string())
                .collect::<Vec<_>>()
        })
    });
    let page_size = Memo::new(move |_| {
        app.store.now.track();
        limit.unwrap_or_else(|| app.store.read(&[Topic::Definitions], cards_that_fit))
    });
    let card = |address: String| {
        Address::parse(&address)
            .and_then(|address| Live::new(address, false))
            .map(agent_panel)
            .into_any()
    };
    view! {
        {live(move || {
            let (range, controls) = pages(page_size.get(), move || addresses.read().len());
            view! {
                <div class="cards">
                    {keyed(move || slice(&addresses.read(), range.get()).to_vec(), card)}
                </div>
                {controls}
            }
        })}
        {when(move || addresses.read().is_empty(), || empty("No agent has published a panel."))}
    }
}

/// In coarse steps, since a change draws every card again.
fn cards_that_fit(fold: &Fold) -> usize {
    let weights: Vec<usize> = fold
        .panels()
        .map(|panel| {
            ELEMENTS_PER_CARD + ELEMENTS_PER_VALUE * panel.keys().len().min(values::ON_A_CARD)
        })
        .collect();
    let fits = |size: &usize| {
        weights
            .chunks(*size)
            .all(|page| page.iter().sum::<usize>() <= ELEMENTS)
    };
    [60, 50, 24].into_iter().find(fits).unwrap_or(12)
}

#[component]
pub fn PanelPage() -> impl IntoView {
    let app = app();
    let found = Memo::new(move |_| {
        app.route
            .get()
            .panel()
            .filter(|address| {
                app.store
                    .read(&[Topic::Definitions], |fold| fold.panel(address).is_some())
            })
            .map(|address| address.to_string())
    });
    let full = |address: String| {
        Address::parse(&address)
            .and_then(|address| Live::new(address, true))
            .map(agent_panel)
            .into_any()
    };
    view! {
        <div class="sheet wide">
            {link("", |route| route.only("view", "panels"), "← All panels")}
            {keyed(move || found.get().into_iter().collect(), full)}
            {when(
                move || found.read().is_none(),
                || empty("There is no such panel. Its agent may have retired it."),
            )}
        </div>
    }
}

fn agent_panel(panel: Live) -> AnyView {
    let app = app();
    let address = panel.address.read_value().to_string();
    let agent = panel.address.read_value().author;
    let changed_at = Memo::new(move |_| {
        app.store
            .panel(&panel.address.read_value(), |panel| {
                Some(panel.changed_at())
            })
            .unwrap_or(0)
    });
    let stale = Memo::new(move |_| {
        let patience = panel
            .definition
            .read()
            .refresh_secs
            .saturating_mul(STALE_AFTER);
        patience > 0 && app.store.now.get() > changed_at.get().saturating_add(patience)
    });
    let byline = move || {
        let definition = panel.definition.read();
        let counts = format!(
            "{}, {}",
            text::count(definition.fields.len(), "field"),
            text::count(definition.actions.len(), "action")
        );
        let version = if panel.in_full {
            format!(
                " · version {}",
                text::spelled_out(&text::shorten(&definition.version, 20))
            )
        } else {
            String::new()
        };
        format!(
            " · {counts}{version} · {}changed {}",
            if stale.get() { "stale: " } else { "" },
            time::ago(changed_at.get(), app.store.now.get())
        )
    };
    let down = Memo::new(move |_| app.store.read(&[Topic::Agents], |fold| fold.status(&agent)));
    let warning = move || match down.get() {
        (status @ (AgentStatus::Crashed | AgentStatus::Stopped), Some(at)) => {
            Some(note("warning", agent_down(status, at)))
        }
        _ => None,
    };
    let is_revoked = move || {
        app.store
            .read(&[Topic::Agents], |fold| fold.is_revoked(&agent))
    };
    let contents = move || {
        let outgoing = Outgoing::default();
        view! {
            {body(panel, outgoing)}
            {buttons::buttons(panel, outgoing)}
        }
    };
    view! {
        <section
            class=if panel.in_full { "panel full" } else { "panel card" }
            class:stale=move || stale.get()
            data-panel=address
        >
            {move || heading(panel)}
            <small>{name(agent)} {byline}</small>
            {live(warning)}
            {when(
                is_revoked,
                || note(
                    "warning",
                    "This agent is revoked. The panel is as it left it, and its buttons are off.",
                ),
            )}
            {per_account(contents)}
        </section>
    }
    .into_any()
}

fn heading(panel: Live) -> AnyView {
    let definition = panel.definition.read();
    let address = panel.address.read_value().to_string();
    let title = safe(&text::shorten(&definition.title, 200));
    let title = if panel.in_full {
        view! { <h2>{title}</h2> }.into_any()
    } else {
        view! { <h3>{link("", move |route| route.only("panel", &address), title)}</h3> }.into_any()
    };
    let flawed = (!definition.flaws.is_empty()).then(|| {
        link(
            "",
            |route| route.only("view", "problems"),
            badge("warning", "flawed definition"),
        )
    });
    view! {
        <header>
            {title} {flawed} {badge("", definition.schema.map_or("plain", Schema::word))}
        </header>
        {(!definition.description.is_empty())
            .then(|| view! { <p>{long(&definition.description)}</p> })}
    }
    .into_any()
}

fn body(panel: Live, outgoing: Outgoing) -> AnyView {
    if !panel.in_full {
        return values::values(panel, Memo::new(|_| Vec::new()));
    }
    let has_chat = Memo::new(move |_| {
        panel.is(Schema::ChatBridge)
            && panel
                .value("messages")
                .is_some_and(|messages| matches!(*messages, Json::Array(_)))
    });
    let rows_key = Memo::new(move |last: Option<&Option<String>>| {
        rows::key_of_rows(panel, has_chat.get(), last.and_then(Option::as_ref))
    });
    let state = move || {
        app()
            .store
            .panel(&panel.address.read_value(), |panel| Some(panel.state()))
            .unwrap_or_default()
    };
    let has_form = Memo::new(move |_| panel.is(Schema::ConfigForm) && app().admin().is_some());
    let shown_elsewhere = Memo::new(move |_| {
        let in_form = if has_form.get() {
            form::fields(panel)
                .into_iter()
                .map(|field| field.name)
                .collect()
        } else {
            Vec::new()
        };
        rows_key
            .get()
            .into_iter()
            .chain(has_chat.get().then(|| "messages".to_owned()))
            .chain(in_form)
            .collect()
    });
    view! {
        {when(move || has_form.get(), move || form::form(panel, outgoing))}
        {values::values(panel, shown_elsewhere)}
        {when(
            move || rows_key.read().is_none(),
            move || view! { <div class="filters">{export::exports(panel, state)}</div> },
        )}
        {keyed(
            move || rows_key.get().into_iter().collect(),
            move |key| rows::rows(panel, key, outgoing),
        )}
        {when(move || panel.is(Schema::ActionInbox), move || requests::pending_requests(panel))}
        {when(move || has_chat.get(), move || chat::transcript(panel))}
        {when(
            move || panel.is(Schema::ChatBridge) && app().admin().is_some(),
            move || chat::reply_box(panel, outgoing),
        )}
    }
    .into_any()
}
