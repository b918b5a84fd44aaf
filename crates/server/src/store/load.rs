//! Loading the few events that one question needs into a fold, which then answers it as the page's would.

use std::ops::ControlFlow;
use std::sync::Arc;

use countersign_core::fold::{Fold, GRACE};
use countersign_core::protocol::request::Request;
use countersign_core::protocol::{Address, Unusable, kind};
use countersign_core::{Event, EventId, PublicKey, Seconds, relay, retention};
use rusqlite::{Result, params};

use super::query::event_in;
use super::{Registration, Tables};
use crate::filter::Filter;

pub(crate) fn apply(fold: &mut Fold, events: impl IntoIterator<Item = Event>) {
    for event in events {
        fold.apply_trusted(event);
    }
}

impl Tables<'_> {
    /// Loads one version of a request, with its decisions and withdrawals.
    pub(crate) fn load_request(
        &self,
        fold: &mut Fold,
        id: EventId,
    ) -> Result<Option<Arc<Request>>> {
        apply(fold, self.request_event(id)?);
        let Some(request) = fold.request(&id).cloned() else {
            return Ok(None);
        };
        self.load_answers(fold, id)?;
        apply(
            fold,
            self.events(&last_deletion(kind::REQUEST, &request.case))?,
        );
        Ok(Some(request))
    }

    /// Loads the decisions, withdrawals and results that name a request by its id.
    pub(crate) fn load_answers(&self, fold: &mut Fold, id: EventId) -> Result<()> {
        apply(fold, self.events(&relay::Filter::answers_to(&[id]).into())?);
        Ok(())
    }

    /// Loads a request, and the version that may have replaced it.
    pub(crate) fn load_with_newest(
        &self,
        fold: &mut Fold,
        id: EventId,
    ) -> Result<Option<Arc<Request>>> {
        let request = self.load_request(fold, id)?;
        if let Some(request) = &request
            && let Some(newest) = self
                .newest_version(&request.case)?
                .filter(|newest| *newest != id)
        {
            self.load_request(fold, newest)?;
        }
        Ok(request)
    }

    pub(super) fn load_newest_version(
        &self,
        fold: &mut Fold,
        case: &Address,
    ) -> Result<Option<Arc<Request>>> {
        match self.newest_version(case)? {
            Some(id) => self.load_request(fold, id),
            None => Ok(None),
        }
    }

    pub(super) fn newest_version(&self, case: &Address) -> Result<Option<EventId>> {
        let sql = "SELECT request FROM cases WHERE d = ? AND author = ?";
        let mut ids = self.rows(sql, params![case.d, case.author.as_bytes()], |row| {
            row.get(0)
        })?;
        Ok(ids.pop().map(EventId::from_byte_array))
    }

    /// Loads every version of a case, and gives the newest.
    pub(crate) fn load_case(
        &self,
        fold: &mut Fold,
        case: &Address,
    ) -> Result<Option<Arc<Request>>> {
        for version in self.events(&relay::Filter::versions_of(case).into())? {
            self.load_request(fold, version.id)?;
        }
        Ok(fold.versions(case).last().cloned())
    }

    /// Loads whether an agent is revoked, and its panels.
    pub(crate) fn load_agent(&self, fold: &mut Fold, agent: PublicKey) -> Result<()> {
        self.load_registration(fold, agent)?;
        self.load_panels(fold, agent)
    }

    pub(crate) fn load_registration(&self, fold: &mut Fold, agent: PublicKey) -> Result<()> {
        fold.set_listings(
            self.registration(&agent)?
                .map(Registration::listing)
                .into_iter()
                .collect(),
        );
        Ok(())
    }

    /// Loads how an author's panels are defined, without their state.
    pub(crate) fn load_panels(&self, fold: &mut Fold, author: PublicKey) -> Result<()> {
        let events = self.events(&relay::Filter::panels_by(author).into())?;
        for definition in events.iter().filter(|event| event.kind == kind::DEFINITION) {
            let panel = Address::new(author, retention::subject(definition));
            apply(fold, self.events(&last_deletion(kind::DEFINITION, &panel))?);
            let by_id = Filter::kinds(&[kind::DELETION])
                .by(author)
                .tagged("e", &definition.id.to_hex());
            apply(fold, self.events(&by_id)?);
        }
        apply(fold, events);
        let patches = "SELECT raw FROM events WHERE position IN (SELECT event FROM slots WHERE author = ? AND instr(slot, ?) = 1)";
        apply(
            fold,
            self.rows(
                patches,
                params![author.as_bytes(), retention::DEFINITION_KEY],
                event_in,
            )?,
        );
        Ok(())
    }

    /// The standing requests that are neither decided nor withdrawn, nor so long expired that nobody can decide them.
    pub fn open_requests(&self, now: Seconds) -> Result<Vec<EventId>> {
        let sql =
            "SELECT request FROM cases INDEXED BY open_cases WHERE NOT is_settled AND deadline > ?";
        self.rows(sql, [now.saturating_sub(GRACE)], |row| {
            row.get(0).map(EventId::from_byte_array)
        })
    }

    /// Each request that is pending at `now`, with when it was asked. `timeouts` are the settings', which the table knows nothing of.
    pub(crate) fn pending(
        &self,
        timeouts: &[(String, Seconds)],
        now: Seconds,
    ) -> Result<Vec<(Seconds, EventId)>> {
        let sql = "SELECT created_at, request FROM cases INDEXED BY open_cases WHERE NOT is_settled AND deadline > ?";
        let mut pending = Vec::new();
        for (asked_at, id) in self.rows(sql, [now], |row| {
            Ok((row.get(0)?, EventId::from_byte_array(row.get(1)?)))
        })? {
            let event = if timeouts.is_empty() {
                None
            } else {
                self.request_event(id)?
            };
            let request =
                event.map(|event| Request::read(&event, "", &Err(Unusable::NoObject), timeouts));
            if !request.is_some_and(|request| request.is_past_deadline(now)) {
                pending.push((asked_at, id));
            }
        }
        Ok(pending)
    }

    /// The cases with this `d`, of any agent. The latest comes first.
    pub(crate) fn cases_named(&self, d: &str) -> Result<Vec<Address>> {
        self.rows(
            "SELECT author FROM cases WHERE d = ? ORDER BY created_at DESC, request",
            [d],
            |row| Ok(Address::new(PublicKey::from_byte_array(row.get(0)?), d)),
        )
    }

    /// Visits cases, latest first, until told to stop. With `is_settled`, only those that are or are not.
    pub(crate) fn each_case(
        &self,
        is_settled: Option<bool>,
        mut visit: impl FnMut(Address) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let sql = "SELECT author, d FROM cases WHERE coalesce(is_settled = ?, TRUE) ORDER BY created_at DESC, request";
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query([is_settled])?;
        while let Some(row) = rows.next()? {
            let case = Address {
                author: PublicKey::from_byte_array(row.get(0)?),
                d: row.get(1)?,
            };
            if visit(case)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Visits every decision and press, latest first, until told to stop.
    pub(crate) fn each_decision(
        &self,
        mut visit: impl FnMut(Event) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let sql = "SELECT raw FROM events WHERE kind = ? ORDER BY created_at DESC, id DESC";
        let mut statement = self.0.prepare_cached(sql)?;
        for event in statement.query_map([kind::DECISION], event_in)? {
            if visit(event?)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// Of the deletions that name an address, the newest covers all that the others do.
fn last_deletion(kind: u16, address: &Address) -> Filter {
    Filter::from(relay::Filter::deletions_of(kind, address)).at_most(1)
}
