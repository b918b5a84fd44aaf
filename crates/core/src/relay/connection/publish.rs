//! Sending events. Each one ends in an [`Output::Published`], whatever the relay does.

use super::socket::Socket;
use super::{Connection, Output, Queued};
use crate::relay::frame::Reply;
use crate::relay::trouble::Trouble;
use crate::{Event, EventId, Millis};

const OK_TIMEOUT: Millis = 5000;

/// An event that was sent, and awaits the relay's `OK`.
pub(super) struct AwaitedOk {
    id: EventId,
    pub deadline: Millis,
}

impl Connection {
    pub fn publish(&mut self, event: &Event) {
        let id = event.id;
        if self.socket == Socket::Open {
            let frame = format!(r#"["EVENT",{}]"#, event.raw);
            self.queue.push_back(Queued::Event { id, frame });
        } else {
            self.outputs.push_back(try_later(id, "not connected"));
        }
    }

    pub(super) fn await_ok(&mut self, now: Millis, id: EventId) {
        // A notice from before the event cannot be about it.
        self.last_notice = None;
        let deadline = now + OK_TIMEOUT;
        self.awaited_oks.push(AwaitedOk { id, deadline });
    }

    pub(super) fn event_answered(&mut self, id: EventId, reply: Reply) {
        self.failures = 0;
        self.awaited_oks.retain(|awaited| awaited.id != id);
        self.outputs.push_back(Output::Published(id, reply));
    }

    pub(super) fn give_up_on_late_oks(&mut self, now: Millis) {
        let reason = self.last_notice.as_deref().unwrap_or("no answer");
        for late in self.awaited_oks.extract_if(.., |ok| ok.deadline <= now) {
            self.outputs.push_back(try_later(late.id, reason));
        }
    }

    /// The socket is gone, and with it all that was queued or awaited.
    pub(super) fn abandon_publishing(&mut self, cause: &Trouble) {
        let reason = cause.to_string();
        for queued in self.queue.drain(..) {
            if let Queued::Event { id, .. } = queued {
                self.outputs.push_back(try_later(id, &reason));
            }
        }
        for awaited in self.awaited_oks.drain(..) {
            self.outputs.push_back(try_later(awaited.id, &reason));
        }
    }
}

fn try_later(id: EventId, reason: &str) -> Output {
    Output::Published(id, Reply::Later(reason.to_owned()))
}
