//! `countersign team show`.

use anyhow::{Context, Result, bail};
use countersign_core::team::{Team, Version};
use countersign_core::{Keys, keys, text};
use serde_json::Value;

use super::Source;
use crate::commands::move_pin;
use crate::output;
use countersign_agent::Deciders;
use countersign_agent::client::{self, PATIENCE};
use countersign_agent::versions_file;

pub enum Form {
    Text,
    Json,
    Versions,
}

pub async fn run(source: &Source, form: Form) -> Result<()> {
    // A public relay needs no particular key.
    let login = source.login.login_or(|| Ok(Keys::generate()))?;
    let saved = source.login.saved()?;
    let Some(Deciders::Team(mut chain)) = source.deciders.or_saved(saved.as_ref())? else {
        bail!("no team is named. Give --team with its pin, or run `countersign join`");
    };
    client::team::update(&mut chain, &login, PATIENCE).await?;
    move_pin(saved.as_ref(), &chain);

    let newest = chain.newest().context("the team has no version")?;
    let printed = match form {
        Form::Text => in_words(newest, chain.line().len()),
        Form::Json => as_file(&newest.team)?,
        Form::Versions => versions_file::write(&chain),
    };
    output::print(&printed).context("cannot write the team")
}

fn as_file(team: &Team) -> Result<String> {
    let mut file = format!("{{\n  \"name\": {}", Value::from(team.name.as_str()));
    let json = team.json();
    for list in ["people", "rules"] {
        let items = json.get(list).context("a team has both lists")?.items();
        let lines: Vec<String> = items.iter().map(|item| format!("\n    {item}")).collect();
        file += &format!(",\n  \"{list}\": [{}\n  ]", lines.join(","));
    }
    Ok(text::json_for_terminal(&file) + "\n}\n")
}

fn in_words(version: &Version, number: usize) -> String {
    let team = &version.team;
    let mut lines = vec![
        format!("{}, version {number}", team.name),
        format!("Pin: {}", version.id),
    ];
    for person in &team.people {
        let mut facts = vec![person.role.word()];
        facts.extend(person.groups.iter().map(String::as_str));
        lines.push(String::new());
        lines.push(format!("{} ({})", person.name, facts.join(", ")));
        for device in &person.devices {
            lines.push(format!("  {} {}", keys::npub(&device.key), device.label));
        }
    }
    for rule in &team.rules {
        lines.push(String::new());
        lines.push(format!(
            "Rule {}: {}",
            rule.name,
            rule.in_words(&keys::npub)
        ));
    }
    lines
        .iter()
        .map(|line| text::spelled_out(line.trim_end()) + "\n")
        .collect()
}
