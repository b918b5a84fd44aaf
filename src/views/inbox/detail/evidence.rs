//! Everything that the agent said.

use std::sync::Arc;

use countersign_core::changes::{self, Change};
use countersign_core::fold::Review;
use countersign_core::json::Json;
use countersign_core::protocol::definition::{Field, FieldType};
use countersign_core::protocol::request::{Body, Request};
use countersign_core::{code, keys, text};

use super::attachments::attachments;
use crate::platform::{browser, time};
use crate::prelude::*;
use crate::state::progress::RequestStatus;
use crate::state::store::{Topic, use_store};
use crate::ui::{code_view, expander, fact, json_view, live, long, pages, safe, slice, subheading};
use crate::views::parts::{copy_button, name, signed_text};

const CHANGES_PER_PAGE: usize = 25;

#[component]
pub fn Evidence(review: Memo<Review>, status: Memo<RequestStatus>) -> impl IntoView {
    let body = Arc::new(review.read_untracked().body.clone());
    let request = review.read_untracked().request.clone();
    // Each part is drawn again only when its own input changes, so an open fold stays open.
    let declared = Memo::new(move |_| review.read().declared.clone());
    let fields = body.fields.clone().map(|fields| {
        view! {
            <header>
                <h3>"Fields"</h3>
                {copy_button("Copy as JSON", fields.to_string())}
            </header>
            {move || json_view::fields(&fields, &declared.read())}
        }
    });
    let decided = Memo::new(move |_| status.read().ruling.is_some());
    let probe = body.probe.clone();
    view! {
        <WhatChanged request=request.clone() declared />
        {(!body.reasoning.is_empty())
            .then(|| {
                view! {
                    <h3>"Why " {name(request.case.author)} " asks"</h3>
                    {reasoning(&body.reasoning)}
                }
            })}
        {body
            .command
            .as_ref()
            .map(|command| vec![subheading("Runs, once approved"), code_view("command", command)])}
        {fields}
        {attachments(request.clone())}
        {body
            .raw_text
            .as_ref()
            .map(|raw| {
                view! {
                    <h3>"Content"</h3>
                    {raw_content(raw)}
                }
            })}
        {(!body.extra.is_empty())
            .then(|| {
                view! {
                    <h3>"Also in the request"</h3>
                    {json_view::fields(&Json::Object(body.extra.clone()), &[])}
                }
            })}
        <h3>"Details"</h3>
        <dl class="facts">
            {details(&request, &body)}
            {live(move || {
                probe
                    .as_ref()
                    .filter(|_| decided.get())
                    .map(|marker| fact("Calibration probe", safe(marker)))
            })}
        </dl>
        {keys_fold(&request)}
        {signed_text("Signed text", request.raw.clone())}
    }
}

fn reasoning(written: &str) -> AnyView {
    if code::is_prose(written) {
        view! { <p class="whole prose">{long(written)}</p> }
    } else {
        code_view("Reasoning", written)
    }
}

fn raw_content(written: &str) -> AnyView {
    if code::is_code("", written) {
        code_view("Content", written)
    } else {
        view! { <p class="whole lone">{long(written)}</p> }
    }
}

fn keys_fold(request: &Request) -> AnyView {
    let agent = request.case.author;
    expander(
        "Agent's key",
        move || view! { <code>{keys::npub(&agent)}</code> },
    )
}

fn details(request: &Request, body: &Body) -> Vec<AnyView> {
    let subject = view! {
        {safe(&body.subject_kind)}
        " "
        {body.subject_id.as_deref().map(|id| view! { <code>{safe(id)}</code> })}
    };
    let tags: Vec<Json> = body
        .extra_tags
        .iter()
        .map(|tag| Json::from(tag.join(" ")))
        .collect();
    let rows = [
        body.context_url
            .as_deref()
            .map(|url| fact("Context", context(url))),
        body.confidence.as_deref().map(|claim| {
            fact(
                "Confidence",
                view! {
                    {safe(claim)}
                    " "
                    <small>"the agent's own claim"</small>
                },
            )
        }),
        body.odd_priority
            .as_deref()
            .map(|written| fact("Priority as written", safe(written))),
        body.is_appeal
            .then(|| fact("Appeal", "This request appeals an earlier decision.")),
        Some(fact("Category", safe(&request.category))),
        body.subject().is_some().then(|| fact("Subject", subject)),
        Some(fact("Case", view! { <code>{safe(&request.case.d)}</code> })),
        (request.case_id() != request.case.d)
            .then(|| fact("Case id in content", long(request.case_id()))),
        Some(fact("Asked", time::date(request.created_at))),
        request
            .deadline
            .map(|deadline| fact("Deadline", time::date(deadline))),
        (!tags.is_empty()).then(|| fact("Other tags", json_view::any(&Json::Array(tags), 12))),
    ];
    rows.into_iter().flatten().collect()
}

fn context(written: &str) -> AnyView {
    let Some((url, host)) = browser::web_link(written) else {
        return long(written);
    };
    view! {
        <a href=url target="_blank" rel="noopener noreferrer">
            {host}
            " ↗"
        </a>
        <br />
        <small>{long(written)}</small>
    }
}

#[component]
fn WhatChanged(request: Arc<Request>, declared: Memo<Vec<Field>>) -> impl IntoView {
    let store = use_store();
    let changes = Memo::new(move |_| {
        store.read(&[Topic::Requests], |fold| {
            // A small later edit must not hide a large one that came after a decision.
            let mut versions = fold.versions(&request.case).iter().enumerate();
            let previous = versions.rfind(|(_, version)| version.recency() < request.recency());
            let (at, earlier) = fold.last_decided_before(&request).or(previous)?;
            Some((
                at + 1,
                changes::between_versions(earlier, &request, &fold.state(&request), &time::date),
            ))
        })
    });
    move || {
        changes.get().map(|(version, changes)| {
            let count = changes.len();
            let (range, controls) = pages(CHANGES_PER_PAGE, move || count);
            view! {
                <h3>
                    {format!(
                        "What changed since version {version}: {}",
                        text::count(count, "value"),
                    )}
                </h3>
                <dl class="facts changes">
                    {live(move || {
                        slice(&changes, range.get())
                            .iter()
                            .map(|each| change(each, &declared.read()))
                            .collect_view()
                    })}
                </dl>
                {controls}
            }
        })
    }
}

fn change(change: &Change, declared: &[Field]) -> AnyView {
    let field = declared.iter().find(|field| field.name == change.path);
    let field_type = field.and_then(|field| field.field_type);
    let side = |value: &Option<Json>| match value {
        None => view! { <em>"absent"</em> },
        Some(time @ Json::Number(_)) if field_type == Some(FieldType::Timestamp) => {
            json_view::typed(time, field_type, 1)
        }
        Some(value) => long(&value.inline()),
    };
    fact(
        safe(&change.path),
        view! {
            <del>{side(&change.before)}</del>
            " → "
            <ins>{side(&change.after)}</ins>
        },
    )
}
