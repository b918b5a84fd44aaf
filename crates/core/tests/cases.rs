//! The cases in `data/`, in shuffled orders and with repeats.

mod support;

use countersign_core::Event;
use countersign_core::fold::Fold;
use countersign_core::json::Json;
use countersign_core::settings::Trust;
use countersign_core::verified::VerifiedEvent;
use serde_json::{Map, Value, json};

fn observed(fold: &Fold) -> Value {
    let figures = fold.figures();
    let requests = fold.pending().chain(fold.closed()).map(|request| {
        let state = fold.state(request);
        (
            request.id.to_hex(),
            state.outcome().unwrap_or(state.word()).into(),
        )
    });
    let resolutions = fold.pending().chain(fold.closed()).map(|request| {
        (
            request.id.to_hex(),
            fold.verdict(request).resolution().word().into(),
        )
    });
    let panels = fold.panels().map(|panel| {
        let state: Value = serde_json::from_str(&panel.state().to_string()).unwrap();
        (
            panel.address.to_string(),
            json!({ "title": panel.definition().unwrap().title, "state": state }),
        )
    });
    let status = fold
        .active_agents()
        .into_iter()
        .map(|agent| (agent.to_hex(), fold.status(&agent).0.word().into()));
    let mut problems: Vec<String> = fold
        .problems()
        .iter()
        .map(|problem| problem.id.to_hex())
        .collect();
    problems.sort();
    json!({
        "figures": { "panels": figures.panels, "pending": figures.pending, "agents": figures.agents },
        "requests": requests.collect::<Map<_, _>>(),
        "resolutions": resolutions.collect::<Map<_, _>>(),
        "panels": panels.collect::<Map<_, _>>(),
        "status": status.collect::<Map<_, _>>(),
        "rows": fold.lifecycle_rows().iter().map(|row| json!([row.newest().what, row.reports().len()])).collect::<Value>(),
        "problems": problems,
    })
}

fn check(file: &str) {
    let mut rng = fastrand::Rng::with_seed(1);
    for mut case in serde_json::from_str::<Vec<Value>>(file).unwrap() {
        case["expect"]["problems"]
            .as_array_mut()
            .unwrap()
            .sort_by_key(Value::to_string);
        let unspecified = case["expect"]
            .as_object_mut()
            .unwrap()
            .remove("unspecified");
        let is_specified = |id: &Value| {
            unspecified
                .as_ref()
                .is_none_or(|ids| !ids.as_array().unwrap().contains(id))
        };
        let trust = Trust::read(&Json::parse(&case["settings"].to_string()).unwrap()).unwrap();
        let events = case["events"]
            .as_array()
            .unwrap()
            .iter()
            .map(|event| Event::parse(&event.to_string()).unwrap());
        let genuine: Vec<VerifiedEvent> = events
            .filter_map(|event| VerifiedEvent::verify(event, 0))
            .collect();
        for _ in 0..100 {
            let mut order: Vec<&VerifiedEvent> = genuine
                .iter()
                .chain(genuine.iter().filter(|_| rng.bool()))
                .collect();
            rng.shuffle(&mut order);
            let mut fold = Fold::new(trust.clone(), support::NOW);
            for verified in order {
                fold.apply(verified);
            }
            let mut observed = observed(&fold);
            observed["problems"]
                .as_array_mut()
                .unwrap()
                .retain(is_specified);
            for (key, expected) in case["expect"].as_object().unwrap() {
                assert_eq!(&observed[key], expected, "{key} of {}", case["name"]);
            }
        }
    }
}

#[test]
fn requests() {
    check(include_str!("data/requests.json"));
}

#[test]
fn resolutions() {
    check(include_str!("data/resolution.json"));
}

#[test]
fn team() {
    check(include_str!("data/team.json"));
}

#[test]
fn panels() {
    check(include_str!("data/panels.json"));
}

#[test]
fn lifecycle() {
    check(include_str!("data/lifecycle.json"));
}
