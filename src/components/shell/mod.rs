//! The frame around every view: navigation, the figures, the account and the connection.

mod account;
mod dialogs;
mod notices;
mod preferences;
mod receipt;
mod setup;

use countersign_core::fold::Figures;
use countersign_core::text;
use leptos::ev;
use leptos::prelude::*;

pub use receipt::ReceiptPicker;
pub use setup::{BadSettings, Setup};

use super::agents::Agents;
use super::bits::{button, follow, keyed, link, live, soon};
use super::inbox::Inbox;
use super::overview::Overview;
use super::panel::{PanelCards, PanelPage};
use super::problems::Problems;
use crate::app::app;
use crate::desk::Dialog;
use crate::keyboard;
use crate::route::Screen;
use crate::store::Topic;
use account::Account;
use dialogs::Dialogs;
use notices::{Connection, Notices};

const TABS: [(Screen, &str, &str); 6] = [
    (Screen::Overview, "", "Overview"),
    (Screen::Inbox, "inbox", "Inbox"),
    (Screen::Decided, "decided", "Decided"),
    (Screen::Panels, "panels", "Panels"),
    (Screen::Agents, "agents", "Agents"),
    (Screen::Problems, "problems", "Problems"),
];

#[component]
pub fn Shell() -> impl IntoView {
    let app = app();
    let figures = Memo::new(move |_| {
        app.store.read(
            &[Topic::Requests, Topic::Definitions, Topic::Agents],
            |fold| fold.figures(),
        )
    });
    if !app.embedded {
        let keys = window_event_listener(ev::keydown, move |event| keyboard::handle(app, &event));
        on_cleanup(move || keys.remove());
        Effect::new(move || match figures.get().pending {
            0 => document().set_title(&app.settings.title),
            pending => document().set_title(&format!("({pending}) {}", app.settings.title)),
        });
    }
    let screen = move || {
        TABS.iter()
            .find(|(screen, ..)| *screen == app.route.screen.get())
            .map_or("Panel", |(.., label)| *label)
            .to_lowercase()
    };
    view! {
        <div
            class="countersign shell"
            data-sync=move || app.store.phase.get().word()
            data-screen=screen
            data-open=move || app.route.request.get().map(|_| "")
            on:keydown=move |event| {
                if app.embedded {
                    keyboard::handle(app, &event)
                }
            }
            on:pointerdown=move |_| app.desk.is_typing.set_value(false)
            on:dragover=move |event| event.prevent_default()
            on:drop=move |event| receipt::dropped(app, &event)
        >
            <aside aria-label="Navigation and status">
                <h1>{app.settings.title.clone()}</h1>
                <Tabs figures />
                <Stats figures />
                <Notices />
                <Connection />
                <Account />
                <div class="tools">
                    {button(
                        "quiet",
                        "Preferences",
                        move || app.desk.dialog.set(Some(Dialog::Preferences)),
                    )}
                    {button("quiet keys", "Keys", move || app.desk.dialog.set(Some(Dialog::Help)))}
                </div>
            </aside>
            <main tabindex="-1">
                {soon(move || keyed(
                    move || vec![screen()],
                    move |_| current_screen(app.route.screen.get()),
                ))}
            </main>
            <Dialogs />
            <div class="unseen" role="status">
                {move || app.desk.announcement.get()}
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
    let app = app();
    let problems = Memo::new(move |_| app.store.read(Topic::ALL, |fold| fold.problems().len()));
    let tab = move |(screen, view, label): (Screen, &'static str, &'static str)| {
        let href = move || app.route.get().only("view", view).href();
        let is_current = move || {
            app.route.screen.get() == screen
                || (screen == Screen::Panels && app.route.screen.get() == Screen::Panel)
        };
        let count = move || match screen {
            Screen::Inbox => figures.get().pending,
            Screen::Problems => problems.get(),
            _ => 0,
        };
        view! {
            <a
                href=href
                aria-current=move || is_current().then_some("page")
                on:click=move |event| follow(&event, &href())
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
                     label: &'static str,
                     view: &'static str,
                     pick: fn(Figures) -> usize| {
        let value = move || pick(figures.get()).to_string();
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
            {stat("pending", "pending", "inbox", |figures| figures.pending)}
            {stat("panels", "panels", "panels", |figures| figures.panels)}
            {stat("agents", "agents", "agents", |figures| figures.agents)}
        </div>
    }
}
