//! What each demo agent shows and asks, from `agents.json` and `requests.json`.

use std::collections::BTreeMap;

use countersign_core::Seconds;
use countersign_core::json::Json;
use serde::Deserialize;
use serde_json::value::RawValue;

pub fn all() -> serde_json::Result<Vec<Script>> {
    let mut scripts: Vec<Script> = serde_json::from_str(include_str!("agents.json"))?;
    let mut requests: Vec<RequestScript> = serde_json::from_str(include_str!("requests.json"))?;
    for script in &mut scripts {
        let own = requests.extract_if(.., |request| request.agent == script.name);
        script.requests = own.collect();
    }
    Ok(scripts)
}

#[derive(Deserialize)]
pub struct Script {
    pub name: String,
    /// It crashes once in this many ticks.
    pub crashes_every: Option<u32>,
    #[serde(default)]
    pub panels: Vec<PanelScript>,
    #[serde(skip)]
    pub requests: Vec<RequestScript>,
}

#[derive(Deserialize)]
pub struct PanelScript {
    pub id: String,
    pub definition: Box<RawValue>,
    pub state: Box<RawValue>,
    /// The numbers that wander.
    #[serde(default)]
    pub drifting: Vec<String>,
}

/// Each is asked once, so that none shows twice.
#[derive(Deserialize)]
pub struct RequestScript {
    agent: String,
    pub title: String,
    pub reasoning: String,
    fields: Box<RawValue>,
    /// More fields, each written as its lines.
    #[serde(default)]
    texts: BTreeMap<String, Vec<String>>,
    pub tags: Vec<[String; 2]>,
    pub minutes_to_decide: Option<Seconds>,
    pub when: When,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum When {
    /// It was decided before the visitor came.
    Past {
        action: String,
        reason: String,
        minutes_ago: Seconds,
    },
    Start,
    /// Once its agent has no other request open.
    Later,
}

impl RequestScript {
    pub fn fields(&self) -> String {
        let mut fields = Json::parse(self.fields.get()).unwrap_or_default();
        for (name, lines) in &self.texts {
            fields.set(name, lines.join("\n").into());
        }
        fields.to_string()
    }
}
