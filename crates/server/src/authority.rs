//! Who may do what on this server, at one moment: its admins, or once it has one, its team.

use std::sync::Arc;

use countersign_core::fold::Fold;
use countersign_core::settings::Trust;
use countersign_core::team::{Chain, Role, Team};
use countersign_core::{PublicKey, Seconds};

#[derive(Clone)]
pub struct Authority {
    pub trust: Arc<Trust>,
    /// With one, the admins in `trust` are not used.
    pub chain: Option<Arc<Chain>>,
}

impl Authority {
    pub fn with_chain(&self, chain: Chain) -> Self {
        Self {
            trust: self.trust.clone(),
            chain: Some(Arc::new(chain)),
        }
    }

    pub fn team(&self) -> Option<&Team> {
        self.chain.as_ref()?.team()
    }

    /// Pages are pinned to the newest version.
    pub fn trust_for_pages(&self) -> Trust {
        let trust = Trust::clone(&self.trust);
        match &self.chain {
            Some(chain) => {
                trust.pinned_to(chain.newest().map_or(chain.pin(), |version| version.id))
            }
            None => trust,
        }
    }

    /// An empty fold that judges as the page's does.
    pub fn fold(&self, now: Seconds) -> Fold {
        let fold = Fold::new(Trust::clone(&self.trust), now);
        match &self.chain {
            Some(chain) => fold.with_chain(chain.clone()),
            None => fold,
        }
    }

    /// Whether the key has this role, or a greater one. An admin has them all.
    pub fn is_at_least(&self, role: Role, key: &PublicKey) -> bool {
        match &self.chain {
            Some(_) => self.team().is_some_and(|team| team.is_at_least(role, key)),
            None => self.trust.admins.admits(key),
        }
    }

    pub fn is_member(&self, key: &PublicKey) -> bool {
        self.is_at_least(Role::Viewer, key)
    }
}
