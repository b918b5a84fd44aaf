//! Telling the viewer of new requests and crashes: through the screen reader, and by notification if they want it.

use countersign_core::fold::Fold;
use countersign_core::protocol::kind;
use countersign_core::protocol::lifecycle::AgentStatus;
use countersign_core::relay::Phase;
use countersign_core::verified::VerifiedEvent;
use countersign_core::{EventId, Millis, PublicKey, keys, text};

use super::announcer::Announcer;
use super::deployment::Deployment;
use super::navigation::Navigation;
use super::preferences::Preferences;
use super::route::Route;
use super::selection::is_pending;
use super::store::PanelRegistry;
use crate::platform::notifier::{Notice, Notifier};
use crate::platform::time;
use crate::prelude::*;

/// A burst must not bury the desktop. Past this many in a window, the rest wait for the next, as one notification.
const MAX_IN_WINDOW: usize = 5;
const WINDOW: Millis = 10_000;

#[derive(Clone, Copy)]
enum Item {
    Request(EventId),
    Report { id: EventId, agent: PublicKey },
}

/// What there is to say of an item.
struct Story {
    id: EventId,
    title: String,
    body: String,
    opens: Route,
}

#[derive(Default)]
pub struct Untold {
    /// The page has once had all that it could get, so whatever comes now is news.
    has_loaded: bool,
    live: Vec<Item>,
    /// Found while catching up. These wait for the end of it, since their decisions may follow.
    missed: Vec<Item>,
    /// Told to the screen reader, and not yet in a notification.
    unnotified: Vec<Item>,
    window_began: Millis,
    shown_in_window: usize,
}

pub struct News {
    pub deployment: &'static Deployment,
    pub store: &'static PanelRegistry,
    pub preferences: &'static Preferences,
    pub navigation: &'static Navigation,
    pub announcer: &'static Announcer,
    pub notifier: Notifier,
    pub untold: StoredValue<Untold>,
}

impl News {
    /// Call this with each event.
    pub fn hear(&self, verified: &VerifiedEvent) {
        let event = &verified.event;
        let item = match (event.kind, event.tag("agent").and_then(keys::from_hex)) {
            (kind::REQUEST, _) => Item::Request(event.id),
            (kind::LIFECYCLE, Some(agent)) => Item::Report {
                id: event.id,
                agent,
            },
            _ => return,
        };
        let mut untold = self.untold.write_value();
        // A cached event keeps the arrival of the visit that heard it.
        if verified.arrival != 0 && verified.arrival / 1000 >= time::visit_began() {
            untold.live.push(item);
        } else if untold.has_loaded {
            untold.missed.push(item);
        }
    }

    /// Call this whenever the fold or the connection has changed, and now and then.
    pub fn tell(&self) {
        let phase = self.store.phase.get_untracked();
        let mut untold = self.untold.write_value();
        untold.has_loaded |= !matches!(phase, Phase::Connecting | Phase::Loading);
        let mut items = std::mem::take(&mut untold.live);
        if matches!(phase, Phase::Live | Phase::Incomplete) {
            items.append(&mut untold.missed);
        }
        self.store.peek(|fold| {
            items.retain(|item| item.still_holds(fold));
            self.announce(fold, &items);
            items.retain(|item| untrack(|| self.is_wanted(*item)));
            untold.unnotified.extend(items);
            self.notify(fold, &mut untold);
        });
    }

    fn announce(&self, fold: &Fold, items: &[Item]) {
        match items {
            [] => {}
            [item @ Item::Request(_)] => {
                let title = self.story(fold, *item).title;
                self.announcer.say(&format!("New request: {title}"));
            }
            [crash] => self.announcer.say(&self.story(fold, *crash).title),
            several => self.announcer.say(&self.summary(several).title),
        }
    }

    fn is_wanted(&self, item: Item) -> bool {
        match item {
            Item::Request(_) => self.preferences.notify_requests.is_on(),
            Item::Report { .. } => self.preferences.notify_crashes.is_on(),
        }
    }

    fn notify(&self, fold: &Fold, untold: &mut Untold) {
        if untold.window_began + WINDOW <= time::millis() {
            untold.shown_in_window = 0;
        }
        let room = MAX_IN_WINDOW - untold.shown_in_window;
        if room == 0 {
            return;
        }
        let mut items = std::mem::take(&mut untold.unnotified);
        items.retain(|item| item.still_holds(fold));
        let stories = if items.len() > room {
            vec![self.summary(&items)]
        } else {
            items.iter().map(|item| self.story(fold, *item)).collect()
        };
        if untold.shown_in_window == 0 {
            untold.window_began = time::millis();
        }
        untold.shown_in_window += stories.len();
        for story in stories {
            self.show(story);
        }
    }

    fn story(&self, fold: &Fold, item: Item) -> Story {
        match item {
            Item::Request(id) => {
                let request = fold.request(&id);
                let asks = request.map(|request| {
                    let agent = fold.name(&request.case.author).text;
                    format!("{agent} asks · {} priority", request.priority.word())
                });
                Story {
                    id,
                    title: request
                        .map(|request| request.body().title)
                        .unwrap_or_default(),
                    body: asks.unwrap_or_default(),
                    opens: Route::default().with_request(&id),
                }
            }
            Item::Report { id, agent } => Story {
                id,
                title: format!("{} was reported crashed", fold.name(&agent).text),
                body: self.deployment.settings.title.clone(),
                opens: Route::default().with("view", "agents"),
            },
        }
    }

    /// `items` is not empty.
    fn summary(&self, items: &[Item]) -> Story {
        let requests = items.iter().filter(|item| matches!(item, Item::Request(_)));
        let requests = requests.count();
        let counts = [
            (requests, "new request"),
            (items.len() - requests, "crash report"),
        ];
        let parts: Vec<String> = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| text::count(count, noun))
            .collect();
        let (Item::Request(id) | Item::Report { id, .. }) = items[0];
        Story {
            id,
            title: parts.join(" and "),
            body: self.deployment.settings.title.clone(),
            opens: Route::default(),
        }
    }

    fn show(&self, story: Story) {
        let navigation = self.navigation;
        let origin = window().location().origin().unwrap_or_default();
        let notice = Notice {
            title: text::spelled_out(&story.title),
            body: text::spelled_out(&story.body),
            tag: story.id.to_hex(),
            href: origin + &navigation.href(&story.opens),
        };
        self.notifier.show(notice, move || {
            let _ = window().focus();
            navigation.go(|_| story.opens);
        });
    }
}

impl Item {
    /// Whether the request is still pending, or the report is a crash and its agent's newest.
    fn still_holds(self, fold: &Fold) -> bool {
        match self {
            Self::Request(id) => is_pending(fold, &id),
            Self::Report { id, agent } => fold.reports(&agent).next_back().is_some_and(|newest| {
                newest.id == id && newest.status() == Some(AgentStatus::Crashed)
            }),
        }
    }
}
