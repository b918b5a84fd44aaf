//! A fixed set of people and agents, and the events that they publish.
#![allow(dead_code, reason = "each test file uses a part")]

pub mod relay;
pub mod team;

use std::sync::LazyLock;

use bitcoin_hashes::Sha256;
use countersign_core::fold::Fold;
use countersign_core::json::Json;
use countersign_core::protocol::decision::Press;
use countersign_core::protocol::result::{Details, RunReport, RunStatus};
use countersign_core::protocol::{Address, kind};
use countersign_core::settings::{Trust, Trusted};
use countersign_core::verified::VerifiedEvent;
use countersign_core::{Draft, Event, Keys, Seconds, agent};

pub const T0: Seconds = 1_790_000_000;
pub const NOW: Seconds = T0 + 3600;

pub fn person(name: &str) -> Keys {
    Keys::parse(&Sha256::hash(format!("countersign test key: {name}").as_bytes()).to_string())
        .unwrap()
}

pub static ADMIN: LazyLock<Keys> = LazyLock::new(|| person("admin"));
pub static ADMIN2: LazyLock<Keys> = LazyLock::new(|| person("admin2"));
pub static OWNER: LazyLock<Keys> = LazyLock::new(|| person("owner"));
pub static STRANGER: LazyLock<Keys> = LazyLock::new(|| person("stranger"));
pub static DEPLOYER: LazyLock<Keys> = LazyLock::new(|| person("deployer"));
pub static BILLER: LazyLock<Keys> = LazyLock::new(|| person("biller"));

pub fn trust() -> Trust {
    let keys = |people: [&Keys; 2]| Trusted::Keys(people.map(Keys::public_key).into());
    Trust::new(keys([&ADMIN, &ADMIN2]), keys([&DEPLOYER, &BILLER]))
}

pub fn request(d: &str, at: Seconds) -> Draft {
    agent::request(d, "Ship it?", r#"{"service":"api"}"#, "Checks pass", at).unwrap()
}

pub fn decision(request: &Event, action: &str, at: Seconds) -> Draft {
    let content = Json::object([
        ("action", action.into()),
        ("outcome", action.into()),
        ("reasoning", "Checked against the plan".into()),
    ]);
    Draft::new(kind::DECISION, at, content)
        .tag(&["d", request.tag("d").unwrap()])
        .tag(&["e", &request.id.to_hex()])
        .tag(&["p", &request.author.to_hex()])
}

pub fn superseding(request: &Event, earlier: &Event, action: &str, at: Seconds) -> Draft {
    decision(request, action, at).tag(&["e", &earlier.id.to_hex(), "", "supersedes"])
}

pub fn result(request: &Event, run: &str, status: RunStatus, at: Seconds) -> Draft {
    RunReport::draft(request.id, run, status, &Details::default(), at)
}

/// Sets one key of a draft's content.
pub fn with(mut draft: Draft, key: &str, value: &str) -> Draft {
    let mut content = Json::parse(&draft.content).unwrap();
    content.set(key, value.into());
    draft.content = content.to_string();
    draft
}

pub fn definition(d: &str, at: Seconds) -> Draft {
    let json = r#"{"title":"Ops","description":"","schema":"dashboard","layout":"card-grid","fields":[],"actions":[]}"#;
    agent::definition(d, json, at)
}

pub fn press(definition: &Event, at: Seconds) -> Draft {
    let press = Press {
        action: "pause".into(),
        reason: String::new(),
        attached: Vec::new(),
    };
    press.draft(
        &Address::new(definition.author, definition.tag("d").unwrap()),
        definition.id,
        at,
    )
}

pub fn fold_under<'a>(trust: Trust, events: impl IntoIterator<Item = &'a Event>) -> Fold {
    let mut fold = Fold::new(trust, NOW);
    events
        .into_iter()
        .filter_map(|event| VerifiedEvent::verify(event.clone(), 0))
        .for_each(|verified| fold.apply(&verified));
    fold
}

pub fn fold_of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Fold {
    fold_under(trust(), events)
}

/// Every standing request and live panel, as sorted lines.
pub fn view(fold: &Fold) -> Vec<String> {
    let requests = fold.pending().chain(fold.closed()).map(|request| {
        let state = fold.state(request);
        format!(
            "request {} {}",
            request.id,
            state.outcome().unwrap_or(state.word())
        )
    });
    let panels = fold.panels().map(|panel| {
        let state: serde_json::Value = serde_json::from_str(&panel.state().to_string()).unwrap();
        format!(
            "panel {} {} {state}",
            panel.address,
            panel.definition().unwrap().title
        )
    });
    let mut lines: Vec<String> = requests.chain(panels).collect();
    lines.sort();
    lines
}
