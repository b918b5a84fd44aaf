//! Where a request stands, for its row and its detail alike.

use std::sync::Arc;

use countersign_core::fold::{
    ROW_PRIORITY_CHARS, RequestState, Resolution, ResultState, Review, Ruling,
};
use countersign_core::protocol::decision::Action;
use countersign_core::protocol::request::{Level, Request};
use countersign_core::text;

use crate::prelude::*;
use crate::state::decisions::use_decisions;
use crate::state::progress::RequestStatus;
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, badge, capitalized, state};

/// What there is to read in a request, and where it stands.
pub fn watch(request: Arc<Request>) -> (Memo<Review>, Memo<RequestStatus>) {
    let store = use_store();
    let decisions = use_decisions();
    let review = Memo::new(move |_| {
        store.read(Topic::ALL, |fold| {
            fold.review(fold.request(&request.id).unwrap_or(&request))
        })
    });
    (
        review,
        Memo::new(move |_| decisions.status(&review.read().request)),
    )
}

/// The value of `data-approvals`.
pub fn approvals(review: &Review) -> Option<String> {
    review
        .tally
        .fraction()
        .map(|(has, needs)| format!("{has}/{needs}"))
}

pub fn priority_badge(review: &Review) -> AnyView {
    let level = review.request.priority;
    let (tone, sign) = match level {
        Level::Critical => ("danger", Icon::Critical),
        Level::High => ("warning", Icon::High),
        Level::Medium => ("good", Icon::Medium),
        Level::Low => ("", Icon::Low),
    };
    let label = match &review.body.odd_priority {
        Some(written) => text::shorten(written, ROW_PRIORITY_CHARS),
        None => capitalized(level.word()),
    };
    state(tone, sign, &label)
}

/// `Approved`, `Rejected` and so on, or `Conflict`.
pub fn ruling_label(ruling: &Ruling) -> &'static str {
    match ruling.decision.action {
        Some(action) if ruling.resolution != Resolution::Conflict => action.past_tense(),
        _ => "Conflict",
    }
}

/// Nothing for a request that is simply pending.
pub fn state_badges(status: &RequestStatus) -> Vec<AnyView> {
    let mut badges = Vec::new();
    if let Some(ruling) = status.settled() {
        let is_confirmed = ruling.is_approval_in_time()
            && status.state != RequestState::Replaced
            && !status.result.is_some_and(ResultState::is_trouble);
        let (tone, sign) = match (ruling.resolution, ruling.decision.action) {
            (Resolution::Conflict, _) => ("danger", Icon::Conflict),
            (Resolution::Approved, _) if is_confirmed => ("confirmed", Icon::Done),
            (Resolution::Approved, _) => ("firm", Icon::Done),
            (_, Some(Action::Amend)) => ("warning", Icon::Edit),
            _ => ("firm", Icon::Rejected),
        };
        badges.push(state(tone, sign, ruling_label(ruling)));
        if !ruling.edits.is_empty() {
            badges.push(state("warning", Icon::Edit, "With changes"));
        }
        if ruling.is_late {
            badges.push(state("warning", Icon::Clock, "Late"));
        }
        if ruling.is_correction() {
            badges.push(badge("", "Corrected"));
        }
    }
    if matches!(status.word(), "replaced" | "withdrawn" | "expired") {
        badges.push(state("", Icon::Unknown, &capitalized(status.word())));
    }
    badges.extend(status.result.map(result_badge));
    badges
}

pub fn result_badge(result: ResultState) -> AnyView {
    let (tone, sign) = match result {
        ResultState::Waiting => ("warning", Icon::Clock),
        ResultState::Running => ("good", Icon::Running),
        ResultState::Succeeded => ("confirmed", Icon::Check),
        ResultState::Failed => ("danger", Icon::Failed),
        ResultState::Unapproved => ("danger", Icon::Alert),
    };
    state(tone, sign, result.label())
}
