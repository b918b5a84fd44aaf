//! Releases what Leptos keeps of a view that has gone.
//!
//! In `reactive_graph` 0.2, a signal lists each memo or effect that has read it, and an owner each child that it has
//! had, even once those are dropped. A list whose rows come and go would grow for as long as the page is open.

use reactive_graph::graph::{Observer, Subscriber};
use reactive_graph::owner::{Owner, on_cleanup};

/// Takes the running memo or effect off the lists of all that it reads, when its view goes.
pub fn unsubscribe_on_cleanup() {
    if let Some(reader) = Observer::get() {
        on_cleanup(move || reader.clear_sources(&reader));
    }
}

/// For a closure in a view that reads a signal which outlives that view.
pub fn tidy<T>(read: impl Fn() -> T + Send + Sync) -> impl Fn() -> T + Send + Sync {
    move || {
        unsubscribe_on_cleanup();
        read()
    }
}

/// The owners of a list's rows. A new row takes over the owner of one that has left.
pub struct RowOwners<K> {
    parent: Owner,
    in_use: Vec<(K, Owner)>,
    spare: Vec<Owner>,
}

impl<K: PartialEq> RowOwners<K> {
    pub fn under(parent: Owner) -> Self {
        Self {
            parent,
            in_use: Vec::new(),
            spare: Vec::new(),
        }
    }

    pub fn for_new_row(&mut self, key: K) -> Owner {
        let owner = self.spare.pop().unwrap_or_else(|| self.parent.child());
        self.in_use.push((key, owner.clone()));
        owner
    }

    /// Cleans up every other row. Call it before their views are dropped: a dropped effect cannot unsubscribe.
    pub fn keep_only(&mut self, keys: &[K]) {
        for (_, owner) in self.in_use.extract_if(.., |(key, _)| !keys.contains(key)) {
            owner.cleanup();
            self.spare.push(owner);
        }
    }
}
