//! A `chat-bridge` panel: the state's `messages`, the replies that were sent, and a box for the next.

use countersign_core::chat::{self, Line, Message, Reply};
use countersign_core::{keys, text};

use super::live_panel::LivePanel;
use super::press_draft::PressDraft;
use crate::prelude::*;
use crate::state::drafts::use_drafts;
use crate::state::store::use_store;
use crate::ui::json_view::any;
use crate::ui::{keyed, live, long, pages, safe};
use crate::views::parts::{age, name};

pub const MESSAGES: &str = "messages";
const PAGE: usize = 50;

/// `has_messages` says that the state's `messages` are a list. Replies show without one too.
pub fn transcript(panel: LivePanel, has_messages: Memo<bool>) -> AnyView {
    let store = use_store();
    let presses = Memo::new(move |_| panel.presses());
    let replies = Memo::new(move |_| -> Vec<Reply> {
        let presses = presses.read();
        presses
            .iter()
            .filter_map(|press| Reply::in_press(press))
            .collect()
    });
    let lines = Memo::new(move |_| {
        let messages = panel.value(MESSAGES).unwrap_or_default();
        let set_at = store.panel(&panel.address.read_value(), |panel| panel.set_at(MESSAGES));
        chat::transcript(messages.items(), set_at.unwrap_or(0), &replies.read())
    });
    // Pages count back from the newest line.
    let (range, controls) = pages(PAGE, move || lines.read().len());
    let item = move |at: usize| {
        let own = Memo::new(move |_| lines.read().get(at).cloned());
        live(move || own.read().as_ref().map(line))
    };
    let places = move || {
        let count = lines.read().len();
        range
            .get()
            .rev()
            .filter_map(|back| count.checked_sub(back + 1))
            .collect()
    };
    view! {
        <div
            class="transcript"
            tabindex="0"
            data-key=move || has_messages.get().then_some(MESSAGES)
        >
            <ol>{keyed(places, item)}</ol>
        </div>
        {controls}
    }
}

fn line(line: &Line) -> AnyView {
    let (said, reply) = match line {
        Line::Message(said) => (message(said), None),
        Line::Echo(said, reply) => (message(said), Some(reply)),
        Line::Reply(reply) => (paragraph(&reply.text), Some(reply)),
    };
    let signature = reply.map(|reply| {
        view! { <small>"Sent by " {name(reply.signer)} ", " {age(reply.at)}</small> }
    });
    view! { <li class:sent=reply.is_some()>{said} {signature}</li> }
}

fn message(message: &Message) -> AnyView {
    let author =
        |from: &str| keys::from_hex(from).map_or_else(|| safe(&text::shorten(from, 60)), name);
    let budget = if message.text.is_some() { 1 } else { 12 };
    view! {
        <p class="heading">
            <strong>{message.from.as_deref().map(author)}</strong>
            {message.at.map(age)}
        </p>
        {message.text.as_deref().map(paragraph)}
        {message.rest.as_ref().map(|rest| any(rest, budget))}
    }
}

fn paragraph(text: &str) -> AnyView {
    view! { <p class="whole">{long(text)}</p> }
}

pub fn reply_box(panel: LivePanel, draft: PressDraft) -> AnyView {
    use_drafts().keep(panel.reply_name(), draft.reply);
    let typed = move |event| {
        let text = text::signable(&event_target_value(&event));
        draft.reply.set((!text.is_empty()).then_some(text));
    };
    view! {
        <textarea
            data-reason=""
            aria-label="Reply"
            placeholder="Reply"
            rows="2"
            prop:value=move || draft.reply.get().unwrap_or_default()
            on:input=typed
        />
    }
}
