//! Moving from request to request, with the address and the focus in step.

use countersign_core::EventId;
use countersign_core::fold::RequestState;
use countersign_core::protocol::decision::Action;
use leptos::prelude::*;

use super::drafts::Drafts;
use super::focus::Focus;
use super::navigation::Navigation;
use super::selection::Selection;
use super::store::PanelRegistry;

pub struct Cursor {
    pub store: &'static PanelRegistry,
    pub navigation: &'static Navigation,
    pub selection: &'static Selection,
    pub drafts: &'static Drafts,
    pub focus: &'static Focus,
}

impl Cursor {
    /// Opens a request to read. Going from one to another adds no step to the browser's history.
    pub fn show(&self, request: &EventId) {
        if self.navigation.request.get_untracked().is_some() {
            self.navigation.replace(|route| route.with_request(request));
        } else {
            self.navigation.go(|route| route.with_request(request));
        }
        self.leave_boxes();
    }

    /// Opens the request that is `step` rows from the open one, or else the first. Says whether there was one.
    pub fn show_neighbour(&self, step: isize) -> bool {
        let listed = self.selection.listed.get_untracked();
        let open = self.navigation.request.get_untracked();
        let place = match listed.iter().position(|id| Some(*id) == open) {
            Some(place) => place.checked_add_signed(step),
            None => Some(0),
        };
        let Some(neighbour) = place.and_then(|place| listed.get(place)) else {
            return false;
        };
        self.show(neighbour);
        true
    }

    /// After a decision by keyboard: opens the first of `following` that still waits, else the top of the list.
    pub fn move_on(&self, following: &[EventId], decided: EventId) {
        let is_pending = |id: &EventId| {
            self.store.peek(|fold| {
                fold.request(id)
                    .is_some_and(|request| fold.state(request) == RequestState::Pending)
            })
        };
        let listed = self.selection.listed.get_untracked();
        let mut candidates = following.iter().chain(listed.iter());
        match candidates.find(|id| **id != decided && is_pending(id)) {
            Some(next) => self.show(next),
            None => self.leave_boxes(),
        }
    }

    /// Opens a request, with the focus where typing goes.
    pub fn open_to_answer(&self, request: EventId) {
        if self.navigation.request.get_untracked() != Some(request) {
            self.navigation.go(|route| route.with_request(&request));
        }
        self.focus
            .soon(&[".argument :is(input, textarea, select)", "[data-reason]"]);
    }

    /// The same, with an action started.
    pub fn start_action(&self, request: EventId, action: Action) {
        self.open_to_answer(request);
        self.drafts.start(request, action);
    }

    /// Takes the focus to where keys are heard. If the viewer is in a box again a moment later, it stays there.
    pub fn leave_boxes(&self) {
        self.focus.now("main");
        self.focus.soon(&[
            "[data-reason]:focus",
            "[type=search]:focus",
            ".argument :focus",
            "[data-detail] h2",
            "main",
        ]);
    }
}

pub fn use_cursor() -> &'static Cursor {
    expect_context()
}
