//! How much of the machine other processes used during a run.
//!
//! The load average will not do: it still holds our own build. Linux counts busy time for the
//! machine and for our children, and the difference is everybody else's.

use std::time::{Duration, Instant};

/// The kernel counts in hundredths of a second, so a shorter window is mostly rounding.
const SHORTEST_WINDOW: Duration = Duration::from_millis(400);

pub struct Meter {
    started: Instant,
    before: Option<Ticks>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Ticks {
    all: u64,
    others: i64,
}

impl Meter {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            before: Ticks::now(),
        }
    }

    /// From 0 to 1; `None` where the system does not say.
    pub fn stop(self) -> Option<f64> {
        let before = self.before?;
        std::thread::sleep(SHORTEST_WINDOW.saturating_sub(self.started.elapsed()));
        let after = Ticks::now()?;
        let share = (after.others - before.others) as f64
            / after.all.saturating_sub(before.all).max(1) as f64;
        Some((share.clamp(0.0, 1.0) * 100.0).round() / 100.0)
    }
}

impl Ticks {
    fn now() -> Option<Self> {
        Self::parse(
            &std::fs::read_to_string("/proc/stat").ok()?,
            &std::fs::read_to_string("/proc/self/stat").ok()?,
        )
    }

    fn parse(machine: &str, own: &str) -> Option<Self> {
        let numbers = |text: &str, skipped, count| {
            text.split_whitespace()
                .skip(skipped)
                .take(count)
                .map(|word| word.parse().ok())
                .collect::<Option<Vec<u64>>>()
        };
        // user, nice, system, idle, iowait, irq, softirq, steal
        let machine = numbers(machine, 1, 8)?;
        // utime, stime, cutime, cstime
        let ours: u64 = numbers(own.rsplit_once(')')?.1, 11, 4)?.iter().sum();
        let all: u64 = machine.iter().sum();
        Some(Self {
            all,
            others: (all - machine.get(3..7)?.iter().sum::<u64>()) as i64 - ours as i64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_time_and_idle_time_are_not_load() {
        let own = "7 (odd) name) S 1 7 7 0 -1 4194304 100 0 0 0 1 2 30 7 20 0";
        assert_eq!(
            Ticks::parse("cpu  100 0 20 800 70 1 4 5 0 0\ncpu0 1", own),
            Some(Ticks {
                all: 1_000,
                others: 85
            })
        );
    }
}
