//! One request in full: the evidence first, and the decision last.

mod answer;
mod argument;
mod attachments;
mod case_record;
mod decision_bar;
mod edits;
mod evidence;
mod form;
mod history;
mod requirements;
mod warnings;

use std::sync::Arc;

use countersign_core::fold::RequestState;
use countersign_core::protocol::request::{Level, Request};
use countersign_core::{EventId, text};

use crate::prelude::*;
use crate::state::cursor::use_cursor;
use crate::state::history::need_request;
use crate::state::route::Route;
use crate::state::store::{Topic, use_store};
use crate::ui::{
    Icon, capitalized, icon, icon_button, live, long, safe, soon, state, unseen, when,
};
use crate::views::parts::{
    Nothing, age, agent_mark, approvals, countdown, empty, link, name, per_account, priority_badge,
    state_badges, watch,
};
use case_record::CaseRecord;
use decision_bar::DecisionBar;
use evidence::Evidence;
use history::History;
use requirements::requirements;
use warnings::Warnings;

#[component]
pub fn RequestDetail(id: EventId) -> impl IntoView {
    let store = use_store();
    need_request(id);
    let request = move || store.read(&[Topic::Requests], |fold| fold.request(&id).cloned());
    let unknown = || {
        view! {
            <div class="detail">
                <header class="screen-bar">{back()}</header>
                {empty(Nothing::SUCH_REQUEST)}
            </div>
        }
    };
    view! {
        {when(move || request().is_some(), move || request().map(opened))}
        {when(move || request().is_none(), unknown)}
    }
}

fn back() -> AnyView {
    link(
        "back",
        Route::without_request,
        (icon(Icon::Back), unseen("Back to the list".into())),
    )
}

/// Who asks, and the ways to the requests beside this one.
fn top_bar(request: &Request) -> AnyView {
    let cursor = use_cursor();
    let agent = request.case.author;
    let to_agent = move |route: Route| route.only("view", "agents").with("agent", &agent.to_hex());
    view! {
        <header class="screen-bar">
            {back()} {agent_mark(agent)} {link("", to_agent, name(agent))}
            <code class="muted">{safe(&text::shorten(&request.case.d, 80))}</code>
            <div class="buttons">
                {icon_button(
                    Icon::Up,
                    "Previous request",
                    move |_| _ = cursor.show_neighbour(false),
                )}
                {icon_button(Icon::Down, "Next request", move |_| _ = cursor.show_neighbour(true))}
            </div>
        </header>
    }
}

fn risk_state(risk: Level) -> AnyView {
    let tone = match risk {
        Level::Critical => "danger",
        Level::High => "warning",
        Level::Medium | Level::Low => "",
    };
    state(
        tone,
        Icon::Shield,
        &format!("{} risk", capitalized(risk.word())),
    )
}

fn opened(request: Arc<Request>) -> AnyView {
    let id = request.id;
    let bar = top_bar(&request);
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
            data-result=move || status.read().result.map(|result| result.word())
            data-approvals=move || approvals(&review.read())
        >
            {bar}
            <div class="reading">
                <h2 tabindex="-1">{long(&title)}</h2>
                <p class="heading">
                    {move || state_badges(&status.read())}
                    {priority_badge(&review.read_untracked())}
                    {live(move || review.read().risk.map(risk_state))}
                    <span class="muted">"Asked " {age(created_at)}</span>
                    {deadline.map(|deadline| when(is_running, move || countdown(deadline)))}
                </p>
                <Warnings review status />
                {requirements(review)}
                <Evidence review status />
                {soon(move || {
                    view! {
                        <History review />
                        <CaseRecord review />
                    }
                })}
            </div>
            {per_account(move || view! { <DecisionBar review status /> })}
        </article>
    }
}
