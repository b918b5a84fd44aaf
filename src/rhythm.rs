//! When to draw. A lone event shows at once, and a flood must not spend its time on lists that nobody can read.

use std::time::Duration;

use countersign_core::Millis;
use leptos::prelude::*;

use crate::time;

/// Once `EAGER_DRAWS` have come within one beat, draws wait for the next.
const BEAT: Millis = 60;
const EAGER_DRAWS: u32 = 3;
/// A beat that brought this much is part of a flood, which is drawn when it ebbs, or after `MAX_WAIT`.
const FLOOD_BYTES: usize = 16 * 1024;
const MAX_WAIT: Millis = 600;

#[derive(Default)]
struct State {
    /// Time spent on drawing moves this on. On a slow machine, a long draw would otherwise pass for a lull.
    last_draw: Millis,
    is_drawing: bool,
    eager_draws: u32,
    bytes_this_beat: usize,
    is_waiting: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Rhythm(StoredValue<State>);

impl Rhythm {
    /// `bytes` of events have been folded. Calls `draw` now, or once it is time.
    /// A page that `is_blank` does not wait for a flood to ebb.
    pub fn heard(self, bytes: usize, is_blank: bool, draw: impl Fn() + 'static) {
        let now = time::millis();
        let mut state = self.0.write_value();
        state.bytes_this_beat += if is_blank { 0 } else { bytes };
        if state.is_waiting {
            return;
        }
        if !state.is_drawing && now.abs_diff(state.last_draw) >= BEAT {
            *state = State {
                last_draw: now,
                ..State::default()
            };
        }
        state.eager_draws += 1;
        state.is_waiting = state.eager_draws > EAGER_DRAWS || state.bytes_this_beat >= FLOOD_BYTES;
        if state.is_waiting {
            return self.wait(draw);
        }
        drop(state);
        // A large batch has had its task's share of time.
        if bytes < FLOOD_BYTES {
            self.draw(draw)
        } else {
            set_timeout(move || self.draw(draw), Duration::ZERO)
        }
    }

    fn wait(self, draw: impl Fn() + 'static) {
        let beat = move || {
            let now = time::millis();
            let bytes = std::mem::take(&mut self.0.write_value().bytes_this_beat);
            if bytes >= FLOOD_BYTES && now.abs_diff(self.0.read_value().last_draw) < MAX_WAIT {
                return self.wait(draw);
            }
            self.0.set_value(State {
                last_draw: now,
                eager_draws: EAGER_DRAWS,
                ..State::default()
            });
            self.draw(draw);
        };
        set_timeout(beat, Duration::from_millis(BEAT));
    }

    /// The views change after `draw` returns, so its end is known only in a later task.
    fn draw(self, draw: impl Fn()) {
        let began = time::millis();
        self.0.write_value().is_drawing = true;
        draw();
        let ended = move || {
            let now = time::millis();
            let mut state = self.0.write_value();
            state.last_draw = now.min(state.last_draw + now.abs_diff(began));
            state.is_drawing = false;
        };
        set_timeout(ended, Duration::ZERO);
    }
}
