//! Agents' panels: as cards, and one in full.

mod buttons;
mod chat;
mod export;
mod form;
mod layouts;
mod live_panel;
mod press_draft;
mod preview;
mod requests;
mod rows;
mod table;
mod values;

use countersign_core::fold::Fold;
use countersign_core::json::Json;
use countersign_core::protocol::Address;
use countersign_core::protocol::definition::Schema;
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::{Seconds, text};

use crate::platform::time;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::navigation::use_navigation;
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, badge, icon, keyed, live, long, note, pages, safe, slice, when};
use crate::views::parts::{Nothing, agent_down, agent_mark, empty, link, name, per_account};
use live_panel::LivePanel;
use press_draft::PressDraft;

/// A panel looks stale once it has been silent for this many times its `refresh_secs`.
const STALE_AFTER: Seconds = 4;
/// About how many elements a page of cards may have, and what a card and each of its values add.
const ELEMENTS: usize = 1700;
const ELEMENTS_PER_CARD: usize = 16;
const ELEMENTS_PER_VALUE: usize = 6;
const ELEMENTS_PER_PREVIEW: usize = 40;

/// With a `limit`, the first few. Without, all of them, in pages.
#[component]
pub fn PanelCards(#[prop(optional)] limit: Option<usize>) -> impl IntoView {
    let store = use_store();
    let addresses = Memo::new(move |_| {
        store.read(&[Topic::Definitions], |fold| {
            fold.panels()
                .map(|panel| panel.address.to_string())
                .collect::<Vec<_>>()
        })
    });
    let page_size = Memo::new(move |_| {
        store.now.track();
        limit.unwrap_or_else(|| store.read(&[Topic::Definitions], cards_that_fit))
    });
    let card = |address: String| {
        Address::parse(&address)
            .and_then(|address| LivePanel::new(address, false))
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
        {when(move || addresses.read().is_empty(), || empty(Nothing::PANELS))}
    }
}

/// In coarse steps, since a change draws every card again.
fn cards_that_fit(fold: &Fold) -> usize {
    let weights: Vec<usize> = fold
        .panels()
        .map(|panel| {
            let weight = |key: &str| match panel.value(key) {
                Some(value) if !value.is_scalar() => ELEMENTS_PER_PREVIEW,
                _ => ELEMENTS_PER_VALUE,
            };
            let keys = panel.keys().into_iter().take(values::ON_A_CARD);
            ELEMENTS_PER_CARD + keys.map(weight).sum::<usize>()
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
    let navigation = use_navigation();
    let store = use_store();
    let found = Memo::new(move |_| {
        navigation
            .get()
            .panel()
            .filter(|address| {
                store.read(&[Topic::Definitions], |fold| fold.panel(address).is_some())
            })
            .map(|address| address.to_string())
    });
    let full = |address: String| {
        Address::parse(&address)
            .and_then(|address| LivePanel::new(address, true))
            .map(agent_panel)
            .into_any()
    };
    view! {
        <header class="screen-bar">
            {link(
                "button quiet",
                |route| route.only("view", "panels"),
                (icon(Icon::Back), "All panels"),
            )}
        </header>
        <div class="sheet">
            {keyed(move || found.get().into_iter().collect(), full)}
            {when(move || found.read().is_none(), || empty(Nothing::SUCH_PANEL))}
        </div>
    }
}

fn agent_panel(panel: LivePanel) -> AnyView {
    let store = use_store();
    let address = panel.address.read_value().to_string();
    let agent = panel.address.read_value().author;
    let changed_at = Memo::new(move |_| {
        store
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
        patience > 0 && store.now.get() > changed_at.get().saturating_add(patience)
    });
    let byline = move || {
        let definition = panel.definition.read();
        let version = if panel.in_full {
            format!(
                " · version {}",
                text::spelled_out(&text::shorten(&definition.version, 20))
            )
        } else {
            String::new()
        };
        format!(
            "{version} · {}changed {}",
            if stale.get() { "stale: " } else { "" },
            time::ago(changed_at.get(), store.now.get())
        )
    };
    let down = Memo::new(move |_| store.read(&[Topic::Agents], |fold| fold.status(&agent)));
    let warning = move || match down.get() {
        (status @ (AgentStatus::Crashed | AgentStatus::Stopped), Some(at)) => {
            Some(note("warning", agent_down(status, at)))
        }
        _ => None,
    };
    let is_revoked = move || store.read(&[Topic::Agents], |fold| fold.is_revoked(&agent));
    let contents = move || {
        let draft = PressDraft::default();
        view! {
            {body(panel, draft)}
            {buttons::buttons(panel, draft)}
        }
    };
    view! {
        <section
            class=if panel.in_full { "panel full" } else { "panel card" }
            class:stale=move || stale.get()
            data-panel=address
        >
            {live(move || heading(panel))}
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
}

fn heading(panel: LivePanel) -> AnyView {
    let definition = panel.definition.read();
    let address = panel.address.read_value().to_string();
    let title = safe(&text::shorten(&definition.title, 200));
    let title = if panel.in_full {
        view! { <h2>{title}</h2> }
    } else {
        view! { <h3>{link("", move |route| route.only("panel", &address), title)}</h3> }
    };
    let flawed = (!definition.flaws.is_empty()).then(|| {
        link(
            "",
            |route| route.only("view", "problems"),
            badge("warning", "flawed definition"),
        )
    });
    view! {
        <header>{agent_mark(panel.address.read_value().author)} {title} {flawed}</header>
        {(!definition.description.is_empty())
            .then(|| view! { <p>{long(&definition.description)}</p> })}
    }
}

fn body(panel: LivePanel, draft: PressDraft) -> AnyView {
    if !panel.in_full {
        let choice_lists = Memo::new(move |_| {
            let keys = panel.keys.get().into_iter();
            keys.filter(|key| panel.field_with_options(key).is_some())
                .collect()
        });
        return values::values(panel, choice_lists);
    }
    let has_chat = Memo::new(move |_| {
        panel.is(Schema::ChatBridge)
            && panel
                .value(chat::MESSAGES)
                .is_some_and(|messages| matches!(*messages, Json::Array(_)))
    });
    let rows_key = Memo::new(move |last: Option<&Option<String>>| {
        rows::key_of_rows(panel, has_chat.get(), last.and_then(Option::as_ref))
    });
    let has_form =
        Memo::new(move |_| panel.is(Schema::ConfigForm) && use_account().approver().is_some());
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
            .chain(has_chat.get().then(|| chat::MESSAGES.to_owned()))
            .chain(in_form)
            .collect()
    });
    view! {
        {when(move || has_form.get(), move || form::form(panel, draft))}
        {values::values(panel, shown_elsewhere)}
        {when(
            move || rows_key.read().is_none(),
            move || view! { <div class="filters">{export::of_state(panel)}</div> },
        )}
        {keyed(
            move || rows_key.get().into_iter().collect(),
            move |key| rows::rows(panel, key, draft),
        )}
        {when(move || panel.is(Schema::ActionInbox), move || requests::pending_requests(panel))}
        {when(move || panel.is(Schema::ChatBridge), move || chat::transcript(panel, has_chat))}
        {when(
            move || panel.is(Schema::ChatBridge) && use_account().approver().is_some(),
            move || chat::reply_box(panel, draft),
        )}
    }
}
