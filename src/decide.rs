//! From a click to a signed event in the outbox. Requests and panel buttons share this one path.

use std::sync::Arc;

use countersign_core::outbox::{Delivery, Entry};
use countersign_core::protocol::Address;
use countersign_core::protocol::decision::{Answer, Press};
use countersign_core::protocol::request::Request;
use countersign_core::registry::{Registry, State};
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
        matches!(self, Self::Signing | Self::Signed(Delivery::Sending | Delivery::Unconfirmed(_)))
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
    pub state: State,
    pub progress: Progress,
    superseding: bool,
}

impl Standing {
    pub fn word(&self) -> &'static str {
        let is_open = matches!(self.state, State::Pending | State::Expired(_));
        let overlay = self.progress.word().filter(|_| is_open || (self.superseding && self.progress.is_busy()));
        overlay.unwrap_or(self.state.word())
    }

    pub fn outcome(&self) -> Option<&'static str> {
        self.state.outcome().filter(|_| self.word() == "decided")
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
        self.0.read_untracked().iter().flat_map(|attempt| &attempt.stage).for_each(AbortHandle::abort);
    }
}

/// Checks that an event may be signed, by this admin and with this date, and builds it.
type Prepare<'a> = &'a dyn Fn(&Registry, &PublicKey, Seconds) -> Result<Draft, String>;

impl App {
    /// The signed-in key, if it may decide.
    pub fn admin(&self) -> Option<PublicKey> {
        self.signer.account.get().filter(|key| self.settings.trust.admins.admits(key))
    }

    /// Why the viewer can only read.
    pub fn read_only(&self) -> Option<String> {
        match self.signer.account.get() {
            None => Some("Sign in as an admin to decide.".into()),
            Some(_) if self.admin().is_none() => {
                Some("Your key is not one of this page's admins, so you can only read.".into())
            }
            Some(_) => self.framing_objection(),
        }
    }

    pub fn progress(&self, target: &EventId) -> Progress {
        self.progress_on(target).0
    }

    /// The progress, and whether it is that of a superseding decision.
    fn progress_on(&self, target: &EventId) -> (Progress, bool) {
        let (attempts, signed) = (self.attempts.0.read(), self.delivery_to(target).unwrap_or_default());
        match attempts.iter().find(|attempt| attempt.target == *target) {
            Some(Attempt { stage: Ok(_), superseding, .. }) => (Progress::Signing, *superseding),
            // Another tab may have signed since this one failed to.
            Some(Attempt { stage: Err(cause), .. }) if !signed.0.is_busy() => (Progress::Failed(cause.clone()), false),
            _ => signed,
        }
    }

    fn delivery_to(&self, target: &EventId) -> Option<(Progress, bool)> {
        let outbox = self.post.outbox.read();
        let entry = outbox.entries().iter().rfind(|entry| entry.decision.target == *target)?;
        let delivery = self.store.read(&[Topic::Requests], |registry| entry.delivery(registry, &self.settings.relays));
        Some((Progress::Signed(delivery), entry.decision.supersedes.is_some()))
    }

    pub fn standing(&self, request: &Request) -> Standing {
        let (progress, superseding) = self.progress_on(&request.id);
        Standing {
            state: self.store.read(&[Topic::Requests], |registry| registry.state(request)),
            progress,
            superseding,
        }
    }

    /// Says whether the answer was signed. `in_full` means that the admin had the whole request before them.
    pub async fn decide(&'static self, request: Arc<Request>, answer: Answer, in_full: bool) -> bool {
        let prepare = |registry: &Registry, admin: &PublicKey, earliest: Seconds| {
            if !in_full && matches!(registry.state(&request), State::Expired(_)) {
                return Err("This request has expired. Open it to decide.".into());
            }
            if !in_full && registry.review(&request).is_entangled() {
                return Err("Another request or panel now shares its id. Open it to decide.".into());
            }
            registry
                .objection(&request, admin, &answer)
                .map_or_else(|| Ok(answer.draft(&request, request.date_for_answer(earliest))), Err)
        };
        self.submit(&request.case, request.id, answer.supersedes.is_some(), &prepare).await
    }

    pub async fn press(&'static self, panel: Address, definition: EventId, press: Press) -> bool {
        let prepare = |registry: &Registry, _: &PublicKey, earliest: Seconds| match registry.panel(&panel) {
            Some(live) if live.definition_id() == Some(definition) => {
                Ok(press.draft(&panel, definition, earliest.max(live.defined_at())))
            }
            _ => Err("The agent changed or removed this panel.".to_owned()),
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
        self.attempts.set(target, Some(Attempt { target, superseding, stage: Ok(cancel) }));
        let signed = Abortable::new(self.obtain_signature(address, target, prepare), cancelled).await;
        let entry = signed.unwrap_or_else(|_| Err(CANCELLED.into()));
        let failure = match entry.and_then(|event| Entry::new(&event).ok_or_else(|| "The event is unreadable.".into()))
        {
            Ok(entry) => {
                self.enqueue(entry).await;
                None
            }
            Err(cause) => Some(cause),
        };
        failure.iter().for_each(|cause| self.desk.announce(&format!("Nothing was sent. {cause}")));
        let signed = failure.is_none();
        self.attempts.set(target, failure.map(|cause| Attempt { target, superseding, stage: Err(cause) }));
        signed
    }

    async fn obtain_signature(
        &'static self,
        address: &Address,
        target: EventId,
        prepare: Prepare<'_>,
    ) -> Result<Event, String> {
        let turn = self.signer.turn().await;
        let admin = untrack(|| self.admin()).ok_or("Sign in as an admin first.")?;
        match self.store.phase.get_untracked() {
            Phase::Live => {}
            Phase::Offline => return Err("The page is offline, so it cannot check that this still stands.".into()),
            _ => {
                _ = self
                    .refresh(self.settings.relays.clone(), address, target)
                    .await
                    .map_err(|cause| format!("The page could not check that this still stands. {cause}"))?
            }
        }
        let prepare = || {
            self.store.advance_clock();
            if untrack(|| self.delivery_to(&target)).is_some_and(|(progress, _)| progress.is_busy()) {
                return Err("Another tab has already signed an answer to this.".into());
            }
            let queued = self.post.last_signed(&admin, &address.d);
            self.store.peek(|registry| {
                // A relay keeps only an admin's newest event for each `d`, so each must be dated after the last.
                let after_last = registry.last_signed(admin, &address.d).max(queued).map_or(0, |last| last + 1);
                prepare(registry, &admin, time::now().max(after_last))
            })
        };
        let draft = prepare()?;
        if draft.content.len() > countersign_core::protocol::MAX_CONTENT_BYTES {
            return Err("This is larger than the 64 KiB that an event may hold.".into());
        }
        let event = self.sign(&turn, &draft, Some(admin)).await?;
        prepare().map(|_| event)
    }
}
