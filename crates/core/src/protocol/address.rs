//! The name of a panel or a case, which stays the same through its versions.

use super::kind;
use crate::{Event, PublicKey, keys};

/// An author and a `d`, which together name a panel or a case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    pub author: PublicKey,
    pub d: String,
}

impl Address {
    pub fn new(author: PublicKey, d: &str) -> Self {
        Self {
            author,
            d: d.to_owned(),
        }
    }

    /// The case of a request. Nothing for any other event.
    pub fn of_request(event: &Event) -> Option<Self> {
        (event.kind == kind::REQUEST).then_some(Self::new(event.author, event.d()?))
    }

    /// Reads `<author hex>:<d>`.
    pub fn parse(text: &str) -> Option<Self> {
        let (author, d) = text.split_once(':')?;
        Some(Self::new(keys::from_hex(author)?, d))
    }

    /// Reads the value of an `a` tag, `<kind>:<author hex>:<d>`.
    pub fn from_tag(value: &str) -> Option<(u16, Self)> {
        let (kind, rest) = value.split_once(':')?;
        Some((kind.parse().ok()?, Self::parse(rest)?))
    }

    pub fn as_tag(&self, kind: u16) -> String {
        format!("{kind}:{self}")
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.author, self.d)
    }
}
