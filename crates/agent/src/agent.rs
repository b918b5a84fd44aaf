use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, bail};
use countersign_core::team::Chain;
use countersign_core::{Draft, Event, EventId, Keys, agent, text};

use crate::client::{Login, PATIENCE};
use crate::line::Line;
use crate::saved_agent::SavedAgent;
use crate::{Asked, Deciders, Error, Panel, Question, Settings, clock};

/// One agent. Its clones are cheap, and any number of requests can wait side by side.
#[derive(Clone)]
pub struct Agent(Arc<Shared>);

struct Shared {
    login: Login,
    /// A version of the team that has been seen once is never forgotten.
    deciders: Mutex<Option<Deciders>>,
    page: String,
    saved: Option<SavedAgent>,
    tell: fn(&str),
}

impl Agent {
    /// Fails unless a relay lets the agent in, and has the team that the settings name.
    pub async fn connect(settings: Settings) -> Result<Self, Error> {
        let agent = Self::unconnected(settings);
        Line::open(&agent, PATIENCE).await?.ready().await?;
        Ok(agent)
    }

    /// For a caller whose first question is test enough.
    #[doc(hidden)]
    pub fn unconnected(settings: Settings) -> Self {
        let Settings {
            login,
            deciders,
            page,
            saved,
            tell,
        } = settings;
        Self(Arc::new(Shared {
            login,
            deciders: Mutex::new(deciders),
            page,
            saved,
            tell,
        }))
    }

    /// Returns once a relay has the request. With an [id](Question::id), it joins the same request if that is there.
    pub async fn ask(&self, question: Question) -> Result<Asked, Error> {
        let mut asked = Asked::prepare(self, question).await?;
        asked.publish().await?;
        Ok(asked)
    }

    /// Comes back to the newest request with this [id](Question::id), or to the one with this event id.
    pub async fn resume(&self, id: &str) -> Result<Asked, Error> {
        let mut line = Line::open(self, PATIENCE).await?;
        let newest = line.versions(id).await?.into_iter().next();
        let request = newest.with_context(|| no_request(id))?;
        Ok(Asked::resume(line, request).await?)
    }

    /// This agent's panel with this id. Nothing is published yet.
    pub fn panel(&self, id: &str) -> Panel {
        Panel::new(self, id)
    }

    #[doc(hidden)]
    pub fn login(&self) -> &Login {
        &self.0.login
    }

    pub(crate) fn sign(&self, draft: &Draft) -> Event {
        draft.sign(&self.0.login.keys)
    }

    /// Without the page's address, it is only the query.
    pub(crate) fn link_to(&self, request: EventId) -> String {
        format!("{}?request={request}", self.0.page)
    }

    pub(crate) fn tell(&self, words: &str) {
        (self.0.tell)(&text::spelled_out(words));
    }

    pub(crate) fn deciders(&self) -> MutexGuard<'_, Option<Deciders>> {
        self.0
            .deciders
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn remember_team(&self, checked: &Chain) {
        match &mut *self.deciders() {
            Some(Deciders::Team(known)) if checked.line().len() > known.line().len() => {
                known.clone_from(checked)
            }
            _ => return,
        }
        // A pin that cannot be saved leaves the old one, which still works.
        if let Some(Err(cause)) = self.0.saved.as_ref().map(|saved| saved.move_pin(checked)) {
            self.tell(&format!(
                "warning: the team's newest version could not be saved: {cause:#}"
            ));
        }
    }
}

fn no_request(id: &str) -> String {
    format!("this agent has no request with the id {id:?}")
}

/// Signs a draft, unless the page would list the event as a problem.
pub fn sign_if_sound(draft: &Draft, keys: &Keys) -> anyhow::Result<Event> {
    let event = draft.sign(keys);
    match agent::problem(&event, clock::now()) {
        Some(problem) => bail!("nothing was published. {problem}"),
        None => Ok(event),
    }
}
