//! Buttons and inputs.

use countersign_core::text;
use countersign_reactive::{memo, tidy};
use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::prelude::*;

use super::flow::{Make, live};
use super::icon::{Icon, icon};
use super::text::capitalized;

/// The second click of a double click may land on whatever has taken the first one's place.
pub fn is_first_click(event: &MouseEvent) -> bool {
    event.detail() < 2
}

/// Ctrl+Enter, or ⌘+Enter.
pub fn is_signing_chord(event: &KeyboardEvent) -> bool {
    event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) && !event.repeat()
}

pub fn button(class: &'static str, label: &str, act: impl Fn() + 'static) -> AnyView {
    fn erased(class: &'static str, label: String, act: Box<dyn Fn()>) -> AnyView {
        view! {
            <button
                type="button"
                class=class
                on:click=move |event| {
                    if is_first_click(&event) {
                        act()
                    }
                }
            >
                {label}
            </button>
        }
        .into_any()
    }
    erased(class, label.to_owned(), Box::new(act))
}

/// A button that shows only an icon.
pub fn icon_button(sign: Icon, name: &'static str, act: impl Fn(MouseEvent) + 'static) -> AnyView {
    fn erased(sign: Icon, name: &'static str, act: Box<dyn Fn(MouseEvent)>) -> AnyView {
        view! {
            <button type="button" class="quiet square" aria-label=name title=name on:click=act>
                {icon(sign)}
            </button>
        }
        .into_any()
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
        .into_any()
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
    fn erased(
        name: String,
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
                class=class
                on:change=move |event| choose(event_target_value(&event))
            >
                {live(all)}
            </select>
        }
        .into_any()
    }
    erased(
        text::spelled_out(name),
        memo(move |_| options()),
        memo(move |_| chosen()),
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
        .into_any()
    }
    erased(name, Box::new(words), Box::new(set))
}

/// A text box with a visible label.
pub fn text_box(label: &str, hint: &str, value: RwSignal<String>) -> AnyView {
    view! {
        <label class="field">
            <span>{label.to_owned()}</span>
            <input
                placeholder=hint.to_owned()
                autocomplete="off"
                spellcheck="false"
                prop:value=move || value.get()
                on:input=move |event| value.set(event_target_value(&event))
            />
        </label>
    }
    .into_any()
}
