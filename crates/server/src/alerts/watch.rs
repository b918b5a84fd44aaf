//! Finding what calls for an alert: in each new event, when a reminder is due, and in an agent's silence.
//!
//! The alerts are queued in the transaction that moves the mark in the record, so a restart loses none and repeats none.

use std::sync::Arc;
use std::time::Duration;

use countersign_core::fold::{Fold, Listening, Presence, RequestState, Resolution, ResultState};
use countersign_core::json::Json;
use countersign_core::protocol::decision::Decision;
use countersign_core::protocol::kind;
use countersign_core::protocol::lifecycle::{AgentStatus, Report};
use countersign_core::protocol::request::Request;
use countersign_core::protocol::result::{RunReport, RunStatus};
use countersign_core::{Event, EventId, PublicKey, Seconds};
use rusqlite::Result;

use super::{Alert, Destination, Topic};
use crate::filter::Filter;
use crate::store::{self, Position, Tables};
use crate::{Server, now};

const EVERY: Duration = Duration::from_millis(500);
const AT_ONCE: usize = 500;
/// A deadline is near for the last quarter of a request's time, but no longer than this.
const NEAR: Seconds = 30 * 60;
/// An approval that no run has used after this long, or by its deadline, is not picked up.
const PICK_UP: Seconds = 120;
const REPORTS_READ: usize = 10;

pub async fn keep_watching(server: Arc<Server>, destinations: Vec<Destination>) {
    let listening_since = now();
    loop {
        let found = server.read(|tables| {
            Watch {
                server: &server,
                tables,
                now: now(),
                found: Found::default(),
            }
            .look(listening_since)
        });
        let pause = match found.and_then(|found| found.store(&server, &destinations)) {
            Ok(()) => EVERY,
            Err(error) => {
                tracing::error!(cause = %error, "alerts cannot use the store");
                20 * EVERY
            }
        };
        tokio::time::sleep(pause).await;
    }
}

#[derive(Default, PartialEq)]
struct Found {
    read_up_to: Option<Position>,
    alerts: Vec<Alert>,
    new_reminders: Vec<(Topic, EventId, Option<Seconds>)>,
    old_reminders: Vec<(Topic, EventId)>,
}

impl Found {
    fn store(self, server: &Server, destinations: &[Destination]) -> Result<()> {
        if self == Self::default() {
            return Ok(());
        }
        server.write(|tables| {
            for destination in destinations {
                for alert in self
                    .alerts
                    .iter()
                    .filter_map(|alert| destination.version_of(alert))
                {
                    tables.queue_alert(&destination.id, &alert)?;
                }
                tables.trim_alerts(&destination.id)?;
            }
            for (topic, event) in self.old_reminders {
                tables.remove_reminder(topic, event)?;
            }
            for (topic, event, due_at) in self.new_reminders {
                tables.add_reminder(topic, event, due_at)?;
            }
            self.read_up_to
                .map_or(Ok(()), |position| tables.set_alerted_up_to(position))
        })
    }
}

struct Watch<'a> {
    server: &'a Server,
    tables: &'a Tables<'a>,
    now: Seconds,
    found: Found,
}

impl Watch<'_> {
    fn look(mut self, listening_since: Seconds) -> Result<Found> {
        for (position, event) in self.tables.unalerted(AT_ONCE)? {
            let content = Json::parse(&event.content).unwrap_or_default();
            match event.kind {
                kind::REQUEST => self.read_request(event.id)?,
                kind::DECISION => self.read_decision(&event, &content)?,
                kind::RESULT => self.read_result(&event, &content)?,
                kind::LIFECYCLE => self.read_report(&event, &content)?,
                _ => self.read_version(event.id),
            }
            self.found.read_up_to = Some(position);
        }
        for (topic, request) in self.tables.due_reminders(self.now, AT_ONCE)? {
            self.remind(topic, request)?;
        }
        for agent in self
            .tables
            .registrations()?
            .iter()
            .filter(|agent| agent.active)
        {
            self.listen_to(agent.pubkey, listening_since)?;
        }
        Ok(self.found)
    }

    fn fold(&self) -> Fold {
        self.server.intake.authority().fold(self.now)
    }

    fn load(&self, id: EventId) -> Result<Option<(Fold, Arc<Request>)>> {
        let mut fold = self.fold();
        let Some(request) = self.tables.load_with_newest(&mut fold, id)? else {
            return Ok(None);
        };
        self.tables.load_agent(&mut fold, request.case.author)?;
        Ok(Some((fold, request)))
    }

    fn read_request(&mut self, id: EventId) -> Result<()> {
        let Some((fold, request)) = self.load(id)? else {
            return Ok(());
        };
        // Its decisions may have come before it.
        if fold.verdict(&request).resolution() == Resolution::Conflict {
            self.found
                .new_reminders
                .push((Topic::Conflict, id, Some(self.now)));
        } else if fold.state(&request) == RequestState::Pending {
            self.tell_of_request(Topic::Request, id, &fold, &request);
            let near = |deadline: Seconds| {
                deadline - (deadline.saturating_sub(request.created_at) / 4).min(NEAR)
            };
            self.found.new_reminders.extend(
                request
                    .deadline
                    .map(|deadline| (Topic::Deadline, id, Some(near(deadline)))),
            );
        }
        Ok(())
    }

    fn read_decision(&mut self, event: &Event, content: &Json) -> Result<()> {
        let Ok(decision) = Decision::read(event, content) else {
            return Ok(());
        };
        let Some((fold, request)) = self.load(decision.target)? else {
            return Ok(());
        };
        // As a reminder, a conflict is told once for both of its decisions.
        if fold.verdict(&request).resolution() == Resolution::Conflict {
            self.found
                .new_reminders
                .push((Topic::Conflict, request.id, Some(self.now)));
        } else if fold.result(&request) == Some(ResultState::Waiting) {
            let due_at = request
                .deadline
                .unwrap_or(Seconds::MAX)
                .min(self.now + PICK_UP);
            self.found
                .new_reminders
                .push((Topic::NotPickedUp, request.id, Some(due_at)));
        }
        Ok(())
    }

    fn read_result(&mut self, event: &Event, content: &Json) -> Result<()> {
        let Some(report) = RunReport::read(event, content) else {
            return Ok(());
        };
        let Some((fold, request)) = self.load(report.request)? else {
            return Ok(());
        };
        let reports = fold.run_reports(&request);
        let begins_run = reports
            .iter()
            .find(|other| other.run == report.run)
            .is_some_and(|first| first.id == report.id);
        match fold.result(&request) {
            Some(ResultState::Unapproved) if begins_run => {
                self.tell_of_request(Topic::Unapproved, event.id, &fold, &request)
            }
            _ if report.status == RunStatus::Failed => {
                self.tell_of_request(Topic::Failed, event.id, &fold, &request)
            }
            _ => {}
        }
        Ok(())
    }

    fn remind(&mut self, topic: Topic, id: EventId) -> Result<()> {
        self.found.old_reminders.push((topic, id));
        let Some((fold, request)) = self.load(id)? else {
            return Ok(());
        };
        let still_holds = match topic {
            Topic::Deadline => fold.state(&request) == RequestState::Pending,
            Topic::NotPickedUp => fold.result(&request) == Some(ResultState::Waiting),
            _ => fold.verdict(&request).resolution() == Resolution::Conflict,
        };
        if still_holds {
            self.tell_of_request(topic, id, &fold, &request);
        }
        Ok(())
    }

    fn tell_of_request(&mut self, topic: Topic, subject: EventId, fold: &Fold, request: &Request) {
        let body = request.body();
        let mut awaited = Vec::new();
        for count in fold
            .tally(request)
            .counts
            .iter()
            .filter(|count| count.lacks() > 0 && fold.state(request) == RequestState::Pending)
        {
            awaited.extend(
                fold.awaited(request, count)
                    .unwrap_or_default()
                    .iter()
                    .map(|key| fold.name(key).text),
            );
        }
        awaited.sort();
        awaited.dedup();
        self.found.alerts.push(Alert {
            agent: Some(fold.name(&request.case.author).text),
            awaited,
            priority: Some(request.priority.word().to_owned()),
            fields: body.fields.map(|fields| fields.to_string()),
            ..Alert::new(
                topic,
                subject,
                &body.title,
                self.link(&format!("request={}", request.id)),
            )
        });
    }

    fn read_report(&mut self, event: &Event, content: &Json) -> Result<()> {
        if let Ok(report) = Report::read(event, content)
            && report.status() == Some(AgentStatus::Crashed)
        {
            self.tell_of_agent(
                Topic::Crashed,
                &event.id.to_hex(),
                report.agent,
                "has crashed",
            )?;
        }
        Ok(())
    }

    fn listen_to(&mut self, agent: PublicKey, since: Seconds) -> Result<()> {
        let mut fold = self.fold();
        self.tables.load_registration(&mut fold, agent)?;
        store::apply(
            &mut fold,
            self.tables.events(
                &Filter::kinds(&[kind::LIFECYCLE])
                    .by(agent)
                    .at_most(REPORTS_READ),
            )?,
        );
        self.server
            .intake
            .newest_sign(&agent)
            .inspect(|sign| fold.apply(sign));
        fold.set_listening(Some(Listening {
            since,
            confirmed_at: self.now,
        }));
        let Some(report) = fold.status_report(&agent) else {
            return Ok(());
        };
        match (
            fold.presence(&agent),
            self.tables.has_reminder(Topic::Silent, report.id)?,
        ) {
            (Some(Presence::Silent { since, .. }), false) => {
                self.found
                    .new_reminders
                    .push((Topic::Silent, report.id, None));
                self.tell_of_agent(
                    Topic::Silent,
                    &format!("{}_{since}", report.id),
                    agent,
                    "has stopped giving signs of life",
                )?;
            }
            (Some(Presence::Heard), true) => {
                self.found.old_reminders.push((Topic::Silent, report.id))
            }
            _ => {}
        }
        Ok(())
    }

    fn tell_of_agent(
        &mut self,
        topic: Topic,
        subject: &str,
        agent: PublicKey,
        what: &str,
    ) -> Result<()> {
        let mut fold = self.fold();
        self.tables.load_registration(&mut fold, agent)?;
        let name = fold.name(&agent).text;
        let alert = Alert::new(
            topic,
            subject,
            &format!("{name} {what}"),
            self.link(&format!("view=agents&agent={agent}")),
        );
        self.found.alerts.push(Alert {
            agent: Some(name),
            ..alert
        });
        Ok(())
    }

    fn read_version(&mut self, id: EventId) {
        let fold = self.server.intake.authority_after_writes().fold(self.now);
        let line = fold.chain().map_or(&[][..], |chain| chain.line());
        let Some([before, version]) = line.windows(2).find(|pair| pair[1].id == id) else {
            return;
        };
        let changes: Vec<String> = fold
            .changes_between(Some(&before.team), &version.team)
            .iter()
            .map(|change| change.done())
            .collect();
        if !changes.is_empty() {
            let title = format!("{} {}", fold.name(&version.signer).text, changes.join("; "));
            self.found
                .alerts
                .push(Alert::new(Topic::Team, id, &title, self.link("view=team")));
        }
    }

    fn link(&self, query: &str) -> String {
        format!("{}?{query}", self.server.site.page_url())
    }
}
