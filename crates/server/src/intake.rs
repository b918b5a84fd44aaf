//! The one way into the store. Judging an event and storing it are one transaction, so each event is judged with all
//! earlier ones on record: of two opposed decisions, exactly one is taken.

use std::sync::{Arc, Mutex, PoisonError};

use countersign_core::protocol::kind;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::{Event, Seconds};
use tokio::sync::broadcast;

use crate::admission::{self, Refusal};
use crate::filter::Envelope;
use crate::meter::Meter;
use crate::signs_of_life::NewestSigns;
use crate::store::{Position, Store, Tables};

/// How many events a subscriber may fall behind before it is disconnected.
pub const MAX_BACKLOG: usize = 2048;

/// How an event that was not refused ended up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    Stored,
    /// Sent to subscribers, and not stored.
    PassedOn,
    Duplicate,
    /// Newer events have set all that it sets.
    Outdated,
}

/// An event on its way to subscribers.
pub struct Arrival {
    /// Nothing for one that is not stored.
    pub position: Option<Position>,
    pub envelope: Envelope,
    pub raw: Arc<str>,
}

pub struct Intake {
    store: Store,
    trust: Trust,
    /// Its lock is held from judging to broadcasting, so subscribers hear events in the order of the record.
    meter: Mutex<Meter>,
    newest_signs: Mutex<NewestSigns>,
    arrivals: broadcast::Sender<Arc<Arrival>>,
}

impl Intake {
    /// Whoever has decided something here and is no admin now becomes a former admin.
    pub fn new(store: Store, mut trust: Trust) -> rusqlite::Result<Self> {
        // Only active agents can add to the record, and a revoked one's past stands.
        trust.agents = Trusted::Relay;
        for (key, last_decided) in store.read(|tables| tables.deciders())? {
            match trust
                .former_admins
                .iter_mut()
                .find(|(former, _)| *former == key)
            {
                Some((_, until)) => *until = last_decided.max(*until),
                None if !trust.admins.admits(&key) => trust.former_admins.push((key, last_decided)),
                None => {}
            }
        }
        Ok(Self {
            store,
            trust,
            meter: Mutex::default(),
            newest_signs: Mutex::default(),
            arrivals: broadcast::Sender::new(MAX_BACKLOG),
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    pub(crate) fn subscribe(&self) -> broadcast::Receiver<Arc<Arrival>> {
        self.arrivals.subscribe()
    }

    /// When this gives [`Taken::Stored`], the event is on disk. It blocks for as long as that takes.
    pub fn take(&self, event: Event, now: Seconds) -> Result<Taken, Refusal> {
        let event = event.without_padding();
        admission::check_form(&event, now)?;
        let mut meter = self.meter.lock().unwrap_or_else(PoisonError::into_inner);
        if event.kind == kind::SIGN_OF_LIFE {
            return self.take_sign_of_life(event, &mut meter, now);
        }
        let mut writing = self.store.writer();
        let tables = writing.begin()?;

        // Anyone can send an old event again, so that must cost its author nothing.
        if tables.holds(&event.id)? {
            return Ok(Taken::Duplicate);
        }
        let charge = admission::check_right(&tables, &self.trust, &event, now)?;
        let Some(position) = tables.append(&event)? else {
            return Ok(Taken::Outdated);
        };
        if let Some(seconds) = charge.as_ref().and_then(|charge| meter.wait(charge, now)) {
            return Err(Refusal::RateLimited(seconds));
        }
        tables.commit()?;

        if let Some(charge) = charge {
            meter.spend(&charge, now);
        }
        self.broadcast(event, Some(position));
        Ok(Taken::Stored)
    }

    fn take_sign_of_life(
        &self,
        sign: Event,
        meter: &mut Meter,
        now: Seconds,
    ) -> Result<Taken, Refusal> {
        let check = |tables: &Tables| Ok(admission::check_right(tables, &self.trust, &sign, now));
        let charge = self.store.read(check)??;
        let mut newest = self
            .newest_signs
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if !newest.is_news(&sign, now)? {
            return Ok(Taken::Outdated);
        }
        if let Some(charge) = charge {
            if let Some(seconds) = meter.wait(&charge, now) {
                return Err(Refusal::RateLimited(seconds));
            }
            meter.spend(&charge, now);
        }
        newest.note(&sign);
        self.broadcast(sign, None);
        Ok(Taken::PassedOn)
    }

    fn broadcast(&self, event: Event, position: Option<Position>) {
        let arrival = Arrival {
            position,
            envelope: Envelope::of(&event),
            raw: event.raw,
        };
        // It fails only when nobody is connected.
        let _ = self.arrivals.send(Arc::new(arrival));
    }
}
