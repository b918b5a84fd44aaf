//! A team, and its versions.

use std::sync::{Arc, LazyLock};

use countersign_core::fold::Fold;
use countersign_core::team::{Chain, Device, Person, Role, Team, Version};
use countersign_core::{Event, Keys, Seconds};

use super::{ADMIN, ADMIN2, OWNER, fold_under, person, trust};

pub static PHONE: LazyLock<Keys> = LazyLock::new(|| person("phone"));
pub static VIEWER: LazyLock<Keys> = LazyLock::new(|| person("member"));

pub fn member(id: &str, name: &str, role: Role, keys: &[&Keys]) -> Person {
    let device = |keys: &&Keys| Device {
        key: keys.public_key(),
        label: String::new(),
    };
    Person {
        id: id.into(),
        name: name.into(),
        role,
        groups: Vec::new(),
        devices: keys.iter().map(device).collect(),
    }
}

/// `OWNER` owns it. `ADMIN`, who also has `PHONE`, and `ADMIN2` approve. `VIEWER` reads.
pub fn acme() -> Team {
    Team::founded_by(member("cto", "CTO", Role::Owner, &[&OWNER]), "Acme")
        .with(member(
            "lead",
            "Finance lead",
            Role::Approver,
            &[&ADMIN, &PHONE],
        ))
        .with(member(
            "controller",
            "Controller",
            Role::Approver,
            &[&ADMIN2],
        ))
        .with(member("auditor", "Auditor", Role::Viewer, &[&VIEWER]))
}

pub fn version_by(
    signer: &Keys,
    team: &Team,
    previous: Option<&Event>,
    open: &[&Event],
    at: Seconds,
) -> Event {
    let link = previous.map(|event| Version::read(event).unwrap().link_to());
    let open: Vec<_> = open.iter().map(|request| request.id).collect();
    Version::draft(team, link, &open, at).unwrap().sign(signer)
}

pub fn first_version(team: &Team, at: Seconds) -> Event {
    version_by(&OWNER, team, None, &[], at)
}

pub fn next_version(team: &Team, previous: &Event, open: &[&Event], at: Seconds) -> Event {
    version_by(&OWNER, team, Some(previous), open, at)
}

pub fn chain_of<'a>(pin: &Event, versions: impl IntoIterator<Item = &'a Event>) -> Arc<Chain> {
    let mut chain = Chain::new(pin.id);
    for version in versions {
        chain.hear(version);
    }
    Arc::new(chain)
}

pub fn pinned_fold<'a>(pin: &Event, events: impl IntoIterator<Item = &'a Event>) -> Fold {
    fold_under(trust().pinned_to(pin.id), events)
}
