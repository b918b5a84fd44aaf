//! Sending one destination's alerts, in order. Each leaves the store only once it has been taken.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::http::header::RETRY_AFTER;
use axum::http::{HeaderMap, StatusCode};
use countersign_agent::client::http;
use countersign_core::text;
use tokio::time::{Instant, sleep, timeout};

use super::{Alert, Destination, Topic, formats};
use crate::{Server, now};

const SECOND: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(15);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 3600);
/// More alerts than this in a minute are a flood.
const PER_MINUTE: usize = 10;
/// A summary waits until nothing has come for this long, but no longer than the next.
const LULL: Duration = Duration::from_secs(2);
const LONGEST_GATHERING: Duration = Duration::from_secs(30);
/// An alert that a destination finds fault with this often is given up, so that it holds up no others.
const ATTEMPTS_IF_FAULTY: u32 = 3;

pub struct Failure {
    pub cause: String,
    retry_after: Option<Duration>,
    is_about_alert: bool,
}

pub async fn send(destination: &Destination, alert: &Alert) -> Result<(), Failure> {
    let failure = |cause| Failure {
        cause,
        retry_after: None,
        is_about_alert: false,
    };
    let (request, body) = formats::request(destination, alert, now());
    let response = match timeout(PATIENCE, http::send(&destination.address, request, body)).await {
        Ok(Ok(response)) => response,
        Ok(Err(error)) => return Err(failure(error.root_cause().to_string())),
        Err(_) => return Err(failure("no answer".into())),
    };
    // The answer's body may repeat the URL, so only its status is told.
    match response.status() {
        status if status.is_success() => Ok(()),
        status => Err(Failure {
            cause: format!("it answered {status}"),
            retry_after: retry_after(response.headers()),
            is_about_alert: matches!(
                status,
                StatusCode::BAD_REQUEST
                    | StatusCode::PAYLOAD_TOO_LARGE
                    | StatusCode::UNPROCESSABLE_ENTITY
            ),
        }),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let written = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let by_date = || {
        httpdate::parse_http_date(written)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    Some(
        written
            .parse()
            .ok()
            .map(Duration::from_secs)
            .or_else(by_date)?
            .min(LONGEST_PAUSE),
    )
}

pub async fn keep_sending(server: Arc<Server>, destination: Destination) {
    let mut sender = Sender {
        server,
        destination,
        sent_at: VecDeque::new(),
        failures: 0,
        faults: 0,
    };
    loop {
        let pause = sender.send_next().await.unwrap_or_else(|error| {
            tracing::error!(cause = %error, "alerts cannot use the store");
            LONGEST_BACKOFF
        });
        sleep(pause).await;
    }
}

struct Sender {
    server: Arc<Server>,
    destination: Destination,
    /// Within the last minute.
    sent_at: VecDeque<Instant>,
    /// Since the last alert that left the queue: all failures, and those that were about the alert.
    failures: u32,
    faults: u32,
}

impl Sender {
    /// Gives the time to wait before the next. Slack takes one a second.
    async fn send_next(&mut self) -> rusqlite::Result<Duration> {
        let id = self.destination.id;
        let paused_for = self
            .server
            .read(|tables| tables.paused_until(&id))?
            .saturating_sub(now());
        if paused_for > 0 {
            return Ok(Duration::from_secs(paused_for).min(LONGEST_BACKOFF));
        }
        let Some((last_number, alert)) = self.next_alert().await? else {
            return Ok(SECOND / 4);
        };
        let Err(failure) = send(&self.destination, &alert).await else {
            (self.failures, self.faults) = (0, 0);
            self.sent_at.push_back(Instant::now());
            return self
                .server
                .write(|tables| tables.remove_alerts(&id, last_number))
                .map(|()| SECOND);
        };

        self.failures += 1;
        self.faults += u32::from(failure.is_about_alert);
        self.server
            .metrics
            .count_alert_failure(self.destination.number);
        tracing::warn!(to = %self.destination, cause = failure.cause, "an alert was not sent");
        if let Some(pause) = failure.retry_after {
            self.server
                .write(|tables| tables.pause(&id, now() + pause.as_secs() + 1))?;
        } else if self.faults >= ATTEMPTS_IF_FAULTY {
            tracing::error!(to = %self.destination, "an alert was given up");
            (self.failures, self.faults) = (0, 0);
            self.server
                .write(|tables| tables.remove_alerts(&id, last_number))?;
        }
        Ok((SECOND * 2_u32.pow(self.failures.min(10)) / 2).min(LONGEST_BACKOFF))
    }

    /// With the number of the last alert that it covers.
    async fn next_alert(&mut self) -> rusqlite::Result<Option<(i64, Alert)>> {
        self.sent_at.retain(|at| at.elapsed() < 60 * SECOND);
        let read = || {
            self.server
                .read(|tables| tables.waiting_alerts(&self.destination.id))
        };
        let mut waiting = read()?;
        if waiting.len() <= PER_MINUTE.saturating_sub(self.sent_at.len()) {
            return Ok(waiting.into_iter().next());
        }
        let began = Instant::now();
        // A flood that goes on gets a summary now and then, and not one at each lull.
        let lull = if self.sent_at.len() > PER_MINUTE {
            LONGEST_GATHERING
        } else {
            LULL
        };
        let mut newest = None;
        while newest != waiting.last().map(|(number, _)| *number)
            && began.elapsed() < LONGEST_GATHERING
        {
            newest = waiting.last().map(|(number, _)| *number);
            sleep(lull).await;
            waiting = read()?;
        }
        Ok(match &waiting[..] {
            [] | [_] => waiting.pop(),
            [.., (last_number, _)] => {
                Some((*last_number, summary(&waiting, self.server.site.page_url())))
            }
        })
    }
}

fn summary(alerts: &[(i64, Alert)], link: String) -> Alert {
    let mut counts = BTreeMap::<Topic, usize>::new();
    for (_, alert) in alerts {
        *counts.entry(alert.topic).or_default() += 1;
    }
    let counts: Vec<String> = counts
        .iter()
        .map(|(topic, count)| format!("{}: {count}", topic.headline()))
        .collect();
    let title = format!(
        "{}. {}.",
        text::count(alerts.len(), "alert"),
        counts.join(". ")
    );
    Alert::new(
        Topic::Summary,
        format!("{}_{}", alerts.len(), alerts[0].1.id),
        &title,
        link,
    )
}
