//! What the server tells its operator, on standard error.

use std::io::Write;
use std::sync::{Mutex, PoisonError};

use countersign_core::{Seconds, text};

const LINES_PER_WINDOW: usize = 20;
const WINDOW: Seconds = 10;

/// The log may be on the disk that is full, so a line that cannot be written is dropped.
pub fn line(words: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::spelled_out(words));
}

/// For lines that anyone can cause. A flood of them is counted, and of each sort only the first few are written.
#[derive(Default)]
pub struct Throttled(Mutex<Vec<Window>>);

struct Window {
    sort: &'static str,
    began: Seconds,
    lines: usize,
}

impl Throttled {
    pub fn line(&self, sort: &'static str, words: &str, now: Seconds) {
        let mut windows = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for ended in windows.extract_if(.., |window| now.abs_diff(window.began) >= WINDOW) {
            if ended.lines > LINES_PER_WINDOW {
                line(&format!(
                    "{} more refusals ({}) were not logged",
                    ended.lines - LINES_PER_WINDOW,
                    ended.sort
                ));
            }
        }
        let place = windows
            .iter()
            .position(|window| window.sort == sort)
            .unwrap_or_else(|| {
                windows.push(Window {
                    sort,
                    began: now,
                    lines: 0,
                });
                windows.len() - 1
            });
        windows[place].lines += 1;
        if windows[place].lines <= LINES_PER_WINDOW {
            line(words);
        }
    }
}
