//! Leptos's prelude, with our own smaller `view!` and reactive values in place of its own.

pub use countersign_reactive::{Memo, RwSignal, StoredValue, effect, effect_with_last, tidy};
pub use countersign_view::view;
pub use leptos::prelude::*;

/// For a handle to something of the browser's, which no other thread may touch.
pub type StoredHandle<T> = leptos::prelude::StoredValue<T, LocalStorage>;
