//! An agent's status, its rows, and its day, read from the reports that count.

use std::sync::Arc;

use super::{Fold, Presence};
use crate::protocol::lifecycle::{AgentStatus, Report};
use crate::sort::sorted_by;
use crate::{PublicKey, Seconds};

/// Reports that are further apart than this get separate rows.
const ROW_GAP: Seconds = 5 * 60;
const DAY: Seconds = 24 * 3600;
/// An agent that came up this often within the last `LOOP_WINDOW` is looping.
const LOOP_STARTS: usize = 3;
const LOOP_WINDOW: Seconds = 15 * 60;

/// One agent's reports in one channel, each within five minutes of the next. Newest first, and never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LifecycleRow(Vec<Arc<Report>>);

impl LifecycleRow {
    pub fn reports(&self) -> &[Arc<Report>] {
        &self.0
    }

    pub fn newest(&self) -> &Arc<Report> {
        &self.0[0]
    }

    pub fn oldest(&self) -> &Arc<Report> {
        &self.0[self.0.len() - 1]
    }

    pub fn restarts(&self) -> usize {
        let starts = unplanned_starts(self.0.iter().rev());
        // The row does not show what came before its oldest report.
        starts - usize::from(self.oldest().what == "started")
    }
}

/// How often an agent came up, in these reports, oldest first. A start after an orderly stop is a new run, and does
/// not count.
fn unplanned_starts<'a>(reports: impl Iterator<Item = &'a Arc<Report>>) -> usize {
    let mut starts = 0;
    let mut status = None;
    for report in reports {
        match report.what.as_str() {
            "started" if status == Some(AgentStatus::Stopped) => {}
            "started" | "restarted" => starts += 1,
            _ => {}
        }
        status = report.status().or(status);
    }
    starts
}

/// A stretch of time with one reported status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub status: AgentStatus,
    pub from: Seconds,
    pub to: Seconds,
}

impl Fold {
    /// The status, and when it was reported.
    pub fn status(&self, agent: &PublicKey) -> (AgentStatus, Option<Seconds>) {
        let report = self.status_report(agent);
        let status = report.and_then(|report| report.status());
        let reported_at = report.map(|report| report.created_at);
        (status.unwrap_or(AgentStatus::Unknown), reported_at)
    }

    /// The newest report that sets a status.
    pub fn status_report(&self, agent: &PublicKey) -> Option<&Arc<Report>> {
        self.reports(agent)
            .rfind(|report| report.status().is_some())
    }

    pub fn is_looping(&self, agent: &PublicKey) -> bool {
        let Some(newest) = self.status_report(agent) else {
            return false;
        };
        if newest.status() == Some(AgentStatus::Stopped) {
            return false;
        }
        let recent: Vec<_> = self
            .reports(agent)
            .rev()
            .take_while(|report| report.created_at + LOOP_WINDOW >= self.now)
            // One start is reported once in each of the agent's channels.
            .filter(|report| report.channel == newest.channel)
            .collect();
        unplanned_starts(recent.into_iter().rev()) >= LOOP_STARTS
    }

    /// Newest first.
    pub fn lifecycle_rows(&self) -> Vec<LifecycleRow> {
        let mut rows = Vec::new();
        for agent in self.agents.logs.keys() {
            let mut open: Vec<LifecycleRow> = Vec::new();
            for report in self.reports(agent).rev() {
                let fresh = || LifecycleRow(vec![report.clone()]);
                let same_channel = open
                    .iter_mut()
                    .find(|row| row.newest().channel == report.channel);
                match same_channel {
                    Some(row) if row.oldest().created_at - report.created_at <= ROW_GAP => {
                        row.0.push(report.clone())
                    }
                    Some(row) => rows.push(std::mem::replace(row, fresh())),
                    None => open.push(fresh()),
                }
            }
            rows.append(&mut open);
        }
        sorted_by(rows, |a, b| b.newest().order().cmp(&a.newest().order()))
    }

    /// The last 24 hours, oldest first and without gaps.
    pub fn day(&self, agent: &PublicKey) -> Vec<Span> {
        let start = self.now.saturating_sub(DAY);
        let mut spans = Vec::new();
        let mut current = Span {
            status: AgentStatus::Unknown,
            from: start,
            to: self.now,
        };
        for report in self.reports(agent) {
            let Some(status) = report.status() else {
                continue;
            };
            let at = report.created_at.clamp(start, self.now);
            if status != current.status {
                if at > current.from {
                    spans.push(Span { to: at, ..current });
                }
                current = Span {
                    status,
                    from: at,
                    ..current
                };
            }
        }
        if let Some(Presence::Silent { since, or_earlier }) = self.presence(agent) {
            let known_until = if or_earlier { current.from } else { since };
            let at = known_until.clamp(current.from, self.now);
            if at > current.from {
                spans.push(Span { to: at, ..current });
            }
            current.status = AgentStatus::Unknown;
            current.from = at;
        }
        spans.push(current);
        spans
    }
}
