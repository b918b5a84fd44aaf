//! Leptos's reactive values, as the page needs them: small, and gone when their view is.
//!
//! Leptos compiles a memo, a signal and an effect anew for each type that they hold, and the page has over a hundred.
//! The ones here have the same names and methods, and keep their value behind `dyn Any`, so each is compiled once.

mod guard;
mod memo;
mod release;
mod signal;
mod stored;

use reactive_graph::effect::Effect;

pub use guard::{Reading, Writing};
pub use memo::{Current, Memo};
pub use release::{RowOwners, tidy, unsubscribe_on_cleanup};
pub use signal::RwSignal;
pub use stored::StoredValue;

/// Runs soon, and again whenever a signal that it has read changes.
pub fn effect(run: impl FnMut() + 'static) {
    fn erased(run: Box<dyn FnMut()>) {
        Effect::new(run);
    }
    erased(Box::new(run));
}

/// The same, and each run gets what the one before gave.
pub fn effect_with_last<T: 'static>(mut run: impl FnMut(Option<T>) -> T + 'static) {
    let mut last = None;
    effect(move || last = Some(run(last.take())));
}
