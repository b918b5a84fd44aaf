//! What `ask` asks, from its flags.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use countersign_core::json::Json;
use countersign_core::protocol::request::{Level, MAX_NEED, Requirement, read_need};
use countersign_core::{Draft, agent};

use crate::{clock, input};

const MAX_TIMEOUT: Duration = Duration::from_secs(366 * 24 * 3600);

#[derive(Args)]
pub struct QuestionOptions {
    /// What is to be decided
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: String,
    /// A field to show, as text
    #[arg(long = "field", value_name = "KEY=VALUE")]
    fields: Vec<String>,
    /// A JSON file of fields, or - for standard input
    #[arg(long = "fields", value_name = "FILE")]
    fields_file: Option<PathBuf>,
    /// Why the agent asks
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    reasoning: String,
    /// critical, high, medium or low
    #[arg(long, value_name = "P", default_value = "medium", value_parser = level)]
    priority: Level,
    /// How long to wait, such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration)]
    pub timeout: Duration,
    /// A field that is not text, such as amount=1200
    #[arg(long = "field-json", value_name = "KEY=JSON")]
    json_fields: Vec<String>,
    /// A word that the team's rules can match, such as refund
    #[arg(long, value_name = "TEXT")]
    category: Option<String>,
    /// The risk tier: critical, high, medium or low
    #[arg(long, value_name = "TIER", value_parser = level)]
    risk: Option<Level>,
    /// A link to more context
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Ask for more approvals than the rules do, such as 2 or 2:finance
    #[arg(long = "need", value_name = "N[:GROUP]", value_parser = requirement)]
    needs: Vec<Requirement>,
    /// A field that approvers may change. It needs --json
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub editable: Vec<String>,
}

fn requirement(written: &str) -> Result<Requirement, String> {
    let (need, group) = written
        .split_once(':')
        .map_or((written, None), |(need, group)| (need, Some(group.trim())));
    match read_need(need.trim()) {
        Some(need) if group != Some("") => Ok(Requirement {
            need,
            group: group.map(str::to_owned),
            rule: None,
        }),
        _ => Err(format!(
            "give a number from 1 to {MAX_NEED}, and any group after a colon, such as 2:finance"
        )),
    }
}

fn level(written: &str) -> Result<Level, String> {
    Level::read(written).ok_or_else(|| format!("use one of {}", Level::WORDS.join(", ")))
}

fn duration(written: &str) -> Result<Duration, String> {
    // In upper case, "10M" would be ten months.
    let written = written.trim().to_lowercase();
    let duration = match written.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => humantime::parse_duration(&written).ok(),
    };
    let allowed = Duration::from_secs(1)..=MAX_TIMEOUT;
    match duration {
        Some(duration) if allowed.contains(&duration) => Ok(duration),
        _ => Err("give a time from 1s to 1year".into()),
    }
}

impl QuestionOptions {
    /// Those of `--fields`, and then each `--field` and `--field-json`.
    pub fn all_fields(&self) -> Result<Json> {
        let mut fields = match &self.fields_file {
            Some(path) => Json::parse_file(&input::read(path, input::MAX_JSON_BYTES)?)
                .context("--fields is not valid JSON")?,
            None => Json::object([]),
        };
        for field in &self.fields {
            let (key, value) = pair(field).context("--field must be KEY=VALUE")?;
            add_field(&mut fields, key, value.into())?;
        }
        for field in &self.json_fields {
            let (key, value) = pair(field).context("--field-json must be KEY=JSON")?;
            let value = Json::parse(value)
                .with_context(|| format!("--field-json: the value of {key:?} is not valid JSON"))?;
            add_field(&mut fields, key, value)?;
        }
        for name in &self.editable {
            ensure!(
                fields.only(name.trim()).is_some(),
                "--editable: the request has no field {name:?}"
            );
        }
        Ok(fields)
    }

    pub fn draft(&self, fields: &Json) -> Result<Draft> {
        ensure!(!self.title.trim().is_empty(), "--title is empty");
        // A case of its own, so that no earlier approval can be replayed for it.
        let case = format!("ask-{:016x}", fastrand::u64(..));
        let now = clock::now();
        let mut draft = agent::request(
            &case,
            &self.title,
            &fields.to_string(),
            &self.reasoning,
            now,
        )?;
        if let Some(url) = &self.url {
            let mut content = Json::parse(&draft.content)?;
            content.set("context_url", url.trim().into());
            draft.content = content.to_string();
        }
        if let Some(category) = &self.category {
            draft = draft.tag(&["category", category.trim()]);
        }
        if let Some(risk) = self.risk {
            draft = draft.tag(&["risk-tier", risk.word()]);
        }
        for Requirement { need, group, .. } in &self.needs {
            draft.tags.push(
                ["need".to_owned(), need.to_string()]
                    .into_iter()
                    .chain(group.clone())
                    .collect(),
            );
        }
        if !self.editable.is_empty() {
            let names = self.editable.iter().map(|name| name.trim());
            draft = draft.tag(&["editable"].into_iter().chain(names).collect::<Vec<_>>());
        }
        Ok(draft
            .tag(&["priority", self.priority.word()])
            .tag(&["deadline", &(now + self.timeout.as_secs()).to_string()]))
    }
}

fn pair(written: &str) -> Option<(&str, &str)> {
    written.split_once('=').filter(|(key, _)| !key.is_empty())
}

fn add_field(fields: &mut Json, key: &str, value: Json) -> Result<()> {
    ensure!(
        fields.is_object(),
        "--field can only add to --fields that are a JSON object"
    );
    ensure!(
        fields.get(key).is_none(),
        "the field {key:?} is given twice"
    );
    fields.set(key, value);
    Ok(())
}
