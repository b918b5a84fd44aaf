//! A `config-form` panel: its fields as a form, filled from the state.

use countersign_core::json::Json;
use countersign_core::protocol::definition::{Field, FieldType};

use super::live_panel::LivePanel;
use super::press_draft::PressDraft;
use crate::prelude::*;
use crate::state::drafts::use_drafts;
use crate::state::focus::use_focus;
use crate::ui::json_view::typed;
use crate::ui::{TypedInput, button, keyed, live, when};

const MAX_FIELDS: usize = 80;

pub fn fields(panel: LivePanel) -> Vec<Field> {
    let definition = panel.definition.read();
    let is_first = |field: &&Field| {
        definition
            .field(&field.name)
            .is_some_and(|first| std::ptr::eq(first, *field))
    };
    definition
        .fields
        .iter()
        .take(MAX_FIELDS)
        .filter(is_first)
        .cloned()
        .collect()
}

pub fn form(panel: LivePanel, draft: PressDraft) -> AnyView {
    // A field keeps its control, and what is typed in it, for as long as its name and type stay.
    let key = move |field: &Field| panel.edit_name(field);
    let control = move |wanted: String| {
        fields(panel)
            .into_iter()
            .find(|field| key(field) == wanted)
            .map(|field| control(panel, field, draft))
            .into_any()
    };
    let is_edited = move || {
        draft
            .inputs
            .read()
            .iter()
            .any(|input| input.typed.try_read().is_some_and(|typed| typed.is_some()))
    };
    let discard = move || {
        for input in draft.inputs.read().iter() {
            input.typed.set(None);
        }
    };
    view! {
        <div class="form">{keyed(move || fields(panel).iter().map(key).collect(), control)}</div>
        {when(is_edited, move || button("quiet", "Discard my edits", discard))}
    }
}

fn control(panel: LivePanel, field: Field, draft: PressDraft) -> AnyView {
    let name = StoredValue::new(field.name.clone());
    let field_type = field.field_type;
    let current = Memo::new(move |_| {
        panel
            .value(&name.read_value())
            .map(|value| Json::clone(&value))
    });
    let options = Memo::new(move |_| {
        if field_type == Some(FieldType::Enum) {
            panel.options(&name.read_value())
        } else {
            Vec::new()
        }
    });
    let draft_name = panel.edit_name(&field);
    let input = TypedInput::new(field, current, options);
    let edit = input.typed;
    let sent = input.sent;
    use_drafts().keep(draft_name, edit);
    draft.inputs.write().push(input.clone());
    on_cleanup(move || {
        draft
            .inputs
            .update(|inputs| inputs.retain(|input| input.typed != edit))
    });
    // Once the agent has answered an edit, the field follows the state again.
    let applied = input.clone();
    effect(move || {
        current.track();
        let is_applied =
            || applied.value() == Ok(current.get()) && use_focus().find(".typed :focus").is_none();
        if edit.read_untracked().is_some() && untrack(|| edit.get() == sent.get() || is_applied()) {
            edit.set(None);
            sent.set(None);
        }
    });
    let now = move || {
        view! {
            <small>
                "Now: "
                <span data-key=name
                    .get_value()>
                    {live(move || current.read().as_ref().map(|value| typed(value, field_type, 1)))}
                </span>
            </small>
        }
    };
    input.view(when(move || current.read().is_some(), now))
}
