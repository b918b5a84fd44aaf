//! Where an agent asks, as whom, and whose answers count.

use std::sync::Arc;

use anyhow::Context;
use countersign_core::Seconds;
use countersign_core::fold::Fold;
use countersign_core::settings::{Trust, Trusted};
use countersign_core::team::Chain;
use countersign_core::{Keys, PublicKey};

use crate::client::{Login, RelayAddress};
use crate::saved_agent::SavedAgent;
use crate::{Error, input};

pub const NO_DECIDERS: &str = "nobody is named who may decide. Give the keys with --admin or the pin with --team, or run `countersign join`";

/// Whose decisions count.
#[derive(Clone)]
pub enum Deciders {
    Admins(Vec<PublicKey>),
    /// With those of its versions that are at hand.
    Team(Chain),
}

impl Deciders {
    /// An empty fold in which these decide. `trust` gives the rest, such as the former admins.
    pub fn fold(self, mut trust: Trust, now: Seconds) -> Fold {
        match self {
            Self::Admins(admins) => {
                trust.admins = Trusted::Keys(admins);
                Fold::new(trust, now)
            }
            Self::Team(chain) => Fold::new(trust, now).with_chain(Arc::new(chain)),
        }
    }
}

/// What an [`Agent`](crate::Agent) needs to know.
///
/// ```
/// use countersign_agent::{Keys, Settings};
///
/// # let (secret, pin) = ("01".repeat(32), "02".repeat(32));
/// let settings = Settings::new("wss://approvals.example.org", Keys::parse(&secret)?)?.team(&pin)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Settings {
    pub(crate) login: Login,
    pub(crate) deciders: Option<Deciders>,
    pub(crate) page: String,
    pub(crate) saved: Option<SavedAgent>,
    pub(crate) tell: fn(&str),
}

impl Settings {
    /// For an agent that keeps its own key. Follow it with [`Self::team`] or [`Self::admins`].
    pub fn new(relay: &str, keys: Keys) -> Result<Self, Error> {
        let address = RelayAddress::parse(relay).context("the relay's address")?;
        let relays = vec![address.through_proxy().context("the proxy")?];
        Ok(Self::from_parts(
            Login {
                relays,
                keys,
                proof: None,
            },
            None,
            None,
        ))
    }

    /// What `countersign join` has saved under this name, or with none, for this machine's first agent.
    pub fn joined(name: Option<&str>) -> Result<Self, Error> {
        let name = name.map(str::to_owned).or_else(SavedAgent::default_name);
        let saved = SavedAgent::load(&name.context("no agent has joined on this machine")?)?;
        let login = Self::new(&saved.settings.relay, input::key_file(&saved.key_file())?)?.login;
        Ok(Self::from_parts(
            login,
            Some(Deciders::Team(saved.chain()?)),
            Some(saved),
        ))
    }

    #[doc(hidden)]
    pub fn from_parts(login: Login, deciders: Option<Deciders>, saved: Option<SavedAgent>) -> Self {
        let page = saved
            .as_ref()
            .map(|saved| saved.settings.page.clone())
            .unwrap_or_default();
        Self {
            login,
            deciders,
            page,
            saved,
            tell: |_| {},
        }
    }

    /// The team decides. Its pin is the id of any of its versions.
    pub fn team(self, pin: &str) -> Result<Self, Error> {
        Ok(Self {
            deciders: Some(Deciders::Team(Chain::new(input::pin(pin)?))),
            ..self
        })
    }

    /// These keys decide, where there is no team.
    pub fn admins(self, keys: &[PublicKey]) -> Self {
        Self {
            deciders: Some(Deciders::Admins(keys.to_vec())),
            ..self
        }
    }

    /// The page's address, for links to requests.
    pub fn page(self, url: &str) -> Self {
        Self {
            page: url.trim().to_owned(),
            ..self
        }
    }

    /// Gets a line for each warning, and for each step toward an approval. The lines are safe to print.
    pub fn on_news(self, tell: fn(&str)) -> Self {
        Self { tell, ..self }
    }
}
