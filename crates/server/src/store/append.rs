//! Adding an event to the record, and keeping the derived tables in step.

use std::collections::BTreeSet;
use std::sync::Arc;

use countersign_core::fold::{Fold, RequestState};
use countersign_core::json::Json;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::{Address, attestation, kind};
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::Chain;
use countersign_core::{Event, EventId, PublicKey, Seconds, keys, retention};
use rusqlite::{Result, params};

use super::load::apply;
use super::{Position, Tables};
use crate::filter::{Envelope, Filter, answer_to};

/// The team by which cases are settled, if the server has one.
type Team<'a> = Option<&'a Arc<Chain>>;

impl Tables<'_> {
    /// Adds an event that is not held yet, without judging it. Nothing if newer events have set all that it sets.
    pub(crate) fn append(&self, event: &Event, team: Team) -> Result<Option<Position>> {
        if kind::kept(event.kind) == kind::Keep::ForGood {
            let position = self.insert(event)?;
            self.note_history(event, team)?;
            return Ok(Some(position));
        }
        let slots = self.slots_won(event)?;
        if slots.is_empty() {
            return Ok(None);
        }
        let position = self.insert(event)?;
        for loser in self.take_slots(event, position, &slots)? {
            self.remove_if_it_holds_no_slot(loser)?;
        }
        Ok(Some(position))
    }

    fn insert(&self, event: &Event) -> Result<Position> {
        // An attestation on a report about another agent proves nothing.
        let is_about_author = event.kind == kind::PROFILE
            || event.tag("agent").and_then(keys::from_hex) == Some(event.author);
        let owner = attestation::proven_owner(event).filter(|_| is_about_author);
        self.execute(
            "INSERT INTO events (id, author, kind, created_at, owner, raw) VALUES (?, ?, ?, ?, ?, ?)",
            params![
                event.id.as_bytes(),
                event.author.as_bytes(),
                event.kind,
                event.created_at,
                owner.as_ref().map(PublicKey::as_bytes),
                &*event.raw,
            ],
        )?;
        let position = self.0.last_insert_rowid();
        for tag in self.envelope(event)?.tags {
            self.execute(
                "INSERT OR IGNORE INTO tags VALUES (?, ?, ?)",
                params![tag, event.created_at, position],
            )?;
        }
        Ok(position)
    }

    /// An answer belongs to the author of the event that it names. Only where that is not held does its `p` tag say.
    pub(crate) fn envelope(&self, event: &Event) -> Result<Envelope> {
        let mut envelope = Envelope::of(event);
        if event.kind == kind::DECISION
            && let Ok(decision) = Decision::read(event, &Json::Null)
        {
            let sql = "SELECT author FROM events WHERE id = ?";
            let author = self
                .rows(sql, [decision.target.as_bytes()], |row| row.get(0))?
                .pop();
            let named = || event.tag("p").and_then(keys::from_hex);
            let agent = author.map(PublicKey::from_byte_array).or_else(named);
            envelope.tags.extend(agent.as_ref().map(answer_to));
        }
        Ok(envelope)
    }

    fn slots_won(&self, event: &Event) -> Result<Vec<String>> {
        // The newest faulty event of each kind is kept apart, so that the page can list it as a problem.
        let slots =
            retention::slots(event).unwrap_or_else(|| vec![format!("faulty {}", event.kind)]);
        let snapshot_at = self.slot_set_at(event, &retention::snapshot_slot())?;
        let mut won = Vec::new();
        for slot in slots {
            if retention::wins(
                &slot,
                event.created_at,
                self.slot_set_at(event, &slot)?,
                snapshot_at,
            ) {
                won.push(slot);
            }
        }
        Ok(won)
    }

    fn slot_set_at(&self, event: &Event, slot: &str) -> Result<Option<Seconds>> {
        let holder = "SELECT created_at FROM slots WHERE author = ? AND d = ? AND slot = ? LIMIT 1";
        Ok(self
            .rows(
                holder,
                params![event.author.as_bytes(), retention::subject(event), slot],
                |row| row.get(0),
            )?
            .pop())
    }

    /// Gives the events that lost a slot.
    fn take_slots(
        &self,
        event: &Event,
        position: Position,
        slots: &[String],
    ) -> Result<Vec<Position>> {
        let author = event.author.as_bytes();
        let d = retention::subject(event);
        let displace = |sql, slot: &str| -> Result<Vec<Position>> {
            self.rows(sql, params![author, d, slot, event.created_at], |row| {
                row.get(0)
            })
        };
        let mut losers = Vec::new();
        for slot in slots {
            let older = "DELETE FROM slots WHERE author = ? AND d = ? AND slot = ? AND created_at < ? RETURNING event";
            losers.extend(displace(older, slot)?);
            let holder = params![author, d, slot, position, event.created_at];
            self.execute("INSERT OR IGNORE INTO slots VALUES (?, ?, ?, ?, ?)", holder)?;
        }
        if slots.contains(&retention::snapshot_slot()) {
            let erased = "DELETE FROM slots WHERE author = ? AND d = ? AND instr(slot, ?) = 1 AND created_at < ? RETURNING event";
            losers.extend(displace(erased, retention::STATE_KEY)?);
        }
        Ok(losers)
    }

    fn remove_if_it_holds_no_slot(&self, position: Position) -> Result<()> {
        if self.exists("SELECT 1 FROM slots WHERE event = ?", [position])? {
            return Ok(());
        }
        let Some(event) = self.event_at(position)? else {
            return Ok(());
        };
        if event.kind == kind::DEFINITION {
            self.note_replaced_definition(&event)?;
        }
        for tag in Envelope::of(&event).tags {
            self.execute(
                "DELETE FROM tags WHERE tag = ? AND created_at = ? AND event = ?",
                params![tag, event.created_at, position],
            )?;
        }
        self.execute("DELETE FROM events WHERE position = ?", [position])
            .map(drop)
    }

    fn note_history(&self, event: &Event, team: Team) -> Result<()> {
        match event.kind {
            kind::REQUEST => self.note_request(event, team),
            kind::DECISION => self.note_decision(event, team),
            kind::DELETION => self.note_deletion(event),
            _ => Ok(()),
        }
    }

    fn note_request(&self, event: &Event, team: Team) -> Result<()> {
        let Some(case) = case_of(event) else {
            return Ok(());
        };
        let newest = "INSERT INTO cases VALUES (?1, ?2, ?3, ?4, FALSE, NULL) \
            ON CONFLICT DO UPDATE SET request = ?3, created_at = ?4 \
            WHERE ?4 > created_at OR (?4 = created_at AND ?3 < request)";
        self.execute(
            newest,
            params![
                case.d,
                case.author.as_bytes(),
                event.id.as_bytes(),
                event.created_at
            ],
        )?;
        let came_before_it = Filter::kinds(&[kind::DECISION]).tagged("e", &event.id.to_hex());
        for decision in self.events(&came_before_it)? {
            self.note_decider(&decision.author, event.created_at)?;
        }
        self.settle(&case, team)
    }

    fn note_decision(&self, event: &Event, team: Team) -> Result<()> {
        self.note_decider(&event.author, event.created_at)?;
        let content = Json::parse(&event.content).unwrap_or_default();
        if let Ok(decision) = Decision::read(event, &content)
            && let Some(request) = self.request_event(decision.target)?
            && let Some(case) = case_of(&request)
        {
            self.note_decider(&event.author, request.created_at)?;
            self.settle(&case, team)?;
        }
        Ok(())
    }

    /// One deletion may name 2,000 requests. Loading it for each would take minutes, so they share one fold.
    fn note_deletion(&self, event: &Event) -> Result<()> {
        let mut fold = timeless_fold();
        apply(&mut fold, [event.clone()]);
        let mut named = Vec::new();
        for id in event
            .tags_named("e")
            .filter_map(|tag| keys::event_id(tag.get(1)?))
        {
            named.extend(self.request_event(id)?.as_ref().and_then(case_of));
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
                self.set_settled(&case, true)?;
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
        match self.request_event(id)?.as_ref().and_then(case_of) {
            Some(case) => self.settle(&case, team),
            None => Ok(()),
        }
    }

    fn settle(&self, case: &Address, team: Team) -> Result<()> {
        let mut fold = match team {
            Some(chain) => timeless_fold().with_chain(chain.clone()),
            None => timeless_fold(),
        };
        let Some(request) = self.load_newest_version(&mut fold, case)? else {
            return Ok(());
        };
        let sql =
            "UPDATE cases SET deadline = ?1 WHERE d = ?2 AND author = ?3 AND deadline IS NOT ?1";
        self.execute(
            sql,
            params![request.deadline, case.d, case.author.as_bytes()],
        )?;
        let state = fold.state(&request);
        self.set_settled(
            case,
            matches!(state, RequestState::Decided(_) | RequestState::Withdrawn(_)),
        )
    }

    fn set_settled(&self, case: &Address, is_settled: bool) -> Result<()> {
        let update =
            "UPDATE cases SET is_settled = ?1 WHERE d = ?2 AND author = ?3 AND is_settled != ?1";
        self.execute(update, params![is_settled, case.d, case.author.as_bytes()])?;
        Ok(())
    }
}

/// Every stored event was allowed when it came, and expiry is left to the reader, so this has no settings or clock.
fn timeless_fold() -> Fold {
    const END_OF_TIME: Seconds = 1 << 52;
    Fold::new(Trust::new(Trusted::Relay, Trusted::Relay), END_OF_TIME)
}

fn case_of(request: &Event) -> Option<Address> {
    Some(Address::new(request.author, request.d()?))
}
