//! What is still held of a row that has left its list.

use countersign_reactive::{RowOwners, tidy};
use reactive_graph::computed::{ArcMemo, Memo};
use reactive_graph::owner::Owner;
use reactive_graph::prelude::*;
use reactive_graph::signal::ArcRwSignal;

/// Whether a signal still has a row's reader on its list, while the row is listed and after it has left.
fn is_subscribed(make_reader: fn(ArcRwSignal<u8>) -> Memo<u8>) -> [bool; 2] {
    let signal = ArcRwSignal::new(0);
    let mut rows = RowOwners::under(Owner::new());
    let row = rows.for_new_row("row");
    let reader = ArcMemo::from(row.with(|| make_reader(signal.clone())));
    [&["row"][..], &[]].map(|listed| {
        let before = reader.get_untracked();
        rows.keep_only(listed);
        signal.set(before + 1);
        reader.get_untracked() != before
    })
}

/// Once this fails, `unsubscribe_on_cleanup` may no longer be needed.
#[test]
fn leptos_keeps_a_reader_subscribed_after_its_row_has_left() {
    let plain = is_subscribed(|signal| Memo::new(move |_| signal.get()));
    assert_eq!(plain, [true, true]);
}

#[test]
fn our_readers_are_subscribed_only_while_their_row_is_listed() {
    let as_closure = is_subscribed(|signal| {
        let read = tidy(move || signal.get());
        Memo::new(move |_| read())
    });
    assert_eq!(as_closure, [true, false]);
}

#[test]
fn a_list_makes_only_as_many_owners_as_it_has_rows_at_once() {
    let mut rows = RowOwners::under(Owner::new());
    let mut made = Vec::new();
    for key in 1..100 {
        rows.keep_only(&[key - 1, key]);
        let owner = rows.for_new_row(key);
        if !made.contains(&owner) {
            made.push(owner);
        }
    }
    assert_eq!(made.len(), 2);
}
