//! What `ask` asks, from its flags.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use countersign_agent::Question;
use countersign_core::json::Json;
use countersign_core::protocol::attachment;
use countersign_core::protocol::request::{Level, MAX_NEED, Requirement, read_need};

use crate::input;
use crate::options::duration;

const USUAL_TIMEOUT: Duration = Duration::from_secs(600);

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
    /// How long people have to decide, such as 90s, 10m or 2h [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// A name to come back to. Asking the same again joins the request, until its deadline
    #[arg(long, value_name = "NAME")]
    pub id: Option<String>,
    /// A text file to show with the request, or - for standard input. They may have 4 MiB in all
    #[arg(long = "attach", value_name = "FILE")]
    attachments: Vec<PathBuf>,
    /// Promise to say what became of the approval, with `countersign result`
    #[arg(long)]
    expect_result: bool,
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
    /// A field that approvers may change. It needs --json or a command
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

impl QuestionOptions {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(USUAL_TIMEOUT)
    }

    pub fn read(&self) -> Result<Question> {
        ensure!(!self.title.trim().is_empty(), "--title is empty");
        let mut question = Question::new(&self.title)
            .fields(&self.all_fields()?.to_string())
            .reasoning(&self.reasoning)
            .priority(self.priority.word())
            .timeout(self.timeout());
        if let Some(id) = &self.id {
            question = question.id(id);
        }
        if let Some(url) = &self.url {
            question = question.url(url);
        }
        if let Some(category) = &self.category {
            question = question.category(category);
        }
        if let Some(risk) = self.risk {
            question = question.risk(risk.word());
        }
        if self.expect_result {
            question = question.expect_result();
        }
        for Requirement { need, group, .. } in &self.needs {
            question = question.need(*need, group.as_deref());
        }
        for name in &self.editable {
            question = question.editable(name.trim());
        }
        for path in &self.attachments {
            let name = path
                .file_name()
                .filter(|_| path != "-")
                .map_or("input".into(), |name| name.to_string_lossy());
            question = question.attach(
                &name,
                &input::read(path, attachment::MAX_BYTES).context("--attach")?,
            );
        }
        Ok(question)
    }

    /// Those of `--fields`, and then each `--field` and `--field-json`.
    fn all_fields(&self) -> Result<Json> {
        let mut fields = match &self.fields_file {
            Some(path) => Json::parse_file(&input::read(path, input::MAX_JSON_BYTES)?)
                .context("--fields is not valid JSON")?,
            None => Json::object([]),
        };
        for field in &self.fields {
            let (key, value) = input::pair(field).context("--field must be KEY=VALUE")?;
            add_field(&mut fields, key, value.into())?;
        }
        for field in &self.json_fields {
            let (key, value) = input::json_pair("--field-json", field)?;
            add_field(&mut fields, key, value)?;
        }
        Ok(fields)
    }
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
