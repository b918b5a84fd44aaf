//! A list that draws only its window, and holds still while a hand is in it.

use std::collections::HashSet;

use countersign_core::EventId;
use countersign_core::search::{Found, Search};
use leptos::html;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::ResizeObserver;

use super::pending_action::PendingAction;
use crate::app::app;
use crate::components::bits::{keyed, slice, when};

/// As `.row` has it in the stylesheet.
const ROW_HEIGHT: usize = 120;
const SPARE_ROWS: usize = 3;
/// Browsers cannot lay out a taller element. Search reaches the rows past it.
const MAX_ROWS: usize = 140_000;

#[component]
pub fn RequestList(found: Memo<Found>, #[prop(optional)] search: Option<Memo<Search>>) -> impl IntoView {
    let app = app();
    let (frame, scroller) = (NodeRef::<html::Div>::new(), NodeRef::<html::Div>::new());
    let (shown, (arrivals, release)) = (app.desk.listed, held_list(found, search, frame));
    let (scrolled, size) = (RwSignal::new(0), size_of(scroller));
    let window = Memo::new(move |_| {
        let first = scrolled.get() / ROW_HEIGHT;
        first.saturating_sub(SPARE_ROWS)..first + size.get().1 / ROW_HEIGHT + 1 + SPARE_ROWS
    });
    let scroll_to = move |top: usize| scroller.get_untracked().map(|scroller| scroller.set_scroll_top(top as i32));
    Effect::new(move || _ = search.map(|search| search.with(|_| scroll_to(0))));
    Effect::new(move || {
        let (open, height) = (app.route.request.get(), size.get().1);
        if let Some(top) = shown.read_untracked().iter().position(|id| Some(*id) == open).map(|at| at * ROW_HEIGHT) {
            scroll_to(scrolled.get_untracked().max((top + ROW_HEIGHT).saturating_sub(height)).min(top));
        }
    });
    let row = move |id: EventId| {
        let place = Memo::new(move |last: Option<&usize>| {
            let within = slice(&shown.read(), window.get()).iter().position(|other| *other == id);
            within.map(|at| at + window.get().start).or(last.copied()).unwrap_or(0)
        });
        view! { <PendingAction id place list_size=size /> }.into_any()
    };
    let pixels = |rows: usize| format!("{}px", rows.min(MAX_ROWS) * ROW_HEIGHT);
    view! {
        <div class="list" node_ref=frame on:pointerleave=move |_| release(false)>
            {when(move || arrivals.get() > 0, move || view! { <button class="arrivals primary" on:click=move |_| release(true)>{move || format!("{} new", arrivals.get())}</button> })}
            <div class="scroller" node_ref=scroller on:scroll=move |event| scrolled.set(event_target::<web_sys::Element>(&event).scroll_top().max(0) as usize)>
                <ul style:height=move || pixels(shown.read().len()) style:padding-top=move || pixels(window.get().start.min(shown.read().len()))>
                    {keyed(move || slice(&shown.read(), window.get()).to_vec(), row)}
                </ul>
            </div>
        </div>
    }
}

/// Fills `desk.listed`. Gives how many arrivals wait behind those rows, and a function that lets them in.
///
/// While the pointer or the focus is in the list, or one of its rows is being signed, no row comes, goes or
/// moves, unless the search changes or the viewer insists.
fn held_list(
    found: Memo<Found>,
    search: Option<Memo<Search>>,
    frame: NodeRef<html::Div>,
) -> (RwSignal<usize>, impl Fn(bool) + Copy) {
    let app = app();
    let (shown, arrivals) = (app.desk.listed, RwSignal::new(0));
    let (behind, held_ids) = (StoredValue::new(false), StoredValue::new(None::<HashSet<EventId>>));
    let update = move |insist: bool| {
        let in_use = frame.get_untracked().is_some_and(|frame| {
            frame.matches(":hover, :focus-within, :has([data-state=signing], [data-state=sending])").unwrap_or(false)
        });
        let found = found.read_untracked();
        let hold = in_use && !insist && !shown.read_untracked().is_empty();
        behind.set_value(hold);
        if hold {
            let mut held_ids = held_ids.write_value();
            let held_ids = held_ids.get_or_insert_with(|| shown.read_untracked().iter().copied().collect());
            arrivals.set(found.ids.iter().filter(|id| !held_ids.contains(id)).count());
        } else {
            held_ids.set_value(None);
            arrivals.set(0);
            shown.set(found.ids[..].into());
        }
    };
    Effect::new(move |last: Option<Option<Search>>| {
        found.track();
        let search = search.map(|search| search.get());
        update(last.is_none_or(|last| last != search));
        search
    });
    // Focus can leave without an event, when its button is removed.
    Effect::new(move || {
        app.store.now.track();
        if behind.get_value() {
            update(false);
        }
    });
    (arrivals, update)
}

/// An element's width and height, kept up to date.
fn size_of(element: NodeRef<html::Div>) -> RwSignal<(usize, usize)> {
    let size = RwSignal::new((0, 1000));
    let measure = Closure::<dyn Fn()>::new(move || {
        if let Some(element) = element.try_get_untracked().flatten() {
            size.set((element.client_width() as usize, element.client_height() as usize));
        }
    });
    let observer = StoredValue::new_local(ResizeObserver::new(measure.into_js_value().unchecked_ref()).ok());
    Effect::new(move || {
        _ = observer.read_value().as_ref().zip(element.get()).map(|(observer, element)| observer.observe(&element))
    });
    on_cleanup(move || _ = observer.try_with_value(|observer| observer.as_ref().map(ResizeObserver::disconnect)));
    size
}
