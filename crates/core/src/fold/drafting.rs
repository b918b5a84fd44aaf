//! From a person's answer to the event that they sign, in the page and in a terminal alike.

use std::sync::Arc;

use super::{Fold, Objection, Signing};
use crate::protocol::Address;
use crate::protocol::decision::{Action, Answer, Press};
use crate::protocol::request::Request;
use crate::{Draft, EventId, PublicKey, Seconds};

impl Fold {
    /// `last_unsent` is the date of the signer's last event with the same `d` that no relay has yet.
    pub fn draft_answer(
        &self,
        request: &Arc<Request>,
        answer: &Answer,
        signing: &Signing,
        last_unsent: Option<Seconds>,
    ) -> Result<Draft, Objection> {
        let answer = self.superseding_own_approval(request, answer, signing.signer);
        self.may_decide(request, &answer.proposal(), signing)?;
        let earliest = self.earliest_date(signing, &request.case.d, last_unsent);
        Ok(answer.draft(request, request.date_for_answer(earliest)))
    }

    /// The same for a press of a button in the panel's `definition`.
    pub fn draft_press(
        &self,
        panel: &Address,
        definition: EventId,
        press: &Press,
        signing: &Signing,
        last_unsent: Option<Seconds>,
    ) -> Result<Draft, Objection> {
        self.may_press(panel, definition, signing)?;
        let defined_at = self.panel(panel).map_or(0, |live| live.defined_at());
        let earliest = self.earliest_date(signing, &panel.d, last_unsent);
        Ok(press.draft(panel, definition, earliest.max(defined_at)))
    }

    /// A rejection takes the place of its signer's own approval, which could otherwise count again later.
    pub fn superseding_own_approval(
        &self,
        request: &Request,
        answer: &Answer,
        signer: Option<PublicKey>,
    ) -> Answer {
        let own = signer.and_then(|signer| self.own_approval(request, &signer));
        match own.filter(|_| answer.action == Some(Action::Reject) && answer.supersedes.is_none()) {
            Some(own) => Answer {
                action: answer.action,
                ..Answer::taking_back(own, &answer.reason)
            },
            None => answer.clone(),
        }
    }

    /// Other relays keep only a signer's newest event for each `d`, so each must be dated after the last.
    fn earliest_date(&self, signing: &Signing, d: &str, last_unsent: Option<Seconds>) -> Seconds {
        let last_sent = signing
            .signer
            .and_then(|signer| self.last_signed(signer, d));
        last_sent
            .max(last_unsent)
            .map_or(0, |last| last + 1)
            .max(self.now)
    }
}
