//! Keeping the `cases` table in step with the events.

use std::collections::BTreeSet;
use std::sync::Arc;

use countersign_core::fold::{Fold, RequestState, ResultState};
use countersign_core::json::Json;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::{Address, kind};
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::Chain;
use countersign_core::{Event, EventId, Seconds, keys};
use rusqlite::{Result, params};

use super::load::apply;
use super::{Position, Tables};
use crate::filter::{Filter, tag_key};

/// The team by which cases are settled, if the server has one.
pub(super) type Team<'a> = Option<&'a Arc<Chain>>;

/// What an event has done to its case.
pub struct Touch {
    pub case: Address,
    /// The position of the case's event before this one.
    pub previous: Option<Position>,
    /// If this event decided its request: the seconds from asking.
    pub decided_after: Option<Seconds>,
}

impl Tables<'_> {
    pub(super) fn note_in_cases(
        &self,
        event: &Event,
        position: Position,
        team: Team,
    ) -> Result<Option<Touch>> {
        let request = match event.kind {
            kind::REQUEST => return self.note_request(event, position, team),
            kind::DELETION => return self.note_deletion(event, position).map(|()| None),
            kind::DECISION => self.note_decision(event)?,
            kind::RESULT => event
                .tag("e")
                .and_then(keys::event_id)
                .map(|id| self.request_event(id))
                .transpose()?
                .flatten(),
            _ => None,
        };
        let Some((case, asked_at)) =
            request.and_then(|request| Some((Address::of_request(&request)?, request.created_at)))
        else {
            return Ok(None);
        };
        let before = self.touched_and_settled(&case)?;
        let is_settled = self.settle(&case, position, team)?;
        let has_decided = event.kind == kind::DECISION
            && is_settled
            && before.is_some_and(|(_, was_settled)| !was_settled);
        Ok(Some(Touch {
            case,
            previous: before.map(|(touched, _)| touched),
            decided_after: has_decided.then(|| event.created_at.saturating_sub(asked_at)),
        }))
    }

    fn touched_and_settled(&self, case: &Address) -> Result<Option<(Position, bool)>> {
        let sql = "SELECT touched, is_settled FROM cases WHERE d = ? AND author = ?";
        Ok(self
            .rows(sql, params![case.d, case.author.as_bytes()], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })?
            .pop())
    }

    fn note_request(&self, event: &Event, position: Position, team: Team) -> Result<Option<Touch>> {
        let Some(case) = Address::of_request(event) else {
            return Ok(None);
        };
        let previous = self.touched_and_settled(&case)?.map(|(touched, _)| touched);
        let mut fold = timeless_fold(team);
        apply(&mut fold, [event.clone()]);
        let deadline = fold.request(&event.id).and_then(|request| request.deadline);
        let newest = "INSERT INTO cases VALUES (?1, ?2, ?3, ?4, FALSE, ?5, FALSE, ?6, ?6) \
            ON CONFLICT DO UPDATE SET request = ?3, created_at = ?4, deadline = ?5 \
            WHERE ?4 > created_at OR (?4 = created_at AND ?3 < request)";
        let deadline = deadline.unwrap_or(i64::MAX as Seconds);
        self.execute(
            newest,
            params![
                case.d,
                case.author.as_bytes(),
                event.id.as_bytes(),
                event.created_at,
                deadline,
                position
            ],
        )?;

        let id = event.id.to_hex();
        let has_early_answers =
            self.is_tag_used("e", &id)? || self.is_tag_used("a", &case.as_tag(kind::REQUEST))?;
        if has_early_answers {
            self.execute(
                "UPDATE cases SET begun = 0 WHERE d = ? AND author = ?",
                params![case.d, case.author.as_bytes()],
            )?;
        }
        // The usual request is the first event of its case, and then there is no more to do.
        if previous.is_some() || has_early_answers {
            for decision in self.events(&Filter::kinds(&[kind::DECISION]).tagged("e", &id))? {
                self.note_decider(&decision.author, event.created_at)?;
            }
            self.settle(&case, position, team)?;
        }
        Ok(Some(Touch {
            case,
            previous,
            decided_after: None,
        }))
    }

    fn is_tag_used(&self, name: &str, value: &str) -> Result<bool> {
        self.exists("SELECT 1 FROM tags WHERE tag = ?", [tag_key(name, value)])
    }

    /// Gives the request that it answers, if that is held.
    fn note_decision(&self, event: &Event) -> Result<Option<Event>> {
        self.note_decider(&event.author, event.created_at)?;
        let content = Json::parse(&event.content).unwrap_or_default();
        let request = match Decision::read(event, &content) {
            Ok(decision) => self.request_event(decision.target)?,
            Err(_) => None,
        };
        if let Some(request) = &request {
            self.note_decider(&event.author, request.created_at)?;
        }
        Ok(request)
    }

    /// One deletion may name 2,000 requests. Loading it for each would take minutes, so they share one fold.
    fn note_deletion(&self, event: &Event, position: Position) -> Result<()> {
        let mut fold = timeless_fold(None);
        apply(&mut fold, [event.clone()]);
        let mut named = Vec::new();
        for id in event
            .tags_named("e")
            .filter_map(|tag| keys::event_id(tag.get(1)?))
        {
            named.extend(
                self.request_event(id)?
                    .as_ref()
                    .and_then(Address::of_request),
            );
        }
        let addresses = event
            .tags_named("a")
            .filter_map(|tag| Address::from_tag(tag.get(1)?));
        named.extend(addresses.map(|(_, address)| address));

        for case in BTreeSet::from_iter(named) {
            let Some(newest) = self.newest_version(&case)? else {
                continue;
            };
            apply(&mut fold, self.request_event(newest)?);
            if fold
                .request(&newest)
                .is_some_and(|request| fold.is_withdrawn(request))
            {
                let sql =
                    "UPDATE cases SET is_settled = TRUE, touched = ? WHERE d = ? AND author = ?";
                self.execute(sql, params![position, case.d, case.author.as_bytes()])?;
            }
        }
        Ok(())
    }

    pub(crate) fn request_event(&self, id: EventId) -> Result<Option<Event>> {
        Ok(self
            .events(&Filter::id(id))?
            .pop()
            .filter(|event| event.kind == kind::REQUEST))
    }

    /// For a request whose resolution a new version of the team may have changed.
    pub(crate) fn settle_request(&self, id: EventId, team: Team) -> Result<()> {
        let Some(case) = self
            .request_event(id)?
            .as_ref()
            .and_then(Address::of_request)
        else {
            return Ok(());
        };
        let Some((touched, was_settled)) = self.touched_and_settled(&case)? else {
            return Ok(());
        };
        let position = if was_settled {
            touched
        } else {
            self.last_position()?
        };
        self.settle(&case, position, team).map(drop)
    }

    /// Says whether the case is decided or withdrawn now.
    fn settle(&self, case: &Address, touched: Position, team: Team) -> Result<bool> {
        let mut fold = timeless_fold(team);
        let Some(request) = self.load_newest_version(&mut fold, case)? else {
            return Ok(false);
        };
        let is_settled = matches!(
            fold.state(&request),
            RequestState::Decided(_) | RequestState::Withdrawn(_)
        );
        let is_troubled = fold.result(&request).is_some_and(ResultState::is_trouble);
        let sql = "UPDATE cases SET is_settled = ?, is_troubled = ?, touched = ? WHERE d = ? AND author = ?";
        self.execute(
            sql,
            params![
                is_settled,
                is_troubled,
                touched,
                case.d,
                case.author.as_bytes()
            ],
        )?;
        Ok(is_settled)
    }
}

/// Every stored event was allowed when it came, and expiry is left to the reader, so this has no settings or clock.
fn timeless_fold(team: Team) -> Fold {
    const END_OF_TIME: Seconds = 1 << 52;
    let fold = Fold::new(Trust::new(Trusted::Relay, Trusted::Relay), END_OF_TIME);
    match team {
        Some(chain) => fold.with_chain(chain.clone()),
        None => fold,
    }
}
