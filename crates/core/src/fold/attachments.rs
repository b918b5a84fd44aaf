//! The parts of attachments that have been fetched, and joining them.

use std::fmt;

use super::Fold;
use crate::EventId;
use crate::protocol::attachment::{self, Attachment, Part};
use crate::protocol::request::Request;

/// Parts can be fetched again, so past this the oldest are dropped.
const KEPT_BYTES: usize = 2 * attachment::MAX_SIGNED_BYTES;

/// Why a request's attachments cannot be shown whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incomplete {
    /// With the attachment's name, and the part's number from 1.
    MissingPart(String, usize),
    TooLarge,
}

impl fmt::Display for Incomplete {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::MissingPart(name, number) => {
                write!(f, "Part {number} of the attachment “{name}” is missing.")
            }
            Self::TooLarge => f.write_str("The attachments are past the limit of 4 MiB."),
        }
    }
}

impl Fold {
    pub(super) fn add_part(&mut self, part: Part) {
        self.parts.retain(|held| held.id != part.id);
        self.parts.push(part);
        while self.parts.iter().map(|held| held.raw.len()).sum::<usize>() > KEPT_BYTES {
            self.parts.remove(0);
        }
        self.changes.requests = true;
    }

    pub fn part(&self, request: &Request, id: &EventId) -> Option<&Part> {
        self.parts
            .iter()
            .find(|part| part.id == *id && part.author == request.case.author)
    }

    pub fn missing_parts(&self, request: &Request) -> Vec<EventId> {
        let ids = request
            .terms()
            .attachments
            .iter()
            .flat_map(|attachment| &attachment.parts);
        ids.copied()
            .filter(|id| self.part(request, id).is_none())
            .collect()
    }

    pub fn check_attachments(&self, request: &Request) -> Result<(), Incomplete> {
        let mut bytes = 0;
        for attachment in &request.terms().attachments {
            for (number, id) in (1..).zip(&attachment.parts) {
                let part = self
                    .part(request, id)
                    .ok_or_else(|| Incomplete::MissingPart(attachment.name.clone(), number))?;
                bytes += part.text.len();
                if bytes > attachment::MAX_BYTES {
                    return Err(Incomplete::TooLarge);
                }
            }
        }
        Ok(())
    }

    /// Each attachment's name and text.
    pub fn attachments(&self, request: &Request) -> Result<Vec<(String, String)>, Incomplete> {
        self.check_attachments(request)?;
        let joined = |attachment: &Attachment| {
            let parts = attachment
                .parts
                .iter()
                .filter_map(|id| self.part(request, id));
            (
                attachment.name.clone(),
                parts.map(|part| part.text.as_str()).collect(),
            )
        };
        Ok(request.terms().attachments.iter().map(joined).collect())
    }
}
