//! Guards that give an erased value its type back.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use reactive_graph::signal::Trigger;
use reactive_graph::signal::guards::{Plain, ReadGuard, UntrackedWriteGuard};
use reactive_graph::traits::Notify;

pub(crate) type Erased = Box<dyn Any + Send + Sync>;

const SAME_TYPE: &str = "a value keeps the type that it was made with";

pub struct Reading<T>(ReadGuard<Erased, Plain<Erased>>, PhantomData<fn() -> T>);

pub struct Writing<T> {
    guard: UntrackedWriteGuard<Erased>,
    /// Fields are dropped in order, so the readers find the value unlocked.
    waker: WakeOnDrop,
    _type: PhantomData<fn() -> T>,
}

struct WakeOnDrop(Option<Trigger>);

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        if let Some(readers) = self.0 {
            readers.notify();
        }
    }
}

impl<T> Reading<T> {
    pub(crate) fn new(guard: ReadGuard<Erased, Plain<Erased>>) -> Self {
        Self(guard, PhantomData)
    }
}

impl<T> Writing<T> {
    pub(crate) fn new(guard: UntrackedWriteGuard<Erased>) -> Self {
        Self {
            guard,
            waker: WakeOnDrop(None),
            _type: PhantomData,
        }
    }

    pub(crate) fn then_waking(mut self, readers: Trigger) -> Self {
        self.waker.0 = Some(readers);
        self
    }
}

impl<T: 'static> Deref for Reading<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.downcast_ref().expect(SAME_TYPE)
    }
}

impl<T: 'static> Deref for Writing<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.guard.downcast_ref().expect(SAME_TYPE)
    }
}

impl<T: 'static> DerefMut for Writing<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.guard.downcast_mut().expect(SAME_TYPE)
    }
}

/// As in Leptos, using a value whose view has gone is a mistake, unless the method's name starts with `try`.
pub(crate) fn alive<T>(value: Option<T>) -> T {
    value.expect("a reactive value was used after its view had gone")
}

/// A derived `Copy` would ask it of `T` too.
macro_rules! copy_for_any_type {
    ($handle:ident) => {
        impl<T> Copy for $handle<T> {}

        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
    };
}
pub(crate) use copy_for_any_type;
