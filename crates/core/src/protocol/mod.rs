//! Events as typed messages. Each file reads one kind, alone; the fold joins them.

pub mod attestation;
pub mod decision;
pub mod definition;
pub mod flaw;
pub mod kind;
pub mod lifecycle;
pub mod nip98;
pub mod request;

use crate::json::{Json, JsonError};
use crate::{Event, PublicKey, Seconds, keys};

pub const MAX_CONTENT_BYTES: usize = 64 * 1024;
pub const MAX_TAGS: usize = 2000;
const MAX_TAG_VALUE_BYTES: usize = 1024;
pub const MAX_SECONDS_AHEAD: Seconds = 24 * 3600;

pub const MISSING_D: &str = "It needs a `d` tag that is not empty.";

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

/// Which limit on size the event is past.
pub fn oversize(event: &Event) -> Option<String> {
    let longest_value = event
        .tags
        .iter()
        .flatten()
        .map(String::len)
        .max()
        .unwrap_or(0);
    [
        (event.content.len(), MAX_CONTENT_BYTES, "bytes of content"),
        (event.tags.len(), MAX_TAGS, "tags"),
        (longest_value, MAX_TAG_VALUE_BYTES, "bytes in one tag value"),
    ]
    .into_iter()
    .find(|(found, limit, _)| found > limit)
    .map(|(found, limit, what)| format!("It has {found} {what}, and the limit is {limit}."))
}

pub fn is_early(event: &Event, now: Seconds) -> bool {
    event.created_at > now + MAX_SECONDS_AHEAD
}

/// Why an event's content cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unusable {
    PastLimit(String),
    NoObject(String),
}

impl Unusable {
    pub fn cause(&self) -> &str {
        let (Self::PastLimit(cause) | Self::NoObject(cause)) = self;
        cause
    }
}

/// Which limit on size or date the event is past.
pub fn past_limit(event: &Event, now: Seconds) -> Option<String> {
    let early = || {
        "It is dated more than 24 hours ahead. Check the clock, and that created_at is in seconds."
            .to_owned()
    };
    oversize(event).or_else(|| is_early(event, now).then(early))
}

/// The content of an event that is within every limit and holds a JSON object.
pub fn content(event: &Event, now: Seconds) -> Result<Json, Unusable> {
    if let Some(cause) = past_limit(event, now) {
        return Err(Unusable::PastLimit(cause));
    }
    match Json::parse(&event.content) {
        Ok(json) if json.is_object() => Ok(json),
        Ok(_) => Err(Unusable::NoObject(
            "Its content must be a JSON object, in { }.".into(),
        )),
        Err(error @ JsonError::TooDeep) => {
            Err(Unusable::PastLimit(format!("Its content is {error}.")))
        }
        Err(error) => Err(Unusable::NoObject(format!(
            "Its content must be a JSON object, and is not JSON: {error}."
        ))),
    }
}

/// The updates of a second-dialect diff, which patches a definition in place of the state.
pub fn definition_patch(diff: &Json) -> Option<&Json> {
    diff.get("updates").filter(|updates| {
        diff.entries().len() == 2 && diff.text("panel_id").is_some() && updates.is_object()
    })
}

/// Declares an enum whose values are words on the wire.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];
            pub const WORDS: &[&str] = &[$($word),+];

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::WORDS.iter().position(|known| *known == word).map(|at| Self::ALL[at])
            }
        }
    };
}
pub(crate) use words;
