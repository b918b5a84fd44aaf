//! From a click to a signed event in the outbox. Requests and panel buttons share this one path.

use std::sync::Arc;

use countersign_core::fold::{Fold, Objection, Place, RequestState, Resolution, Ruling, Signing};
use countersign_core::outbox::{Delivery, Entry};
use countersign_core::protocol::Address;
use countersign_core::protocol::decision::{Answer, Press, Proposal};
use countersign_core::protocol::request::Request;
use countersign_core::relay::Phase;
use countersign_core::{Draft, Event, EventId, PublicKey, Seconds};
use futures::future::{AbortHandle, Abortable};
use leptos::prelude::*;

use crate::app::App;
use crate::signer::CANCELLED;
use crate::store::Topic;
use crate::time;

/// How far this browser has got with answering one request or pressing one panel's button.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Idle,
    Signing,
    /// Nothing was sent, for this reason.
    Failed(String),
    Signed(Delivery),
}

impl Progress {
    /// A second signature now would be a second decision.
    pub fn is_busy(&self) -> bool {
        matches!(
            self,
            Self::Signing | Self::Signed(Delivery::Sending | Delivery::Unconfirmed(_))
        )
    }

    /// The value of `data-state`, where it is not the fold's.
    pub fn word(&self) -> Option<&'static str> {
        match self {
            Self::Signing => Some("signing"),
            Self::Signed(Delivery::Sending) => Some("sending"),
            Self::Signed(Delivery::Unconfirmed(_)) => Some("unconfirmed"),
            Self::Signed(Delivery::Refused(_)) => Some("refused"),
            _ => None,
        }
    }

    pub fn message(&self) -> Option<String> {
        Some(match self {
            Self::Idle | Self::Signed(Delivery::Taken) => return None,
            Self::Signing => "Waiting for your signer…".into(),
            Self::Failed(cause) => format!("Nothing was sent. {cause}"),
            Self::Signed(Delivery::Sending) => "Sending…".into(),
            Self::Signed(Delivery::Unconfirmed(words)) if words.is_empty() => {
                "Signed, but no relay has confirmed it. It will be sent again.".into()
            }
            Self::Signed(Delivery::Unconfirmed(words)) => {
                format!("Signed, but no relay has confirmed it ({words}). It will be sent again.")
            }
            Self::Signed(Delivery::Refused(words)) => format!("The relay refused it: {words}"),
            Self::Signed(Delivery::Parked(cause)) => {
                format!("Your signed decision is parked, and will not be sent again. {cause}")
            }
        })
    }
}

/// A request's state in the fold, and this browser's progress on top of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    pub state: RequestState,
    /// A version that was decided keeps this after it is replaced.
    pub ruling: Option<Ruling>,
    pub progress: Progress,
    superseding: bool,
}

impl Standing {
    pub fn word(&self) -> &'static str {
        let is_open = matches!(self.state, RequestState::Pending | RequestState::Expired(_));
        let overlay = self
            .progress
            .word()
            .filter(|_| is_open || (self.superseding && self.progress.is_busy()));
        overlay.unwrap_or(self.state.word())
    }

    /// The ruling, unless this browser is in the middle of superseding it.
    pub fn settled(&self) -> Option<&Ruling> {
        self.ruling
            .as_ref()
            .filter(|_| self.word() == self.state.word())
    }

    /// The values of `data-outcome`, `data-resolution` and `data-late`.
    pub fn outcome(&self) -> Option<&'static str> {
        self.settled().map(Ruling::action)
    }

    pub fn resolution(&self) -> &'static str {
        self.ruling
            .as_ref()
            .map_or(Resolution::Open, |ruling| ruling.resolution)
            .word()
    }

    pub fn late(&self) -> Option<&'static str> {
        self.ruling
            .as_ref()
            .filter(|ruling| ruling.is_late)
            .map(|_| "")
    }
}

struct Attempt {
    target: EventId,
    superseding: bool,
    stage: Result<AbortHandle, String>,
}

/// Attempts that have not reached the outbox: those at the signer, and those that failed.
#[derive(Default)]
pub struct Attempts(RwSignal<Vec<Attempt>>);

impl Attempts {
    fn set(&self, target: EventId, attempt: Option<Attempt>) {
        let mut attempts = self.0.write();
        attempts.retain(|attempt| attempt.target != target);
        attempts.extend(attempt);
    }

    pub fn cancel(&self, target: &EventId) {
        let attempts = self.0.read_untracked();
        attempts
            .iter()
            .filter(|attempt| attempt.target == *target)
            .flat_map(|attempt| &attempt.stage)
            .for_each(AbortHandle::abort);
    }

    pub fn cancel_all(&self) {
        self.0
            .read_untracked()
            .iter()
            .flat_map(|attempt| &attempt.stage)
            .for_each(AbortHandle::abort);
    }
}

/// Checks that an event may be signed, and builds it with a date no earlier than the one given.
type Prepare<'a> = &'a dyn Fn(&Fold, Signing, Seconds) -> Result<Draft, Objection>;

impl App {
    /// The signed-in key, if it may decide.
    pub fn admin(&self) -> Option<PublicKey> {
        self.account
            .get()
            .filter(|key| self.settings.trust.admins.admits(key))
    }

    /// What this tab knows of answering a request or a definition from `place`.
    fn signing(&self, target: &EventId, place: Place) -> Signing {
        // The reason box is in sight beside a row, while that request is open.
        let shows_reason = place != Place::Bulk && self.route.request.get() == Some(*target);
        let hides_reason = !shows_reason && !self.desk.draft(target).is_empty();
        Signing {
            signer: self.account.get(),
            place,
            is_offline: self.store.phase.get() == Phase::Offline,
            is_answering: self.progress(target).is_busy(),
            has_draft: hides_reason || self.desk.started_with_inputs(target).is_some(),
            foreign_frame: self.foreign_frame(),
        }
    }

    /// Why the viewer may not sign this now. The caller runs again when that may have changed.
    pub fn objection(
        &self,
        request: &Arc<Request>,
        proposal: &Proposal,
        place: Place,
    ) -> Option<Objection> {
        let signing = self.signing(&request.id, place);
        self.store.read(Topic::ALL, |fold| {
            fold.may_decide(request, proposal, &signing).err()
        })
    }

    pub fn objection_to_press(&self, panel: &Address, definition: EventId) -> Option<Objection> {
        let signing = self.signing(&definition, Place::Detail);
        self.store.read(Topic::ALL, |fold| {
            fold.may_press(panel, definition, &signing).err()
        })
    }

    pub fn explain(&self, objection: &Objection) -> String {
        self.store.peek(|fold| fold.explain(objection))
    }

    pub fn progress(&self, target: &EventId) -> Progress {
        self.progress_on(target).0
    }

    /// The progress, and whether it is that of a superseding decision.
    fn progress_on(&self, target: &EventId) -> (Progress, bool) {
        let attempts = self.attempts.0.read();
        let signed = self.delivery_to(target).unwrap_or_default();
        match attempts.iter().find(|attempt| attempt.target == *target) {
            Some(Attempt {
                stage: Ok(_),
                superseding,
                ..
            }) => (Progress::Signing, *superseding),
            // Another tab may have signed since this one failed to.
            Some(Attempt {
                stage: Err(cause), ..
            }) if !signed.0.is_busy() => (Progress::Failed(cause.clone()), false),
            _ => signed,
        }
    }

    fn delivery_to(&self, target: &EventId) -> Option<(Progress, bool)> {
        let outbox = self.post.outbox.read();
        let entry = outbox
            .entries()
            .iter()
            .rfind(|entry| entry.decision.target == *target)?;
        let delivery = self.store.read(&[Topic::Requests], |fold| {
            entry.delivery(fold, &self.settings.relays)
        });
        Some((
            Progress::Signed(delivery),
            entry.decision.supersedes.is_some(),
        ))
    }

    pub fn standing(&self, request: &Request) -> Standing {
        let (progress, superseding) = self.progress_on(&request.id);
        self.store.read(&[Topic::Requests], |fold| Standing {
            state: fold.state(request),
            ruling: fold.verdict(request).ruling,
            progress,
            superseding,
        })
    }

    /// Says whether the answer was signed.
    pub async fn decide(
        &'static self,
        request: Arc<Request>,
        answer: Answer,
        place: Place,
    ) -> bool {
        let prepare = |fold: &Fold, signing: Signing, earliest: Seconds| {
            fold.may_decide(&request, &answer.proposal(), &Signing { place, ..signing })?;
            Ok(answer.draft(&request, request.date_for_answer(earliest)))
        };
        self.submit(
            &request.case,
            request.id,
            answer.supersedes.is_some(),
            &prepare,
        )
        .await
    }

    pub async fn press(&'static self, panel: Address, definition: EventId, press: Press) -> bool {
        let prepare = |fold: &Fold, signing: Signing, earliest: Seconds| {
            fold.may_press(&panel, definition, &signing)?;
            let defined_at = fold.panel(&panel).map_or(0, |live| live.defined_at());
            Ok(press.draft(&panel, definition, earliest.max(defined_at)))
        };
        self.submit(&panel, definition, false, &prepare).await
    }

    async fn submit(
        &'static self,
        address: &Address,
        target: EventId,
        superseding: bool,
        prepare: Prepare<'_>,
    ) -> bool {
        if untrack(|| self.progress(&target).is_busy()) {
            return false;
        }
        let (cancel, cancelled) = AbortHandle::new_pair();
        self.attempts.set(
            target,
            Some(Attempt {
                target,
                superseding,
                stage: Ok(cancel),
            }),
        );
        let signed =
            Abortable::new(self.obtain_signature(address, target, prepare), cancelled).await;
        let entry = signed.unwrap_or_else(|_| Err(CANCELLED.into()));
        let failure = match entry
            .and_then(|event| Entry::new(&event).ok_or_else(|| "The event is unreadable.".into()))
        {
            Ok(entry) => {
                self.enqueue(entry).await;
                None
            }
            Err(cause) => Some(cause),
        };
        failure
            .iter()
            .for_each(|cause| self.desk.announce(&format!("Nothing was sent. {cause}")));
        let signed = failure.is_none();
        self.attempts.set(
            target,
            failure.map(|cause| Attempt {
                target,
                superseding,
                stage: Err(cause),
            }),
        );
        signed
    }

    async fn obtain_signature(
        &'static self,
        address: &Address,
        target: EventId,
        prepare: Prepare<'_>,
    ) -> Result<Event, String> {
        // Whoever clicked is the one to sign, even if another prompt keeps this one waiting.
        let admin = self
            .account
            .get_untracked()
            .ok_or_else(|| self.explain(&Objection::SignedOut))?;
        let turn = self.signer.turn().await;
        let phase = self.store.phase.get_untracked();
        if !matches!(phase, Phase::Live | Phase::Offline) {
            self.refresh(self.settings.relays.clone(), address, target)
                .await
                .map_err(|cause| {
                    format!("The page could not check that this still stands. {cause}")
                })?;
        }
        if phase != Phase::Offline {
            self.find_lost_events().await;
        }
        let check = || {
            self.store.advance_clock();
            self.account.follow_storage();
            let signing = Signing {
                signer: self
                    .account
                    .get_untracked()
                    .filter(|account| *account == admin),
                // An outage that begins during the prompt is left to the outbox.
                is_offline: phase == Phase::Offline,
                is_answering: untrack(|| self.delivery_to(&target))
                    .is_some_and(|(progress, _)| progress.is_busy()),
                foreign_frame: self.foreign_frame(),
                ..Signing::default()
            };
            let queued = self.post.last_signed(&admin, &address.d);
            self.store.peek(|fold| {
                // Other relays keep only an admin's newest event for each `d`, so each must be dated after the last.
                let after_last = fold
                    .last_signed(admin, &address.d)
                    .max(queued)
                    .map_or(0, |last| last + 1);
                prepare(fold, signing, time::now().max(after_last))
                    .map_err(|objection| fold.explain(&objection))
            })
        };
        let draft = check()?;
        if draft.content.len() > countersign_core::protocol::MAX_CONTENT_BYTES {
            return Err("This is larger than the 64 KiB that an event may hold.".into());
        }
        let event = self.sign(&turn, &draft, Some(admin)).await?;
        check().map(|_| event)
    }
}
