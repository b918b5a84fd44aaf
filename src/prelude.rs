//! Leptos's prelude, with our own smaller reactive values in place of its own.

pub use countersign_reactive::{Memo, RwSignal, StoredValue, effect, effect_with_last, tidy};
pub use leptos::prelude::*;

/// For a handle to something of the browser's, which no other thread may touch.
pub type StoredHandle<T> = leptos::prelude::StoredValue<T, LocalStorage>;
