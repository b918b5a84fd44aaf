//! Who is signed in. All tabs share one account.

use countersign_core::PublicKey;
use leptos::prelude::*;

use super::deployment::Deployment;
use crate::platform::storage;

pub struct Account {
    deployment: &'static Deployment,
    /// Remembered between visits, so that reading never prompts.
    key: RwSignal<Option<PublicKey>>,
    /// What storage last held. It differs from `key` where storage is refused or full.
    stored: StoredValue<Option<PublicKey>>,
}

impl Account {
    pub fn load(deployment: &'static Deployment) -> Self {
        let account = Self {
            deployment,
            key: RwSignal::new(None),
            stored: StoredValue::new(None),
        };
        account.follow_storage();
        account
    }

    pub fn get(&self) -> Option<PublicKey> {
        self.key.get()
    }

    pub fn get_untracked(&self) -> Option<PublicKey> {
        self.key.get_untracked()
    }

    /// The signed-in key, if it is an admin's.
    pub fn admin(&self) -> Option<PublicKey> {
        self.get()
            .filter(|key| self.deployment.settings.trust.admins.admits(key))
    }

    pub fn set(&self, key: Option<PublicKey>) {
        let hex = key.map(|key| key.to_hex()).unwrap_or_default();
        storage::set(storage::ACCOUNT, &hex);
        self.stored.set_value(storage::account());
        self.switch_to(key);
    }

    /// Takes up a sign-in or sign-out from another tab.
    pub fn follow_storage(&self) {
        let stored = storage::account();
        if stored != self.stored.get_value() {
            self.stored.set_value(stored);
            self.switch_to(stored);
        }
    }

    /// Calls `left` whenever someone signs out or gives way to someone else, in any tab.
    pub fn watch(&'static self, left: impl Fn() + 'static) {
        let listener = window_event_listener_untyped("storage", move |_| self.follow_storage());
        on_cleanup(move || listener.remove());
        Effect::new(move |before: Option<Option<PublicKey>>| {
            let now = self.get();
            if before.flatten().is_some_and(|before| Some(before) != now) {
                left();
            }
            now
        });
    }

    fn switch_to(&self, key: Option<PublicKey>) {
        if let Some(key) = &key {
            storage::adopt_old_drafts(key);
        }
        self.key.set(key);
    }
}

pub fn use_account() -> &'static Account {
    expect_context()
}
