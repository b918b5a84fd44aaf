//! One menu for all of a list's filters, and a chip for each that is in force. The address holds them.

use std::sync::Arc;

use countersign_core::text;
use leptos::html;

use crate::prelude::*;
use crate::state::navigation::use_navigation;
use crate::ui::{Icon, Make, Options, icon, live, popup, unseen};

const LABEL_CHARS: usize = 40;

/// One thing to filter or sort by.
#[derive(Clone)]
pub struct Choice {
    name: &'static str,
    /// Its key in the address.
    key: &'static str,
    /// Nothing for a day.
    options: Option<Arc<dyn Make<Options>>>,
}

impl Choice {
    pub fn among(name: &'static str, key: &'static str, options: impl Make<Options>) -> Self {
        Self {
            name,
            key,
            options: Some(Arc::new(options)),
        }
    }

    pub fn day(name: &'static str, key: &'static str) -> Self {
        Self {
            name,
            key,
            options: None,
        }
    }

    fn label_of(&self, value: &str) -> String {
        let options = self
            .options
            .as_ref()
            .map(|options| options())
            .unwrap_or_default();
        let listed = options.iter().find(|(each, _)| each == value);
        plain_label(listed.map_or(value, |(_, label)| label))
    }
}

fn plain_label(written: &str) -> String {
    text::spelled_out(&text::shorten(written, LABEL_CHARS))
}

pub fn filter_menu(choices: Vec<Choice>) -> AnyView {
    popup(Icon::Filter, "Filter", move || {
        choices.iter().map(group).collect_view()
    })
}

pub fn filter_chips(choices: Vec<Choice>) -> AnyView {
    let navigation = use_navigation();
    let in_force = Memo::new(move |_| -> Vec<_> {
        let chosen = |choice: &Choice| {
            let value = Some(navigation.param(choice.key)).filter(|value| !value.is_empty())?;
            Some((choice.name, choice.key, choice.label_of(&value)))
        };
        choices.iter().filter_map(chosen).collect()
    });
    let chip = move |(name, key, label): (&'static str, &'static str, String)| {
        view! {
            <button class="chip" on:click=move |_| navigation.go(|route| route.with(key, ""))>
                {unseen("Remove the filter ".into())}
                <span class="muted">{name}</span>
                <bdi>{label}</bdi>
                {icon(Icon::Close)}
            </button>
        }
    };
    view! {
        <div class="active-filters">
            {live(move || in_force.get().into_iter().map(chip).collect_view())}
        </div>
    }
}

fn group(choice: &Choice) -> AnyView {
    let Choice { name, key, .. } = *choice;
    let Some(options) = choice.options.clone() else {
        return day_box(name, key);
    };
    let navigation = use_navigation();
    let options = Memo::new(move |_| options());
    let toggle = move |(value, label): (String, String)| {
        let value = StoredValue::new(value);
        let is_chosen = move || navigation.param(key) == *value.read_value();
        let choose = move |_| {
            let value = if is_chosen() {
                String::new()
            } else {
                value.get_value()
            };
            navigation.go(|route| route.with(key, &value));
        };
        view! {
            <button class="chip" aria-pressed=move || is_chosen().to_string() on:click=choose>
                {plain_label(&label)}
            </button>
        }
    };
    view! {
        <fieldset>
            <legend>{name}</legend>
            {live(move || options.get().into_iter().map(toggle).collect_view())}
        </fieldset>
    }
}

fn day_box(name: &'static str, key: &'static str) -> AnyView {
    let navigation = use_navigation();
    let day = Memo::new(move |_| navigation.param(key));
    let choose =
        move |event| navigation.replace(|route| route.with(key, &event_target_value(&event)));
    // Writing the same day back would undo a year that is half typed.
    let input = NodeRef::<html::Input>::new();
    effect(move || {
        if let Some(input) = input.get()
            && input.value() != *day.read()
        {
            input.set_value(&day.read());
        }
    });
    view! {
        <label class="field day-box">
            <span>{name}</span>
            <input type="date" node_ref=input on:change=choose />
        </label>
    }
}
