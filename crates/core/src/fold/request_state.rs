//! Where a request stands.

use super::Ruling;
use crate::Seconds;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RequestState {
    Pending,
    Decided(Ruling),
    Withdrawn(Seconds),
    Expired(Seconds),
    /// The agent has published the case again.
    Replaced,
}

impl RequestState {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Decided(_) => "decided",
            Self::Withdrawn(_) => "withdrawn",
            Self::Expired(_) => "expired",
            Self::Replaced => "replaced",
        }
    }

    /// The action that decided the request.
    pub fn outcome(&self) -> Option<&'static str> {
        if let Self::Decided(ruling) = self {
            Some(ruling.action())
        } else {
            None
        }
    }

    pub fn closed_at(&self) -> Option<Seconds> {
        match self {
            Self::Decided(ruling) => Some(ruling.decision.created_at),
            Self::Withdrawn(at) | Self::Expired(at) => Some(*at),
            Self::Pending | Self::Replaced => None,
        }
    }
}
