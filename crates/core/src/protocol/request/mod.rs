//! Kind 31402: an agent asks a person to decide.
//!
//! A page may hold 50,000 of these, so [`Request`] keeps only what sorting and searching need. The
//! [`Body`] is parsed from the raw event for the few that are on screen.

mod body;
mod flaws;
mod level;
pub mod probe;
mod searchable;
mod terms;

use std::cmp::Reverse;
use std::sync::Arc;

pub use body::Body;
pub(crate) use flaws::flaws;
pub use level::{Level, has_high_stakes, raised};
pub use terms::{MAX_NEED, Requirement, Terms, read_need};

use super::{Address, Unusable, kind};
use crate::edits::Edits;
use crate::json::Json;
use crate::{Event, EventId, Seconds, keys};
use searchable::searchable;

pub const DEFAULT_CATEGORY: &str = "manual_submission";
const DEADLINE_TAGS: [&str; 2] = ["deadline", "expiration"];
const TEN_YEARS: Seconds = 3653 * 86_400;
const CENTURY: Seconds = 10 * TEN_YEARS;

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub id: EventId,
    pub case: Address,
    pub created_at: Seconds,
    pub priority: Level,
    pub category: String,
    /// The request's own tier. Its panel may raise it.
    pub risk: Option<Level>,
    pub deadline: Option<Seconds>,
    pub panel: Option<Box<Address>>,
    /// The second dialect puts the panel's `d` in an `e` tag, and its agents ask under panels that they never define.
    pub is_second_dialect: bool,
    /// Content's `case_id`, where there is one.
    pub case_id: Option<String>,
    /// The version of the team that its agent knew.
    pub team: Option<Box<EventId>>,
    terms: Option<Box<Terms>>,
    pub past_limit: bool,
    /// The title, `d`, category and content's text, in lower case.
    pub searchable: Box<str>,
    pub raw: Arc<str>,
}

impl Request {
    pub fn read(
        event: &Event,
        d: &str,
        content: &Result<Json, Unusable>,
        timeouts: &[(String, Seconds)],
    ) -> Self {
        let json = content.as_ref().unwrap_or(&Json::Null);
        let category = event.tag("category").unwrap_or(DEFAULT_CATEGORY);
        let priority = priority_written(event, json).and_then(|written| Level::read(&written));
        let case_id = json.text("case_id").filter(|id| !id.is_empty());
        Self {
            id: event.id,
            case: Address::new(event.author, d),
            created_at: event.created_at,
            priority: priority.unwrap_or(Level::Medium),
            category: category.to_owned(),
            risk: risk(event, json),
            deadline: deadline(event, category, timeouts),
            panel: named_panel(event, json).map(Box::new),
            is_second_dialect: json
                .text("panel_id")
                .is_some_and(|d| event.tag("e") == Some(d)),
            case_id: case_id.map(str::to_owned),
            team: event.tag("team").map(keys::named_event).map(Box::new),
            terms: Terms::read(event),
            past_limit: matches!(content, Err(Unusable::PastLimit(_))),
            searchable: searchable(event, d, content),
            raw: event.raw.clone(),
        }
    }

    /// A request of which only the id and the case are known.
    pub(crate) fn unseen(id: EventId, case: Address, team: Option<EventId>) -> Self {
        Self {
            id,
            case,
            created_at: 0,
            priority: Level::Medium,
            category: DEFAULT_CATEGORY.into(),
            risk: None,
            deadline: None,
            panel: None,
            is_second_dialect: false,
            case_id: None,
            team: team.map(Box::new),
            terms: None,
            past_limit: false,
            searchable: Box::default(),
            raw: Arc::default(),
        }
    }

    pub(crate) fn is_unseen(&self) -> bool {
        self.raw.is_empty()
    }

    /// The greater of two versions stands.
    pub fn recency(&self) -> (Seconds, Reverse<EventId>) {
        (self.created_at, Reverse(self.id))
    }

    /// Sorts by priority, and then oldest first. A date never reaches the top byte, so the priority goes there.
    pub(crate) fn queue_position(&self) -> u64 {
        (self.priority as u64) << 56 | self.created_at
    }

    /// Whose panel it belongs to: the one that it names, or else its agent's.
    pub fn panels_author(&self) -> crate::PublicKey {
        self.panel.as_deref().unwrap_or(&self.case).author
    }

    /// An answer is dated no earlier than its request, unless no relay or reader would take that date.
    pub fn date_for_answer(&self, now: Seconds) -> Seconds {
        if self.created_at > now + super::MAX_SECONDS_AHEAD {
            now
        } else {
            now.max(self.created_at)
        }
    }

    /// The deadline's own second is still in time.
    pub fn is_past_deadline(&self, at: Seconds) -> bool {
        self.deadline.is_some_and(|deadline| at > deadline)
    }

    pub fn terms(&self) -> &Terms {
        self.terms.as_deref().unwrap_or(Terms::NONE)
    }

    /// What rules and edits go by. Where content has `fields` twice, readers may differ, so there are none.
    pub fn fields(&self) -> Json {
        let body = self.body();
        let is_repeated = body.extra.iter().any(|(key, _)| key == "fields");
        body.fields
            .filter(|_| !is_repeated)
            .unwrap_or(Json::object([]))
    }

    /// An approval's edits. Nothing if they are not allowed here.
    pub fn edits(&self, written: Option<&Json>) -> Option<Edits> {
        match written {
            Some(written) => Edits::read(written, &self.fields(), &self.terms().editable),
            None => Some(Edits::default()),
        }
    }

    pub fn case_id(&self) -> &str {
        self.case_id.as_deref().unwrap_or(&self.case.d)
    }

    pub fn body(&self) -> Body {
        Event::parse(&self.raw)
            .map(|event| Body::read(&event))
            .unwrap_or_default()
    }
}

fn title<'a>(event: &'a Event, content: &'a Json) -> &'a str {
    let mut candidates = [event.tag("title"), content.text("title")]
        .into_iter()
        .flatten();
    candidates
        .find(|title| !title.trim().is_empty())
        .or(event.d())
        .unwrap_or_default()
}

fn priority_written(event: &Event, content: &Json) -> Option<String> {
    if let Some(tagged) = event.tag("priority") {
        return Some(tagged.to_owned());
    }
    match content.get("priority")? {
        Json::Null | Json::Array(_) | Json::Object(_) => None,
        scalar => Some(scalar.plain()),
    }
}

/// The key that states the risk tier, and its value.
fn risk_written(event: &Event, content: &Json) -> Option<(&'static str, Json)> {
    for name in ["risk-tier", "risk_tier"] {
        if let Some(tier) = event.tag(name) {
            return Some((name, tier.into()));
        }
    }
    match content.get("risk_tier")? {
        Json::Null => None,
        tier => Some(("risk_tier", tier.clone())),
    }
}

/// A tier that is no known word may have meant the worst, so it counts as critical.
fn risk(event: &Event, content: &Json) -> Option<Level> {
    let tier = risk_written(event, content)
        .map(|(_, tier)| Level::read(&tier.plain()).unwrap_or(Level::Critical));
    if has_high_stakes(event) {
        Some(raised(tier))
    } else {
        tier
    }
}

/// Nothing for a date in words, a time in milliseconds, or a duration.
fn stated_deadline(event: &Event, tag: &str) -> Option<Seconds> {
    let second: Seconds = event.tag(tag)?.trim().parse().ok()?;
    // An earlier number is a duration, and a later one is in milliseconds.
    let earliest = event.created_at.saturating_sub(TEN_YEARS);
    let latest = event.created_at.saturating_add(CENTURY);
    (earliest..=latest).contains(&second).then_some(second)
}

/// The earliest of the deadlines that the tags state and that the settings give the category.
fn deadline(event: &Event, category: &str, timeouts: &[(String, Seconds)]) -> Option<Seconds> {
    let stated = DEADLINE_TAGS.map(|tag| stated_deadline(event, tag));
    let timeout = timeouts.iter().find(|(name, _)| name == category);
    let by_category = timeout.map(|(_, allowed)| event.created_at.saturating_add(*allowed));
    stated.into_iter().flatten().chain(by_category).min()
}

/// The panel in an `a` tag, else the agent's own panel that the request names by its `d`.
fn named_panel(event: &Event, content: &Json) -> Option<Address> {
    for tag in event.tags_named("a") {
        if let Some(value) = tag.get(1)
            && let Some((kind::DEFINITION, panel)) = Address::from_tag(value)
        {
            return Some(panel);
        }
    }
    let d = event.tag("panel").or(content.text("panel_id"))?;
    Some(Address::new(event.author, d))
}
