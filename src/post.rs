//! The outbox at work: to disk, then to the relays, until one has answered.

use countersign_core::feed::{Job, PageMessage};
use countersign_core::outbox::{Entry, Outbox, Step};
use countersign_core::protocol::Address;
use countersign_core::relay::Reply;
use countersign_core::{EventId, PublicKey, Seconds, keys};
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::app::App;
use crate::time;

#[derive(Default)]
pub struct Post {
    pub outbox: RwSignal<Outbox>,
}

impl Post {
    /// Takes what the disk or another tab has.
    pub fn restore(&self, id: &str, entry: Option<String>) {
        match entry {
            Some(text) => Entry::read(&text)
                .into_iter()
                .for_each(|entry| self.outbox.write().insert(entry)),
            None => keys::event_id(id)
                .iter()
                .for_each(|id| self.outbox.write().remove(id)),
        }
    }

    pub fn last_signed(&self, admin: &PublicKey, d: &str) -> Option<Seconds> {
        let outbox = self.outbox.read_untracked();
        let own = outbox
            .entries()
            .iter()
            .filter(|entry| entry.decision.signer == *admin && entry.address.d == d);
        own.map(|entry| entry.decision.created_at).max()
    }
}

impl App {
    pub async fn enqueue(&'static self, entry: Entry) {
        let keep = Job::Keep {
            id: entry.decision.id.to_hex(),
            entry: Some(entry.text()),
        };
        if let Err(cause) = self.worker.run(keep).await {
            self.store
                .no_storage
                .update(|known| _ = known.get_or_insert(cause));
        }
        self.post.outbox.write().insert(entry);
        self.send_what_is_due();
    }

    /// Forgets an entry that was refused or parked.
    pub fn dismiss(&'static self, entry: EventId) {
        self.post.outbox.write().remove(&entry);
        self.take(Step::Keep { entry, text: None });
    }

    pub fn stop_sending(&'static self, entry: EventId) {
        let step = self.post.outbox.write().park(&entry);
        step.into_iter().for_each(|step| self.take(step));
    }

    pub fn send_what_is_due(&'static self) {
        let relays = self.store.sync.read_untracked().relays.clone();
        let steps = self.store.peek(|fold| {
            self.post
                .outbox
                .write_untracked()
                .steps(time::millis(), fold, &relays)
        });
        if !steps.is_empty() {
            self.post.outbox.notify();
        }
        steps.into_iter().for_each(|step| self.take(step));
    }

    pub fn relay_replied(&'static self, id: &str, relay: String, reply: Reply) {
        let Some(id) = keys::event_id(id) else { return };
        self.publish();
        match &reply {
            Reply::Accepted => self.note_first_acceptance(&id),
            Reply::Refused(words) => {
                self.desk
                    .announce(&format!("{relay} refused your decision: {words}"));
                self.catch_up_after_refusal(&id, relay.clone());
            }
            Reply::Later(_) => {}
        }
        let step = self
            .post
            .outbox
            .write()
            .replied(time::millis(), &id, relay, reply);
        step.into_iter().for_each(|step| self.take(step));
    }

    /// The relay may know what this page does not: another decision, or that the agent is revoked.
    fn catch_up_after_refusal(&'static self, id: &EventId, relay: String) {
        self.reload_listings_soon();
        let outbox = self.post.outbox.read_untracked();
        let Some(entry) = outbox.entry(id) else {
            return;
        };
        let address = entry.address.clone();
        let target = entry.decision.target;
        spawn_local(async move { _ = self.refresh(vec![relay], &address, target).await });
    }

    fn note_first_acceptance(&self, id: &EventId) {
        let outbox = self.post.outbox.read_untracked();
        if let Some(entry) = outbox.entry(id).filter(|entry| {
            entry
                .replies()
                .iter()
                .all(|(_, reply)| *reply != Reply::Accepted)
        }) {
            self.desk
                .set_draft(entry.decision.signer, entry.decision.target, "");
            self.desk.announce(&format!(
                "The relay took your answer to {}: {}.",
                entry.address.d,
                entry.decision.statement().action
            ));
        }
    }

    /// Fetches the latest on a case or panel. When this returns, the fold has it from the relays that it gives.
    pub async fn refresh(
        &self,
        relays: Vec<String>,
        address: &Address,
        target: EventId,
    ) -> Result<Vec<String>, String> {
        let job = Job::Refresh {
            relays,
            agent: address.author.to_hex(),
            d: address.d.clone(),
            target: target.to_hex(),
        };
        Ok(self
            .worker
            .run(job)
            .await?
            .lines()
            .map(str::to_owned)
            .collect())
    }

    fn take(&'static self, step: Step) {
        match step {
            Step::Send { event, relays } => {
                self.worker.send(&PageMessage::Publish { event, relays })
            }
            Step::Keep { entry, text } => drop(self.worker.run(Job::Keep {
                id: entry.to_hex(),
                entry: text,
            })),
            Step::Refresh {
                entry,
                relays,
                address,
                target,
            } => spawn_local(async move {
                let answered = self
                    .refresh(relays, &address, target)
                    .await
                    .unwrap_or_default();
                self.post
                    .outbox
                    .write()
                    .refreshed(time::millis(), &entry, answered);
                self.send_what_is_due();
            }),
        }
    }
}
