//! Who a request is waiting for.

use super::deciders::Deciders;
use super::{Count, Fold, RequestState, Tally};
use crate::edits::Edits;
use crate::protocol::request::{Request, Requirement};
use crate::settings::Trusted;
use crate::team::Role;
use crate::{EventId, PublicKey};

impl Fold {
    /// The tally that is met, or else the closest. Before any approval, what the request needs as it was asked.
    pub fn tally(&self, request: &Request) -> Tally {
        let closest = self.verdict(request).tallies.into_iter().next();
        closest.unwrap_or_else(|| self.tally_with(request, Edits::default()))
    }

    /// What the request would need with these edits, counting nobody.
    pub fn tally_with(&self, request: &Request, edits: Edits) -> Tally {
        Tally::new(request, edits, self.cases.deciders_of(request))
    }

    /// Those who could still add to a count, by one key each. Nothing where the relay says who is an admin.
    pub fn awaited(&self, request: &Request, count: &Count) -> Option<Vec<PublicKey>> {
        let deciders = self.cases.deciders_of(request);
        let candidates = match deciders {
            Deciders::Unknown => return None,
            Deciders::Admins(_)
                if self.trust.admins == Trusted::Relay && count.requirement.group.is_none() =>
            {
                return None;
            }
            Deciders::Admins(_) => self.trust.admins.listed().to_vec(),
            Deciders::Team { .. } => self.people(),
        };
        let can_add =
            |key: &PublicKey| self.can_be_delegate(request, key) && count.would_add(key, deciders);
        Some(candidates.into_iter().filter(can_add).collect())
    }

    /// The first requirement for which there are too few people.
    pub fn unmeetable(&self, request: &Request, tally: &Tally) -> Option<Requirement> {
        let is_short = |count: &&Count| {
            self.awaited(request, count)
                .is_some_and(|people| people.len() < count.lacks())
        };
        let count = tally.counts.iter().find(is_short)?;
        Some(count.requirement.clone())
    }

    /// Whether this person can move a request forward. One that nobody can approve needs anyone, to reject it.
    pub fn needs(&self, request: &Request, person: &PublicKey) -> bool {
        let deciders = self.cases.deciders_of(request);
        if !self.can_be_delegate(request, person) {
            return matches!(deciders, Deciders::Unknown);
        }
        let verdict = self.verdict(request);
        let is_delegate = verdict
            .delegate()
            .is_some_and(|delegate| deciders.is_same_person(&delegate, person));
        let has_approved = self.own_approval(request, person).is_some();
        let mut tallies = verdict.tallies;
        // Whatever others have changed, this person may still approve what was asked.
        if tallies.is_empty()
            || (!has_approved && tallies.iter().all(|tally| !tally.edits.is_empty()))
        {
            tallies.push(self.tally_with(request, Edits::default()));
        }
        request.terms().bad_need.is_some()
            || (is_delegate && !has_approved)
            || tallies.iter().any(|tally| tally.awaits(person, deciders))
            || self.unmeetable(request, &tallies[0]).is_some()
    }

    /// The person for whom the inbox starts with only what needs them: an approver in a team.
    pub fn has_own_inbox(&self, person: &PublicKey) -> bool {
        self.chain().is_some() && self.is_at_least(Role::Approver, person)
    }

    /// This person's approval on a request that is still open.
    pub fn own_approval(&self, request: &Request, person: &PublicKey) -> Option<EventId> {
        let deciders = self.cases.deciders_of(request);
        let history = self.verdict(request).history;
        let own = history.iter().rfind(|each| {
            each.mark.is_in_force() && deciders.is_same_person(&each.decision.signer, person)
        })?;
        (!matches!(self.state(request), RequestState::Decided(_))).then_some(own.decision.id)
    }

    /// What to know before approving with these edits, if they bring a further rule in.
    pub fn warning_for(&self, request: &Request, edits: Edits) -> Option<String> {
        let as_asked = self.tally_with(request, Edits::default());
        let edited = self.tally_with(request, edits);
        let further = edited
            .counts
            .iter()
            .find(|count| !as_asked.counts.contains(count))?;
        let caveat = if edited.is_beyond_agent(request) {
            " This agent knows nothing of that, and may act on the first approval."
        } else {
            ""
        };
        Some(format!(
            "With these values it needs {}.{caveat}",
            further.requirement.in_words()
        ))
    }

    pub fn edits_of(&self, request: &Request, approval: &EventId) -> Option<Edits> {
        let approval = self
            .decisions_on(request)
            .iter()
            .find(|each| each.id == *approval)?;
        request.edits(approval.edits.as_deref())
    }

    /// Such as "1 of 2 from finance (Large refunds). Approved by Finance lead. Awaiting Controller."
    pub fn count_in_words(&self, request: &Request, count: &Count) -> String {
        let requirement = &count.requirement;
        let names = |keys: &[PublicKey]| {
            keys.iter()
                .map(|key| self.name(key).text)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut words = format!("{} of {}", count.fraction().0, requirement.in_words());
        if let Some(rule) = &requirement.rule {
            words += &format!(", by the rule “{rule}”");
        }
        if !count.approved_by.is_empty() {
            words += &format!(". Approved by {}", names(&count.approved_by));
        }
        let is_open = count.lacks() > 0 && self.state(request) == RequestState::Pending;
        if let Some(awaited) = self
            .awaited(request, count)
            .filter(|people| is_open && !people.is_empty())
        {
            let choice = if awaited.len() > count.lacks() {
                format!("{} of ", count.lacks())
            } else {
                String::new()
            };
            words += &format!(". Awaiting {choice}{}", names(&awaited));
        }
        words + "."
    }
}
