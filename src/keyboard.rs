//! The keys. None of them signs alone.

use std::time::Duration;

use countersign_core::EventId;
use countersign_core::fold::RequestState;
use countersign_core::protocol::decision::Action;
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, KeyboardEvent};

use crate::app::App;
use crate::desk::Dialog;
use crate::route::{Route, Screen};

pub const KEYS: [(&str, &str); 8] = [
    ("j / k", "Next and previous request"),
    ("a / r / e", "Start to approve, reject or amend"),
    (
        "Ctrl + Enter",
        "Sign what you started, or the focused button (⌘ + Enter on a Mac)",
    ),
    ("x", "Select the open request, for deciding in bulk"),
    ("b", "Review the selected requests"),
    ("/", "Search. Enter then opens the first match"),
    ("?", "This list"),
    ("Esc", "Go back"),
];

const TYPING: &str = "input:not([type=checkbox]), textarea, select";
const DETAIL_HEADING: &str = "[data-detail] h2";

pub fn is_signing_chord(event: &KeyboardEvent) -> bool {
    event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) && !event.repeat()
}

pub fn handle(app: &'static App, event: &KeyboardEvent) {
    if event.is_composing()
        || event.default_prevented()
        || app.desk.dialog.get_untracked().is_some()
    {
        return;
    }
    let target = event.composed_path().get(0).dyn_into::<Element>().ok();
    let is_in = |selector| {
        target
            .as_ref()
            .is_some_and(|target| target.matches(selector).unwrap_or(false))
    };
    let typing = is_in(TYPING);
    // A box can vanish under the hand, as when its request is replaced. The rest of the sentence is no command.
    let typing_on = typing || (is_in("body") && app.desk.is_typing.get_value());
    app.desk
        .is_typing
        .set_value(typing_on && !is_signing_chord(event));
    let plain = !(typing_on || event.ctrl_key() || event.meta_key() || event.alt_key());
    let handled = untrack(|| match event.key().as_str() {
        _ if is_signing_chord(event) => {
            sign(app, target.clone().filter(|_| is_in("button, .row *")))
        }
        "Enter" if is_in(".listing [type=search]") => {
            // The list follows the search one task later.
            set_timeout(
                move || {
                    _ = app
                        .desk
                        .listed
                        .get_untracked()
                        .first()
                        .map(|first| show(app, first))
                },
                Duration::ZERO,
            );
            Some(())
        }
        "Escape" => go_back(app, typing),
        key if plain && !app.desk.single_keys_off.is_on() => single_key(app, key),
        _ => None,
    });
    handled.inspect(|()| event.prevent_default());
}

/// Presses the focused control, or else the button that the decision bar has marked. Only a button that signs listens,
/// and it does as it would for a click, so keys and pointer share every guard.
fn sign(app: &'static App, focused: Option<Element>) -> Option<()> {
    let button = focused.or_else(|| app.find("[data-detail] [data-started]").map(Element::from))?;
    button
        .dispatch_event(&web_sys::Event::new("sign").ok()?)
        .ok()
        .map(drop)
}

fn go_back(app: &'static App, typing: bool) -> Option<()> {
    let started = app
        .desk
        .started
        .get()
        .filter(|(request, _)| app.route.request.get() == Some(*request));
    if typing || started.is_some() {
        // Out of a box, an action's own inputs stay, with what was typed in them.
        app.desk
            .started
            .set(started.filter(|(_, action)| typing && !action.extra_keys().is_empty()));
    } else if app.route.request.get().is_some() {
        app.route.go(Route::without_request);
    } else if app.route.screen.get() == Screen::Panel {
        app.route.go(|route| route.only("view", "panels"));
    } else {
        app.desk.selected.write().pop()?;
        app.desk.selected.write().clear();
    }
    focus_now(app);
    Some(())
}

fn single_key(app: &'static App, key: &str) -> Option<()> {
    let open = || app.admin().and(app.route.request.get());
    let start = |action| {
        app.start_action(open()?, action);
        // At once, since the next letter typed belongs in the box.
        app.find("[data-reason]")?.focus().ok()
    };
    match key {
        "j" => open_neighbour(app, 1)?,
        "k" => open_neighbour(app, -1)?,
        "a" => start(Action::Approve)?,
        "r" => start(Action::Reject)?,
        "e" => start(Action::Amend)?,
        "x" => app.desk.toggle_selected(open()?),
        "b" if !app.desk.selected.read().is_empty() => app.desk.dialog.set(Some(Dialog::Bulk)),
        "?" => app.desk.dialog.set(Some(Dialog::Help)),
        "/" => {
            if app
                .find("[type=search]")
                .and_then(|search| search.focus().ok())
                .is_none()
            {
                app.route.go(|route| route.only("view", "inbox"));
                app.focus_soon(&["[type=search]"]);
            }
        }
        _ => return None,
    }
    Some(())
}

fn open_neighbour(app: &'static App, step: isize) -> Option<()> {
    let listed = app.desk.listed.get();
    let at = app
        .route
        .request
        .get()
        .and_then(|open| listed.iter().position(|id| *id == open));
    show(
        app,
        listed.get(at.map_or(Some(0), |at| at.checked_add_signed(step))?)?,
    );
    Some(())
}

/// After a decision by keyboard: the first of `following` that still waits, else the top of the list.
pub fn move_on(app: &'static App, following: &[EventId], decided: EventId) {
    let waits = |id: &&EventId| {
        **id != decided
            && app.store.peek(|fold| {
                fold.request(id)
                    .is_some_and(|request| fold.state(request) == RequestState::Pending)
            })
    };
    let listed = app.desk.listed.get_untracked();
    if let Some(next) = following.iter().chain(listed.iter()).find(waits) {
        show(app, next);
    } else {
        focus_now(app);
    }
}

fn show(app: &'static App, request: &EventId) {
    if app.route.request.get_untracked().is_some() {
        app.route.replace(|route| route.with_request(request));
    } else {
        app.route.go(|route| route.with_request(request));
    }
    focus_now(app);
}

/// Takes the focus out of any box, to where keys are heard.
fn focus_now(app: &'static App) {
    app.find("main").map(|main| main.focus());
    app.focus_soon(&[
        "[data-reason]:focus",
        "[type=search]:focus",
        ".argument :focus",
        DETAIL_HEADING,
        "main",
    ]);
}
