//! The alerts that wait to be sent, and what is remembered so that each comes once.

use countersign_core::protocol::kind;
use countersign_core::{Event, EventId, Seconds, json};
use rusqlite::{Result, params};

use super::query::event_in;
use super::{Position, Tables};
use crate::alerts::{Alert, DestinationId, Topic};

/// A destination that is down for good must not fill the disk. Past this many, its oldest alerts go.
const MAX_WAITING: usize = 10_000;

impl Tables<'_> {
    /// Forgets all that was kept for other destinations. With none, alerts later start from the events of that day.
    pub(crate) fn keep_alerts_for(&self, destinations: &[DestinationId]) -> Result<()> {
        let known = self.rows(
            "SELECT destination FROM alerts UNION SELECT destination FROM pauses",
            [],
            |row| row.get::<_, DestinationId>(0),
        )?;
        for gone in known.iter().filter(|id| !destinations.contains(id)) {
            let count = self.execute("DELETE FROM alerts WHERE destination = ?", [gone])?;
            if count > 0 {
                tracing::warn!(
                    count,
                    "alerts were dropped, since their destination has changed or gone"
                );
            }
            self.execute("DELETE FROM pauses WHERE destination = ?", [gone])?;
        }
        if destinations.is_empty() {
            self.execute("DELETE FROM reminders", [])?;
            return self
                .execute(
                    "UPDATE server SET alerted_up_to = NULL WHERE alerted_up_to IS NOT NULL",
                    [],
                )
                .map(drop);
        }
        self.execute(
            "UPDATE server SET alerted_up_to = ? WHERE alerted_up_to IS NULL",
            [self.last_position()?],
        )
        .map(drop)
    }

    /// The next events that may call for an alert, in the order of the record.
    pub(crate) fn unalerted(&self, limit: usize) -> Result<Vec<(Position, Event)>> {
        let sql = "SELECT raw, position FROM events NOT INDEXED WHERE position > (SELECT alerted_up_to FROM server) \
            AND kind IN (?, ?, ?, ?, ?) ORDER BY position LIMIT ?";
        let values = params![
            kind::REQUEST,
            kind::DECISION,
            kind::RESULT,
            kind::LIFECYCLE,
            kind::TEAM,
            limit
        ];
        self.rows(sql, values, |row| Ok((row.get(1)?, event_in(row)?)))
    }

    pub(crate) fn set_alerted_up_to(&self, position: Position) -> Result<()> {
        self.execute("UPDATE server SET alerted_up_to = ?", [position])
            .map(drop)
    }

    pub(crate) fn add_reminder(
        &self,
        topic: Topic,
        event: EventId,
        due_at: Option<Seconds>,
    ) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO reminders VALUES (?, ?, ?)",
            params![json::serialize(&topic), event.as_bytes(), due_at],
        )
        .map(drop)
    }

    pub(crate) fn remove_reminder(&self, topic: Topic, event: EventId) -> Result<()> {
        self.execute(
            "DELETE FROM reminders WHERE topic = ? AND event = ?",
            params![json::serialize(&topic), event.as_bytes()],
        )
        .map(drop)
    }

    pub(crate) fn has_reminder(&self, topic: Topic, event: EventId) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM reminders WHERE topic = ? AND event = ?",
            params![json::serialize(&topic), event.as_bytes()],
        )
    }

    pub(crate) fn due_reminders(
        &self,
        now: Seconds,
        limit: usize,
    ) -> Result<Vec<(Topic, EventId)>> {
        let read =
            |row: &rusqlite::Row| Ok((from_json(row, 0)?, EventId::from_byte_array(row.get(1)?)));
        self.rows(
            "SELECT topic, event FROM reminders WHERE due_at <= ? ORDER BY due_at LIMIT ?",
            params![now, limit],
            read,
        )
    }

    pub(crate) fn queue_alert(&self, destination: &DestinationId, alert: &Alert) -> Result<()> {
        self.execute(
            "INSERT INTO alerts (destination, alert) VALUES (?, ?)",
            params![destination, json::serialize(alert)],
        )
        .map(drop)
    }

    pub(crate) fn trim_alerts(&self, destination: &DestinationId) -> Result<()> {
        let sql = "DELETE FROM alerts WHERE destination = ?1 AND number <= \
            (SELECT number FROM alerts WHERE destination = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)";
        self.execute(sql, params![destination, MAX_WAITING])
            .map(drop)
    }

    /// Oldest first, each with its number.
    pub(crate) fn waiting_alerts(&self, destination: &DestinationId) -> Result<Vec<(i64, Alert)>> {
        self.rows(
            "SELECT number, alert FROM alerts WHERE destination = ? ORDER BY number",
            [destination],
            |row| Ok((row.get(0)?, from_json(row, 1)?)),
        )
    }

    pub(crate) fn count_alerts(&self) -> Result<i64> {
        Ok(self
            .rows("SELECT count(*) FROM alerts", [], |row| row.get(0))?
            .pop()
            .unwrap_or(0))
    }

    pub(crate) fn remove_alerts(&self, destination: &DestinationId, up_to: i64) -> Result<()> {
        self.execute(
            "DELETE FROM alerts WHERE destination = ? AND number <= ?",
            params![destination, up_to],
        )
        .map(drop)
    }

    pub(crate) fn paused_until(&self, destination: &DestinationId) -> Result<Seconds> {
        Ok(self
            .rows(
                "SELECT until FROM pauses WHERE destination = ?",
                [destination],
                |row| row.get(0),
            )?
            .pop()
            .unwrap_or(0))
    }

    pub(crate) fn pause(&self, destination: &DestinationId, until: Seconds) -> Result<()> {
        self.execute(
            "INSERT OR REPLACE INTO pauses VALUES (?, ?)",
            params![destination, until],
        )
        .map(drop)
    }
}

fn from_json<T: serde::de::DeserializeOwned>(row: &rusqlite::Row, column: usize) -> Result<T> {
    let text: String = row.get(column)?;
    serde_json::from_str(&text).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    })
}
