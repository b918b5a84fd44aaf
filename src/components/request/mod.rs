//! One request in full: the evidence first, and the decision last.

mod argument;
mod case_record;
mod decision_bar;
mod evidence;
mod history;
mod warnings;

use std::sync::Arc;

use countersign_core::EventId;
use countersign_core::fold::{ROW_PRIORITY_CHARS, RequestState, Resolution, Review, Ruling};
use countersign_core::protocol::request::Request;
use countersign_core::text;
use leptos::prelude::*;

pub use warnings::agent_down;

use super::bits::{age, badge, countdown, empty, link, per_account, when};
use super::text::{capitalized, long, name};
use crate::app::app;
use crate::decide::Standing;
use crate::route::Route;
use crate::store::Topic;
use case_record::CaseRecord;
use decision_bar::DecisionBar;
use evidence::Evidence;
use history::History;
use warnings::Warnings;

/// What there is to read in a request, and where it stands.
pub fn watch(request: Arc<Request>) -> (Memo<Review>, Memo<Standing>) {
    let app = app();
    let review = Memo::new(move |_| {
        app.store.read(Topic::ALL, |fold| {
            fold.review(fold.request(&request.id).unwrap_or(&request))
        })
    });
    (
        review,
        Memo::new(move |_| app.standing(&review.read().request)),
    )
}

pub fn priority_badge(review: &Review) -> AnyView {
    let level = review.request.priority.word();
    badge(
        level,
        &review.body.odd_priority.as_ref().map_or_else(
            || capitalized(level),
            |written| text::shorten(written, ROW_PRIORITY_CHARS),
        ),
    )
}

/// `Approved`, `Rejected` and so on, or `Conflict`.
pub fn ruling_label(ruling: &Ruling) -> &'static str {
    match ruling.decision.action {
        Some(action) if ruling.resolution != Resolution::Conflict => action.past_tense(),
        _ => "Conflict",
    }
}

/// Nothing for a request that is simply pending.
pub fn state_badges(standing: &Standing) -> Vec<AnyView> {
    let mut badges = Vec::new();
    if let Some(ruling) = standing.settled() {
        let tone = match ruling.resolution {
            Resolution::Conflict => "danger",
            _ if ruling.is_approval_in_time() && standing.state != RequestState::Replaced => {
                "confirmed"
            }
            _ => "firm",
        };
        badges.push(badge(tone, ruling_label(ruling)));
        badges.extend(ruling.is_late.then(|| badge("warning", "Late")));
        badges.extend(ruling.is_correction().then(|| badge("", "Corrected")));
    }
    if matches!(standing.word(), "replaced" | "withdrawn" | "expired") {
        badges.push(badge("", &capitalized(standing.word())));
    }
    badges
}

#[component]
pub fn RequestDetail(id: EventId) -> impl IntoView {
    let app = app();
    let request = move || {
        app.store
            .read(&[Topic::Requests], |fold| fold.request(&id).cloned())
    };
    let unknown = || {
        view! {
            <div class="detail">
                {back()}
                {empty(
                    "No relay has this request. The agent may have replaced it, or it may be listed under Problems.",
                )}
            </div>
        }
    };
    view! {
        {when(move || request().is_some(), move || request().map(opened))}
        {when(move || request().is_none(), unknown)}
    }
}

fn back() -> AnyView {
    link("back", Route::without_request, "← Back to the list")
}

fn opened(request: Arc<Request>) -> AnyView {
    let id = request.id;
    let agent = request.case.author;
    let created_at = request.created_at;
    let deadline = request.deadline;
    let (review, standing) = watch(request);
    let title = review.read_untracked().body.title.clone();
    let is_running = move || {
        matches!(
            standing.read().state,
            RequestState::Pending | RequestState::Expired(_)
        )
    };
    view! {
        <article
            class="detail"
            data-detail=id.to_hex()
            data-state=move || standing.read().word()
            data-outcome=move || standing.read().outcome()
            data-resolution=move || standing.read().resolution()
            data-late=move || standing.read().late()
        >
            <div class="reading">
                {back()} <h2 tabindex="-1">{long(&title)}</h2>
                <p class="heading">
                    {priority_badge(&review.read_untracked())}
                    {move || state_badges(&standing.read())}
                    {link(
                        "",
                        move |route| route.only("view", "agents").with("agent", &agent.to_hex()),
                        name(agent),
                    )} {age(created_at)}
                    {deadline.map(|deadline| when(is_running, move || countdown(deadline)))}
                </p> <Warnings review standing /> <Evidence review standing /> <History review />
                <CaseRecord review />
            </div>
            {per_account(move || view! { <DecisionBar review standing /> })}
        </article>
    }
    .into_any()
}
