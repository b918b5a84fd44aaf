//! The reason box, the menus, and the buttons that sign.

use countersign_core::fold::{Remedy, ResultState};
use countersign_core::protocol::decision::{Action, reason_shortfall};
use countersign_core::text;
use leptos::ev::MouseEvent;

use super::answer::AnswerDraft;
use super::argument;
use crate::prelude::*;
use crate::state::decisions::use_decisions;
use crate::state::drafts::use_drafts;
use crate::state::progress::RequestStatus;
use crate::ui::{
    Icon, button, capitalized, icon, is_first_click, keyed, live, menu, note, safe, when,
};

const PRESETS: [&str; 5] = [
    "I checked the details, and they are as expected.",
    "This is within the agreed policy.",
    "There is not enough evidence to decide.",
    "This is outside the agreed policy.",
    "Not now. Please ask again later.",
];
const NOTHING_STARTED: &str =
    "Choose an action first: Tab to its button, and press Ctrl+Enter there.";
const SUPERSEDES: &str =
    "This supersedes an earlier decision. The agent may already have acted on that one.";
const SUPERSEDES_AFTER_RUN: &str =
    "This supersedes an earlier decision. The agent has already acted, and this does not undo it.";

#[derive(Clone, Copy)]
struct Form {
    answer: AnswerDraft,
    /// The started action, if it has inputs of its own. Its button then takes the place of Approve.
    with_inputs: Memo<Option<Action>>,
    /// The action whose button has the focus.
    focused: RwSignal<Option<Action>>,
    /// False for a moment after the buttons have come, or changed their meaning.
    is_ready: RwSignal<bool>,
}

#[component]
pub fn AnswerForm(
    answer: AnswerDraft,
    status: Memo<RequestStatus>,
    is_ready: RwSignal<bool>,
) -> impl IntoView {
    let with_inputs = Memo::new(move |_| {
        answer
            .started()
            .filter(|action| !action.extra_keys().is_empty())
    });
    let form = Form {
        answer,
        with_inputs,
        focused: RwSignal::new(None),
        is_ready,
    };
    let is_busy = move || status.read().progress.is_busy();
    let inputs = move || {
        let action = with_inputs.get()?;
        Some(untrack(|| {
            argument::inputs(action, &answer.review.read(), answer.argument)
        }))
    };
    let offers_edits = move || {
        let review = answer.review.read();
        with_inputs.get().is_none()
            && !review.request.terms().editable.is_empty()
            && review.actions.contains(&Action::Approve)
    };
    let placeholder = move || {
        if answer.demands_reason() {
            "Add a reason"
        } else {
            "Add a reason (optional)"
        }
    };
    let superseding = move || {
        let cancel = move || button("", "Cancel", move || answer.stop_superseding());
        let words = move || match status.read().result {
            None | Some(ResultState::Waiting) => SUPERSEDES,
            Some(_) => SUPERSEDES_AFTER_RUN,
        };
        note(
            "warning",
            view! {
                <span>{words}</span>
                {when(move || !is_busy(), cancel)}
            },
        )
    };
    view! {
        {when(move || answer.supersedes.get().is_some(), superseding)}
        <fieldset disabled=is_busy>
            {keyed(
                move || vec![with_inputs.get().map_or("", Action::word).to_owned()],
                move |_| inputs().into_any(),
            )}
        </fieldset>
        {when(
            offers_edits,
            move || view! { <fieldset disabled=is_busy>{answer.inputs.view()}</fieldset> },
        )}
        {move || form.hint()}
        <textarea
            data-reason=""
            aria-label="Reason"
            rows="1"
            placeholder=placeholder
            readonly=is_busy
            prop:value=move || answer.reason.get()
            on:input=move |event| answer.set_reason(&event_target_value(&event))
            on:sign=move |_: web_sys::Event| answer.refuse(NOTHING_STARTED.into())
        />
        <div class="choices">
            <fieldset disabled=is_busy>{form.preset_menu()} {form.action_menu()}</fieldset>
            <div class="buttons">{form.buttons()}</div>
        </div>
    }
}

impl Form {
    /// What Ctrl+Enter would sign. The focused button comes before whatever was started.
    fn marked(self) -> Option<Action> {
        self.focused.get().or(self.answer.started())
    }

    fn hint(self) -> AnyView {
        if let Some(mistake) = self.answer.mistake.get() {
            return view! { <small class="error">{safe(&mistake)}</small> };
        }
        let shortfall = reason_shortfall(&self.answer.reason.read());
        if shortfall > 0 && self.answer.demands_reason() {
            let words = format!(
                "A reason is needed: {} to go.",
                text::count(shortfall, "character")
            );
            return view! { <small>{words}</small> };
        }
        let words = self
            .marked()
            .map(|action| format!("Ctrl+Enter signs: {}", action.word()));
        view! { <small class="keys">{words}</small> }
    }

    /// A preset takes the place of another, and follows typed text.
    fn preset_menu(self) -> AnyView {
        let answer = self.answer;
        let options = || {
            PRESETS
                .map(|preset| (preset.to_owned(), preset.to_owned()))
                .into()
        };
        let chosen = move || {
            let reason = answer.reason.read();
            let preset = PRESETS.into_iter().find(|preset| reason.ends_with(preset));
            preset.unwrap_or_default().to_owned()
        };
        let choose = move |preset: String| {
            let reason = answer.reason.get();
            let typed = reason.strip_suffix(&chosen()).unwrap_or(&reason);
            answer.set_reason(format!("{} {preset}", typed.trim_end()).trim());
        };
        menu("Preset reason", options, chosen, choose)
    }

    /// An arrow key chooses the next option, so the focus stays here for the one after.
    fn action_menu(self) -> AnyView {
        let drafts = use_drafts();
        let options = move || {
            let review = self.answer.review.read();
            let others = review
                .actions
                .iter()
                .filter(|action| !action.extra_keys().is_empty());
            others
                .map(|action| (action.word().to_owned(), capitalized(action.word()) + "…"))
                .collect()
        };
        let chosen = move || self.with_inputs.get().map_or("", Action::word).to_owned();
        let choose = move |word: String| match Action::from_word(&word) {
            Some(action) => drafts.start(self.answer.id, action),
            None => drafts.stop(&self.answer.id),
        };
        menu("Other action", options, chosen, choose)
    }

    fn buttons(self) -> AnyView {
        let drafts = use_drafts();
        let offers_approval = Memo::new(move |_| {
            let objection = self.answer.objection_to(Action::Approve);
            objection.is_none_or(|objection| objection.remedy() != Remedy::Nothing)
        });
        live(move || match self.with_inputs.get() {
            Some(action) => vec![
                button("", "Back", move || drafts.stop(&self.answer.id)),
                self.button(action),
            ],
            None if offers_approval.get() => {
                vec![self.button(Action::Reject), self.button(Action::Approve)]
            }
            // Approve keeps its place, or a second tap on it would land on Reject.
            None => vec![
                self.button(Action::Reject),
                view! { <button class="primary" disabled>{icon(Icon::Check)} "Approve"</button> },
            ],
        })
    }

    fn button(self, action: Action) -> AnyView {
        let must_wait = Memo::new(move |_| {
            let objection = self.answer.objection_to(action);
            objection.is_some_and(|objection| objection.remedy() == Remedy::Wait)
        });
        let is_blocked = move || !self.is_ready.get() || must_wait.get();
        let sign = move |by_keyboard| {
            if !is_blocked() {
                self.answer.sign(action, by_keyboard);
            } else if by_keyboard && !self.is_ready.get() {
                use_decisions().refuse_as_too_soon(self.answer.id);
            }
        };
        let click = move |event: MouseEvent| {
            // A click that no pointer made, and no script, came from the keyboard.
            let by_keyboard = event.detail() == 0 && event.is_trusted();
            if is_first_click(&event) {
                sign(by_keyboard);
            }
        };
        // A button that is removed while it has the focus gets no blur.
        let lose_focus = move || {
            if self.focused.try_get_untracked() == Some(Some(action)) {
                self.focused.set(None);
            }
        };
        let label = move || match action {
            Action::Approve if self.answer.inputs.has_changes() => {
                "Approve with changes".to_owned()
            }
            _ => capitalized(action.word()),
        };
        on_cleanup(lose_focus);
        view! {
            <button
                class=if action == Action::Reject { "" } else { "primary" }
                data-action=action.word()
                data-started=move || (self.marked() == Some(action)).then_some("")
                aria-disabled=move || is_blocked().then_some("true")
                on:click=click
                on:focus=move |_| self.focused.set(Some(action))
                on:blur=move |_| lose_focus()
                on:sign=move |_: web_sys::Event| sign(true)
            >
                {(action == Action::Approve).then(|| icon(Icon::Check))}
                {label}
            </button>
        }
    }
}
