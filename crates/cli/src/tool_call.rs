//! A model's call of a tool, as a request. `hook` and `mcp` both ask with it.

use anyhow::{Context, Result};
use bitcoin_hashes::Sha256;
use countersign_agent::{Answer, Question, Status};
use countersign_core::json::Json;
use countersign_core::protocol::request::probe;
use countersign_core::text;

/// Arguments past this much JSON go as attachments, the largest first. An approval with edits must fit an event too.
const FIELD_BYTES: usize = 24 * 1024;
const NAME_CHARS: usize = 100;
/// The argument that says most about a call, for its title.
const TELLING: [&str; 6] = ["command", "file_path", "path", "url", "query", "sql"];

pub struct ToolCall {
    pub tool: String,
    /// An object, with its keys in order at every depth. So the same call is the same text, however a model wrote it.
    arguments: Json,
}

impl ToolCall {
    pub fn new(tool: &str, arguments: Option<&Json>) -> Result<Self> {
        let none = Json::object([]);
        let arguments = Some(
            arguments
                .filter(|given| **given != Json::Null)
                .unwrap_or(&none),
        );
        let arguments =
            arguments.filter(|given| given.is_object() && given.first_repeated_key().is_none());
        Ok(Self {
            tool: tool.to_owned(),
            arguments: in_order(
                arguments
                    .context("the tool's arguments must be a JSON object, with no key twice")?,
            ),
        })
    }

    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    /// The same for the same call within one `scope`.
    pub fn id(&self, prefix: &str, scope: &[&str]) -> String {
        hashed_id(
            prefix,
            &[scope, &[&self.tool, &self.arguments.to_string()]].concat(),
        )
    }

    /// Its category is the tool's name, for the team's rules. Approvers can edit each argument that is a field.
    pub fn question(&self) -> Question {
        let tool = text::shorten(&self.tool, NAME_CHARS);
        let telling = TELLING
            .iter()
            .find_map(|key| self.arguments.text(key)?.lines().next());
        let title = telling.map_or(tool.clone(), |words| {
            format!("{tool}: {}", text::shorten(words, NAME_CHARS))
        });
        let mut question = Question::new(&title)
            .category(&tool)
            .expect_result()
            .renew_when_used();

        // The page hides a field of this name, so it goes as an attachment.
        let (mut attached, mut fields): (Vec<_>, Vec<_>) = self
            .arguments
            .entries()
            .iter()
            .cloned()
            .partition(|(name, _)| name == probe::KEY);
        let size = |(_, value): &(String, Json)| value.to_string().len();
        while fields.iter().map(size).sum::<usize>() > FIELD_BYTES
            && let Some(largest) = (0..fields.len()).max_by_key(|at| size(&fields[*at]))
        {
            attached.push(fields.remove(largest));
        }
        for (name, value) in attached {
            question = match value.as_str().filter(|written| !written.contains('\0')) {
                Some(written) => question.attach(&name, written),
                None => question.attach(&format!("{name} (as JSON)"), &value.to_string()),
            };
        }
        for (name, _) in &fields {
            question = question.editable(name);
        }
        question.fields(&Json::Object(fields).to_string())
    }

    /// The same call, with the approvers' edits put in.
    pub fn as_approved(&self, answer: &Answer) -> Result<Self> {
        let mut arguments = self.arguments.clone();
        for (name, value) in Json::parse(&answer.fields)?.entries() {
            arguments.set(name, value.clone());
        }
        Self::new(&self.tool, Some(&arguments))
    }
}

pub fn hashed_id(prefix: &str, parts: &[&str]) -> String {
    let hash = Sha256::hash(countersign_core::json::serialize(parts).as_bytes());
    format!("{prefix}-{}", &hash.to_string()[..32])
}

fn in_order(json: &Json) -> Json {
    match json {
        Json::Array(items) => Json::Array(items.iter().map(in_order).collect()),
        Json::Object(entries) => {
            let mut entries: Vec<_> = entries
                .iter()
                .map(|(key, value)| (key.clone(), in_order(value)))
                .collect();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            Json::Object(entries)
        }
        other => other.clone(),
    }
}

/// Why a call is not let through, in words that a model can act on.
pub fn why_not(answer: &Answer) -> String {
    let said = answer.in_words.join(" ");
    match answer.status {
        Status::Waiting | Status::TimedOut => {
            format!("This call was not approved in time, so it did not run. {said}")
        }
        _ => format!(
            "This call was not approved, so it did not run. Do not try to get round that. {said}"
        ),
    }
}

/// The same for a failure.
pub fn why_no_answer(error: &anyhow::Error) -> String {
    format!(
        "This call did not run, since Countersign could not get an approval: {}",
        crate::output::without_passwords(&format!("{error:#}"))
    )
}
