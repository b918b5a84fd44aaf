//! When to draw. A lone event shows at once, and a flood must not spend its time on lists that nobody can read.

use std::time::Duration;

use countersign_core::Millis;
use leptos::prelude::*;

use crate::platform::time;

/// Once `EAGER_DRAWS` have come within one interval, draws wait for the next.
const INTERVAL: Millis = 60;
const EAGER_DRAWS: u32 = 3;
/// An interval that brought this much is part of a flood, which is drawn when it slows, or after `MAX_WAIT`.
const FLOOD_BYTES: usize = 16 * 1024;
const MAX_WAIT: Millis = 600;

#[derive(Default)]
struct Timing {
    /// Time spent on drawing moves this on. On a slow machine, a long draw would otherwise pass for a lull.
    last_draw: Millis,
    is_drawing: bool,
    eager_draws: u32,
    bytes_this_interval: usize,
    is_waiting: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Redraw(StoredValue<Timing>);

impl Redraw {
    /// `bytes` of events have been folded. Calls `draw` now, or once it is time.
    /// A page that `is_blank` does not wait for a flood to slow.
    pub fn after_events(self, bytes: usize, is_blank: bool, draw: impl Fn() + 'static) {
        let now = time::millis();
        let mut timing = self.0.write_value();
        timing.bytes_this_interval += if is_blank { 0 } else { bytes };
        if timing.is_waiting {
            return;
        }
        if !timing.is_drawing && now.abs_diff(timing.last_draw) >= INTERVAL {
            *timing = Timing {
                last_draw: now,
                ..Timing::default()
            };
        }
        timing.eager_draws += 1;
        timing.is_waiting =
            timing.eager_draws > EAGER_DRAWS || timing.bytes_this_interval >= FLOOD_BYTES;
        if timing.is_waiting {
            return self.wait(draw);
        }
        drop(timing);
        // A large batch has had its task's share of time.
        if bytes < FLOOD_BYTES {
            self.draw(draw)
        } else {
            set_timeout(move || self.draw(draw), Duration::ZERO)
        }
    }

    fn wait(self, draw: impl Fn() + 'static) {
        let check = move || {
            let now = time::millis();
            let bytes = std::mem::take(&mut self.0.write_value().bytes_this_interval);
            if bytes >= FLOOD_BYTES && now.abs_diff(self.0.read_value().last_draw) < MAX_WAIT {
                return self.wait(draw);
            }
            self.0.set_value(Timing {
                last_draw: now,
                eager_draws: EAGER_DRAWS,
                ..Timing::default()
            });
            self.draw(draw);
        };
        set_timeout(check, Duration::from_millis(INTERVAL));
    }

    /// The views change after `draw` returns, so its end is known only in a later task.
    fn draw(self, draw: impl Fn()) {
        let began = time::millis();
        self.0.write_value().is_drawing = true;
        draw();
        let ended = move || {
            let now = time::millis();
            let mut timing = self.0.write_value();
            timing.last_draw = now.min(timing.last_draw + now.abs_diff(began));
            timing.is_drawing = false;
        };
        set_timeout(ended, Duration::ZERO);
    }
}
