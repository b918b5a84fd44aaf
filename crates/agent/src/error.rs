use std::fmt;

/// Why something was not done. After any error, do not act.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Another run has used this approval.
    AlreadyUsed,
    /// The request is not approved, or not any more.
    NotApproved,
    /// Anything else, in words that name the cause.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::AlreadyUsed => countersign_core::protocol::result::ALREADY_USED,
            Self::NotApproved => "the request is not approved",
            Self::Failed(words) => words,
        })
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(format!("{error:#}"))
    }
}
