//! Buttons and inputs.

use countersign_core::text;
use leptos::ev::{KeyboardEvent, MouseEvent};

use super::flow::{Make, live};
use super::icon::{Icon, icon};
use super::text::capitalized;
use crate::prelude::*;

/// The second click of a double click may land on whatever has taken the first one's place.
pub fn is_first_click(event: &MouseEvent) -> bool {
    event.detail() < 2
}

/// Ctrl+Enter, or ⌘+Enter.
pub fn is_signing_chord(event: &KeyboardEvent) -> bool {
    event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) && !event.repeat()
}

pub fn button(class: &'static str, label: &str, act: impl Fn() + 'static) -> AnyView {
    any_button(None, class, label.to_owned(), Box::new(act))
}

/// A button with a `data-action`, which host sites and their tests rely on.
pub fn action_button(
    action: &'static str,
    class: &'static str,
    label: &str,
    act: impl Fn() + 'static,
) -> AnyView {
    any_button(Some(action), class, label.to_owned(), Box::new(act))
}

fn any_button(
    action: Option<&'static str>,
    class: &'static str,
    label: String,
    act: Box<dyn Fn()>,
) -> AnyView {
    let click = move |event| {
        if is_first_click(&event) {
            act()
        }
    };
    view! {
        <button type="button" class=class data-action=action on:click=click>
            {label}
        </button>
    }
}

/// A button that shows only an icon.
pub fn icon_button(sign: Icon, name: &'static str, act: impl Fn(MouseEvent) + 'static) -> AnyView {
    fn erased(sign: Icon, name: &'static str, act: Box<dyn Fn(MouseEvent)>) -> AnyView {
        view! {
            <button type="button" class="quiet square" aria-label=name title=name on:click=act>
                {icon(sign)}
            </button>
        }
    }
    erased(sign, name, Box::new(act))
}

pub fn checkbox(label: AnyView, is_on: impl Make<bool>, set: impl Fn(bool) + 'static) -> AnyView {
    fn erased(label: AnyView, is_on: Box<dyn Make<bool>>, set: Box<dyn Fn(bool)>) -> AnyView {
        view! {
            <label class="check">
                <input
                    type="checkbox"
                    prop:checked=tidy(is_on)
                    on:change=move |event| set(event_target_checked(&event))
                />
                {label}
            </label>
        }
    }
    erased(label, Box::new(is_on), Box::new(set))
}

pub type Options = Vec<(String, String)>;

/// A menu of `(value, label)`. Its first option, with no value, carries its name.
pub fn menu(
    name: &str,
    options: impl Make<Options>,
    chosen: impl Make<String>,
    choose: impl Fn(String) + 'static,
) -> AnyView {
    menu_for_edit(name, None, options, chosen, choose)
}

/// The same, with the hook `data-edit` if a `field` is given.
pub(super) fn menu_for_edit(
    name: &str,
    field: Option<String>,
    options: impl Make<Options>,
    chosen: impl Make<String>,
    choose: impl Fn(String) + 'static,
) -> AnyView {
    fn erased(
        name: String,
        field: Option<String>,
        options: Memo<Options>,
        chosen: Memo<String>,
        choose: Box<dyn Fn(String)>,
    ) -> AnyView {
        let option = move |(value, label): (String, String)| {
            let own = value.clone();
            view! {
                <option value=value prop:selected=move || *chosen.read() == own>
                    {text::spelled_out(&label)}
                </option>
            }
        };
        let all = {
            let name = name.clone();
            move || {
                [(String::new(), name.clone())]
                    .into_iter()
                    .chain(options.get())
                    .map(option)
                    .collect_view()
            }
        };
        let class = move || if chosen.read().is_empty() { "" } else { "set" };
        view! {
            <select
                aria-label=name
                data-edit=field
                class=class
                on:change=move |event| choose(event_target_value(&event))
            >
                {live(all)}
            </select>
        }
    }
    erased(
        text::spelled_out(name),
        field,
        Memo::new(move |_| options()),
        Memo::new(move |_| chosen()),
        Box::new(choose),
    )
}

pub fn same_words(words: &[&str]) -> Options {
    words
        .iter()
        .map(|word| ((*word).to_owned(), capitalized(word)))
        .collect()
}

pub fn search_box(
    name: &'static str,
    words: impl Make<String>,
    set: impl Fn(String) + 'static,
) -> AnyView {
    fn erased(
        name: &'static str,
        words: Box<dyn Make<String>>,
        set: Box<dyn Fn(String)>,
    ) -> AnyView {
        view! {
            <label class="search">
                {icon(Icon::Search)}
                <input
                    type="search"
                    aria-label=name
                    placeholder=name
                    prop:value=words
                    on:input=move |event| set(event_target_value(&event))
                />
            </label>
        }
    }
    erased(name, Box::new(words), Box::new(set))
}

/// A text box with a visible label.
pub fn text_box(label: &str, hint: &str, value: RwSignal<String>) -> AnyView {
    any_text_box(label, hint, value, false)
}

/// The box for a person's own name, which has the hook `data-name`.
pub fn name_box(value: RwSignal<String>) -> AnyView {
    any_text_box("Your name", "", value, true)
}

fn any_text_box(label: &str, hint: &str, value: RwSignal<String>, is_name: bool) -> AnyView {
    view! {
        <label class="field">
            <span>{label.to_owned()}</span>
            <input
                placeholder=hint.to_owned()
                data-name=is_name
                autocomplete=if is_name { "name" } else { "off" }
                spellcheck="false"
                prop:value=move || value.get()
                on:input=move |event| value.set(event_target_value(&event))
            />
        </label>
    }
}

/// A menu that always has one of its `(value, label)` chosen, with a visible label.
pub fn choice(label: &str, options: Options, value: RwSignal<String>) -> AnyView {
    let option = move |(own, words): (String, String)| {
        let is_chosen = *value.read_untracked() == own;
        view! {
            <option value=own selected=is_chosen>
                {text::spelled_out(&words)}
            </option>
        }
    };
    view! {
        <label class="field">
            <span>{label.to_owned()}</span>
            <select on:change=move |event| {
                value.set(event_target_value(&event))
            }>{options.into_iter().map(option).collect::<Vec<_>>()}</select>
        </label>
    }
}
