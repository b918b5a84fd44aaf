//! What an agent asks, and the events that say it.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use countersign_core::json::Json;
use countersign_core::protocol::attachment::{self, Part};
use countersign_core::protocol::request::Level;
use countersign_core::{Event, EventId, Keys, Seconds, agent};
use serde::Serialize;

use crate::sign_if_sound;

const TIMEOUTS: std::ops::RangeInclusive<Duration> =
    Duration::from_secs(1)..=Duration::from_secs(366 * 24 * 3600);

/// A request before it is asked. A mistake in it is an error of [`Agent::ask`](crate::Agent::ask).
///
/// ```
/// use std::time::Duration;
///
/// let question = countersign_agent::Question::new("Apply the plan?")
///     .id("plan-42")
///     .field("workspace", "production")
///     .attach("plan.txt", "Plan: 3 to add, 0 to change, 1 to destroy.")
///     .need(2, Some("platform"))
///     .timeout(Duration::from_secs(3600));
/// ```
#[derive(Clone, Debug)]
pub struct Question {
    pub(crate) id: Option<String>,
    pub(crate) timeout: Duration,
    pub(crate) renews_when_used: bool,
    title: String,
    fields: Json,
    reasoning: String,
    priority: Level,
    url: Option<String>,
    command: Option<String>,
    editable: Vec<String>,
    attachments: Vec<(String, String)>,
    expects_result: bool,
    tags: Vec<Vec<String>>,
    mistake: Option<String>,
}

/// A question as events. The parts go out first.
pub(crate) struct Signed {
    pub parts: Vec<Event>,
    pub request: Event,
}

impl Question {
    pub fn new(title: &str) -> Self {
        Self {
            id: None,
            timeout: Duration::from_secs(600),
            renews_when_used: false,
            title: title.to_owned(),
            fields: Json::object([]),
            reasoning: String::new(),
            priority: Level::Medium,
            url: None,
            command: None,
            editable: Vec::new(),
            attachments: Vec::new(),
            expects_result: false,
            tags: Vec::new(),
            mistake: None,
        }
    }

    /// Asking the same under this name again joins the request, until its deadline. Other content makes a new version,
    /// which needs new approvals.
    pub fn id(self, name: &str) -> Self {
        Self {
            id: Some(name.trim().to_owned()),
            ..self
        }
    }

    /// Once its approval is used, the same question is a new request.
    pub fn renew_when_used(self) -> Self {
        Self {
            renews_when_used: true,
            ..self
        }
    }

    pub fn field(self, name: &str, value: impl Serialize) -> Self {
        self.try_to(|question| {
            ensure!(
                question.fields.is_object(),
                "a field can only be added to fields that are a JSON object"
            );
            ensure!(
                question.fields.get(name).is_none(),
                "the field {name:?} is given twice"
            );
            question
                .fields
                .set(name, Json::parse(&serde_json::to_string(&value)?)?);
            Ok(())
        })
    }

    /// All the fields at once, as JSON text. Numbers keep their digits.
    pub fn fields(self, json: &str) -> Self {
        self.try_to(|question| {
            question.fields = Json::parse_file(json).context("the fields are not valid JSON")?;
            Ok(())
        })
    }

    pub fn reasoning(self, text: &str) -> Self {
        Self {
            reasoning: text.to_owned(),
            ..self
        }
    }

    /// `critical`, `high`, `medium` or `low`.
    pub fn priority(self, word: &str) -> Self {
        self.try_to(|question| level(word).map(|level| question.priority = level))
    }

    /// The risk tier, in the same words.
    pub fn risk(self, word: &str) -> Self {
        self.try_to(|question| level(word).map(|level| question.tag(&["risk-tier", level.word()])))
    }

    /// A word that the team's rules can match.
    pub fn category(mut self, word: &str) -> Self {
        self.tag(&["category", word.trim()]);
        self
    }

    /// A link to more context.
    pub fn url(self, url: &str) -> Self {
        Self {
            url: Some(url.trim().to_owned()),
            ..self
        }
    }

    /// How long people have to decide, and the agent to start. It is ten minutes unless it is set.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Asks for this many people, from this group, besides what the rules ask for.
    pub fn need(mut self, people: usize, group: Option<&str>) -> Self {
        let people = people.to_string();
        self.tag(
            &["need", &people]
                .into_iter()
                .chain(group)
                .collect::<Vec<_>>(),
        );
        self
    }

    /// Lets approvers change a field. Act on [`Answer::fields`](crate::Answer::fields), and not on your own.
    pub fn editable(mut self, field: &str) -> Self {
        self.editable.push(field.to_owned());
        self
    }

    /// Shows the command that will run once this is approved.
    pub fn command(self, line: &str) -> Self {
        Self {
            command: Some(line.to_owned()),
            ..self
        }
    }

    /// A long text, which is bound to the signature. A request may have 4 MiB of them.
    pub fn attach(mut self, name: &str, text: &str) -> Self {
        self.attachments.push((name.to_owned(), text.to_owned()));
        self
    }

    /// Promises a [`Run`](crate::Run). An approval without one then shows as "Not picked up".
    pub fn expect_result(self) -> Self {
        Self {
            expects_result: true,
            ..self
        }
    }

    fn tag(&mut self, parts: &[&str]) {
        self.tags
            .push(parts.iter().map(|part| (*part).to_owned()).collect());
    }

    fn try_to(mut self, change: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        if let Err(cause) = change(&mut self) {
            self.mistake.get_or_insert(format!("{cause:#}"));
        }
        self
    }

    fn check(&self) -> Result<()> {
        if let Some(mistake) = &self.mistake {
            bail!("{mistake}");
        }
        ensure!(!self.title.trim().is_empty(), "the title is empty");
        ensure!(self.id.as_deref() != Some(""), "the id is empty");
        ensure!(
            TIMEOUTS.contains(&self.timeout),
            "the timeout must be from a second to a year"
        );
        for name in &self.editable {
            ensure!(
                self.fields.only(name).is_some(),
                "the request has no field {name:?} that could be editable"
            );
        }
        for (name, text) in &self.attachments {
            ensure!(!text.contains('\0'), "the attachment {name:?} is not text");
        }
        let bytes: usize = self.attachments.iter().map(|(_, text)| text.len()).sum();
        ensure!(
            bytes <= attachment::MAX_BYTES,
            "the attachments have {bytes} bytes, and the limit is 4 MiB"
        );
        Ok(())
    }

    /// The same arguments always give the same events.
    pub(crate) fn sign(
        &self,
        case: &str,
        team: Option<EventId>,
        at: Seconds,
        keys: &Keys,
    ) -> Result<Signed> {
        self.check()?;
        let mut draft = agent::request(
            case,
            &self.title,
            &self.fields.to_string(),
            &self.reasoning,
            at,
        )?;
        let mut content = Json::parse(&draft.content)?;
        for (key, value) in [("context_url", &self.url), ("command", &self.command)] {
            if let Some(value) = value {
                content.set(key, value.as_str().into());
            }
        }
        draft.content = content.to_string();
        draft.tags.extend_from_slice(&self.tags);
        if !self.editable.is_empty() {
            draft
                .tags
                .push([&["editable".to_owned()], &self.editable[..]].concat());
        }
        if self.expects_result {
            draft = draft.tag(&["result", "expected"]);
        }

        let mut parts: Vec<Event> = Vec::new();
        for (name, text) in &self.attachments {
            let first = parts.len();
            parts.extend(Part::drafts(text, at).iter().map(|part| part.sign(keys)));
            let ids = parts[first..].iter().map(|part| part.id.to_hex());
            draft.tags.push(
                ["attachment".to_owned(), name.clone()]
                    .into_iter()
                    .chain(ids)
                    .collect(),
            );
        }
        let signed_bytes: usize = parts.iter().map(|part| part.raw.len()).sum();
        ensure!(
            signed_bytes <= attachment::MAX_SIGNED_BYTES,
            "the attachments are too large once their control characters are escaped"
        );

        draft = draft
            .tag(&["priority", self.priority.word()])
            .tag(&["deadline", &(at + self.timeout.as_secs()).to_string()]);
        if let Some(version) = team {
            draft = draft.tag(&["team", &version.to_hex()]);
        }
        Ok(Signed {
            parts,
            request: sign_if_sound(&draft, keys)?,
        })
    }

    /// The parts of this request, if it asks just what this question asks. Its deadline and team may differ.
    pub(crate) fn parts_if_asked_by(&self, request: &Event, keys: &Keys) -> Option<Vec<Event>> {
        let again = self
            .sign(request.d()?, None, request.created_at, keys)
            .ok()?;
        let said = |event: &Event| {
            let mut tags = event.tags.clone();
            tags.retain(|tag| {
                tag.first()
                    .is_none_or(|name| name != "deadline" && name != "team")
            });
            (tags, event.content.clone())
        };
        (said(&again.request) == said(request)).then_some(again.parts)
    }
}

fn level(word: &str) -> Result<Level> {
    Level::read(word).ok_or_else(|| anyhow!("{word:?} is none of {}", Level::WORDS.join(", ")))
}
