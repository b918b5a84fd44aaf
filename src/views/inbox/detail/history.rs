//! A case's versions, each decision on them, which one stands, and what the agent then did.

use std::sync::Arc;

use countersign_core::fold::{Judged, Mark, Resolution, Review};
use countersign_core::protocol::decision::Action;
use countersign_core::protocol::request::Request;
use countersign_core::protocol::result::RunReport;
use countersign_core::relay::Reply;
use countersign_core::{EventId, code, keys, receipt};

use crate::platform::browser;
use crate::prelude::*;
use crate::state::deployment::use_settings;
use crate::state::send_queue::use_send_queue;
use crate::state::store::{Topic, use_store};
use crate::ui::{
    badge, button, capitalized, code_view, live, long, note, pages, paragraph, safe, slice, when,
};
use crate::views::parts::{age, agent_mark, link, name, person_mark, signed_text};

const PAGE: usize = 20;

/// A version, by its number, or a decision or a result on that version.
#[derive(Clone, PartialEq, Eq)]
struct Line {
    number: usize,
    version: Arc<Request>,
    decision: Option<Judged>,
    report: Option<Arc<RunReport>>,
    resolution: Resolution,
    is_withdrawn: bool,
    is_newest: bool,
}

#[component]
pub fn History(review: Memo<Review>) -> impl IntoView {
    let store = use_store();
    let request = StoredValue::new(review.read_untracked().request.clone());
    let lines = Memo::new(move |_| {
        store.read(&[Topic::Requests], |fold| {
            let versions = fold.versions(&request.read_value().case);
            let mut lines = Vec::new();
            for (at, version) in versions.iter().enumerate().rev() {
                let verdict = fold.verdict(version);
                let resolution = verdict.resolution();
                let asked = Line {
                    number: at + 1,
                    version: version.clone(),
                    decision: None,
                    report: None,
                    resolution,
                    is_withdrawn: fold.is_withdrawn(version),
                    is_newest: at + 1 == versions.len(),
                };
                let mut reports = fold.run_reports(version);
                for judged in verdict.history.into_iter().rev().map(Some).chain([None]) {
                    let date = judged
                        .as_ref()
                        .map_or(0, |judged| judged.decision.created_at);
                    while let Some(report) = reports.pop_if(|report| report.created_at >= date) {
                        lines.push(Line {
                            report: Some(report),
                            ..asked.clone()
                        });
                    }
                    lines.push(Line {
                        decision: judged,
                        ..asked.clone()
                    });
                }
            }
            lines
        })
    });
    let (range, controls) = pages(PAGE, move || lines.read().len());
    let open = request.read_value().id;
    let download = move || {
        let text = store.peek(|fold| receipt::write(fold, &request.read_value()));
        browser::download_text(&format!("receipt-{}.json", &open.to_hex()[..12]), &text);
    };
    let has = move |wanted: Mark| {
        lines.read().iter().any(|line| {
            line.version.id == open
                && line
                    .decision
                    .as_ref()
                    .is_some_and(|each| each.mark == wanted)
        })
    };
    view! {
        <header>
            <h3>"History"</h3>
            {when(move || has(Mark::Stands), move || button("quiet", "Download receipt", download))}
        </header>
        {when(
            move || has(Mark::Conflicts),
            || note("danger", "Two decisions conflict. The agent may have acted on either."),
        )}
        <ol class="timeline">
            {live(move || {
                slice(&lines.read(), range.get())
                    .iter()
                    .map(|line| view! { <li>{entry(line, open)}</li> })
                    .collect_view()
            })}
        </ol>
        {controls}
    }
}

fn result_entry(report: &RunReport) -> AnyView {
    let details = report.details();
    view! {
        {agent_mark(report.author)}
        <p class="heading">
            <strong>{capitalized(report.status.word())}</strong>
            {details.exit_code.map(|code| badge("", &format!("Exit code {code}")))}
            {age(report.created_at)}
        </p>
        {(!details.summary.is_empty()).then(|| summary(&details.summary))}
        {signed_text("Signed result", report.raw.clone())}
    }
}

fn summary(written: &str) -> AnyView {
    if code::is_block(written) {
        code_view("Summary", written)
    } else {
        paragraph("whole", written)
    }
}

fn entry(line: &Line, open: EventId) -> AnyView {
    if let Some(report) = &line.report {
        return result_entry(report);
    }
    let id = line.version.id;
    let number = line.number;
    let Some(Judged {
        decision,
        mark,
        fault,
    }) = &line.decision
    else {
        let label = format!("Version {number}");
        let title = if id == open {
            view! { <strong>{label}</strong> }
        } else {
            link("", move |route| route.with_request(&id), label)
        };
        return view! {
            {agent_mark(line.version.case.author)}
            <p class="heading">
                {title} {(id == open && (number > 1 || !line.is_newest)).then_some("the one shown")}
                {line.is_withdrawn.then(|| badge("", "Withdrawn by the agent"))}
                {age(line.version.created_at)}
            </p>
        };
    };
    let statement = decision.statement();
    let (tone, label) = match mark {
        _ if mark.is_in_force() && line.resolution == Resolution::Conflict => {
            ("danger", Mark::Conflicts.label())
        }
        Mark::Stands if !line.is_newest => ("", "Does not cover later versions"),
        Mark::Stands => ("confirmed", mark.label()),
        Mark::Conflicts | Mark::Void => ("danger", mark.label()),
        Mark::Counts => ("good", mark.label()),
        Mark::Superseded | Mark::Agrees | Mark::FallsShort | Mark::Remark => ("", mark.label()),
    };
    let argument = statement.argument.as_deref().map(|argument| {
        match keys::from_hex(argument).filter(|_| decision.action == Some(Action::Delegate)) {
            Some(person) => view! { <p>"To " {name(person)}</p> },
            None => view! { <pre>{long(argument)}</pre> },
        }
    });
    let edits = decision
        .edits
        .as_ref()
        .map(|edits| view! { <pre>"With " {long(&edits.to_string())}</pre> });
    let done = match decision.action {
        Some(action) => action.past_tense(),
        None if decision.supersedes.is_some() => "Taken back",
        None => &statement.action,
    };
    let late = line.version.is_past_deadline(decision.created_at);
    let has_left = use_store().read(&[Topic::Team], |fold| {
        let words = if fold.chain().is_some() {
            "Former approver"
        } else {
            "Former admin"
        };
        fold.has_left(&decision.signer).then_some(words)
    });
    view! {
        {person_mark(decision.signer)}
        <p class="heading">
            <span>
                <strong>{safe(done)}</strong>
                " by "
                {name(decision.signer)}
                {format!(", for version {number}")}
            </span>
            {has_left.map(|words| badge("", words))}
            {badge(tone, label)}
            {late.then(|| badge("warning", "Late"))}
            {age(decision.created_at)}
        </p>
        <p class="whole">{long(&statement.reason)}</p>
        {argument}
        {edits}
        {fault.map(|fault| note("danger", fault.to_string()))}
        {relay_replies(decision.id)}
        {signed_text("Signed decision", decision.raw.clone())}
    }
}

/// Which relays took a decision that was signed in this browser.
fn relay_replies(decision: EventId) -> AnyView {
    let send_queue = use_send_queue();
    let settings = use_settings();
    let replies = move || {
        let outbox = send_queue.outbox.read();
        let entry = outbox.entry(&decision)?;
        let said = |relay: &String| match entry.replies().iter().find(|(url, _)| url == relay) {
            Some((_, Reply::Accepted)) => format!("{relay} took it."),
            Some((_, Reply::Refused(words))) => format!("{relay} refused it: {words}."),
            _ => format!("{relay} has not confirmed it."),
        };
        Some(
            view! { <small>{safe(&settings.relays.iter().map(said).collect::<Vec<_>>().join(" "))}</small> },
        )
    };
    live(replies)
}
