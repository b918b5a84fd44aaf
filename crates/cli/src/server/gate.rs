//! Who may publish what. The page's `"agents": "relay"` rests on this.

use countersign_core::json::Json;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::lifecycle::Report;
use countersign_core::protocol::{self, kind};
use countersign_core::registry::Role;
use countersign_core::{Event, PublicKey, Seconds};

use super::ledger::Ledger;

const NOT_REGISTERED: &str = "blocked: pubkey not in agent registry";

/// Judges a genuine event. A refusal is the message for its `OK`.
pub fn admit(ledger: &mut Ledger, event: &Event, now: Seconds) -> Result<(), String> {
    if let Some(cause) = protocol::past_limit(event, now) {
        return Err(format!("invalid: {cause}"));
    }
    if let Err(protocol::Unusable::PastLimit(cause)) = protocol::content(event, now) {
        return Err(format!("invalid: {cause}"));
    }
    match event.kind {
        kind::DECISION if !ledger.is_admin(&event.author) => {
            Err("blocked: admin-only governance action response".into())
        }
        kind::DECISION => admit_supersession(ledger, event),
        kind::DEFINITION..=kind::RETIREMENT => spend(ledger, &event.author, now),
        kind::LIFECYCLE => {
            let content = Json::parse(&event.content).unwrap_or_default();
            let agent = Report::read(event, &content).map_err(|cause| format!("invalid: {cause}"))?.agent;
            if event.author != agent && ledger.is_active(&agent) && !ledger.owns(&event.author, &agent) {
                return Err("blocked: the signer is neither the agent nor its proven owner".into());
            }
            spend(ledger, &agent, now)
        }
        kind::PROFILE | kind::DELETION if ledger.knows(&event.author) => Ok(()),
        kind::PROFILE | kind::DELETION => Err("blocked: this relay does not know that key".into()),
        _ => Err("blocked: this relay takes only governance events".into()),
    }
}

fn spend(ledger: &mut Ledger, agent: &PublicKey, now: Seconds) -> Result<(), String> {
    if !ledger.is_active(agent) {
        return Err(NOT_REGISTERED.into());
    }
    ledger.spend(agent, now).map_err(|wait| format!("rate-limited: this agent is over its limit; retry in {wait}s"))
}

/// The ledger has every decision, so a target that it lacks was never made here.
fn admit_supersession(ledger: &Ledger, event: &Event) -> Result<(), String> {
    if !event.tags.iter().any(|tag| {
        tag.first().is_some_and(|name| name == "e") && tag.get(3).is_some_and(|marker| marker == "supersedes")
    }) {
        return Ok(());
    }
    let is_allowed = |decision: Decision| {
        let request = ledger.fold().request(&decision.target)?;
        let (earlier, _) = ledger
            .fold()
            .verdict(request)
            .history
            .into_iter()
            .find(|(earlier, _)| Some(earlier.id) == decision.supersedes)?;
        (decision.has_reason && Role::may_supersede(&[], &decision.signer, &earlier.signer)).then_some(())
    };
    let decision = Json::parse(&event.content).ok().and_then(|content| Decision::read(event, &content).ok());
    decision.and_then(is_allowed).ok_or_else(|| "blocked: unauthorised supersession".into())
}
