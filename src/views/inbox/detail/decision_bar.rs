//! The foot of a request: the form for answering it, or else how it was decided, or why it cannot be.

use countersign_core::PublicKey;
use countersign_core::fold::{Fault, Objection, Remedy, RequestState, Resolution, Review, Ruling};
use countersign_core::outbox::Delivery;
use countersign_core::protocol::decision::Action;

use super::answer::AnswerDraft;
use super::form::AnswerForm;
use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::drafts::use_drafts;
use crate::state::focus::use_focus;
use crate::state::progress::{Progress, RequestStatus};
use crate::state::store::{Topic, use_store};
use crate::ui::{button, is_first_click, live, note, paragraph, safe, when};
use crate::views::parts::{name, progress_note, ruling_label, settled};

const EXPIRED: &str = "By this computer's clock, the deadline has passed. The agent may have given up, and a decision is labelled late.";
const OFFLINE: &str = "The page is offline, so it will not sign. Your draft is kept.";

#[component]
pub fn DecisionBar(review: Memo<Review>, status: Memo<RequestStatus>) -> impl IntoView {
    let drafts = use_drafts();
    let store = use_store();
    let answer = AnswerDraft::open(review);

    // Superseding, an action with inputs and one's own approval each put a button with another meaning under the pointer.
    // So does someone else's edit, which the inputs take up.
    let others_edits = Memo::new(move |_| review.read().tally.edits.clone());
    let edit_count = Memo::new(move |last: Option<&usize>| {
        others_edits.track();
        last.map_or(0, |last| last + 1)
    });
    let is_ready = settled(move || {
        let has_inputs = drafts.started_with_inputs(&answer.id).is_some();
        usize::from(answer.supersedes.get().is_some())
            + 2 * usize::from(has_inputs)
            + 4 * usize::from(answer.own_approval().is_some())
            + 8 * edit_count.get()
    });
    let is_taken = Memo::new(move |_| status.read().progress == Progress::Signed(Delivery::Taken));
    effect_with_last(move |was_taken: Option<bool>| {
        if is_taken.get() && was_taken == Some(false) {
            untrack(|| answer.finish());
        }
        is_taken.get()
    });

    // Whoever may do anything here may reject, so that stands for the whole form.
    let objection = Memo::new(move |_| answer.objection_to(Action::Reject));
    let has_form =
        move || objection.read().as_ref().map(Objection::remedy) != Some(Remedy::Nothing);
    let is_expired = move || matches!(status.read().state, RequestState::Expired(_)) && has_form();
    let why_not = move || match objection.get()? {
        Objection::BeingAnswered => None,
        Objection::Offline => Some(note("warning", OFFLINE)),
        Objection::AlreadyDecided(ruling) => Some(decided(answer, &ruling)),
        other => Some(note("", safe(&store.explain(&other)))),
    };
    let why_no_approval = move || {
        if !has_form() {
            return None;
        }
        if let Some(approval) = answer.own_approval() {
            let take_back = move |event| {
                if is_ready.get() && is_first_click(&event) {
                    answer.take_back(approval);
                }
            };
            let is_blocked = move || (!is_ready.get()).then_some("true");
            return Some(note(
                "",
                vec![
                    paragraph("", &store.explain(&Objection::AlreadyApproved)),
                    view! {
                        <button aria-disabled=is_blocked on:click=take_back>
                            "Take it back"
                        </button>
                    },
                ],
            ));
        }
        let is_outsider = answer.objection_to(Action::Approve)
            == Some(Objection::WouldNotCount(Fault::OutsideGroups));
        is_outsider.then(|| {
            note(
                "",
                "Others must approve these values. You can reject the request.",
            )
        })
    };
    let unsent_reason = move || {
        let reason = answer.reason.get();
        let is_stranded = !has_form() && !reason.is_empty();
        is_stranded
            .then(|| view! { <p class="whole muted">"Your unsent reason: " {safe(&reason)}</p> })
    };
    view! {
        <footer class="decision-bar">
            {when(is_expired, || note("warning", EXPIRED))} {live(why_not)} {live(why_no_approval)}
            {when(has_form, move || view! { <AnswerForm answer status is_ready /> })}
            {live(unsent_reason)} {move || progress_note(answer.id, &status.read().progress)}
        </footer>
    }
}

/// How the request was decided, and the way to supersede that.
fn decided(answer: AnswerDraft, ruling: &Ruling) -> AnyView {
    let tone = match ruling.resolution {
        Resolution::Conflict => "danger",
        _ if ruling.is_approval_in_time() => "confirmed",
        _ => "",
    };
    note(
        tone,
        view! {
            {ruling_in_words(ruling, answer.review.read().tally.approvers())}
            {supersede_button(answer, ruling)}
        },
    )
}

fn ruling_in_words(ruling: &Ruling, approvers: Vec<PublicKey>) -> AnyView {
    if ruling.resolution == Resolution::Conflict {
        return view! {
            <span>
                <strong>"Conflict."</strong>
                " It has an approval and a decision against that, so it is not approved."
            </span>
        };
    }
    let signer = ruling.decision.signer;
    let is_beside_signer = |key: &PublicKey| {
        ruling.decision.approves() && !use_store().peek(|fold| fold.is_same_person(key, &signer))
    };
    let others = approvers.into_iter().filter(is_beside_signer);
    let others = others.map(|key| {
        view! {
            {name(key)}
            " and "
        }
    });
    let former = use_store().read(&[Topic::Team], |fold| {
        let words = if fold.chain().is_some() {
            ", who no longer decides"
        } else {
            ", a former admin"
        };
        fold.has_left(&signer).then_some(words)
    });
    let late = ruling.is_late.then_some(", after the deadline");
    view! {
        <span>
            <strong>
                {ruling_label(ruling)} {(!ruling.edits.is_empty()).then_some(" with changes")}
            </strong>
            " by "
            {others.collect_view()}
            {name(signer)}
            {former}
            {late}
            "."
        </span>
    }
}

fn supersede_button(answer: AnswerDraft, ruling: &Ruling) -> Option<AnyView> {
    let store = use_store();
    let focus = use_focus();
    let admin = use_account().approver()?;
    let request = answer.review.read_untracked().request.clone();
    let target = store.read(&[Topic::Requests], |fold| {
        fold.supersedable(&request, &admin)
    })?;
    let label = if target == ruling.decision.id {
        "Supersede…"
    } else {
        "Supersede yours…"
    };
    Some(button("", label, move || {
        answer.supersedes.set(Some(target));
        focus.soon(&["[data-reason]"]);
    }))
}
