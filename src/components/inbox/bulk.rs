//! Deciding many requests at once: a frozen list, one signature for each, and a result for each.

use countersign_core::json::Json;
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::{Action, Answer, MIN_REASON_CHARS, reason_shortfall};
use countersign_core::protocol::request::Level;
use countersign_core::registry::{Registry, Review, State};
use countersign_core::{EventId, text};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::app::app;
use crate::components::bits::{button, note, settled, text_box, when};
use crate::components::json_view::inline;
use crate::components::request::flag_label;
use crate::components::text::capitalized;
use crate::decide::Progress;
use crate::keyboard::is_signing_chord;
use crate::time;

/// A longer request is not read in a list.
const MAX_CHARS: usize = 1200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    NotBegun,
    At(EventId),
    Over,
}

fn reason_to_leave_out(registry: &Registry, review: &Review) -> Option<&'static str> {
    match registry.state(&review.request) {
        State::Pending if untrack(|| app().progress(&review.request.id).is_busy()) => Some("already being answered"),
        State::Pending if review.request.priority == Level::Critical || review.risk == Some(Level::Critical) => {
            Some("critical")
        }
        State::Pending if review.flags.is_empty() => {
            (whole_text(review).len() > MAX_CHARS).then_some("too long to review here")
        }
        State::Pending => review.flags.first().map(flag_label),
        other => Some(other.word()),
    }
}

/// Everything that the agent wrote. No flagged request gets here, so none of it is hidden.
fn whole_text(review: &Review) -> String {
    let body = &review.body;
    let mut lines = vec![body.reasoning.clone()];
    let pair = |(key, value): &(String, Json)| format!("{}: {}", inline(&key.as_str().into()), inline(value));
    match &body.fields {
        Some(Json::Object(entries)) if !entries.is_empty() => lines.extend(entries.iter().map(pair)),
        other => lines.extend(other.as_ref().map(ToString::to_string)),
    }
    lines.extend(body.extra.iter().map(pair));
    lines.extend(body.subject_id.as_ref().map(|id| format!("Subject: {} {id}", body.subject_kind)));
    lines.extend(body.context_url.clone());
    lines.extend(body.extra_tags.iter().map(|tag| tag.join(" ")));
    lines.extend(review.risk.map(|risk| format!("Risk tier: {}", risk.word())));
    lines.extend(review.request.deadline.map(|deadline| format!("Deadline: {}", time::date(deadline))));
    lines.push(format!("Case {} in {}", review.request.case.d, review.request.category));
    lines.extend(
        review
            .request
            .case_id
            .iter()
            .filter(|id| **id != review.request.case.d)
            .map(|id| format!("Case id in content: {id}")),
    );
    lines.join("\n").trim_start().to_owned()
}

#[component]
pub fn Bulk() -> impl IntoView {
    let app = app();
    let (mut included, mut left_out) = (Vec::new(), Vec::new());
    app.store.peek(|registry| {
        for review in
            app.desk.selected.read_untracked().iter().filter_map(|id| Some(registry.review(registry.request(id)?)))
        {
            match reason_to_leave_out(registry, &review) {
                Some(why) => {
                    left_out.push(format!("{} ({why})", text::shorten(&text::spelled_out(&review.body.title), 80)))
                }
                None => included.push(review),
            }
        }
    });
    let (count, demands_reason) = (included.len(), included.iter().any(Review::needs_reason));
    let requests: Vec<_> = included.iter().map(|review| review.request.clone()).collect();
    let (reason, run, ready) = (RwSignal::new(String::new()), RwSignal::new(Run::NotBegun), settled(|| 0));
    let tried = RwSignal::new(Vec::new());
    let blocked = move || !ready.get() || (demands_reason && reason_shortfall(&reason.read()) > 0);
    let requests = StoredValue::new(requests);
    let begin = move |action| {
        if blocked() || run.get() != Run::NotBegun {
            return;
        }
        let (requests, answer) = (requests.get_value(), Answer::new(action, &reason.get()));
        run.set(requests.first().map_or(Run::Over, |first| Run::At(first.id)));
        spawn_local(async move {
            for request in requests {
                // Closing the dialog disposes of `run`, and so stops too.
                if !matches!(run.try_get_untracked(), Some(Run::At(_))) {
                    break;
                }
                let id = request.id;
                run.set(Run::At(id));
                tried.write().push(id);
                let stands = app.store.peek(|registry| registry.state(&request) == State::Pending);
                let signed = app.decide(request, answer.clone(), false).await;
                app.desk.selected.write().retain(|selected| *selected != id || (stands && !signed));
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
        view! { <button class=class aria-disabled=move || blocked().then_some("true") on:click=move |_| begin(action) on:keydown=chord>{label}</button> }.into_any()
    };
    let choices = move || {
        let label = if demands_reason {
            format!("Reason for all ({MIN_REASON_CHARS} characters or more, since some are high-risk)")
        } else {
            "Reason for all (optional)".into()
        };
        view! { {text_box(&label, "", reason)} <div class="buttons">{sign(Action::Reject, "")} {sign(Action::Approve, "primary")}</div> }
    };
    let tally = move || {
        let taken = tried.read().iter().filter(|id| app.progress(id) == Progress::Signed(Delivery::Taken)).count();
        format!("A relay has taken {taken} of {count}.")
    };
    view! {
        {(!left_out.is_empty()).then(|| left_out_note(&left_out))}
        <ul class="lines frozen" tabindex="0" aria-label="Requests to decide">{included.iter().map(|review| line(review, run, tried)).collect_view()}</ul>
        <footer>
            {when(move || count > 0 && run.get() == Run::NotBegun, choices)}
            {when(move || run.get() != Run::NotBegun, move || view! { <p>{tally}</p> })}
            {when(move || matches!(run.get(), Run::At(_)), move || button("", "Stop", stop))}
        </footer>
    }
}

fn left_out_note(names: &[String]) -> AnyView {
    let heading = format!("{} left out, to be decided one by one:", text::count(names.len(), "request"));
    note("warning", view! { <strong>{heading}</strong> <p class="whole left-out" tabindex="0">{names.join("\n")}</p> })
}

fn line(review: &Review, run: RwSignal<Run>, tried: RwSignal<Vec<EventId>>) -> AnyView {
    let (app, id) = (app(), review.request.id);
    let agent = app.store.peek(|registry| registry.name(&review.request.case.author).text);
    let result = Memo::new(move |_| match tried.read().contains(&id).then(|| app.progress(&id)) {
        Some(Progress::Signed(Delivery::Taken)) => ("confirmed", "Decided".to_owned()),
        Some(progress) => ("message", progress.message().unwrap_or_default()),
        None => ("muted", if run.get() == Run::Over { "Not signed" } else { "" }.to_owned()),
    });
    view! {
        <li>
            <strong>{review.body.title.clone()}</strong>
            <p class="whole">{format!("{agent} · {} priority\n{}", review.request.priority.word(), whole_text(review))}</p>
            <p class=move || result.read().0>{move || text::spelled_out(&result.read().1)}</p>
        </li>
    }
    .into_any()
}
