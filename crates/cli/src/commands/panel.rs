//! `countersign panel`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use countersign_core::json::Json;
use countersign_core::{Event, Keys, Seconds, agent};

use crate::client::{Client, Heard, PATIENCE, RATE_LIMIT_PATIENCE};
use crate::input;
use crate::options::LoginOptions;
use crate::panel_history::PanelHistory;
use crate::{clock, output};

/// How often an event is published in all, while others keep publishing to the same panel.
const MAX_ROUNDS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Verb {
    /// Publish the definition
    Define,
    /// Replace the whole state
    State,
    /// Change some keys of the state
    Update,
    /// Remove the panel
    Retire,
}

#[derive(Args)]
pub struct Options {
    verb: Verb,
    /// The panel's id, its `d` tag
    id: String,
    /// A JSON file, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    #[command(flatten)]
    login: LoginOptions,
}

impl Options {
    fn content(&self) -> Result<String> {
        if self.verb == Verb::Retire {
            return Ok(String::new());
        }
        let text = input::read(&self.file, input::MAX_JSON_BYTES)?;
        Ok(Json::parse_file(&text).map_or(text, |json| json.to_string()))
    }

    fn sign(&self, content: &str, at: Seconds, keys: &Keys) -> Result<Event> {
        let draft = match self.verb {
            Verb::Define => agent::definition(&self.id, content, at),
            Verb::State => agent::snapshot(&self.id, content, at),
            Verb::Update => agent::diff(&self.id, content, at),
            Verb::Retire => agent::retirement(&self.id, at),
        };
        super::sign_if_sound(&draft, keys)
    }
}

pub async fn run(options: Options) -> Result<()> {
    let login = options.login.login()?;
    let content = options.content()?;
    // A faulty file is refused before any relay is called.
    options.sign(&content, clock::now(), &login.keys)?;

    let mut history = PanelHistory::new(login.keys.public_key(), &options.id);
    let (client, mut heard) = Client::follow(&login, &[history.filter()], 0);
    client
        .history(PATIENCE)
        .await
        .context("nothing was published")?;
    let _turn = history.take_turn().await;
    client
        .fetch(&history.filter())
        .await
        .context("nothing was published")?;
    history.add(heard.take_all());
    if options.verb != Verb::Define && !history.is_defined() {
        let id = &options.id;
        output::say(format!(
            "warning: no panel {id:?} is defined by this key, so this shows nowhere"
        ));
    }
    publish(&options, &login.keys, content, history, &client, &mut heard).await
}

/// Publishes again for as long as a rival's event has displaced ours, or ours has undone a rival's update.
async fn publish(
    options: &Options,
    keys: &Keys,
    mut content: String,
    mut history: PanelHistory,
    client: &Client,
    heard: &mut Heard,
) -> Result<()> {
    let is_update = options.verb == Verb::Update;
    if is_update {
        content = history.cumulative(&Json::parse(&content)?).to_string();
    }
    let base = history.clone();
    for _ in 0..MAX_ROUNDS {
        let event = options.sign(&content, history.next_date(clock::now()), keys)?;
        let published = client.publish(&event, RATE_LIMIT_PATIENCE).await;
        if published.is_ok() && !is_update {
            return Ok(());
        }
        history.add([event]);
        // What live events have told us already is enough to go on, if this fails.
        let _ = client.fetch(&history.filter()).await;
        let has_rivals = history.add(heard.take_all());
        if !has_rivals {
            return Ok(published?);
        }
        if is_update {
            match history.repair_since(&base) {
                Some(merged) => content = merged.to_string(),
                None if published.is_ok() => return Ok(()),
                None => {}
            }
        }
    }
    bail!("others keep publishing to this panel at the same time, so a change may have been lost")
}
