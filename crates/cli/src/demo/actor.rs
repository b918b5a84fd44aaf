//! A demo agent. It plays its script from `agents.json`, and reacts to what admins sign.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use countersign_core::json::Json;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::{attestation, kind};
use countersign_core::relay::Filter;
use countersign_core::{Draft, Event, EventId, Keys, Seconds, agent, keys, text};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::client::{Client, PATIENCE};
use crate::clock;

const TICK: Duration = Duration::from_secs(3);
const MAX_OPEN_REQUESTS: usize = 5;
const MAX_MESSAGES: usize = 30;

#[derive(Deserialize)]
pub struct Script {
    pub name: String,
    /// It crashes once in this many ticks.
    crashes_every: Option<u32>,
    panels: Vec<PanelScript>,
    requests: Vec<RequestScript>,
}

#[derive(Deserialize)]
struct PanelScript {
    id: String,
    definition: Box<RawValue>,
    state: Box<RawValue>,
    /// The numbers that wander.
    #[serde(default)]
    drifting: Vec<String>,
}

/// `#` in a title or a field becomes a serial number.
#[derive(Deserialize)]
struct RequestScript {
    title: String,
    reasoning: String,
    fields: Box<RawValue>,
    tags: Vec<[String; 2]>,
    minutes_to_decide: Option<Seconds>,
}

pub struct Actor {
    script: Script,
    keys: Keys,
    owner: Keys,
    client: Client,
    /// Each panel's state, and the date of its last snapshot.
    states: Vec<(Json, Seconds)>,
    open: Vec<(EventId, String, Option<Seconds>)>,
    seen: HashSet<EventId>,
    asked: usize,
    is_down: bool,
}

pub async fn introduce(relay: [String; 1], people: [(Keys, &str); 2]) -> Result<()> {
    for (keys, name) in people {
        let client = Client::connect(&relay, &keys, Filter::kinds(&[kind::PROFILE]));
        client
            .publish(&agent::profile(name, clock::now()).sign(&keys), PATIENCE)
            .await?;
    }
    Ok(())
}

impl Actor {
    pub fn new(script: Script, keys: Keys, owner: Keys, relay: &[String]) -> Self {
        let client = Client::connect(
            relay,
            &keys,
            Filter::kinds(&[kind::DECISION]).tagged('p', &[keys.public_key().to_hex()]),
        );
        let filled = |panel: &PanelScript| {
            Json::parse(
                &panel
                    .state
                    .get()
                    .replace("\"$now\"", &clock::now().to_string()),
            )
            .unwrap_or_default()
        };
        let states = script
            .panels
            .iter()
            .map(|panel| (filled(panel), 0))
            .collect();
        Self {
            script,
            keys,
            owner,
            client,
            states,
            open: Vec::new(),
            seen: HashSet::new(),
            asked: 0,
            is_down: false,
        }
    }

    pub async fn play(mut self) {
        if let Err(error) = self.live().await {
            eprintln!("{} has stopped: {error:#}", self.script.name);
        }
    }

    async fn live(&mut self) -> Result<()> {
        self.enter().await?;
        let mut ticker = tokio::time::interval(TICK);
        let mut ticks = 0;
        loop {
            tokio::select! {
                _ = ticker.tick() => {
                    ticks += 1;
                    self.tick(ticks).await?;
                }
                Some(event) = self.client.events.recv(), if !self.is_down => self.react(&event).await?,
            }
        }
    }

    async fn publish(&self, draft: Draft) -> Result<Event> {
        let event = draft.sign(&self.keys);
        self.client.publish(&event, PATIENCE).await.map(|()| event)
    }

    fn report(&self, what: &str, at: Seconds) -> Draft {
        agent::report(
            what,
            &self.keys.public_key(),
            &self.owner.public_key(),
            "operations",
            at,
        )
    }

    async fn enter(&mut self) -> Result<()> {
        let now = clock::now();
        let proof = attestation::issue(&self.owner, &self.keys.public_key(), "")?;
        self.publish(
            agent::profile(&self.script.name, now).tag(&proof.each_ref().map(String::as_str)),
        )
        .await?;
        self.publish(self.report("started", now - fastrand::u64(7200..72_000)))
            .await?;
        self.publish(self.report("session_rotated", now - fastrand::u64(600..1800)))
            .await?;
        for at in 0..self.states.len() {
            self.publish(agent::definition(
                &self.script.panels[at].id,
                self.script.panels[at].definition.get(),
                now,
            ))
            .await?;
            self.show(at).await?;
        }
        for _ in 0..self.script.requests.len().min(2) {
            self.ask(now - fastrand::u64(30..240)).await?;
        }
        Ok(())
    }

    async fn show(&mut self, panel: usize) -> Result<()> {
        let at = clock::now().max(self.states[panel].1 + 1);
        self.states[panel].1 = at;
        self.publish(agent::snapshot(
            &self.script.panels[panel].id,
            &self.states[panel].0.to_string(),
            at,
        ))
        .await
        .map(drop)
    }

    async fn ask(&mut self, at: Seconds) -> Result<()> {
        let script = &self.script.requests[self.asked % self.script.requests.len()];
        self.asked += 1;
        let serial = (1040 + self.asked).to_string();
        let title = script.title.replace('#', &serial);
        let case = format!(
            "{}-{serial}",
            self.script.name.to_lowercase().replace(' ', "-")
        );
        let mut draft = agent::request(
            &case,
            &title,
            &script.fields.get().replace('#', &serial),
            &script.reasoning,
            at,
        )?;
        let deadline = script.minutes_to_decide.map(|minutes| at + minutes * 60);
        draft.tags.extend(
            script
                .tags
                .iter()
                .cloned()
                .chain(deadline.map(|at| ["deadline".into(), at.to_string()]))
                .map(Vec::from),
        );
        self.open
            .push((self.publish(draft).await?.id, title, deadline));
        Ok(())
    }

    async fn tick(&mut self, ticks: u32) -> Result<()> {
        let now = clock::now();
        let phase = self
            .script
            .crashes_every
            .map(|every| (ticks + every / 2) % every);
        if phase == Some(0) {
            println!("{} crashed.", self.script.name);
            self.is_down = true;
            self.client
                .publish(&self.report("crashed", now).sign(&self.owner), PATIENCE)
                .await?;
        } else if self.is_down && phase == Some(5) {
            println!("{} restarted.", self.script.name);
            self.is_down = false;
            self.publish(self.report("restarted", now)).await?;
        }
        for at in (0..self.states.len())
            .filter(|_| !self.is_down)
            .collect::<Vec<_>>()
        {
            self.script.panels[at]
                .drifting
                .iter()
                .for_each(|key| drift(&mut self.states[at].0, key));
            self.show(at).await?;
        }
        self.open
            .retain(|(.., deadline)| deadline.is_none_or(|deadline| deadline > now));
        let has_more = !self.script.requests.is_empty()
            && self.open.len() < MAX_OPEN_REQUESTS
            && !self.is_down;
        if has_more && (self.open.is_empty() || fastrand::u8(..10) == 0) {
            self.ask(now).await
        } else {
            Ok(())
        }
    }

    async fn react(&mut self, event: &Event) -> Result<()> {
        let content = Json::parse(&event.content).unwrap_or_default();
        let is_new = event.is_genuine() && self.seen.insert(event.id);
        let Some(decision) = Decision::read(event, &content).ok().filter(|_| is_new) else {
            return Ok(());
        };
        let said = decision.statement();
        let pressed = self
            .script
            .panels
            .iter()
            .position(|panel| Some(panel.id.as_str()) == event.tag("d"));
        let answered = self
            .open
            .iter()
            .position(|(id, ..)| *id == decision.target && decision.closes());
        let (panel, reaction) = match (pressed, answered.map(|at| self.open.remove(at).1)) {
            (Some(panel), _) => (
                panel,
                obey(
                    &mut self.states[panel].0,
                    &said.action,
                    &said.reason,
                    &content,
                ),
            ),
            (None, Some(title)) if decision.approves() => (0, format!("Going ahead: {title}")),
            (None, Some(title)) => (0, format!("Standing down ({}): {title}", said.action)),
            (None, None) => (0, format!("Noted: {}", said.action)),
        };
        println!(
            "{} heard from {}. {}",
            self.script.name,
            keys::short_npub(&event.author),
            text::spelled_out(&reaction)
        );
        self.states[panel].0.set("last_action", reaction.into());
        self.show(panel).await
    }
}

/// Moves a number by up to 6%, and keeps its decimals.
fn drift(state: &mut Json, key: &str) {
    let Some(value @ Json::Number(digits)) = state.get(key) else {
        return;
    };
    let decimals = digits
        .split_once('.')
        .map_or(0, |(_, decimals)| decimals.len());
    let moved = value.as_f64().unwrap_or(0.0) * ((fastrand::f64() - 0.5) * 0.12).exp();
    state.set(key, Json::Number(format!("{moved:.decimals$}")));
}

/// Applies a button's press to a panel's state, and says what was done.
fn obey(state: &mut Json, action: &str, reason: &str, content: &Json) -> String {
    if let Some(values) = content.get("values") {
        values
            .entries()
            .iter()
            .for_each(|(key, value)| state.set(key, value.clone()));
        return "Applied the new settings".into();
    }
    if let Some(messages) = state.get("messages") {
        let message = |from: &str, text: &str| {
            Json::object([
                ("from", from.into()),
                ("text", text.into()),
                ("at", clock::now().into()),
            ])
        };
        let all = [
            messages.items(),
            &[
                message("Admin", reason),
                message("Support agent", "Understood. I have passed that on."),
            ],
        ]
        .concat();
        state.set(
            "messages",
            Json::Array(all[all.len().saturating_sub(MAX_MESSAGES)..].to_vec()),
        );
        return "Passed the reply on".into();
    }
    match content.get("rows") {
        Some(rows) => format!(
            "Ran “{action}” on {}",
            text::count(rows.items().len(), "row")
        ),
        None => format!("Ran “{action}”"),
    }
}
