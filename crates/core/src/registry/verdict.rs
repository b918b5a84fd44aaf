//! Which of the decisions on one request stands.
//!
//! The first closing decision stands, unless it is superseded. Relays delete what is superseded, so a
//! superseding decision must often be judged without its target.

use std::sync::Arc;

use crate::protocol::decision::{Action, Decision};
use crate::protocol::request::Request;
use crate::protocol::words;
use crate::{PublicKey, keys};

words!(
    /// The greater role outranks the lesser.
    Role { Reviewer = "reviewer", Moderator = "moderator", Admin = "admin", Owner = "owner" }
);

impl Role {
    pub fn may_supersede(roles: &[(PublicKey, Role)], signer: &PublicKey, earlier_signer: &PublicKey) -> bool {
        let role = |key| roles.iter().filter(|(holder, _)| holder == key).map(|(_, role)| *role).max();
        signer == earlier_signer
            || role(signer).zip(role(earlier_signer)).is_some_and(|(later, earlier)| later > earlier)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    Stands,
    Superseded,
    /// It differs from the one that stands, and the agent may have acted on either.
    Conflicts,
    Agrees,
    /// It closes nothing: a delegation, or a word such as `defer`.
    Remark,
    Faulty(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub standing: Option<Arc<Decision>>,
    /// Earliest first.
    pub history: Vec<(Arc<Decision>, Mark)>,
}

/// A decision and those that supersede it in turn. Its last link speaks for it.
struct Chain<'a> {
    head: &'a Arc<Decision>,
    first_closing: &'a Arc<Decision>,
    lost_its_target: bool,
}

impl Verdict {
    /// `decisions` come earliest first.
    pub(super) fn reach(request: &Request, decisions: &[Arc<Decision>], roles: &[(PublicKey, Role)]) -> Self {
        let faults: Vec<_> = decisions.iter().map(|decision| fault(request, decision, decisions, roles)).collect();
        let sound: Vec<_> =
            decisions.iter().zip(&faults).filter(|(_, fault)| fault.is_none()).map(|(sound, _)| sound).collect();
        let chains = closing_chains(&sound);
        let standing = standing(&chains);
        let mark = |decision: &Arc<Decision>| {
            let speaks = chains.iter().any(|chain| chain.head.id == decision.id);
            match standing {
                Some(chain) if chain.head.id == decision.id => Mark::Stands,
                _ if sound.iter().any(|later| later.supersedes == Some(decision.id)) => Mark::Superseded,
                _ if !decision.closes() => Mark::Remark,
                Some(chain) if speaks && !(chain.lost_its_target && chain.head.signer == decision.signer) => {
                    if says_the_same(chain.head, decision) {
                        Mark::Agrees
                    } else {
                        Mark::Conflicts
                    }
                }
                _ => Mark::Superseded,
            }
        };
        let history = decisions
            .iter()
            .zip(faults)
            .map(|(held, fault)| (held.clone(), fault.map_or_else(|| mark(held), Mark::Faulty)));
        Self { history: history.collect(), standing: standing.map(|chain| chain.head.clone()) }
    }

    /// The person whom the newest delegation names.
    pub fn delegate(&self) -> Option<PublicKey> {
        let mut remarks = self.history.iter().rev().filter(|(_, mark)| *mark == Mark::Remark);
        let (delegation, _) = remarks.find(|(decision, _)| decision.action == Some(Action::Delegate))?;
        keys::from_hex(&delegation.statement().argument?)
    }

    pub fn has_conflict(&self) -> bool {
        self.history.iter().any(|(_, mark)| *mark == Mark::Conflicts)
    }
}

fn says_the_same(a: &Decision, b: &Decision) -> bool {
    a.action == b.action && a.statement().argument == b.statement().argument
}

fn fault(request: &Request, decision: &Decision, all: &[Arc<Decision>], roles: &[(PublicKey, Role)]) -> Option<String> {
    if decision.signer == request.case.author {
        return Some("Nobody decides their own request.".into());
    }
    if let Some(action) = decision.action.filter(|_| decision.lacks_argument) {
        return Some(format!("To {}, its content needs `{}`.", action.word(), action.extra_keys()[0]));
    }
    let target = decision.supersedes?;
    if !decision.has_reason {
        return Some("A superseding decision needs a reason.".into());
    }
    let earlier = all.iter().find(|earlier| earlier.id == target)?;
    (!Role::may_supersede(roles, &decision.signer, &earlier.signer))
        .then(|| "Only the same signer, or one with a higher role, may supersede a decision.".into())
}

fn closing_chains<'a>(sound: &[&'a Arc<Decision>]) -> Vec<Chain<'a>> {
    let roots = sound.iter().filter(|root| !sound.iter().any(|earlier| root.supersedes == Some(earlier.id)));
    roots
        .filter_map(|&root| {
            let next =
                |link: &&Arc<Decision>| sound.iter().rev().find(|later| later.supersedes == Some(link.id)).copied();
            let links = || std::iter::successors(Some(root), next);
            let head = links().last().filter(|head| head.closes())?;
            Some(Chain {
                head,
                first_closing: links().find(|link| link.closes())?,
                lost_its_target: root.supersedes.is_some(),
            })
        })
        .collect()
}

fn standing<'a, 'b>(chains: &'b [Chain<'a>]) -> Option<&'b Chain<'a>> {
    let first = chains.iter().filter(|chain| !chain.lost_its_target).min_by_key(|chain| chain.first_closing.order());
    let mut have_stood: Vec<&Chain> = first.into_iter().collect();
    for chain in chains.iter().filter(|chain| chain.lost_its_target) {
        let others_refusal = |earlier: &&Chain| !earlier.head.approves() && earlier.head.signer != chain.head.signer;
        if !(chain.head.approves() && have_stood.iter().any(others_refusal)) {
            have_stood.push(chain);
        }
    }
    have_stood.pop()
}
