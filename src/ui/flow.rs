//! When views are built, kept and replaced.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use countersign_reactive::RowOwners;
use leptos::tachys::reactive_graph::OwnedView;

use crate::prelude::*;

pub trait Make<T>: Fn() -> T + Send + Sync + 'static {}
impl<T, F: Fn() -> T + Send + Sync + 'static> Make<T> for F {}

/// Draws the view again whenever a signal that it reads changes.
pub fn live<V: IntoAny>(view: impl Make<V>) -> AnyView {
    fn erased(view: Box<dyn Make<AnyView>>) -> AnyView {
        tidy(view).into_any()
    }
    erased(Box::new(move || view().into_any()))
}

/// Builds the view when the condition becomes true, and keeps it while it stays so.
pub fn when<V: IntoAny>(condition: impl Make<bool>, view: impl Make<V>) -> AnyView {
    fn erased(condition: Memo<bool>, view: Box<dyn Make<AnyView>>) -> AnyView {
        live(move || condition.get().then(|| untrack(&view)))
    }
    erased(
        Memo::new(move |_| condition()),
        Box::new(move || view().into_any()),
    )
}

/// Builds the view in a task of its own. Code is compiled when it first runs, so a first draw is slow.
pub fn soon<V: IntoAny>(view: impl Make<V>) -> AnyView {
    let is_due = due_in_own_task();
    when(move || is_due.get(), view)
}

/// False at first. It turns true in a later task, which does nothing else.
pub fn due_in_own_task() -> RwSignal<bool> {
    let is_due = RwSignal::new(false);
    set_timeout(move || is_due.set(true), Duration::ZERO);
    is_due
}

/// Builds a view once for each key, and keeps it for as long as the key is listed.
pub fn keyed<K: Clone + Eq + Hash + Send + Sync + 'static>(
    keys: impl Make<Vec<K>>,
    view: impl Fn(K) -> AnyView + Send + Sync + 'static,
) -> AnyView {
    fn erased<K: Clone + Eq + Hash + Send + Sync + 'static>(
        keys: Box<dyn Make<Vec<K>>>,
        view: Arc<dyn Fn(K) -> AnyView + Send + Sync>,
    ) -> AnyView {
        let owners = ArcStoredValue::new(RowOwners::under(Owner::current().unwrap_or_default()));
        let keys = Memo::new(move |_| keys());
        (move || {
            let keys = keys.get();
            let owners = owners.clone();
            let view = view.clone();
            untrack(|| owners.write_value().keep_only(&keys));
            let row = move |_, key: K| {
                let owner = owners.write_value().for_new_row(key.clone());
                let row = owner.with(|| untrack(|| view(key)));
                (|_: usize| (), OwnedView::new_with_owner(row, owner))
            };
            leptos::tachys::view::keyed::keyed(keys, K::clone, row)
        })
        .into_any()
    }
    erased(Box::new(keys), Arc::new(view))
}

/// The part of a long list that is on screen, and the buttons that turn its pages.
pub fn pages(size: usize, length: impl Make<usize>) -> (Memo<Range<usize>>, AnyView) {
    fn erased(size: usize, length: Memo<usize>) -> (Memo<Range<usize>>, AnyView) {
        let wanted = RwSignal::new(0);
        let range = Memo::new(move |_| {
            let start = wanted
                .get()
                .min(length.get().saturating_sub(1) / size * size);
            start..length.get().min(start + size)
        });
        let place = move || {
            format!(
                "{}–{} of {}",
                range.get().start + 1,
                range.get().end,
                length.get()
            )
        };
        let controls = move || {
            view! {
                <div class="pages">
                    <button
                        disabled=move || range.get().start == 0
                        on:click=move |_| wanted.set(range.get().start - size)
                    >
                        "Previous"
                    </button>
                    <span>{place}</span>
                    <button
                        disabled=move || range.get().end == length.get()
                        on:click=move |_| wanted.set(range.get().end)
                    >
                        "Next"
                    </button>
                </div>
            }
        };
        (range, when(move || length.get() > size, controls))
    }
    erased(size, Memo::new(move |_| length()))
}

/// The items in `range`. A list and its range may change in either order.
pub fn slice<T>(items: &[T], range: Range<usize>) -> &[T] {
    items
        .get(range.start..range.end.min(items.len()))
        .unwrap_or_default()
}
