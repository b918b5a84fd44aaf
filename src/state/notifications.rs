//! Desktop notifications, for what arrives live.

use countersign_core::fold::{Fold, RequestState};
use countersign_core::protocol::kind;
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Event, Millis, keys, text};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Notification, NotificationOptions};

use super::deployment::Deployment;
use super::navigation::Navigation;
use super::preferences::Preferences;
use crate::platform::{browser, time};

/// A burst must not bury the desktop.
const MAX_IN_WINDOW: u32 = 5;
const WINDOW: Millis = 10_000;

pub struct Notifications {
    deployment: &'static Deployment,
    preferences: &'static Preferences,
    navigation: &'static Navigation,
    visit_began: Millis,
    window_began: StoredValue<Millis>,
    shown_in_window: StoredValue<u32>,
}

struct Notice {
    title: String,
    body: String,
    /// The key and the value of the address that a click opens.
    opens: (&'static str, String),
}

/// Asks for permission, which a browser allows only on a click.
pub async fn is_permitted() -> bool {
    if !browser::property(&window(), "Notification").is_function() {
        return false;
    }
    let Ok(asked) = Notification::request_permission() else {
        return false;
    };
    JsFuture::from(asked)
        .await
        .is_ok_and(|answer| answer == "granted")
}

impl Notifications {
    pub fn new(
        deployment: &'static Deployment,
        preferences: &'static Preferences,
        navigation: &'static Navigation,
    ) -> Self {
        let clock = window().performance();
        Self {
            deployment,
            preferences,
            navigation,
            visit_began: clock.map_or(0.0, |clock| clock.time_origin()) as Millis,
            window_began: StoredValue::default(),
            shown_in_window: StoredValue::default(),
        }
    }

    /// Call this with each event, once the fold has it.
    pub fn consider(&self, fold: &Fold, verified: &VerifiedEvent) {
        // A cached event keeps the arrival of the visit that heard it.
        let is_live = verified.arrival != 0 && verified.arrival / 1000 >= self.visit_began;
        if !is_live || !self.has_room() {
            return;
        }
        let event = &verified.event;
        let notice = untrack(|| match event.kind {
            kind::REQUEST if self.preferences.notify_requests.is_on() => new_request(fold, event),
            kind::LIFECYCLE if self.preferences.notify_crashes.is_on() => self.crash(fold, event),
            _ => None,
        });
        if let Some(notice) = notice {
            self.show(event, notice);
        }
    }

    fn has_room(&self) -> bool {
        if self.window_began.get_value() + WINDOW <= time::millis() {
            self.shown_in_window.set_value(0);
        }
        self.shown_in_window.get_value() < MAX_IN_WINDOW
    }

    fn crash(&self, fold: &Fold, event: &Event) -> Option<Notice> {
        let agent = keys::from_hex(event.tag("agent")?)?;
        let newest = fold.reports(&agent).next_back()?;
        if newest.id != event.id || newest.status() != Some(AgentStatus::Crashed) {
            return None;
        }
        Some(Notice {
            title: format!("{} was reported crashed", fold.name(&agent).text),
            body: self.deployment.settings.title.clone(),
            opens: ("view", "agents".into()),
        })
    }

    fn show(&self, event: &Event, notice: Notice) {
        if self.shown_in_window.get_value() == 0 {
            self.window_began.set_value(time::millis());
        }
        *self.shown_in_window.write_value() += 1;

        let options = NotificationOptions::new();
        options.set_body(&text::spelled_out(&notice.body));
        // With one tag, two tabs show one notification.
        options.set_tag(&event.id.to_hex());
        let title = text::spelled_out(&notice.title);
        let Ok(notification) = Notification::new_with_options(&title, &options) else {
            return;
        };
        let navigation = self.navigation;
        let open = Closure::once_into_js(move || {
            let (key, value) = notice.opens;
            let _ = window().focus();
            navigation.go(|route| route.only(key, &value));
        });
        notification.set_onclick(Some(open.unchecked_ref()));
    }
}

fn new_request(fold: &Fold, event: &Event) -> Option<Notice> {
    let request = fold.request(&event.id)?;
    if fold.state(request) != RequestState::Pending {
        return None;
    }
    let agent = fold.name(&event.author).text;
    Some(Notice {
        title: request.body().title,
        body: format!("{agent} asks · {} priority", request.priority.word()),
        opens: ("request", event.id.to_hex()),
    })
}
