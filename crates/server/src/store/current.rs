//! The part of a long record that a page needs at first. Its size does not depend on how long the record is.

use countersign_core::fold::GRACE;
use countersign_core::protocol::{Address, kind};
use countersign_core::settings::Recent;
use countersign_core::{EventId, PublicKey, Seconds, retention};
use rusqlite::{Result, params};

use super::cases::case_of;
use super::{Position, Tables};
use crate::filter::Filter;

/// With up to this many events of history, a page loads them all, and keeps them in its cache.
const SHORT_RECORD: usize = 3000;
const RECENT_EVENTS: usize = 400;
const TROUBLED_CASES: usize = 50;
const VERSIONS_PER_CASE: usize = 10;
const REPORTS_PER_AGENT: usize = 30;
const PRESSES_PER_PANEL: usize = 100;

impl Tables<'_> {
    /// Where the recent events begin. Nothing for a short record.
    pub fn recent(&self) -> Result<Option<Recent>> {
        let sql = "SELECT position, created_at FROM events NOT INDEXED WHERE kind IN (?, ?, ?, ?) ORDER BY position DESC LIMIT 1 OFFSET ?";
        let back_by = |count: usize| {
            let read = |row: &rusqlite::Row| {
                Ok(Recent {
                    position: row.get(0)?,
                    since: row.get(1)?,
                })
            };
            self.rows(
                sql,
                params![
                    kind::REQUEST,
                    kind::DECISION,
                    kind::RESULT,
                    kind::LIFECYCLE,
                    count
                ],
                read,
            )
            .map(|mut found| found.pop())
        };
        if back_by(SHORT_RECORD)?.is_none() {
            Ok(None)
        } else {
            back_by(RECENT_EVENTS)
        }
    }

    /// The events up to `recent` that still matter: those of cases that are open, troubled or touched since, the
    /// panels and profiles, and the agents' latest reports.
    pub fn still_current(&self, recent: Position, now: Seconds) -> Result<Vec<Position>> {
        // A page's clock may be slow, and so still show a request that has expired.
        let open_after = now.saturating_sub(2 * GRACE);
        let sql = "SELECT author, d FROM cases INDEXED BY open_cases WHERE NOT is_settled AND deadline > ? \
            UNION SELECT author, d FROM cases INDEXED BY cases_by_touch WHERE touched > ? \
            UNION SELECT * FROM (SELECT author, d FROM cases WHERE is_troubled ORDER BY touched DESC LIMIT ?)";
        let cases = self.rows(sql, params![open_after, recent, TROUBLED_CASES], |row| {
            Ok(Address {
                author: PublicKey::from_byte_array(row.get(0)?),
                d: row.get(1)?,
            })
        })?;
        let mut positions = self.positions(&self.filters_beside_cases()?)?;
        for case in cases {
            positions.extend(self.positions_of_case(&case)?);
        }
        positions.retain(|position| *position <= recent);
        Ok(positions)
    }

    fn filters_beside_cases(&self) -> Result<Vec<Filter>> {
        let mut filters = vec![Filter::kinds(&kind::numbers(|kind| {
            kind.kept == kind::Keep::WhileNewest
        }))];
        for definition in self.events(&Filter::kinds(&[kind::DEFINITION]))? {
            let panel = Address::new(definition.author, retention::subject(&definition));
            filters.extend([
                Filter::kinds(&[kind::DECISION])
                    .tagged("d", &panel.d)
                    .at_most(PRESSES_PER_PANEL),
                Filter::kinds(&[kind::DELETION]).tagged("e", &definition.id.to_hex()),
                Filter::kinds(&[kind::DELETION]).tagged("a", &panel.as_tag(kind::DEFINITION)),
            ]);
        }
        // An owner may report for an agent.
        let reports = Filter::kinds(&[kind::LIFECYCLE]);
        filters.push(reports.clone().at_most(RECENT_EVENTS));
        filters.extend(
            self.registrations()?
                .iter()
                .map(|agent| reports.clone().by(agent.pubkey).at_most(REPORTS_PER_AGENT)),
        );
        Ok(filters)
    }

    /// The latest versions of a case, and all that answers them.
    pub(crate) fn positions_of_case(&self, case: &Address) -> Result<Vec<Position>> {
        let versions = Filter::kinds(&[kind::REQUEST])
            .by(case.author)
            .tagged("d", &case.d)
            .at_most(VERSIONS_PER_CASE);
        let mut positions = self.positions(&[versions])?;
        let mut answers =
            vec![Filter::kinds(&[kind::DELETION]).tagged("a", &case.as_tag(kind::REQUEST))];
        for position in &positions {
            let ids = self.rows(
                "SELECT id FROM events WHERE position = ?",
                [position],
                |row| row.get(0).map(EventId::from_byte_array),
            )?;
            answers.extend(ids.iter().map(|id| {
                Filter::kinds(&[kind::DECISION, kind::DELETION, kind::RESULT])
                    .tagged("e", &id.to_hex())
            }));
        }
        positions.extend(self.positions(&answers)?);
        Ok(positions)
    }

    /// The same for the case of this request.
    pub(crate) fn positions_beside(&self, request: EventId) -> Result<Vec<Position>> {
        match self.request_event(request)?.as_ref().and_then(case_of) {
            Some(case) => self.positions_of_case(&case),
            None => Ok(Vec::new()),
        }
    }
}
