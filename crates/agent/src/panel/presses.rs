//! Hearing a panel's presses, each once. A file of their ids remembers which have been handled.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use countersign_core::fold::Fold;
use countersign_core::json::Json;
use countersign_core::protocol::{Address, kind};
use countersign_core::relay::{Filter, Query};
use countersign_core::settings::{Trust, Trusted};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Event, EventId, Seconds, keys, text};

use crate::client::PATIENCE;
use crate::client::team::FORKED;
use crate::line::Line;
use crate::saved_agent::write_private;
use crate::{Agent, Error, NO_DECIDERS, clock, state_folder};

/// The file's first line. Each further one is an id.
const FORMAT: &str = "countersign-presses 1";

/// A press of a panel's button, signed by someone who may decide.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Press {
    /// Its event id, in hex.
    pub id: String,
    /// The button's id.
    pub action: String,
    /// The person's name in the team, or else their key.
    pub by: String,
    /// In unix seconds.
    pub at: Seconds,
    /// JSON text, with the `reasoning`, and a form's `values` or the selected `rows`.
    pub content: String,
}

impl Press {
    /// The line that `countersign panel listen` prints.
    pub fn to_json(&self) -> String {
        let content = Json::parse(&self.content).unwrap_or_default();
        let said = |key| content.get(key).cloned().unwrap_or_default();
        let object = Json::object([
            ("id", self.id.as_str().into()),
            ("action", self.action.as_str().into()),
            ("by", self.by.as_str().into()),
            ("at", self.at.into()),
            ("reason", said("reasoning")),
            ("values", said("values")),
            ("rows", said("rows")),
        ]);
        text::json_for_terminal(&object.to_string())
    }
}

/// The presses of one panel, oldest first.
pub struct Presses {
    line: Line,
    panel: Address,
    /// The team, and any requests that share the panel's id.
    fold: Fold,
    waiting: BTreeMap<(Seconds, EventId), Event>,
    handled: HashSet<EventId>,
    /// Locked, so that no second listener handles the same press.
    file: File,
    last_given: Option<EventId>,
}

impl Presses {
    pub(super) async fn open(agent: &Agent, id: &str) -> Result<Self> {
        let began = clock::now();
        let panel = Address::new(agent.login().keys.public_key(), id);
        let mut line = Line::open(agent, PATIENCE).await?;
        let deciders = agent.deciders().clone().context(NO_DECIDERS)?;
        let fold = deciders.fold(Trust::new(Trusted::default(), Trusted::Relay), began);
        let same_id = Filter::kinds(&[kind::DECISION, kind::REQUEST]).tagged('d', &[id.to_owned()]);
        let mut filters = vec![same_id.clone()];
        filters.extend(fold.chain().iter().flat_map(|chain| chain.filters()));
        line.client.refollow(&filters);
        line.ready().await?;

        let folder = state_folder::open(&panel.author, "presses")
            .context("cannot keep track of the presses")?;
        // The key is a hash of the filter, and so a safe name for any panel.
        let path = folder.join(Query::all_of(same_id).key());
        let history = line.heard.take_all();
        if !path.exists() {
            let past = history
                .iter()
                .filter(|event| event.created_at < began)
                .map(|event| format!("{}\n", event.id));
            write_private(&path, &format!("{FORMAT}\n{}", past.collect::<String>()))?;
        }
        let (file, handled) =
            open_handled(&path).with_context(|| format!("cannot use {}", path.display()))?;
        let mut presses = Self {
            line,
            panel,
            fold,
            waiting: BTreeMap::new(),
            handled,
            file,
            last_given: None,
        };
        history.into_iter().for_each(|event| presses.hear(event));
        Ok(presses)
    }

    /// Waits for the next press. The one before counts as [handled](Self::handled) from then on.
    pub async fn next(&mut self) -> Result<Press, Error> {
        self.handled()?;
        Ok(self.next_press().await?)
    }

    /// Marks the last press as handled. Until then, it comes again when the agent next starts.
    pub fn handled(&mut self) -> Result<(), Error> {
        if let Some(id) = self.last_given.take() {
            // The line break comes first, so that a line which a crash has cut short spoils no other.
            write!(self.file, "\n{id}")
                .and_then(|()| self.file.sync_data())
                .context("cannot keep track of the presses")?;
        }
        Ok(())
    }

    async fn next_press(&mut self) -> Result<Press> {
        loop {
            // History comes newest first, and may hold a version of the team that removes a signer.
            while self
                .line
                .client
                .history(Duration::from_secs(3600))
                .await
                .is_err()
            {}
            self.line
                .heard
                .take_all()
                .into_iter()
                .for_each(|event| self.hear(event));
            ensure!(!self.fold.is_forked(), FORKED);
            while let Some((_, event)) = self.waiting.pop_first() {
                if self.fold.is_press_of(&self.panel, &event) && self.handled.insert(event.id) {
                    self.last_given = Some(event.id);
                    return Ok(self.describe(&event));
                }
            }
            let event = self
                .line
                .heard
                .next()
                .await
                .context("the connection ended")?;
            self.hear(event);
        }
    }

    fn hear(&mut self, event: Event) {
        self.fold.advance(clock::now());
        match VerifiedEvent::verify(event, 0) {
            Some(VerifiedEvent { event, .. }) if event.kind == kind::DECISION => {
                _ = self.waiting.insert((event.created_at, event.id), event)
            }
            Some(verified) => self.fold.apply(&verified),
            None => {}
        }
    }

    fn describe(&self, press: &Event) -> Press {
        let content = Json::parse(&press.content).unwrap_or_default();
        Press {
            id: press.id.to_hex(),
            action: content.text("action").unwrap_or_default().to_owned(),
            by: self
                .fold
                .person(&press.author)
                .map_or_else(|| keys::npub(&press.author), |person| person.name.clone()),
            at: press.created_at,
            content: press.content.clone(),
        }
    }
}

fn open_handled(path: &Path) -> Result<(File, HashSet<EventId>)> {
    let file = OpenOptions::new().append(true).open(path)?;
    file.try_lock()
        .map_err(|_| anyhow!("another process is listening to this panel"))?;
    let text = fs::read_to_string(path)?;
    ensure!(
        text.lines().next() == Some(FORMAT),
        "it is not in the format \"{FORMAT}\""
    );
    Ok((file, text.lines().filter_map(keys::event_id).collect()))
}
