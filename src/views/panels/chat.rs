//! A `chat-bridge` panel: the state's `messages`, and a box for a reply.

use countersign_core::json::Json;
use countersign_core::{keys, text};
use leptos::prelude::*;

use super::live_panel::LivePanel;
use super::press_draft::PressDraft;
use crate::state::drafts::use_drafts;
use crate::ui::json_view::any;
use crate::ui::{keyed, live, long, pages, safe};
use crate::views::parts::{age, name};

const PAGE: usize = 50;
/// The names that agents give to a message's author, text and time.
const PARTS: [&[&str]; 3] = [
    &["from", "role", "author", "sender"],
    &["text", "content", "message", "body"],
    &["at", "created_at", "timestamp", "time"],
];

pub fn transcript(panel: LivePanel) -> AnyView {
    let messages = Memo::new(move |_| panel.value("messages").unwrap_or_default());
    // Pages count back from the newest message.
    let (range, controls) = pages(PAGE, move || messages.read().items().len());
    let line = move |at: usize| {
        let own = Memo::new(move |_| messages.read().items().get(at).cloned());
        view! { <li>{live(move || own.read().as_ref().map(message))}</li> }.into_any()
    };
    let places = move || {
        let count = messages.read().items().len();
        range
            .get()
            .rev()
            .filter_map(|back| count.checked_sub(back + 1))
            .map(|at| at.to_string())
            .collect()
    };
    view! {
        <div class="transcript" tabindex="0" data-key="messages">
            <ol>{keyed(places, move |at: String| line(at.parse().unwrap_or(0)))}</ol>
        </div>
        {controls}
    }
    .into_any()
}

fn message(message: &Json) -> AnyView {
    let mut rest = message.entries().to_vec();
    let mut take = |names: &[&str], fits: fn(&Json) -> bool| {
        rest.iter()
            .position(|(key, value)| names.contains(&key.as_str()) && fits(value))
            .map(|at| rest.remove(at).1)
    };
    let from = take(PARTS[0], |value| value.as_str().is_some());
    let said = take(PARTS[1], |value| value.as_str().is_some());
    let at = take(PARTS[2], |value| value.as_f64().is_some()).and_then(|at| at.as_f64());
    let Some(said) = said else {
        return any(message, 12);
    };
    let from = from.map(|from| {
        keys::from_hex(&from.plain()).map_or_else(|| safe(&text::shorten(&from.plain(), 60)), name)
    });
    view! {
        <p class="heading">
            <strong>{from}</strong>
            {at.map(|at| age(at as u64))}
        </p>
        <p class="whole">{long(&said.plain())}</p>
        {(!rest.is_empty()).then(|| any(&Json::Object(rest), 1))}
    }
    .into_any()
}

pub fn reply_box(panel: LivePanel, draft: PressDraft) -> AnyView {
    let drafts = use_drafts();
    let name = panel.box_name("reply");
    draft
        .reply
        .set(drafts.panel_text(&name).unwrap_or_default());
    Effect::new(move || drafts.set_panel_text(&name, Some(draft.reply.get())));
    let typed = move |event| draft.reply.set(text::signable(&event_target_value(&event)));
    view! {
        <textarea
            data-reason=""
            aria-label="Reply"
            placeholder="Reply"
            rows="2"
            prop:value=move || draft.reply.get()
            on:input=typed
        />
    }
    .into_any()
}
