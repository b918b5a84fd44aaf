//! What a browser has cached and our server does not have, as after a restore from a backup.

use super::{Fold, Panel};
use crate::EventId;
use crate::protocol::request::Request;

/// A restore loses the latest events, so this many of the latest closed requests are enough to show it.
const CLOSED_TO_COMPARE: usize = 500;

impl Fold {
    /// The ids to ask the server about: all that could be answered, and how the latest requests were decided.
    pub fn worth_comparing(&self) -> Vec<EventId> {
        let open = self.pending().chain(self.just_expired());
        let mut ids: Vec<EventId> = open.map(|request| request.id).collect();
        ids.extend(self.panels().filter_map(Panel::definition_id));
        for request in self.history().take(CLOSED_TO_COMPARE) {
            if let Some(ruling) = self.verdict(request).ruling {
                ids.extend([request.id, ruling.decision.id]);
            }
        }
        ids
    }

    /// Takes the server's answer: of the events that it was `asked` about, it lacks these.
    pub fn note_lost(&mut self, asked: &[EventId], lost: Vec<EventId>) {
        let before = self.lost.clone();
        for id in asked {
            self.lost.remove(id);
        }
        self.lost.extend(lost);
        self.changes.requests |= self.lost != before;
    }

    /// The lost events, but for definitions that have since been replaced, which no server keeps.
    pub fn lost(&self) -> Vec<EventId> {
        if self.lost.is_empty() {
            return Vec::new();
        }
        let mut ids = self.worth_comparing();
        ids.retain(|id| self.lost.contains(id));
        ids
    }

    pub(super) fn is_lost(&self, id: &EventId) -> bool {
        self.lost.contains(id)
    }

    /// Whether the server lacks a request, or the decision that stands on it.
    pub(super) fn has_lost_part_of(&self, request: &Request) -> bool {
        let lacks_decision = || {
            self.verdict(request)
                .ruling
                .is_some_and(|ruling| self.is_lost(&ruling.decision.id))
        };
        !self.lost.is_empty() && (self.is_lost(&request.id) || lacks_decision())
    }
}
