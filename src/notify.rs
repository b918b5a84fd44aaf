//! Desktop notifications, for what arrives live.

use std::cell::Cell;
use std::sync::LazyLock;

use countersign_core::fold::{Fold, RequestState};
use countersign_core::protocol::kind;
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::verified::VerifiedEvent;
use countersign_core::{EventId, Millis, keys, text};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Notification, NotificationOptions};

use crate::app::App;
use crate::route::Route;
use crate::{browser, time};

/// A burst must not bury the desktop.
const MAX_IN_WINDOW: u32 = 5;
const WINDOW: Millis = 10_000;

/// Cached records keep the arrival of the visit that heard them.
static VISIT_BEGAN: LazyLock<Millis> = LazyLock::new(|| {
    window()
        .performance()
        .map_or(0.0, |clock| clock.time_origin()) as Millis
});

thread_local! {
    static SHOWN: Cell<(Millis, u32)> = const { Cell::new((0, 0)) };
}

/// Asks for permission, which a browser allows only on a click.
pub async fn permitted() -> bool {
    let supported = browser::property(&window(), "Notification").is_function();
    let Some(asked) = supported
        .then(Notification::request_permission)
        .and_then(Result::ok)
    else {
        return false;
    };
    wasm_bindgen_futures::JsFuture::from(asked)
        .await
        .is_ok_and(|answer| answer == "granted")
}

pub fn consider(app: &'static App, fold: &Fold, verified: &VerifiedEvent) {
    let event = &verified.event;
    if verified.arrival == 0 || verified.arrival / 1000 < *VISIT_BEGAN {
        return;
    }
    let id = event.id;
    if event.kind == kind::REQUEST && untrack(|| app.desk.notify_requests.is_on()) {
        let Some(request) = fold
            .request(&id)
            .filter(|request| fold.state(request) == RequestState::Pending)
        else {
            return;
        };
        let describe = || {
            (
                request.body().title,
                format!(
                    "{} asks · {} priority",
                    fold.name(&event.author).text,
                    request.priority.word()
                ),
            )
        };
        show(
            app,
            id,
            &describe,
            Box::new(move |route| route.only("request", &id.to_hex())),
        );
    } else if event.kind == kind::LIFECYCLE && untrack(|| app.desk.notify_crashes.is_on()) {
        let Some(agent) = event.tag("agent").and_then(keys::from_hex) else {
            return;
        };
        if fold
            .reports(&agent)
            .next_back()
            .is_some_and(|report| report.id == id && report.status() == Some(AgentStatus::Crashed))
        {
            let describe = || {
                (
                    format!("{} was reported crashed", fold.name(&agent).text),
                    app.settings.title.clone(),
                )
            };
            show(
                app,
                id,
                &describe,
                Box::new(|route| route.only("view", "agents")),
            );
        }
    }
}

fn show(
    app: &'static App,
    id: EventId,
    describe: &dyn Fn() -> (String, String),
    opens: Box<dyn FnOnce(Route) -> Route>,
) {
    let (since, count) = Some(SHOWN.get())
        .filter(|(since, _)| since + WINDOW > time::millis())
        .unwrap_or((time::millis(), 0));
    SHOWN.set((since, count + 1));
    if count >= MAX_IN_WINDOW {
        return;
    }
    let (title, body) = describe();
    let options = NotificationOptions::new();
    options.set_body(&text::spelled_out(&body));
    // With one tag, two tabs show one notification.
    options.set_tag(&id.to_hex());
    let Ok(notification) = Notification::new_with_options(&text::spelled_out(&title), &options)
    else {
        return;
    };
    let open = Closure::once_into_js(move || {
        let _ = window().focus();
        app.route.go(opens);
    });
    notification.set_onclick(Some(open.unchecked_ref()));
}
