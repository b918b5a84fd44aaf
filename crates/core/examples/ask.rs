//! A whole agent: it asks, and waits for a pinned admin.
//!
//! `COUNTERSIGN_KEY=nsec1… cargo run -p countersign-core --example ask -- ws://127.0.0.1:8080 npub1<admin>`

use std::error::Error;
use std::time::{SystemTime, UNIX_EPOCH};

use countersign_core::agent::{self, Gate};
use countersign_core::{Event, Keys, PublicKey};
use serde_json::value::RawValue;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, relay, admin] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: ask RELAY ADMIN".into());
    };
    let keys = Keys::parse(&std::env::var("COUNTERSIGN_KEY")?)?;
    let now = || {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map(|since| since.as_secs())
    };

    let request = agent::request(
        &format!("ship-{}", now()?),
        "Ship 2.1?",
        r#"{"service":"api"}"#,
        "Checks pass",
        now()?,
    )?
    .sign(&keys);
    let mut gate = Gate::new(&request, &[PublicKey::parse(admin)?]);

    let (mut socket, _) = tungstenite::connect(relay)?;
    socket.send(format!(r#"["REQ","decisions",{}]"#, gate.filter()).into())?;
    socket.send(format!(r#"["EVENT",{}]"#, request.raw).into())?;
    loop {
        let frame = socket.read()?.into_text()?;
        match serde_json::from_str::<Vec<&RawValue>>(&frame).unwrap_or_default()[..] {
            [verb, _, event] if verb.get() == r#""EVENT""# => {
                gate.hear(Event::parse(event.get())?, now()?)
            }
            [_, _, accepted, words] if accepted.get() == "false" => {
                return Err(format!("the relay said {words}").into());
            }
            _ => {}
        }
        if let Some(outcome) = gate.outcome() {
            println!(
                "{}: {}",
                if outcome.approved {
                    "Going ahead"
                } else {
                    "Standing down"
                },
                outcome.reason
            );
            return Ok(());
        }
    }
}
