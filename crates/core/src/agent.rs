//! Builders for what an agent publishes, and the gate that it waits behind.
//!
//! Content is passed as JSON text, so that numbers keep their digits. Each builder gives a [`Draft`]: add
//! tags with [`Draft::tag`], sign it with [`Draft::sign`], and send `["EVENT", <event.raw>]` to a relay.
//!
//! ```
//! use countersign_core::{Keys, agent};
//!
//! let keys = Keys::parse(&"01".repeat(32))?;
//! let request = agent::request("deploy-42", "Ship 2.1?", r#"{"service":"api"}"#, "Checks pass", 1_790_000_000)?
//!     .tag(&["priority", "high"])
//!     .sign(&keys);
//! assert_eq!(agent::problem(&request, 1_790_000_000), None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt;

use crate::fold::Fold;
use crate::json::Json;
use crate::protocol::kind;
use crate::settings::{Trust, Trusted};
use crate::{Draft, Event, EventId, PublicKey, Seconds};

pub use crate::fold::Resolution;
#[doc(hidden)]
pub use crate::gate::GateState;
pub use crate::gate::{Gate, Outcome};

/// Text that should be JSON is not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotJson(String);

impl fmt::Display for NotJson {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "not valid JSON: {}", self.0)
    }
}

impl std::error::Error for NotJson {}

/// Asks for a decision. Publishing the same `case` again replaces the request, and needs a new decision.
pub fn request(
    case: &str,
    title: &str,
    fields: &str,
    reasoning: &str,
    now: Seconds,
) -> Result<Draft, NotJson> {
    let fields = Json::parse_file(fields).map_err(|error| NotJson(error.to_string()))?;
    let content = Json::object([
        ("fields", fields),
        ("reasoning", reasoning.into()),
        ("context_url", Json::Null),
    ]);
    Ok(Draft::new(kind::REQUEST, now, content)
        .tag(&["d", case])
        .tag(&["title", title]))
}

/// Takes a request back.
pub fn withdrawal(request: EventId, now: Seconds) -> Draft {
    Draft::new(kind::DELETION, now, "")
        .tag(&["e", &request.to_hex()])
        .tag(&["k", &kind::REQUEST.to_string()])
}

/// Declares a panel.
pub fn definition(panel: &str, json: &str, now: Seconds) -> Draft {
    Draft::new(kind::DEFINITION, now, json).tag(&["d", panel])
}

/// Sets a panel's whole state.
pub fn snapshot(panel: &str, json: &str, now: Seconds) -> Draft {
    Draft::new(kind::SNAPSHOT, now, json).tag(&["d", panel])
}

/// Changes some keys of a panel's state.
///
/// Most relays keep only the last diff. So include every key changed since the snapshot, and date each diff
/// later than the one before.
pub fn diff(panel: &str, json: &str, now: Seconds) -> Draft {
    Draft::new(kind::DIFF, now, json).tag(&["d", panel])
}

/// Removes a panel and its state.
pub fn retirement(panel: &str, now: Seconds) -> Draft {
    Draft::new(kind::RETIREMENT, now, "").tag(&["d", panel])
}

/// Reports that `agent` has `started`, `stopped` or `crashed`. The agent signs it, or its proven owner does.
pub fn report(
    what: &str,
    agent: &PublicKey,
    owner: &PublicKey,
    channel: &str,
    now: Seconds,
) -> Draft {
    let agent = agent.to_hex();
    let owner = owner.to_hex();
    let content = Json::object([
        ("type", what.into()),
        ("agent", agent.as_str().into()),
        ("actor", owner.as_str().into()),
    ]);
    Draft::new(kind::LIFECYCLE, now, content)
        .tag(&["h", channel])
        .tag(&["p", &owner])
        .tag(&["agent", &agent])
}

/// Shows that the agent is still running, as a report's `heartbeat_secs` promises. Relays pass it on, and do not keep it.
pub fn sign_of_life(now: Seconds) -> Draft {
    Draft::new(kind::SIGN_OF_LIFE, now, "")
}

/// Gives the signer a name.
pub fn profile(name: &str, now: Seconds) -> Draft {
    Draft::new(kind::PROFILE, now, Json::object([("name", name.into())]))
}

/// The problem that the page would list for this event even if it trusted the author, in the page's words.
pub fn problem(event: &Event, now: Seconds) -> Option<String> {
    let mut agents = vec![event.author];
    let mut owners = Vec::new();
    // A report may be about another agent. Its signer is taken for that agent's owner.
    if let Some(subject) = event.tag("agent").and_then(crate::keys::from_hex) {
        agents.push(subject);
        owners.push((subject, event.author));
    }
    let trust = Trust {
        owners,
        ..Trust::new(Trusted::Relay, Trusted::Keys(agents))
    };
    let mut fold = Fold::new(trust, now);
    fold.apply_trusted(event.clone());
    let problems = fold.problems_but_missing_panels();
    problems.first().map(|problem| problem.message())
}
