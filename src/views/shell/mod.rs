//! The frame around every view: navigation, the figures, the account and the connection.

mod account;
mod dialogs;
mod keyboard;
mod notices;
mod preferences;

use countersign_core::fold::Figures;
use countersign_core::text;
use leptos::ev;
use leptos::prelude::*;

use super::agents::Agents;
use super::inbox::Inbox;
use super::overview::Overview;
use super::panels::{PanelCards, PanelPage};
use super::problems::Problems;
use crate::state::announcer::use_announcer;
use crate::state::deployment::{use_deployment, use_settings};
use crate::state::dialogs::{Dialog, use_dialogs};
use crate::state::navigation::use_navigation;
use crate::state::route::{Screen, TABS};
use crate::state::store::{Topic, use_store};
use crate::ui::{button, keyed, live, soon};
use crate::views::parts::{ReceiptChecker, follow, link};
use account::Account;
use dialogs::Dialogs;
use keyboard::Keyboard;
use notices::{Connection, Notices};

#[component]
pub fn Shell() -> impl IntoView {
    let store = use_store();
    let deployment = use_deployment();
    let settings = use_settings();
    let navigation = use_navigation();
    let dialogs = use_dialogs();
    let announcer = use_announcer();
    let keyboard = Keyboard::new();
    let receipts = ReceiptChecker::new();
    let figures = Memo::new(move |_| {
        store.read(
            &[Topic::Requests, Topic::Definitions, Topic::Agents],
            |fold| fold.figures(),
        )
    });
    if !deployment.is_embedded {
        let keys = window_event_listener(ev::keydown, move |event| keyboard.handle(&event));
        on_cleanup(move || keys.remove());
        Effect::new(move || match figures.get().pending {
            0 => document().set_title(&settings.title),
            pending => document().set_title(&format!("({pending}) {}", settings.title)),
        });
    }
    let screen = move || {
        TABS.iter()
            .find(|(screen, ..)| *screen == navigation.screen.get())
            .map_or("Panel", |(.., label)| *label)
            .to_lowercase()
    };
    view! {
        <div
            class="countersign shell"
            data-sync=move || store.phase.get().word()
            data-screen=screen
            data-open=move || navigation.request.get().map(|_| "")
            on:keydown=move |event| {
                if deployment.is_embedded {
                    keyboard.handle(&event)
                }
            }
            on:pointerdown=move |_| keyboard.note_click()
            on:dragover=move |event| event.prevent_default()
            on:drop=move |event| receipts.check_dropped(&event)
        >
            <aside aria-label="Navigation and status">
                <h1>{settings.title.clone()}</h1>
                <Tabs figures />
                <Stats figures />
                <Notices />
                <Connection />
                <Account />
                <div class="tools">
                    {button(
                        "quiet",
                        "Preferences",
                        move || dialogs.open.set(Some(Dialog::Preferences)),
                    )} {button("quiet keys", "Keys", move || dialogs.open.set(Some(Dialog::Help)))}
                </div>
            </aside>
            <main tabindex="-1">
                {soon(move || keyed(
                    move || vec![screen()],
                    move |_| current_screen(navigation.screen.get()),
                ))}
            </main>
            <Dialogs />
            <div class="unseen" role="status">
                {keyed(move || vec![announcer.latest()], |said| said.words.into_any())}
            </div>
        </div>
    }
}

fn current_screen(screen: Screen) -> AnyView {
    match screen {
        Screen::Overview => view! { <Overview /> }.into_any(),
        Screen::Inbox | Screen::Decided => {
            view! { <Inbox decided=screen == Screen::Decided /> }.into_any()
        }
        Screen::Panels => view! {
            <div class="sheet wide">
                <h2>"Panels"</h2>
                <PanelCards />
            </div>
        }
        .into_any(),
        Screen::Panel => view! { <PanelPage /> }.into_any(),
        Screen::Agents => view! { <Agents /> }.into_any(),
        Screen::Problems => view! { <Problems /> }.into_any(),
    }
}

#[component]
fn Tabs(figures: Memo<Figures>) -> impl IntoView {
    let store = use_store();
    let navigation = use_navigation();
    let problems = Memo::new(move |_| store.read(Topic::ALL, |fold| fold.problems().len()));
    let tab = move |(screen, view, label): (Screen, &'static str, &'static str)| {
        let route = move || navigation.get().only("view", view);
        let is_current = move || {
            navigation.screen.get() == screen
                || (screen == Screen::Panels && navigation.screen.get() == Screen::Panel)
        };
        let count = move || match screen {
            Screen::Inbox => figures.get().pending,
            Screen::Problems => problems.get(),
            _ => 0,
        };
        view! {
            <a
                href=move || navigation.href(&route())
                aria-current=move || is_current().then_some("page")
                on:click=move |event| follow(&event, route())
            >
                {label}
                " "
                <span class="count">
                    {live(move || (count() > 0).then(|| text::grouped(&count().to_string())))}
                </span>
            </a>
        }
    };
    view! { <nav aria-label="Views">{TABS.into_iter().map(tab).collect_view()}</nav> }
}

#[component]
fn Stats(figures: Memo<Figures>) -> impl IntoView {
    let stat = move |name: &'static str,
                     [one, several]: [&'static str; 2],
                     view: &'static str,
                     pick: fn(Figures) -> usize| {
        let value = move || pick(figures.get()).to_string();
        let label = move || {
            if pick(figures.get()) == 1 {
                one
            } else {
                several
            }
        };
        let figure = view! {
            <span data-stat=name data-value=value>
                <strong>{move || text::grouped(&value())}</strong>
                " "
                {label}
            </span>
        };
        link("", move |route| route.only("view", view), figure)
    };
    view! {
        <div class="stats">
            {stat("pending", ["pending", "pending"], "inbox", |figures| figures.pending)}
            {stat("panels", ["panel", "panels"], "panels", |figures| figures.panels)}
            {stat("agents", ["agent", "agents"], "agents", |figures| figures.agents)}
        </div>
    }
}
