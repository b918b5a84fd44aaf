//! Which versions of the team the server takes. It never takes a second branch, or one that rewrites the past.

use std::collections::HashSet;
use std::sync::Arc;

use countersign_core::fold::MAX_LEAD;
use countersign_core::json::Json;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::kind;
use countersign_core::team::{Chain, Role, TeamError, Version};
use countersign_core::{Event, EventId, Seconds};

use crate::admission::{Refusal, check_clock};
use crate::authority::Authority;
use crate::filter::Filter;
use crate::store::Tables;

impl From<TeamError> for Refusal {
    fn from(cause: TeamError) -> Self {
        Self::Invalid(cause.to_string())
    }
}

/// The team's stored versions, put in order from a pin.
pub fn load(tables: &Tables, pin: EventId) -> rusqlite::Result<Chain> {
    let mut chain = Chain::new(pin);
    for event in tables.events(&Filter::kinds(&[kind::TEAM]))?.iter().rev() {
        if let Ok(version) = Version::read(event) {
            chain.insert(Arc::new(version));
        }
    }
    Ok(chain)
}

/// Gives who has the say once this version is stored. With `has_setup_link`, its signer need not be known.
pub fn admit(
    tables: &Tables,
    before: &Authority,
    event: &Event,
    has_setup_link: bool,
    now: Seconds,
) -> Result<Authority, Refusal> {
    let is_proved_by_pin = before
        .chain
        .as_ref()
        .is_some_and(|chain| chain.missing() == Some(event.id));
    if !(is_proved_by_pin || has_setup_link || before.is_at_least(Role::Owner, &event.author)) {
        return Err(Refusal::NotATeamOwner);
    }
    // It may have to be dated after a decision that is itself ahead.
    check_clock(event, 2 * MAX_LEAD, now)?;
    let version = Arc::new(Version::read(event)?);
    let mut chain = match before.chain.as_deref() {
        Some(chain) => chain.clone(),
        None => load(tables, version.id)?,
    };
    chain.insert(version.clone());
    let after = before.with_chain(chain);
    if is_proved_by_pin {
        return Ok(after);
    }
    check_place(before, &after, &version)?;
    check_requests(tables, before, &after, &version, now)?;
    Ok(if awaits_second(before, &version) {
        before.clone()
    } else {
        after
    })
}

/// It must follow the newest version, or where there is no team yet, be a first one or follow a first one.
fn check_place(before: &Authority, after: &Authority, version: &Version) -> Result<(), Refusal> {
    match before.chain.as_ref().and_then(|chain| chain.newest()) {
        Some(newest) if version.previous() == Some(newest.id) => {
            Ok(version.check_after(Some(newest))?)
        }
        None if version.link.is_none() => Ok(version.check_after(None)?),
        None if after.team().is_some() => Ok(()),
        _ => Err(Refusal::NotAfterNewest),
    }
}

/// A first version that holds former admins is there for their past decisions, and must give them no say today. It is
/// stored, and the team takes over only with the second.
fn awaits_second(before: &Authority, version: &Version) -> bool {
    let keys = version.team.keys_of(Role::Viewer);
    version.link.is_none() && keys.iter().any(|key| before.trust.is_former_admin(key))
}

fn check_requests(
    tables: &Tables,
    before: &Authority,
    after: &Authority,
    version: &Version,
    now: Seconds,
) -> Result<(), Refusal> {
    let since = if before.chain.is_some() {
        version.created_at
    } else {
        0
    };
    let mut requests = touched(tables, version, since)?;
    requests.extend(tables.open_requests(now)?);
    for id in requests {
        let mut folds = [before.fold(now), after.fold(now)];
        for fold in &mut folds {
            tables.load_with_newest(fold, id)?;
        }
        if let Some(harm) = folds[0].harm_by_version(&folds[1], &id) {
            return Err(Refusal::Harmful(harm));
        }
    }
    Ok(())
}

/// The requests whose resolution a version can change: those that it lists, and those asked or answered `since`.
pub fn touched(
    tables: &Tables,
    version: &Version,
    since: Seconds,
) -> rusqlite::Result<HashSet<EventId>> {
    let mut requests: HashSet<EventId> = version.open.iter().copied().collect();
    let recent = Filter {
        since: Some(since),
        ..Filter::kinds(&[kind::REQUEST, kind::DECISION])
    };
    for position in tables.positions(&[recent])? {
        match tables.event_at(position)? {
            Some(request) if request.kind == kind::REQUEST => requests.extend([request.id]),
            Some(answer) => requests
                .extend(Decision::read(&answer, &Json::Null).map(|decision| decision.target)),
            None => {}
        }
    }
    Ok(requests)
}
