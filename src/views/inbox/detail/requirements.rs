//! Who must approve a request, who has, and with which edits.

use countersign_core::fold::{Fold, Review, Tally};
use countersign_core::json::Json;
use countersign_core::protocol::request::Request;

use super::edits::old_and_new;
use crate::prelude::*;
use crate::state::store::{Topic, use_store};
use crate::ui::{Icon, block, icon, live, paragraph, safe, subheading};

/// Nothing for the usual request, which any one approver decides as it was asked.
pub fn requirements(review: Memo<Review>) -> AnyView {
    let store = use_store();
    live(move || {
        let review = review.read();
        store.read(&[Topic::Requests, Topic::Names], |fold| {
            let mut tallies = fold.verdict(&review.request).tallies;
            if tallies.is_empty() {
                tallies.push(review.tally.clone());
            }
            if tallies
                .iter()
                .all(|tally| tally.is_plain() && tally.edits.is_empty())
            {
                return None;
            }
            let mut content = vec![subheading("Who must approve")];
            if tallies.len() > 1 {
                content.push(paragraph(
                    "muted",
                    "Approvals add up only where their values agree.",
                ));
            }
            content.extend(
                tallies
                    .iter()
                    .map(|tally| one(fold, &review.request, tally)),
            );
            Some(content)
        })
    })
}

fn one(fold: &Fold, request: &Request, tally: &Tally) -> AnyView {
    let mut lines = Vec::new();
    for count in &tally.counts {
        let (class, sign) = if count.lacks() == 0 {
            ("requirement confirmed", Icon::Done)
        } else {
            ("requirement good", Icon::Clock)
        };
        lines.push(block(
            class,
            vec![
                icon(sign),
                paragraph("", &fold.count_in_words(request, count)),
            ],
        ));
    }
    let fields = request.fields();
    for (name, value) in tally.edits.entries() {
        let change = old_and_new(fields.get(name).unwrap_or(&Json::Null), value);
        lines.push(block(
            "requirement warning",
            vec![icon(Icon::Edit), safe(name), change],
        ));
    }
    block("card", lines)
}
