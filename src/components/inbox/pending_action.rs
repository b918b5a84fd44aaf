//! One request, as a row.

use countersign_core::json::Json;
use countersign_core::protocol::decision::{Action, Answer};
use countersign_core::registry::{Flag, Review, State};
use countersign_core::relay::Phase;
use countersign_core::{EventId, text};
use leptos::html;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::app::app;
use crate::components::bits::{
    age, badge, cancel_button, checkbox, countdown, is_first_click, link, settled, unseen, when,
};
use crate::components::json_view::{inline, labelled};
use crate::components::request::{flag_label, priority_badge, state_badge};
use crate::components::text::{name, safe};
use crate::decide::{Progress, Standing};
use crate::store::Topic;

/// More than this cannot fit on one line of any row.
const LINE_CHARS: usize = 240;
const LINE_FIELDS: usize = 6;

#[component]
pub fn PendingAction(id: EventId, place: Memo<usize>, list_size: RwSignal<(usize, usize)>) -> impl IntoView {
    let app = app();
    let request = app.store.peek(|registry| registry.request(&id).cloned())?;
    let (agent, created_at, deadline) = (request.case.author, request.created_at, request.deadline);
    let (review, standing) = crate::components::request::watch(request);
    let lines = NodeRef::<html::Div>::new();
    let can_decide = Memo::new(move |_| {
        app.admin().is_some() && standing.read().state == State::Pending && !standing.read().progress.is_busy()
    });
    let select = move || {
        let label = unseen(format!("Select {}", text::shorten(&text::spelled_out(&review.read().body.title), 80)));
        checkbox(label, move || app.desk.selected.read().contains(&id), move |_| app.desk.toggle_selected(id))
    };
    let delegate = Memo::new(move |_| {
        app.store.read(&[Topic::Requests], |registry| registry.verdict(&review.read().request).delegate())
    });
    let footer = move || {
        let standing = standing.read();
        match (
            standing.progress.message().filter(|_| standing.outcome().is_none()),
            deadline.filter(|_| standing.state == State::Pending),
        ) {
            (Some(message), _) => {
                view! { <span class="message" title=message.clone()>{safe(&message)}</span> }.into_any()
            }
            (None, deadline) => view! {
                <span>{name(agent)} {delegate.get().map(|person| view! { " → " {name(person)} })}</span>
                {deadline.map_or_else(|| age(standing.state.closed_at().unwrap_or(created_at)), countdown)}
            }
            .into_any(),
        }
    };
    Some(view! {
        <li
            class="row"
            data-request=id.to_hex()
            data-state=move || standing.read().word()
            data-outcome=move || standing.read().outcome()
            aria-current=move || (app.route.request.get() == Some(id)).then_some("true")
        >
            <div class="lines" node_ref=lines>{move || summary(&review.read())}</div>
            {when(move || can_decide.get() && app.route.screen.get() == crate::route::Screen::Inbox, select)}
            <footer>
                <p>{footer}</p>
                {move || state_badge(&standing.read())}
                {when(move || standing.read().progress == Progress::Signing, move || cancel_button(id))}
                {when(move || can_decide.get(), move || buttons(review, standing, shows_all(review, lines, list_size), place))}
            </footer>
        </li>
    })
}

fn summary(review: &Review) -> AnyView {
    let (id, body) = (review.request.id, &review.body);
    let line = |written: &str| safe(&text::shorten(written, LINE_CHARS));
    // Reject signs from the row, so the agent's own state is never crowded out.
    let later = review.flags.iter().skip(1).filter(|flag| matches!(flag, Flag::AgentDown(..) | Flag::Unregistered));
    let flags =
        review.flags.first().into_iter().chain(later).map(|flag| badge("warning", flag_label(flag))).collect_view();
    let fields = match (&body.fields, &body.raw_text) {
        (Some(object @ Json::Object(entries)), _) if !entries.is_empty() => {
            let pairs = labelled(object, &review.declared).into_iter().take(LINE_FIELDS);
            let pairs =
                pairs.map(|(field, value)| view! { <span>{line(&field.name)} ": " {line(&inline(value))}</span> });
            view! { {pairs.collect_view()} {(entries.len() > LINE_FIELDS).then_some("…")} }.into_any()
        }
        (Some(other), _) => line(&inline(other)),
        (None, raw) => line(raw.as_deref().unwrap_or_default()),
    };
    view! {
        <p class="title">{priority_badge(review)} {link("", move |route| route.with_request(&id), line(&body.title))}</p>
        <p class="reasoning">{flags} {line(&body.reasoning)}</p>
        <p class="pairs">{fields}</p>
    }
    .into_any()
}

/// Whether the row shows the whole request, at the list's present width.
fn shows_all(review: Memo<Review>, lines: NodeRef<html::Div>, list_size: RwSignal<(usize, usize)>) -> RwSignal<bool> {
    let shows_all = RwSignal::new(false);
    Effect::new(move || {
        list_size.track();
        let fits = is_brief(&review.read());
        let is_uncut = move || lines.try_get_untracked().flatten().is_some_and(|lines| nothing_is_cut(&lines));
        // Measured in the frame that draws the lines, which lays them out anyway.
        request_animation_frame(move || _ = shows_all.try_set(fits && is_uncut()));
    });
    shows_all
}

/// Whether the row has a place for everything in the request.
fn is_brief(review: &Review) -> bool {
    let body = &review.body;
    let short = |written: &str| written.chars().count() <= LINE_CHARS;
    let fields_fit =
        body.fields.as_ref().is_none_or(|fields| fields.entries().len() <= LINE_FIELDS && short(&fields.to_string()));
    review.flags.is_empty() && body.extra.is_empty() && fields_fit && short(&body.title) && short(&body.reasoning)
}

fn nothing_is_cut(lines: &web_sys::Element) -> bool {
    let Ok(parts) = lines.query_selector_all(":scope > p, a") else { return false };
    js_sys::Array::from(&parts)
        .iter()
        .map(web_sys::Element::from)
        .all(|part| part.scroll_width() <= part.client_width())
}

fn buttons(review: Memo<Review>, standing: Memo<Standing>, shows_all: RwSignal<bool>, place: Memo<usize>) -> AnyView {
    let app = app();
    let ready = settled(move || place.get());
    let blocked = move || !ready.get() || app.store.phase.get() == Phase::Offline || app.read_only().is_some();
    let needs_detail = move |action| {
        review.read().needs_reason() || review.read().is_entangled() || (action == Action::Approve && !shows_all.get())
    };
    let press = move |action, event: leptos::ev::MouseEvent| {
        if blocked() || !is_first_click(&event) || standing.read().progress.is_busy() {
            return;
        }
        let request = review.read().request.clone();
        let reason = app.desk.draft(&request.id);
        // A draft is signed only while its box is on screen.
        if needs_detail(action) || (!reason.is_empty() && app.route.request.get() != Some(request.id)) {
            return app.start_action(request.id, action);
        }
        spawn_local(async move { _ = app.decide(request, Answer::new(action, &reason), false).await });
    };
    let one = move |action: Action, class: &'static str, label: &'static str| {
        view! {
            <button class=class data-action=action.word() aria-disabled=move || blocked().then_some("true") on:click=move |event| press(action, event)>
                {move || format!("{label}{}", if needs_detail(action) { "…" } else { "" })}
            </button>
        }
        .into_any()
    };
    view! {
        {one(Action::Reject, "", "Reject")}
        {(!review.read().request.past_limit).then(|| one(Action::Approve, "primary", "Approve"))}
    }
    .into_any()
}
