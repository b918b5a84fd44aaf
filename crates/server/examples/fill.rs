//! Fills a server's folder with a long record, for tests and benchmarks: `fill DIR REQUESTS`.
//!
//! There are 1,000 requests a day up to now. 200 of them, spread over all that time, are open, and the rest approved.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::{Result, anyhow, bail};
use countersign_core::{Event, Seconds, agent};
use countersign_server::{Registration, WellFormed};
use support::{ADMIN, BILLER, DEPLOYER};

const OPEN: u64 = 200;
const PER_DAY: u64 = 1000;

fn main() -> Result<()> {
    let [_, folder, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("give a folder and a number of requests");
    };
    let count: u64 = count.parse()?;
    let now = UNIX_EPOCH.elapsed()?.as_secs();
    let intake = support::open(Path::new(folder), support::trust())?;
    for (agent, name) in [(&DEPLOYER, "Deployer"), (&BILLER, "Biller")] {
        let agent = Registration {
            rate_limit_per_min: u32::MAX,
            ..Registration::new(agent.public_key(), name, now)
        };
        intake.store().write(|tables| tables.register(&agent))?;
    }

    // Signing goes on beside storing.
    let (sender, batches) = std::sync::mpsc::sync_channel(2);
    std::thread::spawn(move || {
        for first in (0..count).step_by(PER_DAY as usize) {
            let events =
                (first..count.min(first + PER_DAY)).flat_map(|number| case(number, count, now));
            let _ = sender.send(
                events
                    .map(|event| WellFormed::check(event, now))
                    .collect::<Result<Vec<_>, _>>(),
            );
        }
    });
    for batch in batches {
        let taken = batch.and_then(|batch| {
            intake
                .take_all(&batch, now)
                .into_iter()
                .collect::<Result<Vec<_>, _>>()
        });
        taken.map_err(|refusal| anyhow!("{refusal}"))?;
    }
    Ok(())
}

fn case(number: u64, count: u64, now: Seconds) -> Vec<Event> {
    let asked_at = now - 60 - (count - number) * 24 * 3600 / PER_DAY;
    let (service, replicas) = (number % 40, number % 9);
    let title = format!("Ship build {number} of service {service}?");
    let fields = format!(
        r#"{{"service":"service-{service}","replicas":{replicas},"commit":"{:x}"}}"#,
        number * 2_654_435_761
    );
    let request = agent::request(
        &format!("case-{number}"),
        &title,
        &fields,
        "All checks pass on the release branch",
        asked_at,
    );
    let request = request
        .expect("the fields are JSON")
        .sign(if number.is_multiple_of(2) {
            &DEPLOYER
        } else {
            &BILLER
        });
    if number.is_multiple_of((count / OPEN).max(1)) {
        return vec![request];
    }
    let approval = support::decision(&request, "approve", asked_at + 30).sign(&ADMIN);
    vec![request, approval]
}
