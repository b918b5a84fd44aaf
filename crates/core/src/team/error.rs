//! Why a team, or a version of it, is not valid.

use std::fmt;

use crate::keys::KeyError;
use crate::protocol::request::MAX_NEED;

/// Unless a variant says otherwise, its text is a person's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TeamError {
    /// Says what the shape must be.
    Shape(&'static str),
    /// Holds that key.
    RepeatedJsonKey(String),
    /// Holds the id.
    RepeatedId(String),
    RepeatedKey(String),
    BadKey(String, KeyError),
    UnknownRole(String),
    /// Holds the rule's name.
    BadNeed(String),
    NoOwner,
    TooLarge,
    BadLink,
    NotByOwner,
    Backdated,
}

impl fmt::Display for TeamError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Shape(demand) => write!(f, "{demand}."),
            Self::RepeatedJsonKey(key) => write!(f, "It has `{key}` twice."),
            Self::RepeatedId(id) => write!(f, "Two people have the id `{id}`."),
            Self::RepeatedKey(name) => write!(f, "A key of {name} is in the team twice."),
            Self::BadKey(name, cause) => write!(f, "Check the keys of {name}: {cause}."),
            Self::UnknownRole(name) => {
                write!(f, "The role of {name} must be viewer, approver or owner.")
            }
            Self::BadNeed(name) => {
                write!(
                    f,
                    "The rule “{name}” must need from 1 to {MAX_NEED} people, as a plain whole number."
                )
            }
            Self::NoOwner => f.write_str("A team needs an owner who has a device."),
            Self::TooLarge => f.write_str("The team is too large: a version holds 64 KiB."),
            Self::BadLink => f.write_str(
                "A later version needs one `e` tag marked `root`, and one marked `previous`.",
            ),
            Self::NotByOwner => f.write_str("Only an owner can sign a version of the team."),
            Self::Backdated => f.write_str("It is dated before the version that it follows."),
        }
    }
}

impl std::error::Error for TeamError {}
