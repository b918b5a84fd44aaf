//! One request in full: the evidence first, and the decision last.

mod argument;
mod case_record;
mod decision_bar;
mod evidence;
mod history;
mod warnings;

use std::sync::Arc;

use countersign_core::EventId;
use countersign_core::protocol::decision::Action;
use countersign_core::protocol::request::Request;
use countersign_core::registry::{Review, State};
use countersign_core::text;
use leptos::prelude::*;

pub use warnings::{agent_down, flag_label};

use super::bits::{age, badge, countdown, empty, link, when};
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
        app.store.read(Topic::ALL, |registry| registry.review(registry.request(&request.id).unwrap_or(&request)))
    });
    (review, Memo::new(move |_| app.standing(&review.read().request)))
}

pub fn priority_badge(review: &Review) -> AnyView {
    let level = review.request.priority.word();
    badge(
        level,
        &review.body.odd_priority.as_ref().map_or_else(|| capitalized(level), |written| text::shorten(written, 12)),
    )
}

pub fn past_tense(action: Action) -> &'static str {
    match action {
        Action::Approve => "Approved",
        Action::Reject => "Rejected",
        Action::Amend => "Amended",
        Action::Delegate => "Delegated",
        Action::Promote => "Promoted",
        Action::Precedent => "Set as precedent",
        Action::Demote => "Demoted",
    }
}

/// Nothing for a request that is simply pending.
pub fn state_badge(standing: &Standing) -> Option<AnyView> {
    match (standing.word(), standing.outcome().and_then(Action::from_word)) {
        (_, Some(action)) => {
            Some(badge(if action == Action::Approve { "confirmed" } else { "firm" }, past_tense(action)))
        }
        ("pending" | "signing" | "sending" | "unconfirmed" | "refused", _) => None,
        (word, _) => Some(badge("", &capitalized(word))),
    }
}

#[component]
pub fn RequestDetail(id: EventId) -> impl IntoView {
    let app = app();
    let request = move || app.store.read(&[Topic::Requests], |registry| registry.request(&id).cloned());
    let unknown = || view! { <div class="detail">{back()} {empty("No relay has this request. The agent may have replaced it, or it may be listed under Problems.")}</div> };
    view! {
        {when(move || request().is_some(), move || request().map(opened))}
        {when(move || request().is_none(), unknown)}
    }
}

fn back() -> AnyView {
    link("back", Route::without_request, "← Back to the list")
}

fn opened(request: Arc<Request>) -> AnyView {
    let (id, agent, created_at, deadline) = (request.id, request.case.author, request.created_at, request.deadline);
    let (review, standing) = watch(request);
    let title = review.read_untracked().body.title.clone();
    let is_running = move || matches!(standing.read().state, State::Pending | State::Expired(_));
    view! {
        <article class="detail" data-detail=id.to_hex() data-state=move || standing.read().word() data-outcome=move || standing.read().outcome()>
            <div class="reading">
                {back()}
                <h2 tabindex="-1">{long(&title)}</h2>
                <p class="heading">
                    {priority_badge(&review.read_untracked())}
                    {move || state_badge(&standing.read())}
                    {link("", move |route| route.only("view", "agents").with("agent", &agent.to_hex()), name(agent))}
                    {age(created_at)}
                    {deadline.map(|deadline| when(is_running, move || countdown(deadline)))}
                </p>
                <Warnings review standing />
                <Evidence review standing />
                <History review />
                <CaseRecord review />
            </div>
            <DecisionBar review standing />
        </article>
    }
    .into_any()
}
