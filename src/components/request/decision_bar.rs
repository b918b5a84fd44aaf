//! The reason box and the buttons that sign.

use countersign_core::fold::{Objection, Place, Remedy, RequestState, Resolution, Review, Ruling};
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::{Action, Answer, Proposal, reason_shortfall};
use countersign_core::{EventId, PublicKey, text};
use leptos::ev::MouseEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::argument::{self, Argument};
use super::ruling_label;
use crate::app::app;
use crate::components::bits::{
    button, is_first_click, keyed, live, menu, note, progress_note, settled, when,
};
use crate::components::text::{capitalized, name, safe};
use crate::decide::{Progress, Standing};
use crate::keyboard;
use crate::store::Topic;

const PRESETS: [&str; 5] = [
    "I checked the details, and they are as expected.",
    "This is within the agreed policy.",
    "There is not enough evidence to decide.",
    "This is outside the agreed policy.",
    "Not now. Please ask again later.",
];

/// The state of one request's bar.
#[derive(Clone, Copy)]
struct Bar {
    id: EventId,
    /// Each account gets a bar of its own.
    account: Option<PublicKey>,
    review: Memo<Review>,
    reason: RwSignal<String>,
    argument: RwSignal<Argument>,
    /// The decision that the admin has chosen to supersede.
    supersedes: RwSignal<Option<EventId>>,
    /// Why the last press signed nothing.
    objection: RwSignal<Option<String>>,
    /// The action whose button has the focus. Ctrl+Enter signs that one, whatever was started.
    focused: RwSignal<Option<Action>>,
    /// The rows after this one, once it has been signed by keyboard.
    then: StoredValue<Option<Vec<EventId>>>,
    ready: ReadSignal<bool>,
}

#[component]
pub fn DecisionBar(review: Memo<Review>, standing: Memo<Standing>) -> impl IntoView {
    let app = app();
    let id = review.read_untracked().request.id;
    let supersedes = RwSignal::new(None);
    // Such a button takes the place of Approve.
    let has_own_button = move || app.desk.started_with_inputs(&id).is_some();
    let bar = Bar {
        id,
        account: app.account.get_untracked(),
        review,
        reason: RwSignal::new(app.desk.open_draft(id)),
        argument: RwSignal::new(Ok(String::new())),
        supersedes,
        objection: RwSignal::new(None),
        focused: RwSignal::new(None),
        then: StoredValue::new(None),
        ready: settled(move || {
            usize::from(supersedes.get().is_some()) + 2 * usize::from(has_own_button())
        }),
    };
    let taken = Memo::new(move |_| standing.read().progress == Progress::Signed(Delivery::Taken));
    Effect::new(move |was_taken: Option<bool>| {
        if taken.get() && was_taken == Some(false) {
            untrack(|| bar.finish());
        }
        taken.get()
    });
    // Whoever may do anything here may reject, so that stands for the whole form.
    let objection = Memo::new(move |_| bar.objection_to(Action::Reject));
    let is_open = move || {
        objection
            .read()
            .as_ref()
            .is_none_or(|objection| objection.remedy() != Remedy::Nothing)
    };
    let expired = move || matches!(standing.read().state, RequestState::Expired(_)) && is_open();
    let hindrance = move || match objection.get()? {
        Objection::Offline => Some(note(
            "warning",
            "The page is offline, so it will not sign. Your draft is kept.",
        )),
        framed @ Objection::Framed(_) => Some(note("", app.explain(&framed))),
        _ => None,
    };
    let in_place_of_form = move || match objection.get().filter(|_| !is_open())? {
        Objection::AlreadyDecided(ruling) => Some(bar.result(&ruling)),
        other => Some(note("", safe(&app.explain(&other)))),
    };
    let unsent = move || {
        let reason = Some(bar.reason.get()).filter(|reason| !is_open() && !reason.is_empty())?;
        Some(view! { <p class="whole muted">"Your unsent reason: " {safe(&reason)}</p> })
    };
    view! {
        <footer class="bar">
            {when(
                expired,
                || note(
                    "warning",
                    "By this computer's clock, the deadline has passed. The agent may have given up, and a decision is labelled late.",
                ),
            )} {live(hindrance)} {when(is_open, move || bar.form(standing))}
            {live(in_place_of_form)} {live(unsent)}
            {move || progress_note(id, &standing.read().progress)}
        </footer>
    }
}

impl Bar {
    fn started(self) -> Option<Action> {
        let started = app()
            .desk
            .started
            .get()
            .filter(|(request, _)| *request == self.id)
            .map(|(_, action)| action);
        started.filter(|action| self.review.read().actions.contains(action))
    }

    /// What stands against an action, however well its boxes are filled in.
    fn objection_to(self, action: Action) -> Option<Objection> {
        let proposal = Proposal {
            supersedes: self.supersedes.get(),
            ..Proposal::to(action)
        };
        let objection = app().objection(&self.review.read().request, &proposal, Place::Detail);
        objection.filter(|objection| objection.remedy() != Remedy::ChangeTheAnswer)
    }

    fn set_reason(self, reason: &str) {
        let reason = text::signable(reason);
        if let Some(account) = self.account {
            app().desk.set_draft(account, self.id, &reason);
        }
        self.reason.set(reason);
        self.objection.set(None);
    }

    /// A preset takes the place of another, and follows typed text.
    fn choose_preset(self, preset: &str) {
        let reason = self.reason.get();
        let typed = PRESETS
            .iter()
            .find_map(|preset| reason.strip_suffix(preset))
            .unwrap_or(&reason);
        self.set_reason(format!("{} {preset}", typed.trim_end()).trim());
    }

    fn sign(self, action: Action, by_keyboard: bool) {
        let app = app();
        let request = self.review.read().request.clone();
        let argument = if action.extra_keys().is_empty() {
            Ok(String::new())
        } else {
            self.argument.get()
        };
        let answer = argument.and_then(|argument| {
            let answer = Answer {
                action,
                reason: self.reason.get(),
                argument,
                supersedes: self.supersedes.get(),
            };
            match app.objection(&request, &answer.proposal(), Place::Detail) {
                Some(objection) => Err(app.explain(&objection)),
                None => Ok(answer),
            }
        });
        self.objection.set(answer.as_ref().err().cloned());
        match answer {
            Ok(answer) => {
                let following = || {
                    app.desk
                        .listed
                        .read()
                        .iter()
                        .skip_while(|id| **id != self.id)
                        .take(50)
                        .copied()
                        .collect()
                };
                self.then
                    .set_value((by_keyboard && answer.supersedes.is_none()).then(following));
                spawn_local(async move { _ = app.decide(request, answer, Place::Detail).await });
            }
            Err(cause) => {
                app.desk.announce(&cause);
                app.start_action(self.id, action);
            }
        }
    }

    /// A relay has taken the answer.
    fn finish(self) {
        let app = app();
        self.set_reason("");
        self.supersedes.set(None);
        app.desk
            .started
            .update(|started| _ = started.take_if(|(request, _)| *request == self.id));
        if let Some(following) = self.then.write_value().take() {
            keyboard::move_on(app, &following, self.id);
        }
    }

    fn form(self, standing: Memo<Standing>) -> AnyView {
        let app = app();
        let busy = move || standing.read().progress.is_busy();
        let demanded = move || {
            let request = &self.review.read().request;
            app.store.read(&[Topic::Definitions], |fold| {
                fold.demands_reason(request, self.supersedes.get())
            })
        };
        let hint = move || {
            match (self.objection.get(), reason_shortfall(&self.reason.read())) {
            (Some(cause), _) => view! { <small class="error">{safe(&cause)}</small> }.into_any(),
            (None, short @ 1..) if demanded() => view! { <small>{format!("A reason is needed: {} to go.", text::count(short, "character"))}</small> }.into_any(),
            _ => view! {
                <small class="keys">
                    {self
                        .focused
                        .get()
                        .or(self.started())
                        .map(|action| format!("Ctrl+Enter signs: {}", action.word()))}
                </small>
            }.into_any(),
        }
        };
        let special = Memo::new(move |_| {
            self.started()
                .filter(|action| !action.extra_keys().is_empty())
        });
        let inputs = move |_| {
            special
                .get()
                .map(|action| argument::inputs(action, &self.review.read(), self.argument))
                .into_any()
        };
        let others = move || {
            let actions = self
                .review
                .read()
                .actions
                .clone()
                .into_iter()
                .filter(|action| !action.extra_keys().is_empty());
            actions
                .map(|action| (action.word().to_owned(), capitalized(action.word()) + "…"))
                .collect()
        };
        let choose = move |word: String| {
            Action::from_word(&word).map_or_else(
                || app.desk.started.set(None),
                |action| app.start_action(self.id, action),
            )
        };
        let preset = move || {
            PRESETS
                .into_iter()
                .find(|preset| self.reason.read().ends_with(preset))
        };
        let presets = || {
            PRESETS
                .iter()
                .map(|preset| ((*preset).to_owned(), (*preset).to_owned()))
                .collect()
        };
        let offered = Memo::new(move |_| self.review.read().actions.clone());
        let buttons = move || match special.get() {
            Some(action) => view! {
                {button("", "Back", move || app.desk.started.set(None))}
                {self.button(action)}
            }
            .into_any(),
            None => [Action::Reject, Action::Approve]
                .into_iter()
                .filter(|action| offered.read().contains(action))
                .map(|action| self.button(action))
                .collect_view()
                .into_any(),
        };
        view! {
            {when(
                move || self.supersedes.get().is_some(),
                || note(
                    "warning",
                    "This supersedes an earlier decision. The agent may already have acted on that one.",
                ),
            )}
            <fieldset disabled=busy>
                {keyed(
                    move || {
                        special.get().map(|action| action.word().to_owned()).into_iter().collect()
                    },
                    inputs,
                )}
            </fieldset>
            <textarea
                data-reason=""
                aria-label="Reason"
                rows="2"
                placeholder=move || if demanded() { "Reason" } else { "Reason (optional)" }
                readonly=busy
                prop:value=move || self.reason.get()
                on:input=move |event| self.set_reason(&event_target_value(&event))
            />
            <div class="choices">
                <fieldset disabled=busy>
                    {menu(
                        "Preset reason",
                        presets,
                        move || preset().unwrap_or_default().to_owned(),
                        move |preset| self.choose_preset(&preset),
                    )}
                    {menu(
                        "Other action",
                        others,
                        move || special.get().map_or("", Action::word).to_owned(),
                        choose,
                    )}
                </fieldset>
                {hint}
                <div class="buttons">{buttons}</div>
            </div>
        }
        .into_any()
    }

    fn button(self, action: Action) -> AnyView {
        let must_wait = Memo::new(move |_| {
            self.objection_to(action)
                .is_some_and(|objection| objection.remedy() == Remedy::Wait)
        });
        let blocked = move || !self.ready.get() || must_wait.get();
        on_cleanup(move || {
            _ = self
                .focused
                .try_update(|focused| focused.take_if(|focused| *focused == action))
        });
        let sign = move |by_keyboard| {
            if !blocked() {
                self.sign(action, by_keyboard)
            }
        };
        // A click that no pointer made, and no script, came from the keyboard.
        let click = move |event: MouseEvent| {
            if is_first_click(&event) {
                sign(event.detail() == 0 && event.is_trusted())
            }
        };
        view! {
            <button
                class=if action == Action::Reject { "" } else { "primary" }
                data-action=action.word()
                data-started=move || {
                    (self.focused.get().or(self.started()) == Some(action)).then_some("")
                }
                aria-disabled=move || blocked().then_some("true")
                on:click=click
                on:focus=move |_| self.focused.set(Some(action))
                on:blur=move |_| _ = self.focused.try_set(None)
                on:sign=move |_: web_sys::Event| sign(true)
            >
                {capitalized(action.word())}
            </button>
        }
        .into_any()
    }

    /// How the request was decided, and the way to supersede that.
    fn result(self, ruling: &Ruling) -> AnyView {
        let app = app();
        let decision = &ruling.decision;
        let request = self.review.read_untracked().request.clone();
        let target = app.admin().and_then(|admin| {
            app.store.read(&[Topic::Requests], |fold| {
                fold.supersedable(&request, &admin)
            })
        });
        let supersede = move || {
            self.supersedes.set(target);
            app.focus_soon(&["[data-reason]"]);
        };
        let label = if target == Some(decision.id) {
            "Supersede…"
        } else {
            "Supersede yours…"
        };
        let (tone, words) = if ruling.resolution == Resolution::Conflict {
            (
                "danger",
                view! {
                    <span>
                        <strong>"Conflict."</strong>
                        " It has an approval and a refusal, so it is not approved."
                    </span>
                }
                .into_any(),
            )
        } else {
            let former = app
                .settings
                .trust
                .is_former_admin(&decision.signer)
                .then_some(", a former admin");
            let late = ruling.is_late.then_some(", after the deadline");
            let words = view! {
                <span>
                    <strong>{ruling_label(ruling)}</strong>
                    " by "
                    {name(decision.signer)}
                    {former}
                    {late}
                    ". A relay has the decision."
                </span>
            };
            (
                if ruling.is_approval_in_time() {
                    "confirmed"
                } else {
                    ""
                },
                words.into_any(),
            )
        };
        note(
            tone,
            view! {
                {words}
                {target.map(|_| button("", label, supersede))}
            },
        )
    }
}
