//! Faulty events, grouped by author, for whoever has to mend them.

use std::sync::Arc;

use countersign_core::fold::Problem;
use countersign_core::protocol::flaw::Flaw;
use countersign_core::protocol::kind;
use countersign_core::{PublicKey, keys, text};

use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{badge, capitalized, expander, fact, keyed, live, note, pages, safe, slice, when};
use crate::views::parts::{Nothing, age, agent_mark, empty, name, screen_bar, signed_text};

const PAGE: usize = 25;
const FLAWS_UNFOLDED: usize = 3;

#[component]
pub fn Problems() -> impl IntoView {
    let store = use_store();
    let problems = Memo::new(move |_| by_author(store.read(Topic::ALL, |fold| fold.problems())));
    let (range, controls) = pages(PAGE, move || problems.read().len());
    let on_page = Memo::new(move |_| slice(&problems.read(), range.get()).to_vec());
    let authors = move || {
        on_page
            .read()
            .chunk_by(|a, b| a.author == b.author)
            .map(|run| run[0].author.to_hex())
            .collect()
    };
    view! {
        {screen_bar("Problems", ())}
        <div class="sheet narrow">
            <p class="muted">
                "What could not be used as it came, and why. Each goes once its author has replaced it."
            </p>
            {live(move || refusals().map(|counted| note("", counted)))}
            {keyed(
                authors,
                move |author: String| {
                    keys::from_hex(&author).map(|author| group(author, on_page)).into_any()
                },
            )}
            {when(move || problems.read().is_empty(), || empty(Nothing::PROBLEMS))}
            {controls}
        </div>
    }
}

fn by_author(mut problems: Vec<Arc<Problem>>) -> Vec<Arc<Problem>> {
    let mut grouped = Vec::new();
    while let Some(author) = problems.first().map(|problem| problem.author) {
        grouped.extend(problems.extract_if(.., |problem| problem.author == author));
    }
    grouped
}

fn refusals() -> Option<String> {
    let refused = use_store().sync.read().refused;
    let counts = [
        (refused.forged, "message", "with a bad id or signature"),
        (refused.too_large, "message", "larger than 512 KiB"),
        (refused.malformed, "message", "that could not be read"),
        (refused.strangers, "more message", "from untrusted keys"),
    ];
    let said: Vec<_> = counts
        .iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, what)| format!("{} {what}", text::count(*count, noun)))
        .collect();
    (!said.is_empty()).then(|| {
        format!(
            "Refused and only counted, since this page was opened: {}.",
            said.join("; ")
        )
    })
}

fn group(author: PublicKey, on_page: Memo<Vec<Arc<Problem>>>) -> AnyView {
    let ids = move || {
        on_page
            .read()
            .iter()
            .filter(|problem| problem.author == author)
            .map(|problem| problem.id)
            .collect()
    };
    let one = move |id| {
        on_page
            .read()
            .iter()
            .find(|problem| problem.id == id)
            .map(|problem| row(problem))
            .into_any()
    };
    view! {
        <section class="card">
            <header>{agent_mark(author)} <h3>{name(author)}</h3></header>
            <ul class="lines">{keyed(ids, one)}</ul>
            {expander("Key", move || view! { <code>{keys::npub(&author)}</code> })}
        </section>
    }
}

fn row(problem: &Problem) -> AnyView {
    let d = problem.d.as_deref().filter(|_| problem.trusted);
    let (first, rest) = problem
        .flaws
        .split_at(problem.flaws.len().min(FLAWS_UNFOLDED));
    let rest = rest.to_vec();
    let flaws = |flaws: &[Flaw]| {
        (!flaws.is_empty())
            .then(|| view! { <dl class="facts">{flaws.iter().map(flaw).collect_view()}</dl> })
    };
    view! {
        <li data-problem=problem.id.to_hex()>
            <p class="heading">
                <strong>{capitalized(kind::name(problem.kind))}</strong>
                {d.map(|d| view! { <code>{safe(&text::shorten(d, 60))}</code> })}
                {(!problem.trusted).then(|| badge("warning", "untrusted"))}
                {age(problem.created_at)}
            </p>
            <p>{safe(&problem.cause)}</p>
            {flaws(first)}
            {(!rest.is_empty())
                .then(|| expander(text::count(rest.len(), "more flaw"), move || flaws(&rest)))}
            {signed_text("Signed text", problem.raw.clone())}
        </li>
    }
}

fn flaw(flaw: &Flaw) -> AnyView {
    let suggestion = flaw.suggestion.as_ref().map(|meant| {
        view! {
            " "
            <strong>{format!("Did you mean `{meant}`?")}</strong>
        }
    });
    fact(
        view! { <code>{safe(&flaw.path)}</code> },
        view! {
            {safe(&format!("Found {}. Allowed: {}.", flaw.found, flaw.allowed))}
            {suggestion}
        },
    )
}
