//! A list of requests, with the open one beside it.

mod bulk;
mod export;
mod filters;
mod list;
mod pending_action;

use countersign_core::text;
use leptos::prelude::*;

pub use bulk::Bulk;
pub use filters::{address_menu, agent_options};
pub use list::RequestList;

use super::bits::{button, empty, keyed, link, soon, when};
use super::request::RequestDetail;
use super::shell::ReceiptPicker;
use crate::app::app;
use crate::desk::{Dialog, MAX_SELECTED};
use crate::store::Topic;
use export::Exports;
use filters::Filters;

#[component]
pub fn Inbox(decided: bool) -> impl IntoView {
    let app = app();
    let search = Memo::new(move |_| filters::search(&app.route.get(), app.account.get()));
    let found = Memo::new(move |_| {
        app.store.read(
            &[Topic::Requests, Topic::Names, Topic::Definitions],
            |fold| match decided {
                true => search.read().run(fold, &mut fold.history()),
                false => search
                    .read()
                    .run(fold, &mut fold.pending().chain(fold.just_expired())),
            },
        )
    });
    let hidden = move || {
        view! {
            <p class="hidden-count">
                {move || {
                    format!("{} hidden by filters. ", text::count(found.read().hidden, "request"))
                }} {link("", filters::cleared, "Show all")}
            </p>
        }
    };
    let nothing = if decided {
        "Nothing has been decided yet."
    } else {
        "Nothing is waiting for a decision."
    };
    let list = move || {
        view! {
            {when(move || found.read().hidden > 0, hidden)}
            <RequestList found search />
            {when(
                move || found.read().ids.is_empty() && found.read().hidden == 0,
                move || empty(nothing),
            )}
        }
    };
    let tools = if decided {
        view! {
            <Exports found />
            <ReceiptPicker />
        }
        .into_any()
    } else {
        view! { <Selection /> }.into_any()
    };
    let open = move || app.route.request.get().into_iter().collect();
    let hint = move || {
        if app.route.param("request").is_empty() {
            "Open a request to read it."
        } else {
            "This address does not name a request."
        }
    };
    view! {
        <div class="inbox">
            <section
                class="listing"
                aria-label=if decided { "Decided requests" } else { "Pending requests" }
            >
                <Filters decided />
                {soon(list)}
                <div class="list-tools">{tools}</div>
            </section>
            {keyed(open, |id| view! { <RequestDetail id /> }.into_any())}
            {when(
                move || app.route.request.get().is_none(),
                move || {
                    view! {
                        <p class="empty unopened">
                            {hint} <br /> <small>"Press ? for the keys."</small>
                        </p>
                    }
                },
            )}
        </div>
    }
}

#[component]
fn Selection() -> impl IntoView {
    let app = app();
    let selected = app.desk.selected;
    let select_all = move || {
        selected.set(
            app.desk
                .listed
                .read()
                .iter()
                .take(MAX_SELECTED)
                .copied()
                .collect(),
        )
    };
    move || {
        let listed = app.desk.listed.read().len();
        app.admin()
            .filter(|_| listed > 0)
            .map(|_| match selected.read().len() {
                0 if listed > MAX_SELECTED => button(
                    "quiet",
                    &format!("Select the first {MAX_SELECTED}"),
                    select_all,
                ),
                0 => button("quiet", "Select all", select_all),
                count => view! {
                    {button("quiet", "Select none", move || selected.set(Vec::new()))}
                    {button(
                        "primary",
                        &format!("Review {count} selected…"),
                        move || app.desk.dialog.set(Some(Dialog::Bulk)),
                    )}
                }
                .into_any(),
            })
    }
}
