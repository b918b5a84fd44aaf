//! What to know before deciding.

use countersign_core::fold::{Flag, RequestState, Resolution, Review};

use crate::prelude::*;
use crate::state::progress::RequestStatus;
use crate::state::store::{Topic, use_store};
use crate::ui::{live, note, safe, when};
use crate::views::parts::{agent_down, link, name};

const CONFLICT: &str = "This request was both approved and refused, or approved with different values, so it is not approved. The agent may have acted on \
    either. It is settled once one side supersedes their own decision.";

const RESTS_ON_LEAVERS: &str = "It was approved with a key that has left the team since. The decision stands, but an \
    agent that has not acted on it yet will not, and must ask again.";

fn explained(flag: &Flag) -> AnyView {
    let words = match flag {
        Flag::Lost => {
            "The server no longer has this request, or its decision. Only this browser's cache does, so nothing is signed for it."
        }
        Flag::Revoked => {
            "This agent is revoked. What was decided stands, and its open requests can only be rejected."
        }
        Flag::PastLimit => {
            "This request is past a limit on size, depth or date, so it can only be rejected. Problems has the details."
        }
        Flag::NoObject => "Its content is not a JSON object, so it is shown as raw text.",
        Flag::HiddenText => {
            "It has hidden characters. Each is shown as a chip, such as U+202E, where it stands."
        }
        Flag::RepeatedKey(key) => {
            return safe(&format!(
                "It has a duplicate key, “{key}”. The agent may act on either value."
            ));
        }
        Flag::SharedCase(rival) => {
            return view! {
                <span>
                    "It shares its case id with an open request from " {name(*rival)}
                    ". An answer may release that one too, and on some servers replaces an earlier answer."
                </span>
            };
        }
        Flag::SharedWithPanel(title) => {
            return safe(&format!(
                "It shares its case id with the panel “{title}”. The agent may take an answer for a press of that panel's button."
            ));
        }
        Flag::SharedName => "Another key uses the same name as this agent. Compare their keys.",
        Flag::Republished => {
            "The agent has published this case before. No earlier decision covers this version."
        }
        Flag::AgentDown(status, at) => return agent_down(*status, *at),
        Flag::BadNeed => {
            "It does not say properly how many must approve, so it can only be rejected."
        }
        Flag::Unmeetable(requirement) => {
            return safe(&format!(
                "It needs {}, and there are too few who may approve. It can only be rejected until that changes.",
                requirement.in_words()
            ));
        }
        Flag::AgentIgnoresRules => {
            "This agent knows nothing of the team's rules, and may act on the first approval."
        }
        Flag::Edited => {
            "It has an approval with changes. Approvals add up only with the same values."
        }
        Flag::Unregistered => "This agent is not in the server's registry any more.",
        Flag::OpenToMembers => {
            "The server lets any member publish such a request, so its author may not be a registered agent."
        }
    };
    words.into_any()
}

#[component]
pub fn Warnings(review: Memo<Review>, status: Memo<RequestStatus>) -> impl IntoView {
    let store = use_store();
    let newest = Memo::new(move |_| {
        let replaced = status.read().state == RequestState::Replaced;
        store
            .read(&[Topic::Requests], |fold| {
                fold.versions(&review.read().request.case)
                    .last()
                    .map(|newest| newest.id)
            })
            .filter(|_| replaced)
    });
    let replaced = |id| {
        let open = link(
            "",
            move |route| route.with_request(&id),
            "Read the new version",
        );
        note(
            "danger",
            view! {
                <span>
                    "The agent has changed this request, and this version no longer stands. " {open}
                </span>
            },
        )
    };
    let is_conflict = move || {
        status
            .read()
            .ruling
            .as_ref()
            .is_some_and(|ruling| ruling.resolution == Resolution::Conflict)
    };
    let rests_on_leavers = move || {
        store.read(&[Topic::Requests], |fold| {
            let request = &review.read().request;
            fold.rests_on_leavers(request) && fold.last_report(request).is_none()
        })
    };
    let ran_twice = move || {
        store.read(&[Topic::Requests], |fold| {
            fold.runs(&review.read().request).len() > 1
        })
    };
    view! {
        {live(move || newest.get().map(replaced))}
        {when(is_conflict, || note("danger", CONFLICT))}
        {when(
            ran_twice,
            || note("danger", "The agent has reported more than one run for this one approval."),
        )}
        {when(rests_on_leavers, || note("warning", RESTS_ON_LEAVERS))}
        {live(move || {
            review.read().flags.iter().map(|flag| note("warning", explained(flag))).collect_view()
        })}
    }
}
