//! A list of requests, with the open one beside it.

mod bulk;
mod detail;
mod export;
mod filters;

use countersign_core::search::Search;
use countersign_core::text;

use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::dialogs::{Dialog, use_dialogs};
use crate::state::navigation::use_navigation;
use crate::state::selection::{MAX_SELECTED, use_selection};
use crate::state::store::{Topic, use_store};
use crate::ui::{button, keyed, soon, when};
use crate::views::parts::{Nothing, ReceiptPicker, RequestList, empty, link, screen_bar};
use detail::RequestDetail;

pub use bulk::Bulk;

use export::Exports;
use filters::Filters;

#[component]
pub fn Inbox(decided: bool) -> impl IntoView {
    let navigation = use_navigation();
    let account = use_account();
    let store = use_store();
    let search = Memo::new(move |_| {
        let with_own_inbox = account.with_own_inbox().filter(|_| !decided);
        filters::search(&navigation.get(), account.get(), with_own_inbox)
    });
    let found = Memo::new(move |_| {
        store.read(
            &[Topic::Requests, Topic::Names, Topic::Definitions],
            |fold| {
                if decided {
                    search.read().run(fold, &mut fold.history())
                } else {
                    search
                        .read()
                        .run(fold, &mut fold.pending().chain(fold.just_expired()))
                }
            },
        )
    });
    let hidden = move || {
        view! {
            <p class="hidden-count">
                {move || {
                    let only_needs = Search {
                        needs: search.read().needs,
                        order: search.read().order,
                        ..Search::default()
                    };
                    let cause = if search.get() == only_needs {
                        "waiting for others"
                    } else {
                        "hidden by filters"
                    };
                    format!("{} {cause}. ", text::count(found.read().hidden, "request"))
                }} {link("", filters::cleared, "Show all")}
            </p>
        }
    };
    let nothing = if decided {
        Nothing::DECIDED
    } else {
        Nothing::WAITING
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
    let count = move || {
        let total = found.read().ids.len() + found.read().hidden;
        match total {
            0 => String::new(),
            _ if decided => text::count(total, "request"),
            _ => format!(
                "{} waiting",
                text::grouped(
                    &store
                        .read(&[Topic::Requests], |fold| fold.figures().pending)
                        .to_string()
                )
            ),
        }
    };
    let bar = view! { <span class="muted">{count}</span> };
    let tools = if decided {
        view! {
            <div class="list-tools">
                <Exports found search />
                <ReceiptPicker />
            </div>
        }
    } else {
        view! {
            <div class="list-tools selection">
                <SelectionTools />
            </div>
        }
    };
    let open = move || navigation.request.get().into_iter().collect();
    let hint = move || {
        if navigation.param("request").is_empty() {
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
                {screen_bar(if decided { "Decided" } else { "Inbox" }, bar)}
                <Filters decided />
                {soon(list)}
                {tools}
            </section>
            {keyed(open, |id| view! { <RequestDetail id /> })}
            {when(
                move || navigation.request.get().is_none(),
                move || {
                    view! {
                        <p
                            class="empty unopened"
                            class:mistaken=move || !navigation.param("request").is_empty()
                        >
                            {hint}
                            <small>
                                <kbd>"j"</kbd>
                                " opens the next one, and "
                                <kbd>"?"</kbd>
                                " lists the keys."
                            </small>
                        </p>
                    }
                },
            )}
        </div>
    }
}

#[component]
fn SelectionTools() -> impl IntoView {
    let selection = use_selection();
    let account = use_account();
    let dialogs = use_dialogs();
    let selected = selection.selected;
    let select_all = move || selection.select_all();
    move || {
        let listed = selection.listed.read().len();
        account
            .approver()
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
                        "",
                        &format!("Review {count} selected…"),
                        move || dialogs.open.set(Some(Dialog::Bulk)),
                    )}
                },
            })
    }
}
