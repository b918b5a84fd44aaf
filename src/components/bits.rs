//! Small pieces that many views share. They take boxed closures, so that each is compiled once.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use countersign_core::relay::Phase;
use countersign_core::{EventId, Seconds, text};
use leptos::ev::{MouseEvent, PointerEvent};
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::text::safe;
use crate::app::app;
use crate::decide::Progress;
use crate::route::Route;
use crate::{browser, time};

/// How long a button does nothing after the request under it has changed.
const SETTLE: Duration = Duration::from_millis(500);

pub trait Make<T>: Fn() -> T + Send + Sync + 'static {}
impl<T, F: Fn() -> T + Send + Sync + 'static> Make<T> for F {}

/// Draws the view again whenever a signal that it reads changes.
pub fn live<V: IntoAny>(view: impl Make<V>) -> AnyView {
    fn erased(view: Box<dyn Make<AnyView>>) -> AnyView {
        view.into_any()
    }
    erased(Box::new(move || view().into_any()))
}

/// Builds the view when the condition becomes true, and keeps it while it stays so.
pub fn when<V: IntoAny>(condition: impl Make<bool>, view: impl Make<V>) -> AnyView {
    fn erased(condition: Memo<bool>, view: Box<dyn Make<AnyView>>) -> AnyView {
        live(move || condition.get().then(|| untrack(&view)))
    }
    erased(Memo::new(move |_| condition()), Box::new(move || view().into_any()))
}

/// Builds the view in a task of its own. Code is compiled when it first runs, so a first draw is slow.
pub fn soon<V: IntoAny>(view: impl Make<V>) -> AnyView {
    let is_due = RwSignal::new(false);
    set_timeout(move || _ = is_due.try_set(true), Duration::ZERO);
    when(move || is_due.get(), view)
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
        let (parent, keys) = (Owner::current().unwrap_or_default(), Memo::new(move |_| keys()));
        let row = move |key| {
            let owner = parent.with(Owner::new);
            (
                |_: usize| (),
                leptos::tachys::reactive_graph::OwnedView::new_with_owner(owner.with(|| untrack(|| view(key))), owner),
            )
        };
        (move || {
            leptos::tachys::view::keyed::keyed(keys.get(), K::clone, {
                let row = row.clone();
                move |_, key| row(key)
            })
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
            let start = wanted.get().min(length.get().saturating_sub(1) / size * size);
            start..length.get().min(start + size)
        });
        let place = move || format!("{}–{} of {}", range.get().start + 1, range.get().end, length.get());
        let controls = move || {
            view! {
                <div class="pages">
                    <button disabled=move || range.get().start == 0 on:click=move |_| wanted.set(range.get().start - size)>"Previous"</button>
                    <span>{place}</span>
                    <button disabled=move || range.get().end == length.get() on:click=move |_| wanted.set(range.get().end)>"Next"</button>
                </div>
            }
        };
        (range, when(move || length.get() > size, controls))
    }
    erased(size, Memo::new(move |_| length()))
}

/// The items in `range`. A list and its range may change in either order.
pub fn slice<T>(items: &[T], range: Range<usize>) -> &[T] {
    items.get(range.start..range.end.min(items.len())).unwrap_or_default()
}

pub fn link(
    class: &'static str,
    to: impl Fn(Route) -> Route + Send + Sync + 'static,
    content: impl IntoAny,
) -> AnyView {
    fn erased(class: &'static str, to: Box<dyn Fn(Route) -> Route + Send + Sync>, content: AnyView) -> AnyView {
        let route = &app().route;
        let href = Memo::new(move |_| to(route.get()).href());
        view! { <a class=class href=move || href.get() on:click=move |event| follow(&event, &href.get())>{content}</a> }
            .into_any()
    }
    erased(class, Box::new(to), content.into_any())
}

/// The second click of a double click may land on whatever has taken the first one's place.
pub fn is_first_click(event: &MouseEvent) -> bool {
    event.detail() < 2
}

/// A click with a modifier is the browser's: it opens a tab or a window.
pub fn follow(event: &MouseEvent, href: &str) {
    if !(event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key()) {
        event.prevent_default();
        if is_first_click(event) {
            app().route.navigate(href, false);
        }
    }
}

pub fn button(class: &'static str, label: &str, act: impl Fn() + 'static) -> AnyView {
    fn erased(class: &'static str, label: String, act: Box<dyn Fn()>) -> AnyView {
        view! { <button type="button" class=class on:click=move |event| if is_first_click(&event) { act() }>{label}</button> }.into_any()
    }
    erased(class, label.to_owned(), Box::new(act))
}

pub fn checkbox(label: AnyView, is_on: impl Make<bool>, set: impl Fn(bool) + 'static) -> AnyView {
    fn erased(label: AnyView, is_on: Box<dyn Make<bool>>, set: Box<dyn Fn(bool)>) -> AnyView {
        view! {
            <label class="check">
                <input type="checkbox" prop:checked=is_on on:change=move |event| set(event_target_checked(&event)) />
                {label}
            </label>
        }
        .into_any()
    }
    erased(label, Box::new(is_on), Box::new(set))
}

/// A label that only screen readers get.
pub fn unseen(label: String) -> AnyView {
    view! { <span class="unseen">{label}</span> }.into_any()
}

pub type Options = Vec<(String, String)>;

/// A menu of `(value, label)`. Its first option, with no value, carries its name.
pub fn menu(
    name: &str,
    options: impl Make<Options>,
    chosen: impl Make<String>,
    choose: impl Fn(String) + 'static,
) -> AnyView {
    fn erased(name: String, options: Memo<Options>, chosen: Memo<String>, choose: Box<dyn Fn(String)>) -> AnyView {
        let option = move |(value, label): (String, String)| {
            let own = value.clone();
            view! { <option value=value prop:selected=move || *chosen.read() == own>{text::spelled_out(&label)}</option> }
        };
        let all = {
            let name = name.clone();
            move || [(String::new(), name.clone())].into_iter().chain(options.get()).map(option).collect_view()
        };
        let class = move || if chosen.read().is_empty() { "" } else { "set" };
        view! { <select aria-label=name class=class on:change=move |event| choose(event_target_value(&event))>{live(all)}</select> }.into_any()
    }
    erased(text::spelled_out(name), Memo::new(move |_| options()), Memo::new(move |_| chosen()), Box::new(choose))
}

pub fn same_words(words: &[&str]) -> Options {
    words.iter().map(|word| ((*word).to_owned(), super::text::capitalized(word))).collect()
}

/// A text box with a visible label.
pub fn text_box(label: &str, hint: &str, value: RwSignal<String>) -> AnyView {
    view! {
        <label class="field">
            <span>{label.to_owned()}</span>
            <input placeholder=hint.to_owned() autocomplete="off" spellcheck="false" prop:value=move || value.get() on:input=move |event| value.set(event_target_value(&event)) />
        </label>
    }
    .into_any()
}

/// A word on a colour. `tone` is a class in `style/`.
pub fn badge(tone: &str, label: &str) -> AnyView {
    view! { <span class=format!("badge {tone}")>{text::spelled_out(label)}</span> }.into_any()
}

pub fn note(tone: &'static str, content: impl IntoAny) -> AnyView {
    fn erased(tone: &'static str, content: AnyView) -> AnyView {
        view! { <div class=format!("note {tone}")>{content}</div> }.into_any()
    }
    erased(tone, content.into_any())
}

/// A label and its value, for a `dl`.
pub fn fact(label: impl IntoAny, value: impl IntoAny) -> AnyView {
    fn erased(label: AnyView, value: AnyView) -> AnyView {
        view! { <div><dt>{label}</dt><dd>{value}</dd></div> }.into_any()
    }
    erased(label.into_any(), value.into_any())
}

pub fn age(then: Seconds) -> AnyView {
    let now = app().store.now;
    view! { <time on:pointerenter=date_on_hover(then)>{move || time::ago(then, now.get())}</time> }.into_any()
}

/// Formatting a date is slow, and few are ever asked for.
fn date_on_hover(at: Seconds) -> impl Fn(PointerEvent) {
    move |event| event_target::<web_sys::HtmlElement>(&event).set_title(&time::date(at))
}

pub fn countdown(deadline: Seconds) -> AnyView {
    let now = app().store.now;
    let class = move || if now.get() + 300 >= deadline { "urgent" } else { "" };
    view! { <time class=class on:pointerenter=date_on_hover(deadline)>{move || time::countdown(deadline, now.get())}</time> }
        .into_any()
}

/// A fold whose content is built only while it is open.
pub fn fold<V: IntoAny>(summary: impl IntoAny, content: impl Make<V>) -> AnyView {
    fn erased(summary: AnyView, content: Box<dyn Make<AnyView>>) -> AnyView {
        let open = RwSignal::new(false);
        let toggled =
            move |event| open.set(browser::property(&event_target::<web_sys::Element>(&event), "open").is_truthy());
        view! { <details on:toggle=toggled><summary>{summary}</summary> {when(move || open.get(), content)}</details> }
            .into_any()
    }
    erased(summary.into_any(), Box::new(move || content().into_any()))
}

pub fn signed_text(summary: &'static str, raw: Arc<str>) -> AnyView {
    fold(summary, move || view! { <pre>{safe(&raw)}</pre> {copy_button("Copy", raw.to_string())} })
}

pub fn copy_button(label: &'static str, text: String) -> AnyView {
    let (app, shown) = (app(), RwSignal::new(label));
    let copy = move |_| {
        let text = text.clone();
        spawn_local(async move {
            let outcome = if browser::copy(&text).await { "Copied" } else { "The browser refused" };
            app.desk.announce(outcome);
            shown.try_set(outcome);
            time::sleep(1500).await;
            shown.try_set(label);
        });
    };
    view! { <button class="quiet" on:click=copy>{move || shown.get()}</button> }.into_any()
}

/// What to say of an empty list. "Nothing" is claimed only once all history is in.
pub fn empty(when_live: &'static str) -> AnyView {
    let phase = app().store.phase;
    let words = move || match phase.get() {
        Phase::Live => when_live,
        Phase::Connecting | Phase::Loading => "Loading…",
        Phase::Incomplete => "History is incomplete, so this list may be missing entries.",
        Phase::Offline => "The page is offline, so this list may be missing entries.",
    };
    view! { <p class="empty">{words}</p> }.into_any()
}

/// False at first, and again for half a second whenever `subject` changes.
pub fn settled(subject: impl Make<usize>) -> ReadSignal<bool> {
    fn erased(subject: Memo<usize>) -> ReadSignal<bool> {
        let (settled, set_settled) = signal(false);
        Effect::new(move |timer: Option<Option<TimeoutHandle>>| {
            // Tracking is not enough: a memo that nobody reads never runs.
            subject.get();
            timer.flatten().inspect(|timer| timer.clear());
            set_settled.set(false);
            set_timeout_with_handle(move || _ = set_settled.try_set(true), SETTLE).ok()
        });
        settled
    }
    erased(Memo::new(move |_| subject()))
}

pub fn cancel_button(target: EventId) -> AnyView {
    let attempts = &app().attempts;
    let cancel = move |event| {
        if is_first_click(&event) {
            attempts.cancel(&target)
        }
    };
    view! { <button data-action="cancel" on:click=cancel>"Cancel"</button> }.into_any()
}

/// What has become of this browser's answer to `target`, with Cancel while the signer is asked.
pub fn progress_note(target: EventId, progress: &Progress) -> Option<AnyView> {
    let cancel = (*progress == Progress::Signing).then(|| cancel_button(target));
    let tone = if progress.is_busy() { "busy" } else { "danger" };
    Some(note(tone, view! { <span>{safe(&progress.message()?)}</span> {cancel} }))
}
