//! The signals that `countersign run` passes on to its command, and whether they told it to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use nix::sys::signal::kill;
use nix::unistd::Pid;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Origin;
use tokio::sync::mpsc;

/// SIGHUP also tells a daemon to reload. A command that outlives it by this long was not ended by it.
const HANGUP_WINDOW: Duration = Duration::from_secs(3);

pub struct Signals {
    received: mpsc::UnboundedReceiver<Origin>,
    /// Set in the handler itself, so that it is not overtaken by the exit of a command that got the signal too.
    is_ending: Arc<AtomicBool>,
    hung_up_at: Option<Instant>,
}

impl Signals {
    pub fn listen() -> Result<Self> {
        let is_ending = Arc::<AtomicBool>::default();
        for signal in [SIGINT, SIGTERM, SIGQUIT] {
            signal_hook::flag::register(signal as i32, is_ending.clone())?;
        }
        let mut passed_on = vec![SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2];
        if !is_under_nohup() {
            passed_on.push(SIGHUP);
        }
        let numbers = passed_on.into_iter().map(|signal| signal as i32);
        let mut signals = SignalsInfo::<WithOrigin>::new(numbers)?;
        let (sender, received) = mpsc::unbounded_channel();
        std::thread::spawn(move || {
            for origin in signals.forever() {
                if sender.send(origin).is_err() {
                    break;
                }
            }
        });
        Ok(Self {
            received,
            is_ending,
            hung_up_at: None,
        })
    }

    pub async fn pass_next_to(&mut self, process: Option<u32>) {
        let Some(origin) = self.received.recv().await else {
            return std::future::pending().await;
        };
        let Ok(signal) = Signal::try_from(origin.signal) else {
            return;
        };
        if signal == SIGHUP {
            self.hung_up_at = Some(Instant::now());
        }
        // A terminal sends Ctrl-C to the command too, and many programs take a second one as "quit at once".
        let came_from_terminal = matches!(signal, SIGINT | SIGQUIT) && origin.process.is_none();
        if let Some(id) = process
            && !came_from_terminal
        {
            let _ = kill(Pid::from_raw(id.cast_signed()), signal);
        }
    }

    /// For while no command is running.
    pub async fn wait_until_told_to_end(&mut self) {
        while !self.told_to_end() {
            self.pass_next_to(None).await;
        }
    }

    pub fn told_to_end(&self) -> bool {
        self.is_ending.load(Ordering::SeqCst)
            || self
                .hung_up_at
                .is_some_and(|at| at.elapsed() < HANGUP_WINDOW)
    }
}

/// A handler of ours would undo `nohup` for the command. Only Linux tells this without unsafe code.
fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let hangup_bit = 1 << (SIGHUP as u32 - 1);
    ignored.is_some_and(|mask| mask & hangup_bit != 0)
}
