//! One request in full: the evidence first, and the decision last.

mod answer;
mod argument;
mod case_record;
mod decision_bar;
mod evidence;
mod form;
mod history;
mod warnings;

use std::sync::Arc;

use countersign_core::EventId;
use countersign_core::fold::RequestState;
use countersign_core::protocol::request::Request;
use leptos::prelude::*;

use crate::state::route::Route;
use crate::state::store::{Topic, use_store};
use crate::ui::{long, when};
use crate::views::parts::{
    age, countdown, empty, link, name, per_account, priority_badge, state_badges, watch,
};
use case_record::CaseRecord;
use decision_bar::DecisionBar;
use evidence::Evidence;
use history::History;
use warnings::Warnings;

#[component]
pub fn RequestDetail(id: EventId) -> impl IntoView {
    let store = use_store();
    let request = move || store.read(&[Topic::Requests], |fold| fold.request(&id).cloned());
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
    let (review, status) = watch(request);
    let title = review.read_untracked().body.title.clone();
    let is_running = move || {
        matches!(
            status.read().state,
            RequestState::Pending | RequestState::Expired(_)
        )
    };
    view! {
        <article
            class="detail"
            data-detail=id.to_hex()
            data-state=move || status.read().word()
            data-outcome=move || status.read().outcome()
            data-resolution=move || status.read().resolution()
            data-late=move || status.read().late()
        >
            <div class="reading">
                {back()} <h2 tabindex="-1">{long(&title)}</h2>
                <p class="heading">
                    {priority_badge(&review.read_untracked())}
                    {move || state_badges(&status.read())}
                    {link(
                        "",
                        move |route| route.only("view", "agents").with("agent", &agent.to_hex()),
                        name(agent),
                    )} {age(created_at)}
                    {deadline.map(|deadline| when(is_running, move || countdown(deadline)))}
                </p> <Warnings review status /> <Evidence review status /> <History review />
                <CaseRecord review />
            </div>
            {per_account(move || view! { <DecisionBar review status /> })}
        </article>
    }
    .into_any()
}
