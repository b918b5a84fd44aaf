//! Deciding many requests at once: a frozen list, one signature for each, and a result for each.

use std::ops::ControlFlow;
use std::sync::Arc;

use countersign_core::fold::{Objection, Place, Remedy, Review};
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::{
    Action, Answer, MIN_REASON_CHARS, Proposal, reason_shortfall,
};
use countersign_core::protocol::request::Request;
use countersign_core::{EventId, text};
use leptos::task::spawn_local;

use crate::platform::time;
use crate::prelude::*;
use crate::state::announcer::use_announcer;
use crate::state::decisions::{Decisions, TOO_SOON, use_decisions};
use crate::state::focus::use_focus;
use crate::state::progress::Progress;
use crate::state::prompts::Turn;
use crate::state::selection::{Selection, is_pending, use_selection};
use crate::state::store::{Topic, use_store};
use crate::ui::{button, capitalized, is_signing_chord, note, text_box, when};
use crate::views::parts::settled;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    NotBegun,
    At(EventId),
    Over,
}

/// A missing reason and an outage hold up the whole list, so they leave out no single request.
fn reason_to_leave_out(decisions: &Decisions, request: &Arc<Request>) -> Option<Objection> {
    let objection =
        untrack(|| decisions.objection(request, &Proposal::to(Action::Approve), Place::Bulk))?;
    let is_its_own = matches!(objection.remedy(), Remedy::Nothing | Remedy::OpenTheRequest);
    (is_its_own || objection == Objection::BeingAnswered).then_some(objection)
}

/// The requests that one click signs, one after another.
#[derive(Clone, Copy)]
struct Batch {
    decisions: &'static Decisions,
    selection: &'static Selection,
    requests: StoredValue<Vec<Arc<Request>>>,
    run: RwSignal<Run>,
    /// Those whose turn has come.
    tried: RwSignal<Vec<EventId>>,
}

impl Batch {
    fn begin(self, answer: Answer) {
        let requests = self.requests.get_value();
        let Some(first) = requests.first().filter(|_| self.run.get() == Run::NotBegun) else {
            return;
        };
        self.run.set(Run::At(first.id));
        spawn_local(async move {
            let turn = self.decisions.prompts.turn_for_several().await;
            for request in requests {
                // Closing the dialog disposes of `run`, and so stops too.
                let is_running = matches!(self.run.try_get_untracked(), Some(Run::At(_)));
                if !is_running
                    || self
                        .sign(request, answer.clone(), turn.as_ref())
                        .await
                        .is_break()
                {
                    break;
                }
            }
            self.run.set(Run::Over);
        });
    }

    /// A request that has closed meanwhile is skipped. A signer that has declined once is not asked 199 times more.
    async fn sign(
        self,
        request: Arc<Request>,
        answer: Answer,
        turn: Option<&Turn>,
    ) -> ControlFlow<()> {
        let id = request.id;
        self.run.set(Run::At(id));
        self.tried.write().push(id);
        let still_stands = reason_to_leave_out(self.decisions, &request).is_none();
        let is_signed = self
            .decisions
            .decide_in_turn(request, answer, Place::Bulk, turn)
            .await;
        if still_stands && !is_signed {
            return ControlFlow::Break(());
        }
        self.selection
            .selected
            .write()
            .retain(|selected| *selected != id);
        ControlFlow::Continue(())
    }

    fn stop(self) {
        if let Some(Run::At(id)) = self.run.try_get_untracked() {
            self.decisions.attempts.cancel(&id);
        }
        self.run.set(Run::Over);
    }

    fn tally(self) -> String {
        let is_taken =
            |id: &&EventId| self.decisions.progress(id) == Progress::Signed(Delivery::Taken);
        let taken = self.tried.read().iter().filter(is_taken).count();
        format!(
            "The server has taken {taken} of {}.",
            self.requests.read_value().len()
        )
    }
}

#[component]
pub fn Bulk() -> impl IntoView {
    let store = use_store();
    let selection = use_selection();
    let decisions = use_decisions();

    let mut included = Vec::new();
    let mut left_out = Vec::new();
    for id in selection.selected.get_untracked() {
        let Some(review) = store.peek(|fold| Some(fold.review(fold.request(&id)?))) else {
            continue;
        };
        if let Some(why) = reason_to_leave_out(decisions, &review.request) {
            let title = text::shorten(&text::spelled_out(&review.body.title), 80);
            left_out.push(format!("{title} ({})", why.label()));
        } else {
            included.push(review);
        }
    }
    let requests = included.iter().map(|review| review.request.clone());
    let run = RwSignal::new(Run::NotBegun);
    let batch = Batch {
        decisions,
        selection,
        requests: StoredValue::new(requests.collect()),
        run,
        tried: RwSignal::default(),
    };
    on_cleanup(move || batch.stop());

    let has_any = !included.is_empty();
    view! {
        {(!left_out.is_empty()).then(|| left_out_note(&left_out))}
        <ul class="lines frozen" tabindex="0" aria-label="Requests to decide">
            {included.iter().map(|review| line(review, run, batch.tried)).collect_view()}
        </ul>
        <footer>
            {when(move || has_any && run.get() == Run::NotBegun, move || choices(batch))}
            {when(
                move || run.get() != Run::NotBegun,
                move || view! { <p>{move || batch.tally()}</p> },
            )}
            {when(
                move || matches!(run.get(), Run::At(_)),
                move || button("", "Stop", move || batch.stop()),
            )}
        </footer>
    }
}

/// The reason box, and the two buttons.
fn choices(batch: Batch) -> AnyView {
    let store = use_store();
    let requests = batch.requests.get_value();
    let demands_reason = store.peek(|fold| {
        requests
            .iter()
            .any(|request| fold.demands_reason(request, None))
    });
    let reason = RwSignal::new(String::new());
    let is_ready = settled(|| 0);
    let is_blocked =
        move || !is_ready.get() || (demands_reason && reason_shortfall(&reason.read()) > 0);
    let hint = RwSignal::new("");
    let announcer = use_announcer();
    let say = move |words| {
        hint.set(words);
        announcer.say(words);
    };
    // A reason does not tell which way to decide, so the keys first lead to the buttons.
    let focus = use_focus();
    let chord_in_box = move |event| {
        if is_signing_chord(&event) {
            focus.now("dialog footer .primary");
            say("Ctrl+Enter again approves them all. To reject them, press Shift+Tab first.");
        }
    };

    let button = |action: Action, class: &'static str| {
        let label = format!("{} {}", capitalized(action.word()), requests.len());
        let begin = move || {
            if !is_blocked() {
                batch.begin(Answer::new(action, &reason.get()));
            }
        };
        let chord = move |event| {
            if !is_signing_chord(&event) {
                return;
            }
            if !is_ready.get() {
                say(TOO_SOON);
            } else if is_blocked() {
                say("The reason is too short.");
            }
            begin();
        };
        view! {
            <button
                class=class
                aria-disabled=move || is_blocked().then_some("true")
                on:click=move |_| begin()
                on:keydown=chord
            >
                {label}
            </button>
        }
    };
    let label = if demands_reason {
        format!("Reason for all ({MIN_REASON_CHARS} characters or more, since some are high-risk)")
    } else {
        "Reason for all (optional)".into()
    };
    view! {
        <div on:keydown=chord_in_box>
            {text_box(&label, "", reason)} <small>{move || hint.get()}</small>
        </div>
        <div class="buttons">{button(Action::Reject, "")} {button(Action::Approve, "primary")}</div>
    }
}

fn left_out_note(names: &[String]) -> AnyView {
    let heading = format!(
        "{} left out, to be decided one by one:",
        text::count(names.len(), "request")
    );
    note(
        "warning",
        view! {
            <strong>{heading}</strong>
            <p class="whole left-out" tabindex="0">
                {names.join("\n")}
            </p>
        },
    )
}

fn line(review: &Review, run: RwSignal<Run>, tried: RwSignal<Vec<EventId>>) -> AnyView {
    let store = use_store();
    let decisions = use_decisions();
    let id = review.request.id;
    let agent = store.peek(|fold| fold.name(&review.request.case.author).text);
    let result =
        Memo::new(
            move |_| match tried.read().contains(&id).then(|| decisions.progress(&id)) {
                Some(Progress::Signed(Delivery::Taken)) => {
                    let is_open = store.read(&[Topic::Requests], |fold| is_pending(fold, &id));
                    (
                        "confirmed",
                        if is_open {
                            "Signed, and waiting for others"
                        } else {
                            "Decided"
                        }
                        .to_owned(),
                    )
                }
                Some(progress) => ("message", progress.message().unwrap_or_default()),
                None => (
                    "muted",
                    if run.get() == Run::Over {
                        "Not signed"
                    } else {
                        ""
                    }
                    .to_owned(),
                ),
            },
        );
    let mut lines = vec![
        format!("{agent} · {} priority", review.request.priority.word()),
        review.whole_text(),
    ];
    if let Some(deadline) = review.request.deadline {
        lines.push(format!("Deadline: {}", time::date(deadline)));
    }
    // One that is delegated to anyone else is left out.
    if review.delegate.is_some() {
        lines.push("Delegated to you".into());
    }
    view! {
        <li>
            <strong>{review.body.title.clone()}</strong>
            <p class="whole">{lines.join("\n")}</p>
            <p class=move || result.read().0>{move || text::spelled_out(&result.read().1)}</p>
        </li>
    }
}
