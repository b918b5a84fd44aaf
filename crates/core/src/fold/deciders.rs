//! Whose decisions count on one request: the admins', or those of the version of the team that judges it.

use super::Fault;
use crate::PublicKey;
use crate::protocol::decision::Decision;
use crate::protocol::request::{Request, Requirement};
use crate::settings::Trust;
use crate::team::{Chain, Role, Team};

#[derive(Clone, Copy)]
pub(super) enum Deciders<'a> {
    Admins(&'a Trust),
    Team {
        chain: &'a Chain,
        /// The place in the chain of the version that judges.
        place: usize,
        /// A key counts only if it is still an approver's today.
        must_remain: bool,
    },
    /// That version is not held, so nothing decides the request.
    Unknown,
}

impl<'a> Deciders<'a> {
    pub fn of(request: &Request, trust: &'a Trust, chain: Option<&'a Chain>) -> Self {
        let Some(chain) = chain else {
            return Self::Admins(trust);
        };
        match chain.judge(request) {
            Some(place) => Self::Team {
                chain,
                place,
                must_remain: false,
            },
            None => Self::Unknown,
        }
    }

    /// The same, without the keys that are no approver's any more.
    pub fn remaining(mut self) -> Self {
        if let Self::Team { must_remain, .. } = &mut self {
            *must_remain = true;
        }
        self
    }

    pub fn team(self) -> Option<&'a Team> {
        match self {
            Self::Team { chain, place, .. } => Some(&chain.line()[place].team),
            _ => None,
        }
    }

    /// A version that lists a request as open after its deadline cannot make it approved in time.
    pub fn took_over_too_late(self, request: &Request) -> bool {
        let Self::Team { chain, place, .. } = self else {
            return false;
        };
        let version = &chain.line()[place];
        request.is_past_deadline(version.created_at) && version.open.contains(&request.id)
    }

    /// Why this decision's signer had no say on the request, if so.
    pub fn fault(self, request: &Request, decision: &Decision) -> Option<Fault> {
        let signer = &decision.signer;
        if self.is_same_person(signer, &request.case.author) {
            return Some(Fault::OwnRequest);
        }
        match self {
            Self::Unknown => Some(Fault::TeamUnknown),
            Self::Admins(trust) => (!trust.was_admin_at(signer, request.created_at))
                .then_some(Fault::AskedAfterSignerLeft),
            Self::Team {
                chain,
                place,
                must_remain,
            } => {
                let approves = |team: Option<&Team>| {
                    team.is_some_and(|team| team.is_at_least(Role::Approver, signer))
                };
                if !approves(self.team()) || (must_remain && !approves(chain.team())) {
                    return Some(Fault::NotAnApprover);
                }
                let counts_from = chain.line()[place].created_at;
                let had_left = !chain.could_decide_at(signer, decision.created_at.max(counts_from));
                had_left.then_some(Fault::SignedAfterLeaving)
            }
        }
    }

    /// Whether someone who has a say counts toward this requirement. Without a team, nobody is in a group.
    pub fn is_in_group(self, key: &PublicKey, requirement: &Requirement) -> bool {
        let Some(group) = &requirement.group else {
            return true;
        };
        self.team()
            .and_then(|team| team.person(key))
            .is_some_and(|person| person.approves_for(Some(group)))
    }

    /// Without a team, each key is a person.
    pub fn is_same_person(self, a: &PublicKey, b: &PublicKey) -> bool {
        let holder = || self.team()?.person(a);
        a == b || holder().is_some_and(|person| person.has_key(b))
    }

    /// A person may supersede their own decision, and an owner an approver's.
    pub fn may_supersede(self, later: &PublicKey, earlier: &PublicKey) -> bool {
        let is_owner = |key| {
            self.team()
                .is_some_and(|team| team.is_at_least(Role::Owner, key))
        };
        self.is_same_person(later, earlier) || (is_owner(later) && !is_owner(earlier))
    }
}
