//! Signed decisions on their way to the relays.
//!
//! A signature cannot be taken back, so an entry is checked against the fold before every send. If its
//! request has changed or closed meanwhile, it is parked, and never sent again.

use serde::{Deserialize, Serialize};

use crate::fold::{Fold, Judged, Mark, Objection, Place, Signing};
use crate::json::{self, Json};
use crate::protocol::Address;
use crate::protocol::decision::Decision;
use crate::relay::{Phase, RelayStatus, Reply, backoff};
use crate::{Event, EventId, Millis, Seconds, keys};

const FORMAT: u32 = 1;
/// Relays refuse older events, and by then nobody needs to see which relay took one.
const KEEP_FOR: Seconds = 7 * 24 * 3600;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Delivery {
    Sending,
    /// Sent without an answer, or waiting for a relay. It will be sent again.
    Unconfirmed(String),
    /// Every relay said no.
    Refused(String),
    Parked(String),
    Taken,
}

/// An entry as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Stored {
    version: u32,
    event: String,
    /// Each relay's latest reply, by address.
    replies: Vec<(String, Reply)>,
    parked: Option<String>,
}

#[derive(Debug)]
pub struct Entry {
    pub decision: Decision,
    /// The case or panel that it answers.
    pub address: Address,
    pub is_press: bool,
    stored: Stored,
    in_flight: Vec<String>,
    sends: u32,
    next_send: Millis,
    lookup: Lookup,
}

/// Unless the page is live, an entry's target is looked up at the relays before each send.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Lookup {
    Needed,
    UnderWay,
    /// With the relays that answered.
    Done(Vec<String>),
}

impl Entry {
    pub fn new(event: &Event) -> Option<Self> {
        Self::open(Stored {
            version: FORMAT,
            event: event.raw.to_string(),
            replies: Vec::new(),
            parked: None,
        })
    }

    pub fn read(text: &str) -> Option<Self> {
        let mut entry = Self::open(
            serde_json::from_str(text)
                .ok()
                .filter(|stored: &Stored| stored.version == FORMAT)?,
        )?;
        entry.sends = 1;
        Some(entry)
    }

    fn open(stored: Stored) -> Option<Self> {
        let event = Event::parse(&stored.event).ok()?;
        let content = Json::parse(&event.content).ok()?;
        Some(Self {
            decision: Decision::read(&event, &content).ok()?,
            address: Address::new(keys::from_hex(event.tag("p")?)?, event.d()?),
            is_press: content.get("outcome").is_none(),
            stored,
            in_flight: Vec::new(),
            sends: 0,
            next_send: 0,
            lookup: Lookup::Needed,
        })
    }

    pub fn text(&self) -> String {
        json::serialize(&self.stored)
    }

    pub fn replies(&self) -> &[(String, Reply)] {
        &self.stored.replies
    }

    fn is_settled_at(&self, relay: &str) -> bool {
        self.replies()
            .iter()
            .any(|(url, reply)| url == relay && !matches!(reply, Reply::Later(_)))
    }

    fn is_taken(&self, fold: &Fold) -> bool {
        self.replies()
            .iter()
            .any(|(_, reply)| *reply == Reply::Accepted)
            || fold.holds_decision(&self.decision)
    }

    pub fn delivery(&self, fold: &Fold, relays: &[String]) -> Delivery {
        let words = || {
            let said = self.replies().iter().filter_map(|(_, reply)| match reply {
                Reply::Refused(words) | Reply::Later(words) => Some(words.as_str()),
                Reply::Accepted => None,
            });
            said.collect::<Vec<_>>().join("; ")
        };
        match &self.stored.parked {
            _ if self.is_taken(fold) => Delivery::Taken,
            Some(cause) => Delivery::Parked(cause.clone()),
            None if relays.iter().all(|relay| self.is_settled_at(relay)) => {
                match self.check(fold) {
                    Err(decided @ Objection::AlreadyDecided(_)) => {
                        Delivery::Refused(format!("{}. {}", words(), fold.explain(&decided)))
                    }
                    _ => Delivery::Refused(words()),
                }
            }
            None if self.sends == 0 || (self.sends == 1 && !self.in_flight.is_empty()) => {
                Delivery::Sending
            }
            None => Delivery::Unconfirmed(words()),
        }
    }

    /// Whether the fold has this relay's latest on the entry's target.
    fn has_heard_from(&self, relay: &RelayStatus) -> bool {
        relay.phase == Phase::Live
            || self.is_settled_at(&relay.url)
            || matches!(&self.lookup, Lookup::Done(answered) if answered.contains(&relay.url))
    }

    fn lacks_target(&self, fold: &Fold) -> bool {
        if self.is_press {
            fold.panel(&self.address).is_none()
        } else {
            fold.request(&self.decision.target).is_none()
        }
    }

    fn look_again_later(&mut self, now: Millis) {
        self.lookup = Lookup::Needed;
        self.sends = self.sends.max(1);
        self.next_send = now + backoff(self.sends + 2);
    }

    /// Whether the entry may still be sent.
    fn check(&self, fold: &Fold) -> Result<(), Objection> {
        let decision = &self.decision;
        let place = Place::Outbox {
            signed_at: decision.created_at,
            is_taken: self.is_taken(fold),
        };
        let signing = Signing::by(decision.signer, place);
        if self.is_press {
            return fold.may_press(&self.address, decision.target, &signing);
        }
        let request = fold.request(&decision.target).ok_or(Objection::NotHeld)?;
        match fold.may_decide(request, &decision.proposal(), &signing) {
            // One relay has it, and the others must not be left without it, or with the decision that it takes back.
            Err(Objection::AlreadyDecided(_))
                if fold
                    .verdict(request)
                    .history
                    .iter()
                    .any(|each| self.speaks_in(each)) =>
            {
                Ok(())
            }
            permission => permission,
        }
    }

    /// Whether a line of history is this entry's decision, as the one that stands or as a correction in force.
    fn speaks_in(&self, line: &Judged) -> bool {
        let corrects = self.decision.supersedes.is_some() && line.mark.is_in_force();
        line.decision.id == self.decision.id && (line.mark == Mark::Stands || corrects)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Send {
        event: String,
        relays: Vec<String>,
    },
    /// Look the entry's target up at these relays, and then call [`Outbox::refreshed`].
    Refresh {
        entry: EventId,
        relays: Vec<String>,
        address: Address,
        target: EventId,
    },
    /// Write the entry to disk, or with no text, remove it.
    Keep {
        entry: EventId,
        text: Option<String>,
    },
}

#[derive(Default)]
pub struct Outbox {
    /// Oldest first.
    entries: Vec<Entry>,
}

impl Outbox {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn entry(&self, id: &EventId) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.decision.id == *id)
    }

    fn entry_mut(&mut self, id: &EventId) -> Option<&mut Entry> {
        self.entries
            .iter_mut()
            .find(|entry| entry.decision.id == *id)
    }

    /// Adds an entry that is on disk. Of one that is held already, it takes what another tab has learned.
    pub fn insert(&mut self, entry: Entry) {
        let Some(held) = self.entry_mut(&entry.decision.id) else {
            let at = self
                .entries
                .partition_point(|held| held.decision.created_at <= entry.decision.created_at);
            return self.entries.insert(at, entry);
        };
        held.stored.parked = held.stored.parked.take().or(entry.stored.parked);
        entry
            .stored
            .replies
            .into_iter()
            .for_each(|(relay, reply)| note(held, relay, reply));
    }

    /// The admin gives up on an entry. A relay that never answered may still have it.
    pub fn park(&mut self, id: &EventId) -> Option<Step> {
        let entry = self.entry_mut(id)?;
        entry.stored.parked =
            Some("You stopped sending it. A relay that never answered may still have it.".into());
        Some(Step::Keep {
            entry: *id,
            text: Some(entry.text()),
        })
    }

    pub fn remove(&mut self, id: &EventId) {
        self.entries.retain(|entry| entry.decision.id != *id);
    }

    pub fn replied(
        &mut self,
        now: Millis,
        id: &EventId,
        relay: String,
        reply: Reply,
    ) -> Option<Step> {
        let entry = self.entry_mut(id)?;
        entry.in_flight.retain(|awaited| *awaited != relay);
        entry.next_send = now + backoff(entry.sends + 1);
        note(entry, relay, reply);
        Some(Step::Keep {
            entry: *id,
            text: Some(entry.text()),
        })
    }

    pub fn refreshed(&mut self, now: Millis, id: &EventId, answered: Vec<String>) {
        match self.entry_mut(id) {
            Some(entry) if answered.is_empty() => entry.look_again_later(now),
            Some(entry) => (entry.lookup, entry.next_send) = (Lookup::Done(answered), now),
            None => {}
        }
    }

    /// What to do now. Call it when the fold or a status changes, and about once a second.
    pub fn steps(&mut self, now: Millis, fold: &Fold, relays: &[RelayStatus]) -> Vec<Step> {
        let phases: Vec<Phase> = relays.iter().map(|relay| relay.phase).collect();
        let overall = Phase::merged(&phases);
        let old = |entry: &mut Entry| {
            entry.decision.created_at + KEEP_FOR < now / 1000 && entry.is_taken(fold)
        };
        let mut steps: Vec<Step> = self
            .entries
            .extract_if(.., old)
            .map(|old| Step::Keep {
                entry: old.decision.id,
                text: None,
            })
            .collect();
        for entry in self
            .entries
            .iter_mut()
            .filter(|entry| entry.stored.parked.is_none())
        {
            let fresh = entry.sends == 0;
            let reachable = |relay: &&RelayStatus| {
                fresh || !matches!(relay.phase, Phase::Offline | Phase::Connecting)
            };
            let owed = |relay: &&RelayStatus| {
                !entry.is_settled_at(&relay.url) && !entry.in_flight.contains(&relay.url)
            };
            // A relay that the page has not caught up with may hold a later version of the request.
            let is_checked = |relay: &&RelayStatus| {
                entry.lookup == Lookup::Needed || entry.has_heard_from(relay)
            };
            let targets: Vec<String> = relays
                .iter()
                .filter(reachable)
                .filter(owed)
                .filter(is_checked)
                .map(|relay| relay.url.clone())
                .collect();
            if targets.is_empty() && matches!(entry.lookup, Lookup::Done(_)) {
                entry.lookup = Lookup::Needed;
            }
            // A wait longer than any that we set means that the clock was set back.
            let is_waiting = (now + 1..=now + backoff(u32::MAX)).contains(&entry.next_send);
            if targets.is_empty() || is_waiting || entry.lookup == Lookup::UnderWay {
                continue;
            }
            let id = entry.decision.id;
            if overall != Phase::Live && entry.lookup == Lookup::Needed {
                entry.lookup = Lookup::UnderWay;
                let address = entry.address.clone();
                let target = entry.decision.target;
                steps.push(Step::Refresh {
                    entry: id,
                    relays: targets,
                    address,
                    target,
                });
            } else if entry.lacks_target(fold)
                && !relays.iter().all(|relay| entry.has_heard_from(relay))
            {
                entry.look_again_later(now);
            } else if let Err(objection) = entry.check(fold) {
                entry.stored.parked = Some(fold.explain(&objection));
                steps.push(Step::Keep {
                    entry: id,
                    text: Some(entry.text()),
                });
            } else {
                entry.sends = entry.sends + 1;
                entry.lookup = Lookup::Needed;
                entry.in_flight.extend(targets.iter().cloned());
                steps.push(Step::Send {
                    event: entry.stored.event.clone(),
                    relays: targets,
                });
            }
        }
        steps
    }
}

/// A final reply is never overwritten by a later doubt.
fn note(entry: &mut Entry, relay: String, reply: Reply) {
    if reply == Reply::Accepted || !entry.is_settled_at(&relay) {
        entry.stored.replies.retain(|(url, _)| *url != relay);
        entry.stored.replies.push((relay, reply));
    }
}
