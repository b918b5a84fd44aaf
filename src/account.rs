//! Who is signed in. All tabs share one account, and nothing that one person has begun passes to the next.

use countersign_core::PublicKey;
use leptos::prelude::*;

use crate::app::App;
use crate::saved;

#[derive(Clone, Copy)]
pub struct Account {
    /// Remembered between visits, so that reading never prompts.
    key: RwSignal<Option<PublicKey>>,
    /// What storage last held. It differs from `key` where storage is refused or full.
    stored: StoredValue<Option<PublicKey>>,
}

impl Account {
    pub fn load() -> Self {
        let account = Self {
            key: RwSignal::new(None),
            stored: StoredValue::new(None),
        };
        account.follow_storage();
        account
    }

    pub fn get(self) -> Option<PublicKey> {
        self.key.get()
    }

    pub fn get_untracked(self) -> Option<PublicKey> {
        self.key.get_untracked()
    }

    pub fn set(self, key: Option<PublicKey>) {
        saved::set(
            saved::ACCOUNT,
            &key.map(|key| key.to_hex()).unwrap_or_default(),
        );
        self.stored.set_value(saved::account());
        self.switch_to(key);
    }

    /// Takes up a sign-in or sign-out from another tab.
    pub fn follow_storage(self) {
        let stored = saved::account();
        if stored != self.stored.get_value() {
            self.stored.set_value(stored);
            self.switch_to(stored);
        }
    }

    fn switch_to(self, key: Option<PublicKey>) {
        if let Some(key) = &key {
            saved::adopt_old_drafts(key);
        }
        self.key.set(key);
    }
}

impl App {
    pub fn follow_account(&'static self) {
        let listener =
            window_event_listener_untyped("storage", move |_| self.account.follow_storage());
        on_cleanup(move || listener.remove());
        Effect::new(move |before: Option<Option<PublicKey>>| {
            let now = self.account.get();
            if before.flatten().is_some_and(|before| Some(before) != now) {
                self.attempts.cancel_all();
                self.signer.cancel_errand();
                self.desk.clear();
            }
            now
        });
    }
}
