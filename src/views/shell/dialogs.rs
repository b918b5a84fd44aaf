//! The one modal dialog, and what it can hold.

use leptos::html;

use super::keyboard::KEYS;
use super::preferences::Preferences;
use crate::prelude::*;
use crate::state::dialogs::{Dialog, use_dialogs};
use crate::ui::{button, fact, keyed};
use crate::views::inbox::Bulk;
use crate::views::parts::ReceiptCheck;
use crate::views::team::{person_form, rule_form};

fn title(dialog: Dialog) -> &'static str {
    match dialog {
        Dialog::Help => "Keys",
        Dialog::Preferences => "Preferences and connection",
        Dialog::Bulk => "Decide in bulk",
        Dialog::Receipt => "Receipt check",
        Dialog::Person => "Change the team",
        Dialog::Rule => "Who must approve",
    }
}

#[component]
pub fn Dialogs() -> impl IntoView {
    let open = use_dialogs().open;
    keyed(
        move || {
            open.get()
                .map(|dialog| title(dialog).to_owned())
                .into_iter()
                .collect()
        },
        move |_| open.get().map(modal).into_any(),
    )
}

fn modal(dialog: Dialog) -> AnyView {
    let open = use_dialogs().open;
    let element = NodeRef::<html::Dialog>::new();
    effect(move || {
        if let Some(element) = element.get() {
            let _ = element.show_modal();
        }
    });
    let close = move || {
        if let Some(element) = element.get() {
            element.close();
        }
    };
    let content = match dialog {
        Dialog::Help => view! {
            <dl class="facts">
                {KEYS
                    .map(|(keys, does)| fact(view! { <kbd>{keys}</kbd> }, does))
                    .into_iter()
                    .collect_view()}
            </dl>
        },
        Dialog::Preferences => view! { <Preferences /> },
        Dialog::Bulk => view! { <Bulk /> },
        Dialog::Receipt => view! { <ReceiptCheck /> },
        Dialog::Person => person_form(),
        Dialog::Rule => rule_form(),
    };
    view! {
        <dialog
            node_ref=element
            aria-label=title(dialog)
            on:close=move |_: web_sys::Event| {
                open.update(|open| _ = open.take_if(|open| *open == dialog))
            }
        >
            <header>
                <h2>{title(dialog)}</h2>
                {button("quiet", "Close", close)}
            </header>
            {content}
        </dialog>
    }
}
