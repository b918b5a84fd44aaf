//! Our memos and signals, which hold their values without their types.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use countersign_reactive::{Memo, RwSignal, StoredValue};
use reactive_graph::owner::Owner;

#[test]
fn a_memo_wakes_its_readers_only_when_its_value_changes() {
    let owner = Owner::new();
    owner.set();
    let number = RwSignal::new(1);
    let is_even = Memo::new(move |_| number.get() % 2 == 0);
    let runs = Arc::new(AtomicUsize::new(0));
    let counted = runs.clone();
    let word = Memo::new(move |_| {
        counted.fetch_add(1, Ordering::Relaxed);
        if is_even.get() { "even" } else { "odd" }
    });

    assert_eq!(word.get(), "odd");
    number.set(3);
    assert_eq!((word.get(), runs.load(Ordering::Relaxed)), ("odd", 1));
    *number.write() += 1;
    assert_eq!((word.get(), runs.load(Ordering::Relaxed)), ("even", 2));
    *number.write_untracked() += 1;
    assert_eq!((word.get(), number.get()), ("even", 5));
}

#[test]
fn a_value_whose_view_has_gone_can_be_tried_and_set() {
    let owner = Owner::new();
    let (signal, stored) = owner.with(|| (RwSignal::new(1), StoredValue::new("kept")));
    assert_eq!(stored.try_get_value(), Some("kept"));
    owner.cleanup();
    signal.set(2);
    assert_eq!(
        (signal.try_get_untracked(), stored.try_get_value()),
        (None, None)
    );
}
