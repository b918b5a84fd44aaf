//! What goes with every button that signs.

use std::time::Duration;

use countersign_core::EventId;

use crate::prelude::*;
use crate::state::account::use_account;
use crate::state::decisions::use_decisions;
use crate::state::progress::Progress;
use crate::ui::{Make, is_first_click, keyed, note, safe};

/// How long a button does nothing after the request under it has changed.
const SETTLE: Duration = Duration::from_millis(500);

/// False at first, and again for half a second whenever `subject` changes.
pub fn settled(subject: impl Make<usize>) -> RwSignal<bool> {
    fn erased(subject: Memo<usize>) -> RwSignal<bool> {
        let settled = RwSignal::new(false);
        effect_with_last(move |timer: Option<Option<TimeoutHandle>>| {
            subject.track();
            if let Some(timer) = timer.flatten() {
                timer.clear();
            }
            settled.set(false);
            set_timeout_with_handle(move || settled.set(true), SETTLE).ok()
        });
        settled
    }
    erased(Memo::new(move |_| subject()))
}

/// Builds the view anew for each account, so that what one person typed or ticked is not there for the next.
pub fn per_account<V: IntoAny>(view: impl Make<V>) -> AnyView {
    let account = use_account();
    keyed(
        move || vec![account.get().map(|key| key.to_hex()).unwrap_or_default()],
        move |_| view().into_any(),
    )
}

pub fn cancel_button(target: EventId) -> AnyView {
    let attempts = &use_decisions().attempts;
    let cancel = move |event| {
        if is_first_click(&event) {
            attempts.cancel(&target)
        }
    };
    view! {
        <button data-action="cancel" on:click=cancel>
            "Cancel"
        </button>
    }
}

/// What has become of this browser's answer to `target`, with Cancel while the signer is asked.
pub fn progress_note(target: EventId, progress: &Progress) -> Option<AnyView> {
    let cancel = (*progress == Progress::Signing).then(|| cancel_button(target));
    let tone = if progress.is_busy() { "busy" } else { "danger" };
    Some(note(
        tone,
        view! {
            <span>{safe(&progress.message()?)}</span>
            {cancel}
        },
    ))
}
