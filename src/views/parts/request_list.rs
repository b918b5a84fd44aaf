//! A list that draws only its window, and holds still while a hand is in it.

use std::collections::HashSet;
use std::time::Duration;

use countersign_core::search::{Found, Search};
use countersign_core::{EventId, text};
use leptos::html;

use super::request_row::RequestRow;
use crate::prelude::*;
use crate::state::navigation::use_navigation;
use crate::state::selection::use_selection;
use crate::state::store::use_store;
use crate::ui::{keyed, size_and_top, slice, when};

/// Until the list is drawn, and the stylesheet's `--row-height` can be read.
const USUAL_ROW_HEIGHT: usize = 92;
/// Rows are drawn for this height even before the list has been measured.
const MIN_HEIGHT: usize = 600;
const SPARE_ROWS: usize = 3;
/// Browsers cannot lay out a taller element.
const MAX_ROWS: usize = 140_000;

#[component]
pub fn RequestList(
    found: Memo<Found>,
    #[prop(optional)] search: Option<Memo<Search>>,
) -> impl IntoView {
    let selection = use_selection();
    let frame = NodeRef::<html::Div>::new();
    let scroller = NodeRef::<html::Div>::new();
    let shown = selection.listed;
    let (arrivals, release) = held_list(found, search, frame);
    let scrolled = RwSignal::new(0);
    let (size, top) = size_and_top(scroller);
    let row_height = Memo::new(move |_| {
        size.track();
        scroller
            .get()
            .and_then(|list| styled_row_height(&list))
            .unwrap_or(USUAL_ROW_HEIGHT)
    });
    let window = Memo::new(move |_| {
        let first = scrolled.get() / row_height.get();
        first.saturating_sub(SPARE_ROWS)
            ..first + size.get().1.max(MIN_HEIGHT) / row_height.get() + 1 + SPARE_ROWS
    });
    // A new search starts at the top.
    effect_with_last(move |has_run| {
        selection.forget_place();
        if search.map(|search| search.get()).is_some()
            && has_run.is_some()
            && let Some(scroller) = scroller.get_untracked()
        {
            scroller.set_scroll_top(0);
        }
    });
    let navigation = use_navigation();
    effect(move || {
        shown.track();
        if let Some(open) = navigation.request.get() {
            selection.mark_place(open);
        }
    });
    keep_open_row_in_sight(scroller, size, row_height);
    let row = move |id: EventId| {
        let top_px = Memo::new(move |last: Option<&usize>| {
            let within = slice(&shown.read(), window.get())
                .iter()
                .position(|other| *other == id);
            within
                .map(|at| top.get() + (at + window.get().start) * row_height.get())
                .or(last.copied())
                .unwrap_or(0)
        });
        view! { <RequestRow id top_px list_size=size /> }
    };
    // A scroll event shares its task with the frame's layout, so new rows are built in another.
    let on_scroll = move |event| {
        let scroller = event_target::<web_sys::Element>(&event);
        set_timeout(
            move || scrolled.set(scroller.scroll_top().max(0) as usize),
            Duration::ZERO,
        );
    };
    let pixels = move |rows: usize| format!("{}px", rows.min(MAX_ROWS) * row_height.get());
    let cut = || {
        format!(
            "The list ends after {}. Search reaches the rest.",
            text::count(MAX_ROWS, "request")
        )
    };
    view! {
        {when(
            move || shown.read().len() > MAX_ROWS,
            move || view! { <p class="hidden-count">{cut()}</p> },
        )}
        <div class="list" node_ref=frame on:pointerleave=move |_| release(false)>
            {when(
                move || arrivals.get() > 0,
                move || {
                    view! {
                        <button class="arrivals" on:click=move |_| release(true)>
                            {move || format!("{} new", arrivals.get())}
                        </button>
                    }
                },
            )}
            <div class="scroller" node_ref=scroller on:scroll=on_scroll>
                <ul
                    style:height=move || pixels(shown.read().len())
                    style:padding-top=move || pixels(window.get().start.min(shown.read().len()))
                >
                    {keyed(move || slice(&shown.read(), window.get()).to_vec(), row)}
                </ul>
            </div>
        </div>
    }
}

fn styled_row_height(list: &web_sys::Element) -> Option<usize> {
    let style = window().get_computed_style(list).ok()??;
    let height = style.get_property_value("--row-height").ok()?;
    height.trim().strip_suffix("px")?.parse().ok()
}

/// Fills the selection's `listed`. Gives how many arrivals wait behind those rows, and a function that lets them in.
///
/// While the pointer or the focus is in the list, or one of its rows is being signed, no row comes, goes or
/// moves, unless the search changes or the viewer insists.
fn held_list(
    found: Memo<Found>,
    search: Option<Memo<Search>>,
    frame: NodeRef<html::Div>,
) -> (RwSignal<usize>, impl Fn(bool) + Copy) {
    let selection = use_selection();
    let store = use_store();
    let navigation = use_navigation();
    let shown = selection.listed;
    let arrivals = RwSignal::new(0);
    shown.set(Default::default());
    let behind = StoredValue::new(false);
    let update = move |insist: bool| {
        let in_use = frame.try_get_untracked().flatten().is_some_and(|frame| {
            frame
                .matches(":hover, :focus-within, :has([data-state=signing], [data-state=sending])")
                .unwrap_or(false)
        });
        let Some(found) = found.try_read_untracked() else {
            return;
        };
        let hold = in_use && !insist && !shown.read_untracked().is_empty();
        behind.set_value(hold);
        if hold {
            arrivals.set(count_new(&shown.read_untracked(), &found.ids));
        } else {
            arrivals.set(0);
            shown.set(found.ids[..].into());
        }
    };
    effect_with_last(move |last: Option<Option<Search>>| {
        found.track();
        let search = search.map(|search| search.get());
        let is_filled_beside_detail =
            shown.read_untracked().is_empty() && navigation.request.get_untracked().is_some();
        if last.as_ref() == Some(&search) && !is_filled_beside_detail {
            update(false);
        } else {
            // A new list, a new search or the open request has had this task's share of time.
            set_timeout(move || update(true), Duration::ZERO);
        }
        search
    });
    // Focus can leave without an event, when its button is removed.
    effect(move || {
        store.now.track();
        if behind.get_value() {
            update(false);
        }
    });
    (arrivals, update)
}

/// Scrolls to a row when it opens, and follows it as others arrive, unless the viewer has scrolled away from it.
fn keep_open_row_in_sight(
    scroller: NodeRef<html::Div>,
    size: RwSignal<(usize, usize)>,
    row_height: Memo<usize>,
) {
    let navigation = use_navigation();
    let selection = use_selection();
    let open_row = Memo::new(move |_| {
        let open = navigation.request.get()?;
        Some((
            open,
            selection.listed.read().iter().position(|id| *id == open)? * row_height.get(),
        ))
    });
    effect_with_last(move |last: Option<Option<(EventId, usize)>>| {
        let height = Some(size.get().1).filter(|height| *height > 0)?;
        let (open, top) = open_row.get()?;
        let scroller = scroller.get()?;
        let scrolled = scroller.scroll_top().max(0) as usize;
        let is_in_sight = |top| top + row_height.get() > scrolled && top < scrolled + height;
        if last
            .flatten()
            .is_none_or(|(was_open, old_top)| was_open != open || is_in_sight(old_top))
        {
            // After the list has its new height.
            let wanted = scrolled
                .max((top + row_height.get()).saturating_sub(height))
                .min(top);
            queue_microtask(move || scroller.set_scroll_top(wanted as i32));
        }
        Some((open, top))
    });
}

/// Two long lists mostly begin and end alike, and only the part between is hashed.
fn count_new(shown: &[EventId], found: &[EventId]) -> usize {
    let head = shown.iter().zip(found).take_while(|(a, b)| a == b).count();
    let shown = &shown[head..];
    let found = &found[head..];
    let tail = shown
        .iter()
        .rev()
        .zip(found.iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let held: HashSet<_> = shown[..shown.len() - tail].iter().collect();
    found[..found.len() - tail]
        .iter()
        .filter(|id| !held.contains(id))
        .count()
}
