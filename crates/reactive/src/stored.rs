//! A value that lasts as long as its view, and wakes nobody.

use std::marker::PhantomData;

use reactive_graph::owner;
use reactive_graph::traits::{ReadValue, SetValue, WriteValue};

use crate::guard::{Erased, Reading, Writing, alive, copy_for_any_type};

pub struct StoredValue<T>(
    pub(crate) owner::StoredValue<Erased>,
    PhantomData<fn() -> T>,
);
copy_for_any_type!(StoredValue);

impl<T: Default + Send + Sync + 'static> Default for StoredValue<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Send + Sync + 'static> StoredValue<T> {
    pub fn new(value: T) -> Self {
        Self(owner::StoredValue::new(Box::new(value)), PhantomData)
    }

    pub fn read_value(self) -> Reading<T> {
        alive(self.try_read_value())
    }

    pub fn try_read_value(self) -> Option<Reading<T>> {
        self.0.try_read_value().map(Reading::new)
    }

    pub fn write_value(self) -> Writing<T> {
        alive(self.try_write_value())
    }

    pub(crate) fn try_write_value(self) -> Option<Writing<T>> {
        self.0.try_write_value().map(Writing::new)
    }

    /// Does nothing once its view has gone.
    pub fn set_value(self, value: T) {
        self.0.set_value(Box::new(value));
    }
}

impl<T: Clone + Send + Sync + 'static> StoredValue<T> {
    pub fn get_value(self) -> T {
        T::clone(&self.read_value())
    }

    pub fn try_get_value(self) -> Option<T> {
        self.try_read_value().as_deref().cloned()
    }
}
