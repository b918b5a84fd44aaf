//! How deciding has gone lately.

use super::Fold;
use crate::Seconds;
use crate::sort::sorted;

const DAY: Seconds = 24 * 3600;

/// The requests that were decided in the last 24 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DaySummary {
    /// In time, and with no conflict.
    pub approved: usize,
    pub not_approved: usize,
    /// From asking to deciding.
    pub median_wait: Option<Seconds>,
}

impl Fold {
    pub fn day_summary(&self) -> DaySummary {
        let mut summary = DaySummary::default();
        let mut waits = Vec::new();
        for request in self
            .cases
            .indexes
            .closed
            .between(self.now.saturating_sub(DAY), Seconds::MAX)
        {
            let Some(ruling) = self.verdict(request).ruling else {
                continue;
            };
            if ruling.is_approval_in_time() {
                summary.approved += 1;
            } else {
                summary.not_approved += 1;
            }
            waits.push(
                ruling
                    .decision
                    .created_at
                    .saturating_sub(request.created_at),
            );
        }
        let waits = sorted(waits);
        summary.median_wait = waits.get(waits.len() / 2).copied();
        summary
    }
}
