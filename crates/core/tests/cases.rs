//! The cases in `data/`, in shuffled orders and with repeats.

mod support;

use countersign_core::Event;
use countersign_core::fold::Fold;
use countersign_core::json::Json;
use countersign_core::protocol::request::Request;
use countersign_core::settings::Trust;
use countersign_core::verified::VerifiedEvent;
use serde_json::{Map, Value, json};

/// A case lists only some of its requests under these keys.
const PARTLY_LISTED: [&str; 3] = ["approvals", "edits", "results"];

fn by_request(fold: &Fold, read: impl Fn(&Request) -> Value) -> Map<String, Value> {
    let requests = fold.pending().chain(fold.closed());
    requests
        .map(|request| (request.id.to_hex(), read(request)))
        .collect()
}

fn observed(fold: &Fold) -> Value {
    let figures = fold.figures();
    let state = |request: &Request| {
        let state = fold.state(request);
        state.outcome().unwrap_or(state.word()).into()
    };
    let approvals = |request: &Request| {
        fold.tally(request)
            .fraction()
            .map(|(has, needs)| format!("{has}/{needs}"))
            .into()
    };
    let edits = |request: &Request| {
        serde_json::from_str(&fold.tally(request).edits.json().to_string()).unwrap()
    };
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
        "requests": by_request(fold, state),
        "resolutions": by_request(fold, |request| fold.verdict(request).resolution().word().into()),
        "approvals": by_request(fold, approvals),
        "edits": by_request(fold, edits),
        "results": by_request(fold, |request| fold.result(request).map(|result| result.word()).into()),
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
                if PARTLY_LISTED.contains(&key.as_str()) {
                    observed[key]
                        .as_object_mut()
                        .unwrap()
                        .retain(|id, _| expected.get(id).is_some());
                }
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
fn rules() {
    check(include_str!("data/rules.json"));
}

#[test]
fn edits() {
    check(include_str!("data/edits.json"));
}

#[test]
fn results() {
    check(include_str!("data/results.json"));
}

#[test]
fn panels() {
    check(include_str!("data/panels.json"));
}

#[test]
fn lifecycle() {
    check(include_str!("data/lifecycle.json"));
}
