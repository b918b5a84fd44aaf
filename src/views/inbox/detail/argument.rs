//! The inputs of the actions that need more than a reason.

use std::sync::Arc;

use countersign_core::changes;
use countersign_core::fold::Review;
use countersign_core::json::Json;
use countersign_core::protocol::decision::Action;
use countersign_core::protocol::definition::Field;
use countersign_core::protocol::request::Request;
use countersign_core::{EventId, PublicKey, keys};

use crate::prelude::*;
use crate::state::drafts::{part_of_answer, use_drafts};
use crate::state::store::{Topic, use_store};
use crate::ui::json_view::labelled;
use crate::ui::{TypedInput, live, long, menu, note, pages, slice, text_box};
use crate::views::parts::name;

const INPUTS_PER_PAGE: usize = 20;

/// The value for the action's extra keys, or what is wrong with the input.
pub type Argument = Result<String, String>;

/// The inputs for `action`. They keep `argument` up to date.
pub fn inputs(action: Action, review: &Review, argument: RwSignal<Argument>) -> AnyView {
    let text = move |label: &str, initial: &str| {
        let value = kept_text(&review.request.id, action, initial);
        effect(move || argument.set(Ok(value.read().trim().to_owned())));
        text_box(label, "", value)
    };
    let subject = review.body.subject_id.as_deref().unwrap_or_default();
    let inputs = match action {
        Action::Approve | Action::Reject => return ().into_any(),
        Action::Amend => amendment(review, argument),
        Action::Delegate => delegate(review.request.clone(), argument),
        Action::Promote => text("The pattern to promote (its id or IRI)", subject),
        Action::Precedent => text("The scope in which this is a precedent", ""),
        Action::Demote => text("The IRI to demote", subject),
    };
    view! { <div class="argument">{inputs}</div> }
}

/// What an action's one box holds. It is there again after a reload.
fn kept_text(request: &EventId, action: Action, initial: &str) -> RwSignal<String> {
    let kept = RwSignal::new(None);
    use_drafts().keep(part_of_answer(request, action.word()), kept);
    let initial = initial.to_owned();
    let value = RwSignal::new(kept.get_untracked().unwrap_or(initial.clone()));
    effect(move || kept.set(Some(value.get()).filter(|typed| *typed != initial)));
    value
}

fn amendment(review: &Review, argument: RwSignal<Argument>) -> AnyView {
    let drafts = use_drafts();
    let original = review.body.fields.clone().unwrap_or(Json::object([]));
    let has_keys = !original.entries().is_empty() && original.repeated_keys().is_empty();
    let fields = if has_keys {
        labelled(&original, &review.declared)
    } else {
        vec![(Field::undeclared("fields"), &original)]
    };
    let no_options = Memo::new(|_| Vec::new());
    let input = |(mut field, value): (Field, &Json)| {
        field.field_type.take_if(|declared| !declared.fits(value));
        let value = value.clone();
        let name = part_of_answer(&review.request.id, &format!("amend.{}", field.name));
        let input = TypedInput::new(field, Memo::new(move |_| Some(value.clone())), no_options);
        drafts.keep(name, input.typed);
        input
    };
    let inputs = StoredValue::new(fields.into_iter().map(input).collect::<Vec<_>>());
    effect(move || {
        let mut changes = Vec::new();
        let outcome = inputs.read_value().iter().try_for_each(|input| {
            let amended = input
                .value()
                .map_err(|cause| format!("{}: {cause}", input.field.label))?;
            changes.extend(changes::between(
                &input.field.name,
                input.current.read().as_ref(),
                amended.as_ref(),
            ));
            Ok(())
        });
        argument.set(outcome.map(|()| changes::readable(&changes)));
    });
    let (range, controls) = pages(INPUTS_PER_PAGE, move || inputs.read_value().len());
    view! {
        <div class="form">
            {live(move || {
                slice(&inputs.read_value(), range.get())
                    .iter()
                    .map(|input| input.view(().into_any()))
                    .collect_view()
            })}
        </div>
        {controls}
        <p class="muted">"An amendment is not an approval. The agent gets this difference:"</p>
        <pre>
            {move || long(
                argument
                    .read()
                    .as_deref()
                    .ok()
                    .filter(|diff| !diff.is_empty())
                    .unwrap_or("No change yet."),
            )}
        </pre>
    }
}

fn delegate(request: Arc<Request>, argument: RwSignal<Argument>) -> AnyView {
    let store = use_store();
    let typed = kept_text(&request.id, Action::Delegate, "");
    let people = Memo::new(move |_| -> Vec<(String, String)> {
        store.read(&[Topic::Names], |fold| {
            let people = fold
                .people()
                .into_iter()
                .filter(|key| fold.can_be_delegate(&request, key));
            people
                .take(200)
                .map(|key| (keys::npub(&key), fold.name(&key).text))
                .collect()
        })
    });
    let person = Memo::new(move |_| -> Result<PublicKey, String> {
        let typed = typed.read();
        let people = people.read();
        let by_name = people
            .iter()
            .find(|(_, name)| name.to_lowercase() == typed.trim().to_lowercase());
        keys::parse(by_name.map_or(&*typed, |(npub, _)| npub))
            .map_err(|error| format!("Nobody who can decide has that name, and {error}."))
    });
    effect(move || {
        argument.set(if typed.read().trim().is_empty() {
            Ok(String::new())
        } else {
            person.get().map(|key| key.to_hex())
        })
    });
    view! {
        <div class="form">
            {text_box("Delegate to (a name or a public key)", "npub1…", typed)}
            {menu(
                "Or choose a person",
                move || people.get(),
                move || typed.get(),
                move |npub| typed.set(npub),
            )}
        </div>
        {live(move || {
            person.get().ok().map(|key| view! { <p>"To " <strong>{name(key)}</strong></p> })
        })}
        {note(
            "warning",
            "The request stays pending, assigned to that person. Some agents take any answer but approval as a refusal. \
                Some relays, such as DreamLab's, treat a delegation as final, so a later decision may not count there.",
        )}
    }
}
