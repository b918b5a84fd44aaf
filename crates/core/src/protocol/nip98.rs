//! NIP-98: an event that authorizes one HTTP call.

use super::kind;
use crate::event::sha256;
use crate::{Draft, Event, Seconds};

/// How far from the server's clock the event may be dated.
pub const WINDOW: Seconds = 60;

pub struct Call<'a> {
    pub method: &'a str,
    /// The exact address, with its query.
    pub url: &'a str,
    pub body: &'a str,
}

impl Call<'_> {
    /// A server takes each event id once, so two like calls in one second need different nonces.
    pub fn draft(&self, nonce: &str, now: Seconds) -> Draft {
        let draft = Draft::new(kind::HTTP_AUTH, now, "")
            .tag(&["u", self.url])
            .tag(&["method", self.method]);
        let draft = if self.body.is_empty() {
            draft
        } else {
            draft.tag(&["payload", &self.payload()])
        };
        draft.tag(&["nonce", nonce])
    }

    /// Why the event does not authorize this call. Replays are the server's to track.
    pub fn refusal(&self, event: &Event, now: Seconds) -> Option<String> {
        let payload_fits = event
            .tag("payload")
            .map_or(self.body.is_empty(), |hash| hash == self.payload());
        [
            (
                event.kind == kind::HTTP_AUTH,
                format!("its kind must be {}", kind::HTTP_AUTH),
            ),
            (
                event.created_at.abs_diff(now) <= WINDOW,
                format!("it must be dated within {WINDOW} s of the server's clock"),
            ),
            (
                event.tag("u") == Some(self.url),
                format!("its u tag must be {}", self.url),
            ),
            (
                event.tag("method") == Some(self.method),
                format!("its method tag must be {}", self.method),
            ),
            (
                payload_fits,
                "its payload tag must be the SHA-256 of the body".into(),
            ),
            (event.is_genuine(), "its id or signature is wrong".into()),
        ]
        .into_iter()
        .find_map(|(holds, cause)| (!holds).then_some(cause))
    }

    fn payload(&self) -> String {
        faster_hex::hex_string(&sha256(self.body))
    }
}
