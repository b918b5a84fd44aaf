//! Alerts. `watch.rs` reads the record and queues them in the store, and `delivery.rs` sends them from there.
//!
//! Neither is on an event's way in, so no destination can hold one up.

mod delivery;
mod destination;
mod formats;
mod watch;

use std::sync::Arc;

use countersign_core::Seconds;
use serde::{Deserialize, Serialize};

use crate::{Server, now};
pub use destination::{Destination, DestinationId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Unapproved,
    Conflict,
    Failed,
    Crashed,
    Silent,
    Team,
    NotPickedUp,
    Deadline,
    Request,
    #[serde(skip_deserializing)]
    Summary,
    #[serde(skip_deserializing)]
    Test,
}

impl Topic {
    fn headline(self) -> &'static str {
        match self {
            Self::Unapproved => "Ran without approval",
            Self::Conflict => "Conflicting decisions",
            Self::Failed => "Run failed",
            Self::Crashed => "Agent crashed",
            Self::Silent => "Agent silent",
            Self::Team => "Team changed",
            Self::NotPickedUp => "Approval not picked up",
            Self::Deadline => "Request about to expire",
            Self::Request => "New request",
            Self::Summary => "Several alerts",
            Self::Test => "Test alert",
        }
    }
}

/// Only `topic`, `priority` and `link` are our own words. The rest may be an agent's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// The same at each attempt to send it.
    pub id: String,
    pub topic: Topic,
    pub at: Seconds,
    pub title: String,
    pub agent: Option<String>,
    pub awaited: Vec<String>,
    pub priority: Option<String>,
    /// JSON text.
    pub fields: Option<String>,
    pub link: String,
}

impl Alert {
    fn new(topic: Topic, subject: impl std::fmt::Display, title: &str, link: String) -> Self {
        Self {
            id: format!("{}_{subject}", formats::word(topic)),
            topic,
            at: now(),
            title: title.to_owned(),
            agent: None,
            awaited: Vec::new(),
            priority: None,
            fields: None,
            link,
        }
    }
}

impl Server {
    /// Call it once, with or without destinations.
    pub fn start_alerts(self: &Arc<Self>, destinations: Vec<Destination>) -> rusqlite::Result<()> {
        let ids: Vec<DestinationId> = destinations
            .iter()
            .map(|destination| destination.id)
            .collect();
        self.write(|tables| tables.keep_alerts_for(&ids))?;
        for destination in &destinations {
            tokio::spawn(delivery::keep_sending(self.clone(), destination.clone()));
        }
        if !destinations.is_empty() {
            tokio::spawn(watch::keep_watching(self.clone(), destinations));
        }
        Ok(())
    }
}

impl Destination {
    /// The error is the cause, in words.
    pub async fn test(&self) -> Result<(), String> {
        let alert = Alert::new(
            Topic::Test,
            now(),
            "Alerts from Countersign reach this place",
            String::new(),
        );
        delivery::send(self, &alert)
            .await
            .map_err(|failure| failure.cause)
    }
}
