//! Why a receipt proves nothing.

use std::fmt;

use super::{FORMAT, MAX_EVENTS, NEWEST_VERSION};
use crate::fold::Fault;
use crate::{Malformed, PublicKey, keys};

/// A `number` is an event's place in the file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReceiptError {
    TooLarge,
    /// Holds the JSON parser's words.
    Unreadable(String),
    OtherFormat,
    OtherVersion(u32),
    TooManyEvents,
    Malformed {
        number: usize,
        cause: Malformed,
    },
    Altered {
        number: usize,
    },
    NoRequest,
    /// It holds versions of a team, and there is no pin to check them by.
    NoPin,
    PinNotLinked,
    Forked,
    NotAnAdmin {
        number: usize,
        signer: PublicKey,
    },
    DoesNotCount {
        number: usize,
        fault: Fault,
    },
    Unrelated {
        number: usize,
    },
    Undecided,
}

impl fmt::Display for ReceiptError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TooLarge => f.write_str("The file is larger than 16 MiB, so it is no receipt."),
            Self::Unreadable(cause) => write!(f, "This is not a receipt: {cause}."),
            Self::OtherFormat => {
                write!(f, "This is not a receipt: its format is not \"{FORMAT}\".")
            }
            Self::OtherVersion(version) => write!(
                f,
                "This receipt has version {version}, and only versions up to {NEWEST_VERSION} can be read here."
            ),
            Self::TooManyEvents => write!(f, "This receipt has more than {MAX_EVENTS} events."),
            Self::Malformed { number, cause } => write!(f, "Event {number} is {cause}."),
            Self::Altered { number } => write!(
                f,
                "Event {number} was altered: its id or signature is wrong."
            ),
            Self::NoRequest => f.write_str("The receipt holds no request."),
            Self::NoPin => f.write_str("It is a team's receipt, and can be checked only with that team's pin."),
            Self::PinNotLinked => f.write_str(
                "Its versions of the team do not lead to the pin. It is another team's, or the pin is newer than the receipt.",
            ),
            Self::Forked => f.write_str("The team has forked. Check it with a pin past the fork."),
            Self::NotAnAdmin { number, signer } => write!(
                f,
                "Event {number} is signed by {}, who is not one of the admins or approvers.",
                keys::npub(signer)
            ),
            Self::DoesNotCount { number, fault } => write!(
                f,
                "Event {number} is genuine, but does not count here. {fault}"
            ),
            Self::Unrelated { number } => write!(
                f,
                "Event {number} is neither a version of this request nor a valid decision on one."
            ),
            Self::Undecided => {
                f.write_str("No decision in the receipt closes the request's last version.")
            }
        }
    }
}

impl std::error::Error for ReceiptError {}
