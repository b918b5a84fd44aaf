//! Where a request stands, for a program and in words.

use anyhow::{Context, Result, bail};
use countersign_core::agent::{Gate, GateState, Outcome, Resolution};
use countersign_core::json::Json;
use countersign_core::text;

use crate::client::team::FORKED;

/// Whether the agent may act, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It is still open.
    Waiting,
    Approved,
    /// It is denied, in conflict, or approved with a key that has left the team since.
    Refused,
    /// It was approved, and a run has used that.
    Used,
    /// The deadline has passed.
    TimedOut,
}

impl Status {
    /// `waiting`, `approved`, `refused`, `used` or `timed_out`.
    pub fn word(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Approved => "approved",
            Self::Refused => "refused",
            Self::Used => "used",
            Self::TimedOut => "timed_out",
        }
    }
}

/// How a request stands. Act on [`Answer::is_approved`] alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    pub status: Status,
    /// What the decisions add up to. It can be `Approved` though the approval is late or used.
    pub resolution: Resolution,
    /// The request's event id, in hex.
    pub request: String,
    /// The request in the page, if the page's address is known.
    pub url: Option<String>,
    /// JSON text, with the approvers' edits put in.
    pub fields: String,
    /// What was given with the decision that stands.
    pub reason: Option<String>,
    /// Who approved, or who refused.
    pub by: Vec<String>,
    /// What `countersign verify` checks.
    pub receipt: Option<String>,
    /// The answer for people, a line each. The lines are safe to print.
    pub in_words: Vec<String>,
}

impl Answer {
    pub fn is_approved(&self) -> bool {
        self.status == Status::Approved
    }

    /// The line that `countersign ask --json` prints.
    pub fn to_json(&self) -> String {
        let or_null = |text: &Option<String>| text.clone().map(Json::from).unwrap_or_default();
        // A script that looks only at the resolution must find nothing to act on.
        let is_void = self.resolution == Resolution::Approved && !self.is_approved();
        let object = Json::object([
            ("approved", Json::Bool(self.is_approved())),
            ("status", self.status.word().into()),
            ("resolution", self.resolution.word().into()),
            ("request", self.request.as_str().into()),
            ("url", or_null(&self.url)),
            (
                "fields",
                Json::parse(&self.fields)
                    .ok()
                    .filter(|_| !is_void)
                    .unwrap_or_default(),
            ),
            ("reason", or_null(&self.reason)),
            (
                "by",
                Json::Array(self.by.iter().map(|name| name.as_str().into()).collect()),
            ),
            (
                "receipt",
                self.receipt
                    .as_ref()
                    .and_then(|receipt| Json::parse(receipt).ok())
                    .unwrap_or_default(),
            ),
        ]);
        text::json_for_terminal(&object.to_string())
    }

    pub(crate) fn read(gate: &Gate, link: String) -> Result<Self> {
        let status = match gate.state() {
            GateState::Withdrawn => bail!("another process with this key withdrew the request"),
            GateState::Replaced => bail!("another process with this key replaced the request"),
            GateState::Forked => bail!(FORKED),
            GateState::Waiting => Status::Waiting,
            GateState::Released => Status::Approved,
            GateState::Refused | GateState::ApproverLeft => Status::Refused,
            GateState::Used => Status::Used,
            GateState::TooLate => Status::TimedOut,
        };
        let fold = gate.fold();
        let request = gate.request().context("the event is no request")?;
        let verdict = fold.verdict(request);
        let by = match &verdict.ruling {
            Some(ruling) if ruling.resolution != Resolution::Approved => {
                vec![ruling.decision.signer]
            }
            _ => fold.tally(request).approvers(),
        };
        let resolution = verdict.resolution();
        let edits = verdict
            .ruling
            .map(|ruling| ruling.edits)
            .unwrap_or_default();
        let outcome = gate.outcome();
        let lines = outcome
            .as_ref()
            .map(|outcome| describe(gate, outcome))
            .unwrap_or_default();
        let (reason, receipt) = outcome
            .map(|outcome| (outcome.reason, outcome.receipt))
            .unzip();
        Ok(Self {
            status,
            resolution,
            request: request.id.to_hex(),
            url: Some(link).filter(|link| !link.starts_with('?')),
            fields: edits
                .put_into(request.body().fields.unwrap_or(Json::object([])))
                .to_string(),
            reason,
            by: by.iter().map(|key| gate.name(key)).collect(),
            receipt,
            in_words: lines.iter().map(|line| text::spelled_out(line)).collect(),
        })
    }
}

/// Who has approved and who is awaited, a line for each requirement. Nothing where any one approver is enough.
pub(crate) fn progress(gate: &Gate) -> Vec<String> {
    let (fold, Some(request)) = (gate.fold(), gate.request()) else {
        return Vec::new();
    };
    let tally = fold.tally(request);
    let mut lines = Vec::new();
    if !tally.is_plain() {
        lines.extend(
            tally
                .counts
                .iter()
                .map(|count| fold.count_in_words(request, count)),
        );
    }
    lines.extend(
        tally
            .edits
            .in_words(&request.fields())
            .iter()
            .map(|edit| format!("  with {edit}")),
    );
    lines.extend(shortfall(gate).map(|words| format!("warning: {words}")));
    lines
}

pub(crate) fn shortfall(gate: &Gate) -> Option<String> {
    let request = gate.request()?;
    let requirement = gate
        .fold()
        .unmeetable(request, &gate.fold().tally(request))?;
    Some(format!(
        "this cannot be approved: it needs {}, and there are too few who may",
        requirement.in_words()
    ))
}

fn describe(gate: &Gate, outcome: &Outcome) -> Vec<String> {
    let mut lines = vec![format!(
        "{} by {}: {}",
        outcome.action,
        gate.name(&outcome.admin),
        outcome.reason
    )];
    if outcome.resolution == Resolution::Approved {
        lines.extend(progress(gate));
    }
    lines.extend(
        outcome
            .argument
            .iter()
            .flat_map(|argument| argument.lines())
            .map(|line| format!("  {line}")),
    );
    let caveat = match gate.state() {
        _ if outcome.resolution == Resolution::Conflict => {
            "Another decision conflicts with this one, and a conflict is never an approval."
        }
        GateState::ApproverLeft => {
            "That approval is from a key that has left the team, so it releases nothing."
        }
        GateState::Used => "That approval was already used, so it releases nothing.",
        GateState::TooLate if outcome.late => {
            "The decision is dated after the deadline, so it releases nothing."
        }
        GateState::TooLate => {
            "The decision reached this process after the deadline, so it releases nothing."
        }
        _ => return lines,
    };
    lines.push(caveat.into());
    lines
}
