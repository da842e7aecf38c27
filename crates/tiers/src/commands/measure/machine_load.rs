//! Measures the load: the share of the machine that other processes used during a run.
//!
//! The system's load average will not do, because it still includes our own build. Linux counts CPU
//! time for the whole machine, and for this process with its children. The difference between the
//! two is what everybody else used.

use std::{
    fs,
    time::{Duration, Instant},
};

use tiers_core::cost::Measurement;

/// The kernel counts in hundredths of a second, so a shorter window is mostly rounding.
const SHORTEST_WINDOW: Duration = Duration::from_millis(400);

/// In `/proc/self/stat`, how many fields stand between the program's name and its CPU times.
const FIELDS_BEFORE_CPU_TIMES: usize = 11;

/// Measures the load from [`Self::start`] to [`Self::stop`].
pub struct LoadMeter {
    started: Instant,
    ticks_at_start: Option<CpuTicks>,
}

/// The kernel's counters of CPU time, summed over all cores. Only the difference between two
/// readings means anything.
#[derive(Clone, Copy, Debug, PartialEq)]
struct CpuTicks {
    /// All time, whether busy or idle.
    total: u64,
    /// The time that other processes used. It is signed because it is the difference of counters
    /// that the kernel keeps separately.
    other_processes: i64,
}

impl LoadMeter {
    pub fn start() -> Self {
        Self {
            started: Instant::now(),
            ticks_at_start: CpuTicks::now(),
        }
    }

    /// The load, from 0 to 1 and rounded to two decimals, or `None` on a system without Linux's
    /// `/proc`. After a very short run, it first waits until [`SHORTEST_WINDOW`] has passed.
    pub fn stop(self) -> Option<f64> {
        let before = self.ticks_at_start?;
        std::thread::sleep(SHORTEST_WINDOW.saturating_sub(self.started.elapsed()));
        let after = CpuTicks::now()?;

        let used_by_others = after.other_processes - before.other_processes;
        let available = after.total.saturating_sub(before.total).max(1);
        let share = used_by_others as f64 / available as f64;
        Some((share.clamp(0.0, 1.0) * 100.0).round() / 100.0)
    }
}

impl CpuTicks {
    fn now() -> Option<Self> {
        let machine_stat = fs::read_to_string("/proc/stat").ok()?;
        let process_stat = fs::read_to_string("/proc/self/stat").ok()?;
        Self::parse(&machine_stat, &process_stat)
    }

    /// Parses the text of `/proc/stat` and of `/proc/self/stat`.
    fn parse(machine_stat: &str, process_stat: &str) -> Option<Self> {
        // The first line is the word `cpu`, and then the sums over all cores.
        let machine_ticks = parse_numbers(machine_stat.split_whitespace().skip(1).take(8))?;
        let [_user, _nice, _system, idle, iowait, irq, softirq, ..] = machine_ticks[..] else {
            return None;
        };
        // The eighth is steal time, which other virtual machines took. It counts as load.
        let total: u64 = machine_ticks.iter().sum();
        let all_processes = total - (idle + iowait + irq + softirq);

        // The program's name is in parentheses, and may itself hold spaces and parentheses.
        let (_, after_name) = process_stat.rsplit_once(')')?;
        let fields = after_name.split_whitespace().skip(FIELDS_BEFORE_CPU_TIMES);
        // These are the user and system time of this process, and of its finished children.
        let our_processes: u64 = parse_numbers(fields.take(4))?.iter().sum();

        Some(Self {
            total,
            other_processes: all_processes as i64 - our_processes as i64,
        })
    }
}

fn parse_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Option<Vec<u64>> {
    words.map(|word| word.parse().ok()).collect()
}

/// The load during `measurement`, as part of a sentence.
pub fn describe(measurement: &Measurement) -> String {
    format!(
        "other processes used {:.0}% of the machine",
        measurement.load() * 100.0
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_time_and_idle_time_are_not_load() {
        // Of 1,000 ticks, 875 are idle or went to interrupts, and 1 + 2 + 30 + 7 are ours.
        let machine_stat = "cpu  100 0 20 800 70 1 4 5 0 0\ncpu0 1";
        let process_stat = "7 (odd) name) S 1 7 7 0 -1 4194304 100 0 0 0 1 2 30 7 20 0";
        assert_eq!(
            CpuTicks::parse(machine_stat, process_stat),
            Some(CpuTicks {
                total: 1_000,
                other_processes: 85
            })
        );
    }
}
