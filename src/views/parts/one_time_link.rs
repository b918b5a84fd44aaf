//! A link that has just been made for a person, a device or an agent.

use countersign_core::team::joining::Purpose;

use super::copy_button;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::hosts::use_hosts;
use crate::state::invitations::{Link, use_invitations};
use crate::state::store::{Topic, use_store};
use crate::ui::{Task, action_button, block, live, note, paragraph, when};

/// The last link, if it is for one of these purposes.
pub fn one_time_link(purposes: &'static [Purpose]) -> AnyView {
    let link = use_invitations().link;
    live(
        move || match link.get().filter(|link| purposes.contains(&link.purpose)) {
            Some(link) if link.purpose == Purpose::Agent => for_agent(link),
            Some(link) => for_person(link),
            None => ().into_any(),
        },
    )
}

/// Text to copy, with the button for it. `link` is for the hook `data-link`.
pub fn line_to_copy(line: String, link: Option<String>) -> AnyView {
    view! {
        <div class="to-copy" data-link=link>
            <code>{line.clone()}</code>
            {copy_button("Copy", line)}
        </div>
    }
}

fn for_person(link: Link) -> AnyView {
    let who = if link.purpose == Purpose::Device {
        "Open this on the new device"
    } else {
        "Send this to the newcomer, or let them scan it"
    };
    let words =
        format!("{who}. It works once, for a day. An owner then compares a code, and confirms.");
    let code = view! {
        <svg
            class="qr"
            role="img"
            aria-label="The link as a QR code"
            viewBox=format!("0 0 {0} {0}", link.qr_width)
        >
            <path d=link.qr_path />
        </svg>
    };
    let rest = block(
        "stack",
        vec![
            paragraph("", &words),
            line_to_copy(link.url.clone(), Some(link.url)),
        ],
    );
    block("card invitation", vec![code.into_any(), rest])
}

fn for_agent(link: Link) -> AnyView {
    let store = use_store();
    let hosts = use_hosts();
    let agents = move || store.read(&[Topic::Agents], |fold| fold.known_agents().len());
    let before = untrack(agents);
    let is_connected = Memo::new(move |_| agents() > before);
    effect(move || {
        if !is_connected.get() {
            store.now.track();
            hosts.reload_listings_soon();
        }
    });
    let progress = move || {
        if is_connected.get() {
            note("confirmed", "The agent is connected.")
        } else {
            paragraph("muted", "Waiting for the agent to connect…")
        }
    };
    block(
        "stack",
        vec![
            paragraph(
                "muted",
                "Run this where your agent works. It works once, for a day. Add --name to name the agent, or --env for a CI job.",
            ),
            line_to_copy(format!("countersign join '{}'", link.url), Some(link.url)),
            live(progress),
        ],
    )
}

/// The button that makes an agent's link, and that link. Only an owner on our own server sees it.
pub fn connect_agent(class: &'static str) -> AnyView {
    let invitations = use_invitations();
    let account = use_account();
    let task = Task::default();
    on_cleanup(move || invitations.link.set(None));
    let connect = move || task.run(invitations.make_link(Purpose::Agent, ""));
    when(
        move || invitations.are_offered() && account.owner().is_some(),
        move || {
            let button = action_button("connect-agent", class, "Connect an agent", connect);
            block(
                "stack",
                vec![
                    block("buttons", vec![button]),
                    task.status(),
                    one_time_link(&[Purpose::Agent]),
                ],
            )
        },
    )
}
