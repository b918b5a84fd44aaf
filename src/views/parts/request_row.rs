//! One request, as a row.

use countersign_core::fold::{
    Flag, Objection, Place, ROW_CHARS, ROW_FIELDS, Remedy, RequestState, Resolution, Review,
};
use countersign_core::json::Json;
use countersign_core::protocol::decision::{Action, Answer, Proposal};
use countersign_core::protocol::request::DEFAULT_CATEGORY;
use countersign_core::{EventId, code, text};
use countersign_reactive::{tidy, unsubscribe_on_cleanup};
use leptos::html;
use leptos::task::spawn_local;

use super::links::link;
use super::people::{agent_mark, name};
use super::request_status::{approvals, priority_badge, state_badges, watch};
use super::signing::{cancel_button, settled};
use super::times::{countdown, short_age};
use crate::prelude::*;
use crate::state::cursor::use_cursor;
use crate::state::decisions::use_decisions;
use crate::state::drafts::use_drafts;
use crate::state::navigation::use_navigation;
use crate::state::progress::{Progress, RequestStatus};
use crate::state::route::Screen;
use crate::state::selection::use_selection;
use crate::state::store::use_store;
use crate::ui::json_view::labelled;
use crate::ui::{
    badge, capitalized, checkbox, due_in_own_task, is_first_click, safe, unseen, when,
};

#[component]
pub fn RequestRow(
    id: EventId,
    top_px: Memo<usize>,
    list_size: RwSignal<(usize, usize)>,
) -> impl IntoView {
    let store = use_store();
    let decisions = use_decisions();
    let selection = use_selection();
    let navigation = use_navigation();
    let request = store.peek(|fold| fold.request(&id).cloned())?;
    let agent = request.case.author;
    let created_at = request.created_at;
    let deadline = request.deadline;
    let (review, status) = watch(request);
    let lines = NodeRef::<html::Div>::new();
    // The controls cost as much to build as the text, and do nothing until they have settled.
    let are_controls_due = due_in_own_task();
    let can_decide = Memo::new(move |_| {
        if !are_controls_due.get() || status.read().state != RequestState::Pending {
            return false;
        }
        // Rejecting in the detail asks the least. If nothing can make even that possible, the row has no buttons.
        let rejection = Proposal::to(Action::Reject);
        match decisions.objection(&review.read().request, &rejection, Place::Detail) {
            Some(Objection::BeingAnswered) => false,
            Some(objection) => objection.remedy() != Remedy::Nothing,
            None => true,
        }
    });
    let select = move || {
        let label = unseen(format!("Select {}", spoken_title(&review.read())));
        checkbox(
            label,
            move || selection.selected.read().contains(&id),
            move |_| selection.toggle(id),
        )
    };
    let time = move || {
        let status = status.read();
        let decided_at = status
            .ruling
            .as_ref()
            .map(|ruling| ruling.decision.created_at);
        match deadline {
            Some(deadline) if status.state == RequestState::Pending => countdown(deadline),
            _ => short_age(
                decided_at
                    .or(status.state.closed_at())
                    .unwrap_or(created_at),
            ),
        }
    };
    Some(view! {
        <li
            class="row"
            data-request=id.to_hex()
            data-state=move || status.read().word()
            data-outcome=move || status.read().outcome()
            data-resolution=move || status.read().resolution()
            data-late=move || status.read().late()
            data-result=move || status.read().result.map(|result| result.word())
            data-approvals=move || approvals(&review.read())
            aria-current=tidy(move || (navigation.request.get() == Some(id)).then_some("true"))
            on:click=move |_| selection.mark_place(id)
        >
            {agent_mark(agent)}
            <div class="lines" node_ref=lines>
                {move || summary(&review.read())}
            </div>
            {time}
            {when(move || can_decide.get() && navigation.screen.get() == Screen::Inbox, select)}
            <footer>
                {move || state_badges(&status.read())}
                <p>{move || byline(&review.read(), &status.read())}</p>
                {when(
                    move || status.read().progress == Progress::Signing,
                    move || cancel_button(id),
                )}
                {when(
                    move || can_decide.get(),
                    move || buttons(review, is_cut(review, lines, list_size), top_px),
                )}
            </footer>
        </li>
    })
}

/// How the answer is getting on, or else who asked and who has answered.
fn byline(review: &Review, status: &RequestStatus) -> AnyView {
    if let Some(message) = status
        .progress
        .message()
        .filter(|_| status.outcome().is_none())
    {
        return view! {
            <span class="message" title=message.clone()>
                {safe(&message)}
            </span>
        };
    }
    let agent = name(review.request.case.author);
    match status.settled() {
        Some(ruling) if ruling.resolution != Resolution::Conflict => {
            let others = review.tally.approvers().len().saturating_sub(1);
            let others = (ruling.decision.approves() && others > 0)
                .then(|| format!(" and {}", text::count(others, "other")));
            // It follows the result's badge, and "Failed by" would blame the approver.
            let by = if status.result.is_some() {
                "decided by "
            } else {
                "by "
            };
            view! { <span>{by} {name(ruling.decision.signer)} {others} " · asked by " {agent}</span> }
        }
        _ => view! {
            {(status.state == RequestState::Pending).then(|| priority_badge(review))}
            {review
                .tally
                .fraction()
                .map(|(has, needs)| badge("good", &format!("{has} of {needs}")))}
            <span>{agent}</span>
        },
    }
}

/// Tells a row's controls from those of the next, for a screen reader.
fn spoken_title(review: &Review) -> String {
    text::shorten(&text::spelled_out(&review.body.title), 80)
}

fn summary(review: &Review) -> AnyView {
    let id = review.request.id;
    let body = &review.body;
    let line = |written: &str| safe(&text::shorten(written, ROW_CHARS));
    // Reject signs from the row, so the agent's own state is never crowded out.
    let later = review
        .flags
        .iter()
        .skip(1)
        .filter(|flag| matches!(flag, Flag::AgentDown(..) | Flag::Unregistered));
    let flags = review
        .flags
        .first()
        .into_iter()
        .chain(later)
        .map(|flag| badge("warning", flag.label()))
        .collect_view();
    let category = &review.request.category;
    let category =
        (category != DEFAULT_CATEGORY).then(|| badge("", &text::shorten(category, ROW_CHARS)));
    let risk = review
        .risk
        .map(|risk| badge(risk.word(), &format!("{} risk", risk.word())));
    let delegate = review
        .delegate
        .map(|person| view! { <span class="badge good">"Delegated to " {name(person)}</span> });
    let command = body
        .command
        .as_ref()
        .map(|command| view! { <span>"$ " {line(command)}</span> });
    let attached = review.request.terms().attachments.len();
    let attached =
        (attached > 0).then(|| view! { <span>{text::count(attached, "attachment")}</span> });
    let fields = match (&body.fields, &body.raw_text) {
        (Some(object @ Json::Object(entries)), _) => {
            let pairs = labelled(object, &review.declared)
                .into_iter()
                .take(ROW_FIELDS);
            let pairs = pairs.map(|(field, value)| {
                let value = with_approved_edit(review, &field.name, value);
                view! { <span>{line(&field.name)} ": " {line(&value)}</span> }
            });
            view! {
                {pairs.collect_view()}
                {(entries.len() > ROW_FIELDS).then_some("…")}
            }
        }
        (Some(other), _) => line(&other.inline()),
        (None, raw) => line(raw.as_deref().unwrap_or_default()),
    };
    view! {
        <p class="title">{link("", move |route| route.with_request(&id), line(&body.title))}</p>
        <p class="reasoning">{flags} {delegate} {risk} {category} {line(&body.reasoning)}</p>
        <p class="pairs">{command} {fields} {attached}</p>
    }
}

/// Such as `1200 → 240`, where the agent was to act on another value than it asked for.
fn with_approved_edit(review: &Review, field: &str, asked: &Json) -> String {
    let asked = on_one_line(asked);
    match review.tally.edits.get(field) {
        Some(edit) if review.tally.is_met() => format!("{asked} → {}", on_one_line(edit)),
        _ => asked,
    }
}

/// Text with line breaks is only counted. The row then lacks part of the request, and does not approve it.
fn on_one_line(value: &Json) -> String {
    match value.as_str() {
        Some(block) if code::is_block(block) => text::count(block.lines().count(), "line"),
        _ => value.inline(),
    }
}

/// Whether a line of the row is cut short, at the list's present width.
fn is_cut(
    review: Memo<Review>,
    lines: NodeRef<html::Div>,
    list_size: RwSignal<(usize, usize)>,
) -> RwSignal<bool> {
    let is_cut = RwSignal::new(true);
    effect(move || {
        unsubscribe_on_cleanup();
        list_size.track();
        review.with(|_| ());
        let is_whole = move || {
            lines
                .try_get_untracked()
                .flatten()
                .is_some_and(|lines| nothing_is_cut(&lines))
        };
        // Measured in the frame that draws the lines, which lays them out anyway.
        request_animation_frame(move || is_cut.set(!is_whole()));
    });
    is_cut
}

fn nothing_is_cut(lines: &web_sys::Element) -> bool {
    let Ok(parts) = lines.query_selector_all(":scope > p, a") else {
        return false;
    };
    js_sys::Array::from(&parts)
        .iter()
        .map(web_sys::Element::from)
        .all(|part| part.scroll_width() <= part.client_width() && !overflows_slightly(&part))
}

/// Those two widths are rounded, and a fraction of a pixel is enough for an ellipsis that hides several characters.
fn overflows_slightly(part: &web_sys::Element) -> bool {
    let Ok(content) = document().create_range() else {
        return true;
    };
    let width = part.get_bounding_client_rect().width();
    content.select_node_contents(part).is_err()
        || content.get_bounding_client_rect().width() > width + 0.02
}

/// The keyboard presses a button by sending it a `sign` event: see `shell/keyboard.rs`.
fn buttons(review: Memo<Review>, is_cut: RwSignal<bool>, top_px: Memo<usize>) -> AnyView {
    let ready = settled(move || top_px.get());
    let decisions = use_decisions();
    let offers_approval = move || {
        let objection = decisions.objection(
            &review.read().request,
            &Proposal::to(Action::Approve),
            Place::Detail,
        );
        objection.is_none_or(|objection| objection.remedy() != Remedy::Nothing)
    };
    view! {
        {button(Action::Reject, review, is_cut, ready)}
        {when(offers_approval, move || button(Action::Approve, review, is_cut, ready))}
    }
}

/// It signs where the row is enough to decide on, and opens the request where it is not.
fn button(
    action: Action,
    review: Memo<Review>,
    is_cut: RwSignal<bool>,
    ready: RwSignal<bool>,
) -> AnyView {
    let decisions = use_decisions();
    let drafts = use_drafts();
    let cursor = use_cursor();
    let place = move || Place::Row {
        is_cut: is_cut.get(),
    };
    let remedy = move || {
        decisions
            .objection(&review.read().request, &Proposal::to(action), place())
            .map(|objection| objection.remedy())
    };
    let shown_remedy = Memo::new(move |_| remedy());
    let opens = move || {
        matches!(
            shown_remedy.get(),
            Some(Remedy::OpenTheRequest | Remedy::ChangeTheAnswer)
        )
    };
    let blocked =
        move || !ready.get() || matches!(shown_remedy.get(), Some(Remedy::Wait | Remedy::Nothing));
    let press = move || {
        let request = review.read().request.clone();
        if blocked() {
            return;
        }
        if remedy().is_none() {
            let answer = Answer::new(action, &drafts.reason(&request.id));
            let place = place();
            spawn_local(async move { _ = decisions.decide(request, answer, place).await });
        } else if drafts.started_with_inputs(&request.id).is_some() {
            // Starting another action would throw away what was typed for that one.
            cursor.open_to_answer(request.id);
        } else {
            cursor.start_action(request.id, action);
        }
    };
    let press_by_keys = move || {
        if !ready.get() {
            decisions.refuse_as_too_soon(review.read().request.id);
        }
        press();
    };
    let label = move || {
        format!(
            "{}{}",
            capitalized(action.word()),
            if opens() { "…" } else { "" }
        )
    };
    view! {
        <button
            aria-label=move || format!("{} {}", label(), spoken_title(&review.read()))
            data-action=action.word()
            aria-disabled=move || blocked().then_some("true")
            on:click=move |event| {
                if is_first_click(&event) {
                    press()
                }
            }
            on:sign=move |_: web_sys::Event| press_by_keys()
        >
            {label}
        </button>
    }
}
