//! The part of a long record that a page needs at first. Its size does not depend on how long the record is.

use countersign_core::fold::{GRACE, TROUBLE_LASTS};
use countersign_core::protocol::{Address, kind};
use countersign_core::settings::Cutoff;
use countersign_core::{EventId, PublicKey, Seconds, relay, retention};
use rusqlite::{Result, params};

use super::{Position, Tables};
use crate::filter::Filter;

/// With up to this many events of history, a page loads them all, and keeps them in its cache.
const SHORT_RECORD: usize = 3000;
const RECENT_EVENTS: usize = 400;
const TROUBLED_CASES: usize = 1000;
const VERSIONS_PER_CASE: usize = 500;
const REPORTS_PER_AUTHOR: usize = 50;
const PRESSES_PER_PANEL: usize = 100;

impl Tables<'_> {
    /// Where the recent events begin. Nothing for a short record.
    pub fn cutoff(&self) -> Result<Option<Cutoff>> {
        let sql = "SELECT id, created_at FROM events NOT INDEXED WHERE kind IN (?, ?, ?, ?) ORDER BY position DESC LIMIT 1 OFFSET ?";
        let back_by = |count: usize| {
            let read = |row: &rusqlite::Row| {
                Ok(Cutoff {
                    event: EventId::from_byte_array(row.get(0)?),
                    date: row.get(1)?,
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

    /// The events up to `cutoff` that still matter: those of cases that are open, troubled or touched since, the
    /// panels and profiles, and the latest reports of each agent and owner.
    pub(crate) fn still_current(
        &self,
        cutoff: Position,
        timeouts: &[(String, Seconds)],
        now: Seconds,
    ) -> Result<Vec<Position>> {
        let sql = "SELECT author, d FROM cases INDEXED BY cases_by_touch WHERE touched > ?1 AND begun <= ?1 \
            UNION SELECT c.author, d FROM (SELECT author, d, touched FROM cases WHERE is_troubled ORDER BY touched DESC LIMIT ?2) c \
            JOIN events e ON e.position = touched WHERE e.created_at > ?3";
        let troubled_after = now.saturating_sub(TROUBLE_LASTS + GRACE);
        let cases = self.rows(
            sql,
            params![cutoff, TROUBLED_CASES, troubled_after],
            |row| {
                Ok(Address {
                    author: PublicKey::from_byte_array(row.get(0)?),
                    d: row.get(1)?,
                })
            },
        )?;
        let mut positions = self.positions(&self.panel_and_report_filters()?)?;
        for case in cases {
            positions.extend(self.positions_of_case(&case)?);
        }
        // A page's clock may be slow, and so still show a request that has expired.
        for (_, request) in self.pending(timeouts, now.saturating_sub(2 * GRACE))? {
            positions.extend(self.positions_of_case_with(request)?);
        }
        positions.retain(|position| *position <= cutoff);
        positions.sort_unstable();
        positions.dedup();
        Ok(positions)
    }

    pub(crate) fn position_of(&self, id: EventId) -> Result<Option<Position>> {
        Ok(self.positions(&[Filter::id(id)])?.pop())
    }

    /// Everyone who has published here. It leaps through the index, from each to the next.
    fn authors(&self) -> Result<Vec<PublicKey>> {
        let sql = "WITH RECURSIVE found(key) AS (SELECT min(author) FROM events \
            UNION ALL SELECT (SELECT min(author) FROM events WHERE author > key) FROM found WHERE key IS NOT NULL) \
            SELECT key FROM found WHERE key IS NOT NULL";
        self.rows(sql, [], |row| row.get(0).map(PublicKey::from_byte_array))
    }

    fn panel_and_report_filters(&self) -> Result<Vec<Filter>> {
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
                relay::Filter::deletions_of(kind::DEFINITION, &panel).into(),
            ]);
        }
        let reports_by = |author| {
            Filter::kinds(&[kind::LIFECYCLE])
                .by(author)
                .at_most(REPORTS_PER_AUTHOR)
        };
        filters.extend(self.authors()?.into_iter().map(reports_by));
        Ok(filters)
    }

    /// The latest versions of a case, and all that answers them.
    pub(crate) fn positions_of_case(&self, case: &Address) -> Result<Vec<Position>> {
        let versions = Filter::from(relay::Filter::versions_of(case)).at_most(VERSIONS_PER_CASE);
        let mut positions = self.positions(&[versions])?;
        let mut answers = vec![relay::Filter::deletions_of(kind::REQUEST, case).into()];
        for position in &positions {
            let ids = self.rows(
                "SELECT id FROM events WHERE position = ?",
                [position],
                |row| row.get(0).map(EventId::from_byte_array),
            )?;
            answers.push(relay::Filter::answers_to(&ids).into());
        }
        positions.extend(self.positions(&answers)?);
        Ok(positions)
    }

    /// The same for the case of this request.
    pub(crate) fn positions_of_case_with(&self, request: EventId) -> Result<Vec<Position>> {
        match self
            .request_event(request)?
            .as_ref()
            .and_then(Address::of_request)
        {
            Some(case) => self.positions_of_case(&case),
            None => Ok(Vec::new()),
        }
    }
}
