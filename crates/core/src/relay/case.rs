//! Which events make up a case. The page, a gate, the commands and the server all ask with these filters.

use super::Filter;
use crate::fold::Fold;
use crate::protocol::request::Request;
use crate::protocol::{Address, kind};
use crate::{EventId, PublicKey};

impl Filter {
    pub fn versions_of(case: &Address) -> Self {
        Self::kinds(&[kind::REQUEST])
            .by(&[case.author])
            .tagged('d', std::slice::from_ref(&case.d))
    }

    /// The decisions, withdrawals and results that name these events by their ids.
    pub fn answers_to(ids: &[EventId]) -> Self {
        let ids: Vec<String> = ids.iter().map(EventId::to_hex).collect();
        Self::kinds(&[kind::DECISION, kind::DELETION, kind::RESULT]).tagged('e', &ids)
    }

    /// The deletions that name a case or a panel by its address. Only its author's count.
    pub fn deletions_of(kind: u16, address: &Address) -> Self {
        Self::kinds(&[kind::DELETION])
            .by(&[address.author])
            .tagged('a', &[address.as_tag(kind)])
    }

    /// How an author's panels are defined and retired. A panel can raise the risk of a request.
    pub fn panels_by(author: PublicKey) -> Self {
        Self::kinds(&[kind::DEFINITION, kind::RETIREMENT]).by(&[author])
    }
}

impl Fold {
    /// All that bears on a request. What they bring may name more, so ask again with that in the fold.
    pub fn filters_for(&self, request: &Request) -> Vec<Filter> {
        let case = &request.case;
        let so_far = self.versions(case).iter().rev();
        let so_far = so_far.filter(|version| version.recency() <= request.recency());
        let ids: Vec<EventId> = so_far.map(|version| version.id).collect();
        let mut filters = vec![
            Filter::versions_of(case),
            Filter::deletions_of(kind::REQUEST, case),
            Filter::panels_by(request.panels_author()),
        ];
        filters.extend(ids.chunks(Filter::MAX_VALUES).map(Filter::answers_to));
        for panel in self.panels_of(request) {
            filters.push(Filter::deletions_of(kind::DEFINITION, &panel.address));
            filters.push(Filter {
                kinds: vec![kind::DELETION],
                ..Filter::answers_to(panel.definition_id().as_slice())
            });
        }
        filters
    }
}
