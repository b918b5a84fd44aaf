//! Deciding many requests at once: a frozen list, one signature for each, and a result for each.

use std::sync::Arc;

use countersign_core::fold::{Objection, Place, Remedy, Review};
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::{
    Action, Answer, MIN_REASON_CHARS, Proposal, reason_shortfall,
};
use countersign_core::protocol::request::Request;
use countersign_core::{EventId, text};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::app::{App, app};
use crate::components::bits::{button, note, settled, text_box, when};
use crate::components::text::capitalized;
use crate::decide::Progress;
use crate::keyboard::is_signing_chord;
use crate::time;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    NotBegun,
    At(EventId),
    Over,
}

/// A missing reason and an outage hold up the whole list, so they leave out no single request.
fn reason_to_leave_out(app: &App, request: &Arc<Request>) -> Option<Objection> {
    let objection =
        untrack(|| app.objection(request, &Proposal::to(Action::Approve), Place::Bulk))?;
    let is_its_own = matches!(objection.remedy(), Remedy::Nothing | Remedy::OpenTheRequest);
    (is_its_own || objection == Objection::BeingAnswered).then_some(objection)
}

#[component]
pub fn Bulk() -> impl IntoView {
    let app = app();
    let mut included = Vec::new();
    let mut left_out = Vec::new();
    let reviews: Vec<Review> = app.store.peek(|fold| {
        app.desk
            .selected
            .read_untracked()
            .iter()
            .filter_map(|id| Some(fold.review(fold.request(id)?)))
            .collect()
    });
    for review in reviews {
        match reason_to_leave_out(app, &review.request) {
            Some(why) => left_out.push(format!(
                "{} ({})",
                text::shorten(&text::spelled_out(&review.body.title), 80),
                why.label()
            )),
            None => included.push(review),
        }
    }
    let count = included.len();
    let demands_reason = app.store.peek(|fold| {
        included
            .iter()
            .any(|review| fold.demands_reason(&review.request, None))
    });
    let requests: Vec<_> = included
        .iter()
        .map(|review| review.request.clone())
        .collect();
    let reason = RwSignal::new(String::new());
    let run = RwSignal::new(Run::NotBegun);
    let ready = settled(|| 0);
    let tried = RwSignal::new(Vec::new());
    let blocked = move || !ready.get() || (demands_reason && reason_shortfall(&reason.read()) > 0);
    let requests = StoredValue::new(requests);
    let begin = move |action| {
        if blocked() || run.get() != Run::NotBegun {
            return;
        }
        let requests = requests.get_value();
        let answer = Answer::new(action, &reason.get());
        run.set(
            requests
                .first()
                .map_or(Run::Over, |first| Run::At(first.id)),
        );
        spawn_local(async move {
            for request in requests {
                // Closing the dialog disposes of `run`, and so stops too.
                if !matches!(run.try_get_untracked(), Some(Run::At(_))) {
                    break;
                }
                let id = request.id;
                run.set(Run::At(id));
                tried.write().push(id);
                let stands = reason_to_leave_out(app, &request).is_none();
                let signed = app.decide(request, answer.clone(), Place::Bulk).await;
                app.desk
                    .selected
                    .write()
                    .retain(|selected| *selected != id || (stands && !signed));
                // A signer that has declined once is not asked 199 times more.
                if stands && !signed {
                    break;
                }
            }
            run.try_set(Run::Over);
        });
    };
    let stop = move || {
        if let Some(Run::At(id)) = run.try_get_untracked() {
            app.attempts.cancel(&id);
        }
        run.try_set(Run::Over);
    };
    on_cleanup(stop);
    let sign = move |action: Action, class: &'static str| {
        let label = format!("{} {count}", capitalized(action.word()));
        let chord = move |event| {
            if is_signing_chord(&event) {
                begin(action)
            }
        };
        view! {
            <button
                class=class
                aria-disabled=move || blocked().then_some("true")
                on:click=move |_| begin(action)
                on:keydown=chord
            >
                {label}
            </button>
        }
        .into_any()
    };
    let choices = move || {
        let label = if demands_reason {
            format!(
                "Reason for all ({MIN_REASON_CHARS} characters or more, since some are high-risk)"
            )
        } else {
            "Reason for all (optional)".into()
        };
        view! {
            {text_box(&label, "", reason)}
            <div class="buttons">{sign(Action::Reject, "")} {sign(Action::Approve, "primary")}</div>
        }
    };
    let tally = move || {
        let taken = tried
            .read()
            .iter()
            .filter(|id| app.progress(id) == Progress::Signed(Delivery::Taken))
            .count();
        format!("A relay has taken {taken} of {count}.")
    };
    view! {
        {(!left_out.is_empty()).then(|| left_out_note(&left_out))}
        <ul class="lines frozen" tabindex="0" aria-label="Requests to decide">
            {included.iter().map(|review| line(review, run, tried)).collect_view()}
        </ul>
        <footer>
            {when(move || count > 0 && run.get() == Run::NotBegun, choices)}
            {when(move || run.get() != Run::NotBegun, move || view! { <p>{tally}</p> })}
            {when(move || matches!(run.get(), Run::At(_)), move || button("", "Stop", stop))}
        </footer>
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
    let app = app();
    let id = review.request.id;
    let agent = app
        .store
        .peek(|fold| fold.name(&review.request.case.author).text);
    let result = Memo::new(
        move |_| match tried.read().contains(&id).then(|| app.progress(&id)) {
            Some(Progress::Signed(Delivery::Taken)) => ("confirmed", "Decided".to_owned()),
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
    lines.extend(
        review
            .request
            .deadline
            .map(|deadline| format!("Deadline: {}", time::date(deadline))),
    );
    // One that is delegated to anyone else is left out.
    lines.extend(review.delegate.map(|_| "Delegated to you".to_owned()));
    view! {
        <li>
            <strong>{review.body.title.clone()}</strong>
            <p class="whole">{lines.join("\n")}</p>
            <p class=move || result.read().0>{move || text::spelled_out(&result.read().1)}</p>
        </li>
    }
    .into_any()
}
