//! A form control for one typed value. Edits, amendments and settings panels share it.

use std::fmt;

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Field, FieldType, TypedError};
use countersign_core::text;

use super::controls::{Options, menu_for_edit};
use super::json_view::label;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputError {
    Mistyped(TypedError),
    NoSuchOption,
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Mistyped(error) => error.fmt(f),
            Self::NoSuchOption => f.write_str("Choose one of the options."),
        }
    }
}

#[derive(Clone)]
pub struct TypedInput {
    pub field: Field,
    /// The value that stands. It fills the control until something is typed.
    pub current: Memo<Option<Json>>,
    /// An enum's values.
    pub options: Memo<Vec<Json>>,
    pub typed: RwSignal<Option<String>>,
    /// What `typed` held when it was last signed.
    pub sent: RwSignal<Option<String>>,
    /// It edits a field of a request, and has the hook `data-edit`.
    pub is_edit: bool,
}

impl TypedInput {
    pub fn new(field: Field, current: Memo<Option<Json>>, options: Memo<Vec<Json>>) -> Self {
        Self {
            field,
            current,
            options,
            typed: RwSignal::new(None),
            sent: RwSignal::new(None),
            is_edit: false,
        }
    }

    fn field_type(&self) -> FieldType {
        self.field.field_type.unwrap_or_else(|| {
            self.current
                .read_untracked()
                .as_ref()
                .map_or(FieldType::String, FieldType::of)
        })
    }

    fn shown(&self) -> String {
        let as_text = |value: &Json| match (self.field_type(), value) {
            (FieldType::Json, _) => value.to_string(),
            (_, Json::Null) => String::new(),
            _ => value.plain(),
        };
        self.typed.get().unwrap_or_else(|| {
            self.current
                .read()
                .as_ref()
                .map(as_text)
                .unwrap_or_default()
        })
    }

    /// What was typed, or else the current value with every digit as it came.
    pub fn value(&self) -> Result<Option<Json>, InputError> {
        let current = self.current.get();
        let Some(typed) = self.typed.get() else {
            return Ok(current);
        };
        let options = self.options.read();
        if options.is_empty() {
            let value = self.field_type().read_typed(&text::signable(&typed));
            return value.map(Some).map_err(InputError::Mistyped);
        }
        let mut choices = options.iter().chain(&current);
        match choices.find(|choice| choice.plain() == typed) {
            Some(choice) => Ok(Some(choice.clone())),
            None => Err(InputError::NoSuchOption),
        }
    }

    /// What would be sent is always among them, even where the agent does not list it.
    fn menu_options(&self, listed: Vec<String>) -> Options {
        let value = self.shown();
        let is_listed = listed.contains(&value);
        let mut options: Options = listed
            .into_iter()
            .map(|word| (word.clone(), word))
            .collect();
        let written = match (self.typed.get(), self.current.get()) {
            (None, Some(current)) => current.inline(),
            _ => value.clone(),
        };
        if !is_listed && !written.is_empty() {
            options.push((value, format!("{written} (not among the options)")));
        }
        options
    }

    pub fn view(&self, aside: AnyView) -> AnyView {
        let input = StoredValue::new(self.clone());
        let typed = self.typed;
        let options = self.options;
        let field_type = self.field_type();
        let shown = move || input.read_value().shown();
        let error = Memo::new(move |_| {
            let error = input.read_value().value().err();
            error.map(|error| error.to_string())
        });
        let choices = move || match field_type {
            FieldType::Bool => vec!["true".to_owned(), "false".to_owned()],
            _ => options.read().iter().map(Json::plain).collect(),
        };
        let has_choices = Memo::new(move |_| !choices().is_empty());
        // A one-line box would drop the line breaks, and they may come with a later state.
        let has_lines = Memo::new(move |had| had == Some(&true) || shown().contains('\n'));
        let name = self.field.label.clone();
        let hook = self.is_edit.then(|| self.field.name.clone());
        let control = move || {
            if has_choices.get() {
                let pairs = move || input.read_value().menu_options(choices());
                return menu_for_edit(&name, hook.clone(), pairs, shown, move |word| {
                    typed.set(Some(word))
                });
            }
            let invalid = move || error.read().is_some().then_some("true");
            let on_input = move |event| typed.set(Some(event_target_value(&event)));
            if field_type == FieldType::Json || has_lines.get() {
                view! {
                    <textarea
                        rows="3"
                        spellcheck="false"
                        aria-invalid=invalid
                        data-edit=hook.clone()
                        prop:value=shown
                        on:input=on_input
                    />
                }
            } else {
                view! {
                    <input
                        autocomplete="off"
                        spellcheck="false"
                        aria-invalid=invalid
                        data-edit=hook.clone()
                        prop:value=shown
                        on:input=on_input
                    />
                }
            }
        };
        view! {
            <div class="typed">
                <label class="field">
                    <span>{label(&self.field)}</span>
                    {control}
                </label>
                <small class="error">{move || error.get()}</small>
                {aside}
            </div>
        }
    }
}
