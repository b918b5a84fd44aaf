//! Kind 31402: an agent asks a person to decide.
//!
//! A page may hold 50,000 of these, so [`Request`] keeps only what sorting and searching need. The
//! [`Body`] is parsed from the raw event for the few that are on screen.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Address, Unusable, kind, words};
use crate::json::Json;
use crate::{Event, EventId, Seconds, text};

words!(
    /// A priority or a risk tier. The most urgent sorts first.
    Level { Critical = "critical", High = "high", Medium = "medium", Low = "low" }
);

pub const DEFAULT_CATEGORY: &str = "manual_submission";
const DEFAULT_SUBJECT_KIND: &str = "opaque";
const MAX_PROBE_CHARS: usize = 64;

impl Level {
    pub fn read(written: &str) -> Option<Self> {
        Self::from_word(&written.trim().to_ascii_lowercase())
    }
}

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
    /// Content's `case_id`, where there is one.
    pub case_id: Option<String>,
    pub past_limit: bool,
    /// The title, `d` and content's text, in lower case.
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
        let timeout = timeouts
            .iter()
            .find(|(name, _)| name == category)
            .map(|(_, allowed)| event.created_at.saturating_add(*allowed));
        let stated = ["deadline", "expiration"]
            .map(|name| event.tag(name).and_then(|at| at.trim().parse().ok()));
        let tier = event
            .tag("risk-tier")
            .or(event.tag("risk_tier"))
            .or(json.text("risk_tier"))
            .and_then(Level::read);
        Self {
            id: event.id,
            case: Address::new(event.author, d),
            created_at: event.created_at,
            priority: priority_written(event, json)
                .as_deref()
                .and_then(Level::read)
                .unwrap_or(Level::Medium),
            category: category.to_owned(),
            risk: if has_high_stakes(event) {
                Some(raised(tier))
            } else {
                tier
            },
            deadline: stated.into_iter().chain([timeout]).flatten().min(),
            panel: named_panel(event, json).map(Box::new),
            case_id: json
                .text("case_id")
                .filter(|id| !id.is_empty())
                .map(str::to_owned),
            past_limit: matches!(content, Err(Unusable::PastLimit(_))),
            searchable: searchable(event, d, content),
            raw: event.raw.clone(),
        }
    }

    /// A request of which only the id and the case are known.
    pub(crate) fn unseen(id: EventId, case: Address) -> Self {
        Self {
            id,
            case,
            created_at: 0,
            priority: Level::Medium,
            category: DEFAULT_CATEGORY.into(),
            risk: None,
            deadline: None,
            panel: None,
            case_id: None,
            past_limit: false,
            searchable: Box::default(),
            raw: Arc::default(),
        }
    }

    /// The greater of two versions stands.
    pub fn recency(&self) -> (Seconds, Reverse<EventId>) {
        (self.created_at, Reverse(self.id))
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

    pub fn case_id(&self) -> &str {
        self.case_id.as_deref().unwrap_or(&self.case.d)
    }

    pub fn body(&self) -> Body {
        Event::parse(&self.raw)
            .map(|event| Body::read(&event))
            .unwrap_or_default()
    }
}

/// Everything in a request, for reading.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body {
    pub title: String,
    /// As written, where it is not one of the four levels.
    pub odd_priority: Option<String>,
    pub reasoning: String,
    pub fields: Option<Json>,
    pub context_url: Option<String>,
    pub confidence: Option<String>,
    pub subject_kind: String,
    pub subject_id: Option<String>,
    /// The marker of a calibration request, which stays out of sight until the request is decided.
    pub probe: Option<String>,
    pub is_appeal: bool,
    /// Content's other keys, which have no place of their own.
    pub extra: Vec<(String, Json)>,
    /// Tags that have no place of their own.
    pub extra_tags: Vec<Vec<String>>,
    /// The whole content, where it is no JSON object.
    pub raw_text: Option<String>,
    pub repeated_key: Option<String>,
    pub has_hidden_text: bool,
    /// Tagged as a kind that a gated relay takes from any member.
    pub open_to_members: bool,
}

impl Body {
    /// What the request is about, such as `table orders`, if it says.
    pub fn subject(&self) -> Option<String> {
        match &self.subject_id {
            Some(id) => Some(format!("{} {id}", self.subject_kind)),
            None if self.subject_kind == DEFAULT_SUBJECT_KIND => None,
            None => Some(self.subject_kind.clone()),
        }
    }

    fn read(event: &Event) -> Self {
        let content = Json::parse(&event.content).ok().filter(Json::is_object);
        let json = content.as_ref().unwrap_or(&Json::Null);
        let mut rest = Rest(json.entries().to_vec());
        let mut fields = rest
            .take("fields", |_| true)
            .or_else(|| rest.take("context", |_| true));
        let mut text = |key| {
            rest.take(key, |value| matches!(value, Json::String(_) | Json::Null))
                .filter(|v| *v != Json::Null)
        };
        let reasoning = text("reasoning")
            .or_else(|| text("description"))
            .map(|text| text.plain())
            .unwrap_or_default();
        let context_url = text("context_url").map(|url| url.plain());
        let title = title(event, json).to_owned();
        let priority = priority_written(event, json);
        for (key, shown) in [
            ("title", Some(title.as_str())),
            ("priority", priority.as_deref()),
        ] {
            rest.take(key, |value| Some(value.plain().as_str()) == shown);
        }
        for key in ["case_id", "panel_id"] {
            rest.take(key, |value| matches!(value, Json::String(_) | Json::Null));
        }
        rest.take("risk_tier", |tier| {
            event.tag("risk-tier").is_none() && Level::read(&tier.plain()).is_some()
        });
        let confidence = rest
            .take("confidence", |value| value.as_f64().is_some())
            .map(|value| value.plain());
        let probe_field = rest
            .take("probe", is_probe_marker)
            .or_else(|| take_probe(fields.as_mut()?));
        let probe_tag = event
            .tag("probe")
            .filter(|marker| is_probe_marker(&Json::from(*marker)));
        let mut has_hidden_text = event
            .tags
            .iter()
            .flatten()
            .any(|value| text::has_hidden(value));
        json.each_text(&mut |piece| has_hidden_text |= text::has_hidden(piece));
        Self {
            title,
            odd_priority: priority.filter(|written| Level::read(written).is_none()),
            reasoning,
            fields,
            context_url,
            confidence: confidence.or_else(|| event.tag("confidence").map(str::to_owned)),
            subject_kind: event
                .tag("subject-kind")
                .unwrap_or(DEFAULT_SUBJECT_KIND)
                .to_owned(),
            subject_id: event.tag("subject-id").map(str::to_owned),
            probe: probe_tag
                .map(str::to_owned)
                .or(probe_field.map(|marker| marker.plain())),
            is_appeal: event
                .tags_named("e")
                .any(|tag| tag.get(3).is_some_and(|marker| marker == "appeal")),
            extra: rest.0,
            extra_tags: extra_tags(event, probe_tag.is_some()),
            repeated_key: json.first_repeated_key().map(str::to_owned),
            has_hidden_text: has_hidden_text
                || (content.is_none() && text::has_hidden(&event.content)),
            raw_text: content.is_none().then(|| event.content.clone()),
            open_to_members: event.tag("k") == Some("30302"),
        }
    }
}

/// Content's entries that have not been given a place yet.
struct Rest(Vec<(String, Json)>);

impl Rest {
    fn take(&mut self, key: &str, fits: impl Fn(&Json) -> bool) -> Option<Json> {
        let at = self
            .0
            .iter()
            .rposition(|(name, _)| name == key)
            .filter(|&at| fits(&self.0[at].1))?;
        Some(self.0.remove(at).1)
    }
}

fn is_probe_marker(value: &Json) -> bool {
    value.is_scalar() && value.plain().chars().count() <= MAX_PROBE_CHARS
}

fn take_probe(fields: &mut Json) -> Option<Json> {
    let Json::Object(entries) = fields else {
        return None;
    };
    let at = entries
        .iter()
        .rposition(|(key, value)| key == "probe" && is_probe_marker(value))?;
    Some(entries.remove(at).1)
}

fn extra_tags(event: &Event, hide_probe: bool) -> Vec<Vec<String>> {
    let mut placed = vec![
        "d",
        "title",
        "priority",
        "category",
        "subject-kind",
        "subject-id",
        "confidence",
        "panel",
    ];
    placed.extend(hide_probe.then_some("probe"));
    placed.extend(
        event
            .tag("risk-tier")
            .and_then(Level::read)
            .map(|_| "risk-tier"),
    );
    placed.extend(
        ["deadline", "expiration"]
            .into_iter()
            .filter(|name| event.tag(name).is_some_and(|at| at.parse::<u64>().is_ok())),
    );
    // Only the first tag of a name is read, so a second one is extra.
    let mut is_first = |name: &str| {
        placed
            .iter()
            .position(|known| *known == name)
            .map(|at| placed.swap_remove(at))
            .is_some()
    };
    event
        .tags
        .iter()
        .filter(|tag| tag.first().is_some_and(|name| !is_first(name)))
        .cloned()
        .collect()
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
    let in_content = || {
        content
            .get("priority")
            .filter(|value| value.is_scalar() && **value != Json::Null)
            .map(Json::plain)
    };
    event.tag("priority").map(str::to_owned).or_else(in_content)
}

fn named_panel(event: &Event, content: &Json) -> Option<Address> {
    let mut addressed = event
        .tags_named("a")
        .filter_map(|tag| Address::from_tag(tag.get(1)?));
    let own = || {
        event
            .tag("panel")
            .or(content.text("panel_id"))
            .map(|d| Address::new(event.author, d))
    };
    addressed
        .find(|(kind, _)| *kind == kind::DEFINITION)
        .map(|(_, panel)| panel)
        .or_else(own)
}

/// Whether a request or a definition says that mistakes are costly.
pub fn has_high_stakes(event: &Event) -> bool {
    let says = |name, word: &str| {
        event
            .tag(name)
            .is_some_and(|value| value.eq_ignore_ascii_case(word))
    };
    says("tp-reversibility", "irreversible") || says("tp-stakes", "critical")
}

pub fn raised(tier: Option<Level>) -> Level {
    tier.map_or(Level::High, |tier| tier.min(Level::High))
}

fn searchable(event: &Event, d: &str, content: &Result<Json, Unusable>) -> Box<str> {
    let json = content.as_ref().unwrap_or(&Json::Null);
    let mut all = format!(
        "{}\n{d}\n{}",
        title(event, json),
        event.tag("subject-id").unwrap_or_default()
    );
    let mut add = |piece: &str| all.extend(["\n", piece]);
    if matches!(content, Err(Unusable::NoObject | Unusable::NotJson(_))) {
        add(&event.content);
    }
    // A search must not give a calibration request away.
    for (_, value) in json.entries().iter().filter(|(key, _)| key != "probe") {
        for (key, field) in value
            .entries()
            .iter()
            .filter(|(key, field)| key != "probe" || !is_probe_marker(field))
        {
            add(key);
            field.each_text(&mut add);
        }
        if !value.is_object() {
            value.each_text(&mut add);
        }
    }
    all.to_lowercase().into()
}
