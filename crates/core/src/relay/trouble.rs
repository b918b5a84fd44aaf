//! What can go wrong with a relay, and the words for it.

use std::fmt;

use super::cause::Cause;

/// Why a connection is offline, or its history incomplete.
#[derive(Clone, Debug)]
pub(super) enum Trouble {
    /// The socket failed, in the words of whoever owns it.
    SocketFailed(String),
    ConnectTimedOut,
    StoppedAnswering,
    StoppedSendingLive,
    /// With the relay's words.
    ReqRefused(String),
    ReqTimedOut {
        last_notice: Option<String>,
    },
    EmptyPage,
    CrowdedSecond,
    SigningInAgain,
    ClockSetBack,
}

impl Trouble {
    /// What the relay said, if it said anything.
    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::ReqRefused(words) => Some(Cause::of(words)),
            Self::ReqTimedOut { last_notice } => last_notice.as_deref().map(Cause::of),
            _ => None,
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SocketFailed(words) => f.write_str(words),
            Self::ConnectTimedOut => f.write_str("The server did not answer."),
            Self::StoppedAnswering => f.write_str("The server stopped answering."),
            Self::StoppedSendingLive => f.write_str("The server stopped sending updates."),
            Self::ReqRefused(words) => write!(f, "The server refused to send its history: {words}"),
            Self::ReqTimedOut { last_notice } => match last_notice {
                Some(notice) => write!(f, "The server sent nothing, and said: {notice}"),
                None => f.write_str("The server did not answer a request for history."),
            },
            Self::EmptyPage => {
                f.write_str("The server sent nothing where it is known to hold something.")
            }
            Self::CrowdedSecond => f.write_str(
                "One second holds more than the server sends at once, so some may be missing.",
            ),
            Self::SigningInAgain => f.write_str("Signing in again."),
            Self::ClockSetBack => f.write_str("The computer's clock was set back."),
        }
    }
}

/// Why signing in to a relay failed.
#[derive(Clone, Debug)]
pub(super) enum AuthFailure {
    /// With the signer's words.
    NotSigned(String),
    /// With the relay's words.
    Refused(String),
    TimedOut,
    TooManyPrompts,
    SocketClosed,
}

impl fmt::Display for AuthFailure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotSigned(words) => f.write_str(words),
            Self::Refused(words) => write!(f, "The server refused the sign-in: {words}"),
            Self::TimedOut => f.write_str("The server did not answer the sign-in."),
            Self::TooManyPrompts => f.write_str("The server keeps asking you to sign in again."),
            Self::SocketClosed => f.write_str(
                "The server closed the connection before your signer answered. Approve its prompt sooner.",
            ),
        }
    }
}
