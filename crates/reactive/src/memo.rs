//! A value that is worked out from signals, and wakes its readers only when it changes.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use reactive_graph::computed;
use reactive_graph::traits::{GetUntracked, Track};

use crate::guard::{alive, copy_for_any_type};
use crate::release::unsubscribe_on_cleanup;

type Shared = Arc<dyn Any + Send + Sync>;
type Compute<T> = dyn Fn(Option<&T>) -> T + Send + Sync;
/// Takes the last value, and gives the next one if it differs.
type Step = dyn Fn(Option<&Shared>) -> Option<Shared> + Send + Sync;

/// Unlike Leptos's own, it stops listening when its view goes.
pub struct Memo<T>(computed::Memo<Shared>, PhantomData<fn() -> T>);
copy_for_any_type!(Memo);

/// A memo's value as it was when read.
pub struct Current<T>(Arc<T>);

impl<T> Deref for Current<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Send + Sync + 'static> Memo<T> {
    pub fn new(compute: impl Fn(Option<&T>) -> T + Send + Sync + 'static) -> Self
    where
        T: PartialEq,
    {
        Self::from_boxed(Box::new(compute))
    }

    fn from_boxed(compute: Box<Compute<T>>) -> Self
    where
        T: PartialEq,
    {
        let step = move |last: Option<&Shared>| -> Option<Shared> {
            let last = last.and_then(|last| last.downcast_ref());
            let next = compute(last);
            if last == Some(&next) {
                None
            } else {
                Some(Arc::new(next))
            }
        };
        Self(make(Box::new(step)), PhantomData)
    }

    pub fn read(self) -> Current<T> {
        alive(self.try_read(true))
    }

    pub fn with<U>(self, read: impl FnOnce(&T) -> U) -> U {
        read(&self.read())
    }

    /// It reads the value too, since a memo that nobody reads never runs.
    pub fn track(self) {
        self.try_read(true);
    }

    pub fn read_untracked(self) -> Current<T> {
        alive(self.try_read_untracked())
    }

    pub fn try_read_untracked(self) -> Option<Current<T>> {
        self.try_read(false)
    }

    pub fn get(self) -> T
    where
        T: Clone,
    {
        T::clone(&self.read())
    }

    pub fn get_untracked(self) -> T
    where
        T: Clone,
    {
        T::clone(&self.read_untracked())
    }

    pub fn try_get(self) -> Option<T>
    where
        T: Clone,
    {
        self.try_read(true).as_deref().cloned()
    }

    fn try_read(self, tracks: bool) -> Option<Current<T>> {
        value_of(self.0, tracks)?.downcast().ok().map(Current)
    }
}

fn make(step: Box<Step>) -> computed::Memo<Shared> {
    computed::Memo::new_owning(move |last| {
        unsubscribe_on_cleanup();
        let next = step(last.as_ref());
        let has_changed = next.is_some();
        (alive(next.or(last)), has_changed)
    })
}

#[inline(never)]
fn value_of(memo: computed::Memo<Shared>, tracks: bool) -> Option<Shared> {
    if tracks {
        memo.track();
    }
    memo.try_get_untracked()
}
