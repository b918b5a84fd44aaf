//! How a command ended, as a report and as an exit status.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use countersign_core::json::Json;
use countersign_core::text;
use nix::sys::signal::Signal;

use crate::signals;

/// What a shell gives for a command that it cannot start.
const CANNOT_START: u8 = 127;
const MAX_REASON_CHARS: usize = 300;

pub enum Ending {
    /// It finished, or ended after a signal told it to.
    Stopped {
        status: ExitStatus,
        told: Option<Signal>,
    },
    Crashed(ExitStatus),
    /// With the words for why.
    NotStarted(String),
}

impl Ending {
    pub fn exit_code(&self) -> u8 {
        let Some(status) = self.status() else {
            return CANNOT_START;
        };
        match status.signal() {
            Some(signal) => signals::exit_code(signal),
            None => status.code().unwrap_or(1) as u8,
        }
    }

    pub(super) fn report_type(&self) -> &'static str {
        match self {
            Self::Stopped { .. } => "stopped",
            Self::Crashed(_) | Self::NotStarted(_) => "crashed",
        }
    }

    pub(super) fn details(&self) -> Vec<(&'static str, Json)> {
        let mut details = Vec::new();
        if let Some(code) = self.status().and_then(|status| status.code()) {
            details.push(("exit_code", u64::from(code.cast_unsigned()).into()));
        }
        // Signals' numbers differ between systems, so one that has a name goes by it.
        if let Some(number) = self.status().and_then(|status| status.signal()) {
            let name =
                Signal::try_from(number).map_or(number.to_string(), |signal| signal.to_string());
            details.push(("signal", name.into()));
        }
        let reason = match self {
            Self::Stopped { told, .. } => told.map(|signal| format!("told to end by {signal}")),
            Self::Crashed(_) => None,
            Self::NotStarted(cause) => {
                Some(text::shorten(&text::signable(cause), MAX_REASON_CHARS))
            }
        };
        details.extend(reason.map(|reason| ("reason", reason.into())));
        details
    }

    fn status(&self) -> Option<ExitStatus> {
        match self {
            Self::Stopped { status, .. } | Self::Crashed(status) => Some(*status),
            Self::NotStarted(_) => None,
        }
    }
}
