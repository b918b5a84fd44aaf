//! What each demo agent shows and asks, from `agents.json`.

use countersign_core::Seconds;
use serde::Deserialize;
use serde_json::value::RawValue;

pub fn all() -> serde_json::Result<Vec<Script>> {
    serde_json::from_str(include_str!("agents.json"))
}

#[derive(Deserialize)]
pub struct Script {
    pub name: String,
    /// It crashes once in this many ticks.
    pub crashes_every: Option<u32>,
    pub panels: Vec<PanelScript>,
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

/// `#` in a title or a field becomes a serial number.
#[derive(Deserialize)]
pub struct RequestScript {
    pub title: String,
    pub reasoning: String,
    pub fields: Box<RawValue>,
    pub tags: Vec<[String; 2]>,
    pub minutes_to_decide: Option<Seconds>,
}
