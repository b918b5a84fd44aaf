//! Work that a click starts, and that may fail.

use futures::future::LocalBoxFuture;
use leptos::task::spawn_local;

use super::{live, note, safe};
use crate::prelude::*;

#[derive(Clone, Copy, Default)]
pub struct Task {
    is_running: RwSignal<bool>,
    failure: RwSignal<Option<String>>,
}

impl Task {
    /// Does nothing while the last work is still running.
    pub fn run(self, work: impl Future<Output = Result<(), String>> + 'static) {
        self.run_boxed(Box::pin(work));
    }

    fn run_boxed(self, work: LocalBoxFuture<'static, Result<(), String>>) {
        if self.is_running.get_untracked() {
            return;
        }
        self.is_running.set(true);
        self.failure.set(None);
        spawn_local(async move {
            self.failure.set(work.await.err());
            self.is_running.set(false);
        });
    }

    /// Says that it is running, or why it failed.
    pub fn status(self) -> AnyView {
        let status = move || match self.failure.get() {
            Some(cause) => note("danger", safe(&cause)),
            None if self.is_running.get() => note("busy", "Working…"),
            None => ().into_any(),
        };
        view! {
            <div class="status" role="alert">
                {live(status)}
            </div>
        }
    }
}
