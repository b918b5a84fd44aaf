//! A team as people write it in a file: ids may be left out, and one value stands for a list of one.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use countersign_core::json::Json;
use countersign_core::keys;
use countersign_core::protocol::flaw::closest;
use countersign_core::team::{Rule, Team};

use crate::input;

const TEAM_KEYS: [&str; 4] = ["name", "people", "rules", "open"];
const PERSON_KEYS: [&str; 6] = ["id", "name", "role", "groups", "keys", "devices"];
const RULE_KEYS: [&str; 4] = ["name", "when", "need", "from"];

pub fn read_json(path: &Path) -> Result<Json> {
    let json = Json::parse_file(&input::read(path, input::MAX_JSON_BYTES)?)
        .context("the team is not valid JSON")?;
    check_keys(&json, &TEAM_KEYS, "the team")?;
    ensure!(
        json.text("name")
            .is_some_and(|name| !name.trim().is_empty()),
        "the team needs a `name`"
    );
    for rule in json.get("rules").map_or(&[][..], Json::items) {
        check_keys(rule, &RULE_KEYS, "a rule")?;
        if let Some(when) = rule.get("when") {
            check_conditions(when)?;
        }
    }
    for person in json.get("people").map_or(&[][..], Json::items) {
        check_keys(person, &PERSON_KEYS, "a person")?;
    }
    Ok(json)
}

/// Someone who has no id keeps the one that they have in the team of today.
pub fn team_in(json: &Json, today: Option<&Team>) -> Result<Team> {
    let mut json = json.clone();
    if let Some(Json::Array(people)) = json.get("people") {
        let people = people.iter().map(|person| tidied(person, today));
        json.set("people", Json::Array(people.collect()));
    }
    Ok(Team::read(&json)?)
}

/// A key that is misspelt would be dropped without a word, and with it a group or a rule.
fn check_keys(object: &Json, known: &[&str], what: &str) -> Result<()> {
    ensure!(object.is_object(), "{what} must be a JSON object, in {{ }}");
    for (key, _) in object.entries() {
        if known.contains(&key.as_str()) || key.starts_with(['_', '$', '/']) {
            continue;
        }
        ensure!(!keys::holds_secret(key), keys::KeyError::Secret);
        match closest(key, known) {
            Some(meant) => bail!("{what} has no {key:?}. Did you mean {meant:?}?"),
            None => bail!("{what} has no {key:?}. It can have: {}", known.join(", ")),
        }
    }
    Ok(())
}

/// A condition that cannot be compared holds for every request, which its author can hardly mean.
fn check_conditions(when: &Json) -> Result<()> {
    check_keys(when, &Rule::CONDITIONS, "a rule's `when`")?;
    Rule::mistake_in(when).map_or(Ok(()), |mistake| bail!("check a rule's `when`. {mistake}"))
}

fn tidied(person: &Json, today: Option<&Team>) -> Json {
    let mut person = person.clone();
    if let Some(role) = person.text("role") {
        person.set("role", role.trim().to_lowercase().into());
    }
    for list in ["groups", "keys"] {
        let items = match person.get(list) {
            Some(Json::Array(items)) => items.clone(),
            Some(one @ Json::String(_)) => vec![one.clone()],
            _ => continue,
        };
        let trimmed = |item: Json| item.as_str().map(|text| text.trim().into()).unwrap_or(item);
        person.set(list, Json::Array(items.into_iter().map(trimmed).collect()));
    }
    let id = match person.get("id") {
        Some(Json::Null) | None => id_for(&person, today),
        Some(id) => id.plain().trim().to_owned(),
    };
    person.set("id", id.into());
    person
}

fn id_for(person: &Json, today: Option<&Team>) -> String {
    let written = person.get("keys").map_or(&[][..], Json::items);
    let own: Vec<_> = written
        .iter()
        .filter_map(|key| keys::parse(key.as_str()?).ok())
        .collect();
    match (own.iter().find_map(|key| today?.person(key)), own.first()) {
        (Some(known), _) => known.id.clone(),
        (None, Some(key)) => today.unwrap_or(&Team::default()).unused_id(key),
        (None, None) => person.text("name").unwrap_or_default().trim().to_owned(),
    }
}
