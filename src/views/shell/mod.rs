//! The frame around every view: navigation, the figures, the account and the connection.

mod account;
mod dialogs;
mod keyboard;
mod notices;
mod preferences;
mod tabs;

use leptos::{ev, html};

use super::agents::Agents;
use super::inbox::Inbox;
use super::overview::Overview;
use super::panels::{PanelCards, PanelPage};
use super::problems::Problems;
use super::team::team;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::announcer::use_announcer;
use crate::state::deployment::{use_deployment, use_settings};
use crate::state::dialogs::{Dialog, use_dialogs};
use crate::state::history::need_history;
use crate::state::navigation::use_navigation;
use crate::state::route::{Screen, TABS};
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, icon, icon_button, keyed, soon};
use crate::views::parts::{ReceiptChecker, screen_bar};
use account::{Account, SignIn};
use countersign_core::feed::Depth;
use dialogs::Dialogs;
use keyboard::Keyboard;
use notices::{Connection, Notices};
use tabs::{Stats, Tabs};

#[component]
pub fn Shell() -> impl IntoView {
    let store = use_store();
    let deployment = use_deployment();
    let settings = use_settings();
    let navigation = use_navigation();
    let dialogs = use_dialogs();
    let announcer = use_announcer();
    let keyboard = Keyboard::new();
    let sign_in = SignIn::default();
    let receipts = ReceiptChecker::new();
    let figures = Memo::new(move |_| {
        store.read(
            &[Topic::Requests, Topic::Definitions, Topic::Agents],
            |fold| fold.figures(),
        )
    });
    let account = use_account();
    let waiting = Memo::new(move |_| match account.with_own_inbox() {
        Some(person) => store.read(&[Topic::Requests], |fold| {
            fold.pending()
                .filter(|request| fold.needs(request, &person))
                .count()
        }),
        None => figures.get().pending,
    });
    if !deployment.is_embedded {
        let keys = window_event_listener(ev::keydown, move |event| keyboard.handle(&event));
        on_cleanup(move || keys.remove());
        effect(move || match waiting.get() {
            0 => document().set_title(&settings.title),
            pending => document().set_title(&format!("({pending}) {}", settings.title)),
        });
    }
    // Each screen starts at its top.
    let main = NodeRef::<html::Main>::new();
    effect_with_last(move |has_run| {
        navigation.screen.get();
        if let Some(main) = main.get_untracked().filter(|_| has_run.is_some()) {
            main.set_scroll_top(0);
        }
    });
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
                <div class="rail">
                    <h1>
                        <span class="logo">{icon(Icon::Mark)}</span>
                        <span>{settings.title.clone()}</span>
                    </h1>
                    <Tabs waiting />
                    <Stats figures />
                    <div class="tools">
                        <Connection />
                        <span class="keys">
                            {icon_button(
                                Icon::Keyboard,
                                "Keys",
                                move |_| dialogs.open.set(Some(Dialog::Help)),
                            )}
                        </span>
                        {icon_button(
                            Icon::Preferences,
                            "Preferences",
                            move |_| dialogs.open.set(Some(Dialog::Preferences)),
                        )}
                    </div>
                    <Account sign_in />
                </div>
                <Notices sign_in />
            </aside>
            <main tabindex="-1" node_ref=main>
                {soon(move || keyed(
                    move || vec![screen()],
                    move |_| current_screen(navigation.screen.get()),
                ))}
            </main>
            <Dialogs />
            <div class="unseen" role="status">
                {keyed(
                    move || vec![announcer.latest().number],
                    move |_| announcer.latest().words.into_any(),
                )}
            </div>
        </div>
    }
}

fn current_screen(screen: Screen) -> AnyView {
    need_history(match screen {
        Screen::Decided => Depth::Everything,
        Screen::Agents => Depth::Reports,
        _ => Depth::Current,
    });
    match screen {
        Screen::Overview => view! { <Overview /> },
        Screen::Inbox | Screen::Decided => {
            view! { <Inbox decided=screen == Screen::Decided /> }
        }
        Screen::Panels => view! {
            {screen_bar("Panels", ())}
            <div class="sheet">
                <PanelCards />
            </div>
        },
        Screen::Panel => view! { <PanelPage /> },
        Screen::Agents => view! { <Agents /> },
        Screen::Team => team(),
        Screen::Problems => view! { <Problems /> },
    }
}
