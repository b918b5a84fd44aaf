//! The team in the fold: taking in its versions, saying who may do what, and drafting the next version.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Fold, GRACE, Problem, RequestState, Resolution, Verdict};
use crate::protocol::kind;
use crate::protocol::request::Request;
use crate::team::changes::{self, Change};
use crate::team::{self, Chain, Person, Role, Team, TeamError, Version};
use crate::verified::VerifiedEvent;
use crate::{Draft, Event, EventId, PublicKey, Seconds};

/// Our server takes no request or decision that is dated further ahead than this, once it has a team.
pub const MAX_LEAD: Seconds = 60;
/// How many decisions by strangers wait for a version that makes them approvers, once the team is known.
const MAX_UNPLACED: usize = 2000;
const MAX_UNREADABLE: usize = 100;

/// A page's clock may be this far from the server's when it lists the requests that have only just expired.
const CLOCK_SLACK: Seconds = 300;

/// What a version must not do to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    ChangesClosed,
    LeavesOpen,
}

/// What waits on the team's versions to be understood.
#[derive(Default)]
pub(super) struct Unplaced {
    /// Decisions whose signer no version so far makes an approver.
    decisions: HashMap<EventId, VerifiedEvent>,
    /// Versions that cannot be read, each with the root that it claims.
    unreadable: Vec<(EventId, Problem)>,
}

impl Fold {
    /// Starts from versions that have been checked already, in place of the settings' admins or pin.
    pub fn with_chain(mut self, chain: Arc<Chain>) -> Self {
        self.adopt(chain);
        self
    }

    /// The same, for a fold that may hold events already. They are judged again.
    pub fn adopt(&mut self, chain: Arc<Chain>) {
        self.trust = std::mem::take(&mut self.trust).pinned_to(chain.pin());
        self.cases.chain = Some(chain);
        self.cases.rejudge_from(0, self.now);
        self.note_team_changed();
    }

    /// Nothing without a pin.
    pub fn chain(&self) -> Option<&Arc<Chain>> {
        self.cases.chain.as_ref()
    }

    /// The team as it is today. Nothing without a pin, or while its versions are missing.
    pub fn team(&self) -> Option<&Team> {
        self.chain()?.team()
    }

    /// There is a pin, and it or a version before it is not held.
    pub fn lacks_team(&self) -> bool {
        self.chain().is_some() && self.team().is_none()
    }

    pub fn is_forked(&self) -> bool {
        self.chain().is_some_and(|chain| chain.is_forked())
    }

    /// Whose key this is, or was.
    pub fn person(&self, key: &PublicKey) -> Option<&Person> {
        self.chain()?.person(key)
    }

    pub fn is_same_person(&self, a: &PublicKey, b: &PublicKey) -> bool {
        let id = |key| self.person(key).map(|person| &person.id);
        a == b || (id(a).is_some() && id(a) == id(b))
    }

    /// Whether the key has this role today, or a greater one. An admin has them all.
    pub fn is_at_least(&self, role: Role, key: &PublicKey) -> bool {
        self.trust.admins.admits(key) || self.team().is_some_and(|team| team.is_at_least(role, key))
    }

    /// Whether the key's holder could once decide, and no longer can.
    pub fn has_left(&self, key: &PublicKey) -> bool {
        let was_approver = |chain: &Arc<Chain>| chain.has_ever_been(Role::Approver, key);
        let today = self
            .person(key)
            .zip(self.team())
            .and_then(|(person, team)| team.person_with_id(&person.id));
        let still_decides = today.is_some_and(|person| person.role >= Role::Approver);
        self.trust.is_former_admin(key)
            || (!still_decides && self.chain().is_some_and(was_approver))
    }

    /// It was approved, and is not without the keys that have left since. No gate opens for it any more.
    pub fn rests_on_leavers(&self, request: &Request) -> bool {
        let approved_edits = |verdict: Verdict| {
            let ruling = verdict
                .ruling
                .filter(|ruling| ruling.resolution == Resolution::Approved)?;
            Some(ruling.edits)
        };
        let approved = approved_edits(self.verdict(request));
        approved.is_some() && approved != approved_edits(self.cases.verdict_of_remaining(request))
    }

    /// The requests that a version signed now must list: those that can still be decided, and that it would judge otherwise.
    pub fn open_for(&self, team: &Team) -> Vec<EventId> {
        let is_covered = |request: &Request| {
            self.team() == Some(team)
                && self
                    .chain()
                    .is_some_and(|chain| chain.is_judged_as_today(request))
        };
        let open = self.pending().chain(self.just_expired());
        open.filter(|request| !is_covered(request))
            .map(|request| request.id)
            .collect()
    }

    /// A date after every decision that is held, so that a new version leaves every closed request as it is.
    pub fn date_for_version(&self) -> Seconds {
        let after_cases = self.cases.latest_date.min(self.now + MAX_LEAD) + 1;
        let newest = self.chain().and_then(|chain| chain.newest());
        after_cases
            .max(self.now)
            .max(newest.map_or(0, |version| version.created_at))
    }

    /// The next version to sign on the way to `team`. Nothing once that is the team, and it judges every open request.
    pub fn next_version(&self, team: &Team) -> Result<Option<Draft>, TeamError> {
        let open = self.open_for(team);
        if self.team() == Some(team) && open.is_empty() {
            return Ok(None);
        }
        let newest = self.chain().and_then(|chain| chain.newest());
        let link = newest.map(|version| version.link_to());
        Version::draft(team, link, &open, self.date_for_version()).map(Some)
    }

    /// What a new version would do wrong to one request. `after` holds the same events as this fold, and that version.
    pub fn harm_by_version(&self, after: &Self, id: &EventId) -> Option<Harm> {
        let request = self.request(id)?;
        let chain = after.chain()?;
        let closes_at = match self.state(request) {
            RequestState::Pending => Seconds::MAX,
            RequestState::Expired(deadline) => deadline + GRACE,
            _ => 0,
        };
        if closes_at.saturating_add(CLOCK_SLACK) <= self.now {
            let outcome = |fold: &Self| {
                fold.verdict(request)
                    .ruling
                    .map(|ruling| (ruling.resolution, ruling.edits))
            };
            let is_kept = outcome(self) == outcome(after);
            return (!is_kept).then_some(Harm::ChangesClosed);
        }
        let must_be_listed = self.now + CLOCK_SLACK < closes_at && !chain.newest()?.is_full;
        (must_be_listed && !chain.is_judged_as_today(request)).then_some(Harm::LeavesOpen)
    }

    /// What differs between two teams, with agents by name.
    pub fn changes_between(&self, before: Option<&Team>, after: &Team) -> Vec<Change> {
        changes::between(before, after, &|key| self.name(key).text)
    }

    /// The team of the admins who are known today, as a start for their founder to edit.
    pub fn team_of_admins(&self, founder: PublicKey, name: &str) -> Team {
        let mut team = Team::founded_by(self.as_owner(founder), name);
        for key in self.trust.admins.listed() {
            team = team.with(self.as_owner(*key));
        }
        team
    }

    /// The version that comes before `wanted` where admins have decided, so that their decisions keep their resolutions.
    /// Each past and present admin is a person, and all are owners, since no admin outranks another.
    /// `also` has the founder, and any admins whom the settings leave to the relay.
    pub fn team_before(&self, wanted: &Team, also: &[PublicKey]) -> Team {
        let mut team = Team {
            name: wanted.name.clone(),
            ..Team::default()
        };
        for key in also
            .iter()
            .chain(&self.trust.deciders())
            .chain(self.deciders())
        {
            team = team.with(self.as_owner(*key));
        }
        for person in &mut team.people {
            let key = person.devices[0].key;
            if let Some(later) = wanted.person(&key) {
                person.name.clone_from(&later.name);
                // A person's further keys were other admins until now.
                if later.keys().next() == Some(key) {
                    person.id.clone_from(&later.id);
                }
            }
        }
        team
    }

    fn as_owner(&self, key: PublicKey) -> Person {
        let device = team::Device {
            key,
            label: String::new(),
        };
        Person::new(&self.name(&key).text, Role::Owner, device)
    }

    pub(super) fn apply_version(&mut self, event: &Event) {
        if self.chain().is_none() {
            return;
        }
        self.changes.problems = true;
        let version = match Version::read(event) {
            Ok(version) => version,
            Err(cause) => return self.note_unreadable(event, &cause),
        };
        let chain = self.cases.chain.as_mut().map(Arc::make_mut);
        if let Some(changed_from) = chain.and_then(|chain| chain.insert(Arc::new(version))) {
            self.cases.rejudge_from(changed_from, self.now);
            self.note_team_changed();
        }
    }

    fn note_team_changed(&mut self) {
        self.changes.team = true;
        self.changes.names = true;
        self.changes.requests = true;
        self.changes.definitions = true;
        for (_, decision) in std::mem::take(&mut self.unplaced.decisions) {
            self.apply(&decision);
        }
    }

    fn note_unreadable(&mut self, event: &Event, cause: &TeamError) {
        let unreadable = &mut self.unplaced.unreadable;
        if unreadable.len() < MAX_UNREADABLE
            && unreadable.iter().all(|(_, held)| held.id != event.id)
        {
            unreadable.push((team::root_of(event), Problem::new(event, cause.to_string())));
        }
    }

    /// Sets a decision aside if no version makes its signer an approver, and says so.
    pub(super) fn set_aside(&mut self, decision: &VerifiedEvent) -> bool {
        let signer = &decision.event.author;
        if self
            .chain()
            .is_none_or(|chain| chain.has_ever_been(Role::Approver, signer))
        {
            return false;
        }
        if self.lacks_team() || self.unplaced.decisions.len() < MAX_UNPLACED {
            self.unplaced
                .decisions
                .insert(decision.event.id, decision.clone());
            self.changes.problems = true;
        }
        true
    }

    /// This team's versions that are not valid, and the decisions of those who never were its approvers.
    pub(super) fn team_problems(&self) -> Vec<Problem> {
        let Some(chain) = self.chain() else {
            return Vec::new();
        };
        let mut problems = Vec::new();
        for (root, problem) in &self.unplaced.unreadable {
            if Some(*root) == chain.root() || problem.id == chain.pin() {
                problems.push(problem.clone());
            }
        }
        for (version, cause) in chain.invalid() {
            problems.push(Problem {
                id: version.id,
                author: version.signer,
                kind: kind::TEAM,
                d: None,
                created_at: version.created_at,
                trusted: true,
                cause: cause.to_string(),
                flaws: Vec::new(),
                raw: version.raw.clone(),
            });
        }
        if !self.lacks_team() {
            for decision in self.unplaced.decisions.values() {
                problems.push(Problem::new(
                    &decision.event,
                    "Its signer is not an approver in the team.".into(),
                ));
            }
        }
        for problem in &mut problems {
            problem.trusted = self.is_known(&problem.author);
        }
        problems
    }
}
