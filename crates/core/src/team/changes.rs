//! What differs between two versions of the team, in words. An owner reads them before signing, and anyone afterwards.

use super::{Person, Rule, Team};
use crate::PublicKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verb {
    Create,
    Add,
    Remove,
    Rename,
    Make,
    Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    verb: Verb,
    object: String,
}

impl Change {
    /// Such as "Remove Contractor".
    pub fn proposed(&self) -> String {
        format!("{} {}", self.verb_forms()[0], self.object)
    }

    /// Such as "removed Contractor".
    pub fn done(&self) -> String {
        format!("{} {}", self.verb_forms()[1], self.object)
    }

    fn verb_forms(&self) -> [&'static str; 2] {
        match self.verb {
            Verb::Create => ["Create", "created"],
            Verb::Add => ["Add", "added"],
            Verb::Remove => ["Remove", "removed"],
            Verb::Rename => ["Rename", "renamed"],
            Verb::Make => ["Make", "made"],
            Verb::Change => ["Change", "changed"],
        }
    }
}

#[derive(Default)]
struct Changes(Vec<Change>);

/// With nothing `before`, the team is new. `name_of` names an agent in a rule.
pub fn between(
    before: Option<&Team>,
    after: &Team,
    name_of: &dyn Fn(&PublicKey) -> String,
) -> Vec<Change> {
    let mut changes = Changes::default();
    let nobody = Team::default();
    match before {
        None => changes.note(Verb::Create, format!("the team {}", after.name)),
        Some(before) if before.name != after.name => {
            changes.note(Verb::Rename, format!("the team to {}", after.name));
        }
        Some(_) => {}
    }
    let before = before.unwrap_or(&nobody);
    for person in &before.people {
        if after.person_with_id(&person.id).is_none() {
            changes.note(Verb::Remove, person.name.clone());
        }
    }
    for person in &after.people {
        match before.person_with_id(&person.id) {
            Some(earlier) => changes.of_person(earlier, person),
            None => changes.of_newcomer(person),
        }
    }
    changes.of_rules(before, after, name_of);
    changes.0
}

impl Changes {
    fn note(&mut self, verb: Verb, object: String) {
        self.0.push(Change { verb, object });
    }

    fn of_newcomer(&mut self, person: &Person) {
        let role = person.role.with_article();
        self.note(Verb::Add, format!("{} as {role}", person.name));
        self.of_groups(&[], person);
    }

    fn of_person(&mut self, before: &Person, after: &Person) {
        let name = &after.name;
        if before.name != *name {
            self.note(Verb::Rename, format!("{} to {name}", before.name));
        }
        if before.role != after.role {
            self.note(Verb::Make, format!("{name} {}", after.role.with_article()));
        }
        self.of_groups(&before.groups, after);
        for device in &before.devices {
            if !after.has_key(&device.key) {
                self.note(
                    Verb::Remove,
                    format!("a device of {name}: {}", device.name()),
                );
            }
        }
        for device in &after.devices {
            if !before.devices.contains(device) {
                let verb = if before.has_key(&device.key) {
                    Verb::Rename
                } else {
                    Verb::Add
                };
                self.note(verb, format!("a device of {name}: {}", device.name()));
            }
        }
    }

    fn of_groups(&mut self, before: &[String], person: &Person) {
        let name = &person.name;
        for group in before.iter().filter(|group| !person.groups.contains(group)) {
            self.note(Verb::Remove, format!("{name} from the group {group}"));
        }
        for group in person.groups.iter().filter(|group| !before.contains(group)) {
            self.note(Verb::Add, format!("{name} to the group {group}"));
        }
    }

    fn of_rules(&mut self, before: &Team, after: &Team, name_of: &dyn Fn(&PublicKey) -> String) {
        let only_in = |team: &Team, other: &Team| -> Vec<Rule> {
            team.rules
                .iter()
                .filter(|rule| !other.rules.contains(rule))
                .cloned()
                .collect()
        };
        let mut gone = only_in(before, after);
        for rule in only_in(after, before) {
            let words = format!("the rule {}: {}", rule.name, rule.in_words(name_of));
            match gone.iter().position(|earlier| earlier.name == rule.name) {
                Some(at) => self.note(
                    Verb::Change,
                    format!("{words} (was: {})", gone.remove(at).in_words(name_of)),
                ),
                None => self.note(Verb::Add, words),
            }
        }
        for rule in gone {
            self.note(
                Verb::Remove,
                format!("the rule {}: {}", rule.name, rule.in_words(name_of)),
            );
        }
    }
}
