//! Who may publish what. The page's `"agents": "relay"` rests on this.

use std::fmt;

use countersign_core::fold::{Harm, MAX_LEAD, Objection, Place, Signing};
use countersign_core::json::Json;
use countersign_core::protocol::attachment::Part;
use countersign_core::protocol::decision::{Decision, Press};
use countersign_core::protocol::kind::SignedBy;
use countersign_core::protocol::lifecycle::Report;
use countersign_core::protocol::request::Request;
use countersign_core::protocol::result::{self, RunReport};
use countersign_core::protocol::{self, Address, Unusable, kind};
use countersign_core::relay::MAX_FRAME_BYTES;
use countersign_core::team::Role;
use countersign_core::{Event, PublicKey, Seconds, keys};

use crate::authority::Authority;
use crate::meter::Charge;
use crate::store::{DEFAULT_RATE, Registration, Tables};

/// The page must be able to read the frame that carries an event.
const MAX_EVENT_BYTES: usize = MAX_FRAME_BYTES - 1024;

/// Why an event is not taken. It displays as the message of the `OK`, with a prefix from NIP-01.
#[derive(Clone, Debug)]
pub enum Refusal {
    Invalid(String),
    Protected,
    OtherKind,
    UnknownKey,
    NotAnAgent,
    NotAnAdmin,
    NotTheOwner,
    NotAnApprover,
    NotATeamOwner,
    NotAfterNewest,
    Harmful(Harm),
    /// With the seconds by which it is ahead, and the most that it may be.
    Ahead(Seconds, Seconds),
    JudgedByOldTeam,
    AlreadyDecided,
    AlreadyUsed,
    NotTheAuthor,
    NoRightToSupersede,
    /// Any other objection that the page would have raised, in the page's words.
    NotPermitted(String),
    /// With the seconds to wait.
    RateLimited(Seconds),
    /// With SQLite's words.
    NotStored(String),
}

impl Refusal {
    pub fn prefix(&self) -> &'static str {
        match self {
            Self::Invalid(_) | Self::Ahead(..) => "invalid",
            Self::RateLimited(_) => "rate-limited",
            Self::NotStored(_) => "error",
            _ => "blocked",
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.prefix())?;
        match self {
            Self::Invalid(cause) | Self::NotPermitted(cause) => f.write_str(cause),
            Self::Protected => f.write_str("this relay takes no protected events (NIP-70)"),
            Self::OtherKind => f.write_str("this relay takes only governance events"),
            Self::UnknownKey => f.write_str("this relay does not know that key"),
            Self::NotAnAgent => f.write_str("pubkey not in agent registry"),
            Self::NotAnAdmin => f.write_str("admin-only governance action response"),
            Self::NotTheOwner => {
                f.write_str("the signer is neither the agent nor its proven owner")
            }
            Self::NotAnApprover => f.write_str("the signer is not an approver in the team"),
            Self::NotATeamOwner => f.write_str("only an owner can change the team"),
            Self::NotAfterNewest => f.write_str("it does not follow the team's newest version"),
            Self::Harmful(Harm::ChangesClosed) => f.write_str("it would change how a closed request was decided"),
            Self::Harmful(Harm::LeavesOpen) => f.write_str("it leaves an open request to an older version of the team"),
            Self::Ahead(lead, allowed) => {
                write!(f, "it is dated {lead} s ahead of the server's clock, and the limit is {allowed} s. Check the clock")
            }
            Self::JudgedByOldTeam => f.write_str(
                "the team's newest version would not judge it. It names an unknown version, or is dated before the newest: check the clock",
            ),
            Self::AlreadyDecided => f.write_str("already decided"),
            Self::AlreadyUsed => f.write_str(result::ALREADY_USED),
            Self::NotTheAuthor => f.write_str("only a request's author can report its result"),
            Self::NoRightToSupersede => f.write_str("unauthorised supersession"),
            Self::RateLimited(seconds) => {
                write!(f, "this agent is over its limit; retry in {seconds}s")
            }
            Self::NotStored(error) => write!(
                f,
                "the server could not write to its disk, which may be full ({error})"
            ),
        }
    }
}

impl From<rusqlite::Error> for Refusal {
    fn from(error: rusqlite::Error) -> Self {
        Self::NotStored(error.to_string())
    }
}

/// An event that has passed all that can be judged from it alone. That takes no lock, so events are checked side by side.
pub struct WellFormed(Event);

impl WellFormed {
    pub fn check(event: Event, now: Seconds) -> Result<Self, Refusal> {
        let event = event.without_padding();
        check_form(&event, now).map(|()| Self(event))
    }

    pub fn event(&self) -> &Event {
        &self.0
    }
}

fn check_form(event: &Event, now: Seconds) -> Result<(), Refusal> {
    if !event.is_genuine() {
        return Err(Refusal::Invalid("bad id or signature".into()));
    }
    if let Err(Unusable::PastLimit(cause)) = protocol::content(event, now) {
        return Err(Refusal::Invalid(cause.to_string()));
    }
    if event.raw.len() > MAX_EVENT_BYTES {
        return Err(Refusal::Invalid(format!(
            "It has {} bytes, and the limit is {MAX_EVENT_BYTES}.",
            event.raw.len()
        )));
    }
    if event.tags_named("-").next().is_some() {
        return Err(Refusal::Protected);
    }
    Ok(())
}

pub fn check_clock(event: &Event, allowed_lead: Seconds, now: Seconds) -> Result<(), Refusal> {
    match event.created_at.saturating_sub(now) {
        lead if lead > allowed_lead => Err(Refusal::Ahead(lead, allowed_lead)),
        _ => Ok(()),
    }
}

/// Whether the author may publish this now, and what it costs. `versions.rs` judges the team's versions.
pub fn check_right(
    tables: &Tables,
    authority: &Authority,
    event: &Event,
    now: Seconds,
) -> Result<Option<Charge>, Refusal> {
    let charge_to =
        |agent: Registration| Charge::new(event, agent.pubkey, agent.rate_limit_per_min);
    let charge_to_person = || Charge::new(event, event.author, DEFAULT_RATE);
    let active = |key: &PublicKey| tables.active_agent(key)?.ok_or(Refusal::NotAnAgent);
    match kind::signed_by(event.kind).ok_or(Refusal::OtherKind)? {
        SignedBy::Admin if !authority.is_at_least(Role::Approver, &event.author) => {
            Err(match authority.chain {
                Some(_) => Refusal::NotAnApprover,
                None => Refusal::NotAnAdmin,
            })
        }
        SignedBy::Admin => {
            if event.kind == kind::DECISION {
                check_decision(tables, authority, event, now)?;
            }
            Ok(charge_to_person())
        }
        // However low an agent's rate is, it must not be called silent for it.
        SignedBy::Agent if event.kind == kind::SIGN_OF_LIFE => {
            active(&event.author)?;
            Ok(charge_to_person())
        }
        SignedBy::Agent => {
            let agent = active(&event.author)?;
            match event.kind {
                kind::REQUEST => check_request(authority, event, now)?,
                kind::RESULT => check_result(tables, authority, event, now)?,
                kind::PART if Part::read(event).is_none() => {
                    return Err(Refusal::Invalid(Part::NEEDS.into()));
                }
                _ => {}
            }
            Ok(charge_to(agent))
        }
        SignedBy::AgentOrOwner => {
            let content = Json::parse(&event.content).unwrap_or_default();
            let report = Report::read(event, &content)
                .map_err(|error| Refusal::Invalid(error.to_string()))?;
            let agent = active(&report.agent)?;
            if event.author != agent.pubkey
                && !agents_of(tables, authority, &event.author)?.contains(&agent.pubkey)
            {
                return Err(Refusal::NotTheOwner);
            }
            Ok(charge_to(agent))
        }
        SignedBy::AnyoneKnown => match tables.active_agent(&event.author)? {
            Some(agent) => Ok(charge_to(agent)),
            None if is_known(tables, authority, &event.author)? => Ok(charge_to_person()),
            None => Err(Refusal::UnknownKey),
        },
        SignedBy::TeamOwner | SignedBy::Relay => Err(Refusal::OtherKind),
    }
}

/// Whether a key is an admin, in the team, an active agent, or the proven owner of one.
pub fn is_known(tables: &Tables, authority: &Authority, key: &PublicKey) -> rusqlite::Result<bool> {
    Ok(authority.is_member(key)
        || tables.active_agent(key)?.is_some()
        || !agents_of(tables, authority, key)?.is_empty())
}

/// The active agents that a key owns, by attestation or by the settings.
fn agents_of(
    tables: &Tables,
    authority: &Authority,
    owner: &PublicKey,
) -> rusqlite::Result<Vec<PublicKey>> {
    let mut owned = Vec::new();
    for agent in tables
        .registrations()?
        .into_iter()
        .filter(|agent| agent.active)
    {
        if authority.trust.owners.contains(&(agent.pubkey, *owner))
            || tables.attests(owner, &agent.pubkey)?
        {
            owned.push(agent.pubkey);
        }
    }
    Ok(owned)
}

/// Otherwise an agent could date a request so that people who have left decide it, or rules that are gone.
fn check_request(authority: &Authority, event: &Event, now: Seconds) -> Result<(), Refusal> {
    let Some(chain) = &authority.chain else {
        return Ok(());
    };
    check_clock(event, MAX_LEAD, now)?;
    let request = Request::read(event, "", &Err(Unusable::NoObject), &[]);
    if chain.is_judged_as_today(&request) {
        Ok(())
    } else {
        Err(Refusal::JudgedByOldTeam)
    }
}

/// A run without approval is taken, so that it shows.
fn check_result(
    tables: &Tables,
    authority: &Authority,
    event: &Event,
    now: Seconds,
) -> Result<(), Refusal> {
    let content = Json::parse(&event.content).unwrap_or_default();
    let report = RunReport::read(event, &content)
        .ok_or_else(|| Refusal::Invalid(RunReport::NEEDS.into()))?;
    if tables
        .request_event(report.request)?
        .is_some_and(|request| request.author != event.author)
    {
        return Err(Refusal::NotTheAuthor);
    }
    let mut fold = authority.fold(now);
    tables.load_answers(&mut fold, report.request)?;
    if fold.is_second_start(&report) {
        return Err(Refusal::AlreadyUsed);
    }
    Ok(())
}

/// Loads what the page would know of the request or the panel, and asks what the page would ask.
fn check_decision(
    tables: &Tables,
    authority: &Authority,
    event: &Event,
    now: Seconds,
) -> Result<(), Refusal> {
    if authority.chain.is_some() {
        check_clock(event, MAX_LEAD, now)?;
    }
    let content =
        protocol::content(event, now).map_err(|unusable| Refusal::Invalid(unusable.to_string()))?;
    let decision =
        Decision::read(event, &content).map_err(|error| Refusal::Invalid(error.to_string()))?;
    let d = event
        .d()
        .ok_or_else(|| Refusal::Invalid(protocol::MISSING_D.into()))?;
    let signing = Signing::by(event.author, Place::Server);
    let mut fold = authority.fold(now);

    let permission = if let Some(request) = tables.load_with_newest(&mut fold, decision.target)? {
        tables.load_agent(&mut fold, request.case.author)?;
        if let Some(panel) = &request.panel {
            tables.load_panels(&mut fold, panel.author)?;
        }
        fold.may_decide(&request, &decision.proposal(), &signing)
    } else {
        let agent = event
            .tag("p")
            .and_then(keys::from_hex)
            .unwrap_or(PublicKey::from_byte_array([0; 32]));
        let address = Address::new(agent, d);
        tables.load_agent(&mut fold, agent)?;
        if Press::may_be(&content) && fold.has_heard_of_panel(&address) {
            tables.load_replaced_definition(&mut fold, decision.target)?;
            fold.may_press(&address, decision.target, &signing)
        } else {
            // A page sends a decision to all its relays, though the agent may have published to only one.
            let request = fold.suppose_request(decision.target, address);
            tables.load_answers(&mut fold, decision.target)?;
            fold.may_decide(&request, &decision.proposal(), &signing)
        }
    };
    permission.map_err(|objection| match objection {
        Objection::AlreadyDecided(_) => Refusal::AlreadyDecided,
        Objection::NoRightToSupersede => Refusal::NoRightToSupersede,
        other => Refusal::NotPermitted(fold.explain(&other)),
    })
}
