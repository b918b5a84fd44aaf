//! What the page says to screen readers.

use countersign_core::text;
use leptos::prelude::*;

#[derive(Default)]
pub struct Announcer(RwSignal<String>);

impl Announcer {
    pub fn say(&self, words: &str) {
        self.0.set(text::spelled_out(words));
    }

    pub fn latest(&self) -> String {
        self.0.get()
    }
}

pub fn use_announcer() -> &'static Announcer {
    expect_context()
}
