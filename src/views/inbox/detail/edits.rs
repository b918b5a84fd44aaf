//! The inputs for a request's editable fields.

use countersign_core::edits::Edits;
use countersign_core::fold::Review;
use countersign_core::json::Json;
use countersign_core::protocol::definition::{Field, FieldType};

use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::drafts::{part_of_answer, use_drafts};
use crate::state::store::{Topic, use_store};
use crate::ui::json_view::labelled;
use crate::ui::{TypedInput, block, live, long, note, safe};

/// Each input starts from what this person has approved, or else others, or else from what was asked.
#[derive(Clone, Copy)]
pub struct EditInputs {
    review: Memo<Review>,
    inputs: StoredValue<Vec<(TypedInput, Json)>>,
    /// What approving would sign, or what is wrong with an input.
    pub edits: Memo<Result<Edits, String>>,
}

impl EditInputs {
    pub fn open(review: Memo<Review>) -> Self {
        let drafts = use_drafts();
        let request = review.read_untracked().request.clone();
        let id = request.id;
        let fields = request.fields();
        let (store, account) = (use_store(), use_account());
        let approved = Memo::new(move |_| {
            let review = review.read();
            let own = store.read(&[Topic::Requests], |fold| {
                fold.edits_of(
                    &review.request,
                    &fold.own_approval(&review.request, &account.get()?)?,
                )
            });
            own.as_ref().unwrap_or(&review.tally.edits).json()
        });
        let mut inputs = Vec::new();
        for (field, asked) in labelled(&fields, &review.read_untracked().declared) {
            if request.terms().editable.contains(&field.name) && fields.only(&field.name).is_some()
            {
                let input = input_for(field, asked.clone(), approved);
                drafts.keep(
                    part_of_answer(&id, &format!("edit.{}", input.field.name)),
                    input.typed,
                );
                inputs.push((input, asked.clone()));
            }
        }
        let has_any = !inputs.is_empty();
        let inputs = StoredValue::new(inputs);
        if has_any {
            effect(move || {
                drafts.set_has_edits(
                    &id,
                    inputs
                        .read_value()
                        .iter()
                        .any(|(input, _)| input.typed.read().is_some()),
                )
            });
        }
        let edits = Memo::new(move |_| {
            let mut values = Vec::new();
            for (input, _) in inputs.read_value().iter() {
                let value = input
                    .value()
                    .map_err(|cause| format!("{}: {cause}", input.field.label))?;
                values.push((input.field.name.clone(), value.unwrap_or_default()));
            }
            let written = has_any.then_some(Json::Object(values));
            request
                .edits(written.as_ref())
                .ok_or_else(|| "A field must keep its type.".to_owned())
        });
        Self {
            review,
            inputs,
            edits,
        }
    }

    pub fn has_changes(self) -> bool {
        !self.edits.read().as_ref().is_ok_and(Edits::is_empty)
    }

    pub fn forget_typed(self) {
        for (input, _) in self.inputs.read_value().iter() {
            input.typed.set(None);
        }
    }

    pub fn view(self) -> AnyView {
        let one = |(input, asked): &(TypedInput, Json)| {
            let (name, asked) = (input.field.name.clone(), asked.clone());
            let difference = move || {
                let edits = self.edits.get().ok()?;
                let (_, value) = edits.entries().iter().find(|(edited, _)| *edited == name)?;
                Some(old_and_new(&asked, value))
            };
            input.view(live(difference))
        };
        let store = use_store();
        let warning = move || {
            let words = store.read(&[Topic::Requests], |fold| {
                fold.warning_for(&self.review.read().request, self.edits.get().ok()?)
            });
            words.map(|words| note("warning", safe(&words)))
        };
        vec![
            block(
                "form edits",
                self.inputs.read_value().iter().map(one).collect(),
            ),
            live(warning),
        ]
        .into_any()
    }
}

fn input_for(mut field: Field, asked: Json, approved: Memo<Json>) -> TypedInput {
    // A panel's type may be wider than the value's own, which an edit must keep.
    field.field_type.take_if(|declared| {
        *declared != FieldType::Int || !matches!(asked, Json::Number(_)) || !declared.fits(&asked)
    });
    let name = field.name.clone();
    let current = Memo::new(move |_| Some(approved.read().get(&name).unwrap_or(&asked).clone()));
    let mut input = TypedInput::new(field, current, Memo::new(|_| Vec::new()));
    input.is_edit = true;
    input
}

pub fn old_and_new(old: &Json, new: &Json) -> AnyView {
    view! {
        <span class="changes">
            <del>{long(&old.inline())}</del>
            " → "
            <ins>{long(&new.inline())}</ins>
        </span>
    }
}
