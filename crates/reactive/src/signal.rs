//! A value that wakes its readers when it is written.

use reactive_graph::graph::Source;
use reactive_graph::signal::Trigger;
use reactive_graph::traits::{Notify, Track};

use crate::StoredValue;
use crate::guard::{Reading, Writing, alive, copy_for_any_type};

pub struct RwSignal<T> {
    value: StoredValue<T>,
    readers: Trigger,
}
copy_for_any_type!(RwSignal);

/// Whether they are the same signal.
impl<T> PartialEq for RwSignal<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value.0 == other.value.0
    }
}

impl<T: Default + Send + Sync + 'static> Default for RwSignal<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Send + Sync + 'static> RwSignal<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: StoredValue::new(value),
            readers: Trigger::new(),
        }
    }

    pub fn read(self) -> Reading<T> {
        alive(self.try_read())
    }

    pub fn try_read(self) -> Option<Reading<T>> {
        self.track();
        self.try_read_untracked()
    }

    pub fn read_untracked(self) -> Reading<T> {
        alive(self.try_read_untracked())
    }

    pub fn try_read_untracked(self) -> Option<Reading<T>> {
        self.value.try_read_value()
    }

    pub fn write(self) -> Writing<T> {
        alive(self.try_write())
    }

    /// Does nothing once its view has gone.
    pub fn update(self, change: impl FnOnce(&mut T)) {
        if let Some(mut value) = self.try_write() {
            change(&mut value);
        }
    }

    fn try_write(self) -> Option<Writing<T>> {
        Some(self.value.try_write_value()?.then_waking(self.readers))
    }

    /// Wakes nobody.
    pub fn write_untracked(self) -> Writing<T> {
        self.value.write_value()
    }

    /// Does nothing once its view has gone, as after a prompt that outlasted it.
    pub fn set(self, value: T) {
        self.value.set_value(value);
        self.notify();
    }

    pub fn track(self) {
        self.readers.track();
    }

    pub fn notify(self) {
        self.readers.notify();
    }

    pub fn clear_subscribers(self) {
        self.readers.clear_subscribers();
    }
}

impl<T: Clone + Send + Sync + 'static> RwSignal<T> {
    pub fn get(self) -> T {
        T::clone(&self.read())
    }

    pub fn get_untracked(self) -> T {
        T::clone(&self.read_untracked())
    }

    pub fn try_get(self) -> Option<T> {
        self.try_read().as_deref().cloned()
    }

    pub fn try_get_untracked(self) -> Option<T> {
        self.try_read_untracked().as_deref().cloned()
    }
}
