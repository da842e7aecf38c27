//! Cuts the cheap tests into ranges of names that bring every shard up to the same load.
//!
//! For example, say that the costly tests load three shards with 1 s, 2 s and 9 s, and that the
//! cheap tests take 5 s in all. These can bring the first two shards up to 4 s each. So in the
//! order of their names, the first 3 s of cheap tests go to shard 0, the other 2 s go to shard 1,
//! and the range of shard 2 holds none.

use std::time::Duration;

use crate::{TestSet, inventory::Inventory, plan::schedule::ScheduleModel};

/// Starting a process is never free. Without timings every test has this load, which splits the
/// tests by count.
const MIN_LOAD: Duration = Duration::from_millis(1);
const MAX_BOUNDARY_CHARS: usize = 500;
/// A range may be off by one part in this many of a shard's load, if that gives it a shorter
/// boundary.
const SLACK_FRACTION: u32 = 200;
/// The last printable ASCII character. As a boundary, it sorts after all ordinary test names.
const AFTER_ASCII_NAMES: &str = "~";

/// A place in the sorted names where one range can end and the next begin.
struct Cut<'a> {
    /// The load of all the cheap tests that sort before the boundary.
    load_before: Duration,
    boundary: &'a str,
}

/// The boundaries that split the `cheap` tests over shards that already hold the `packed` ones.
pub fn boundaries(
    inventory: &Inventory<'_>,
    cheap: &TestSet,
    packed: &[Vec<usize>],
    model: &ScheduleModel<'_>,
    workers: usize,
) -> Vec<String> {
    let mut loads_by_name: Vec<(&str, Duration)> = cheap
        .ones()
        .map(|test| (&*inventory.id(test).name, load(test, model, workers)))
        .collect();
    loads_by_name.sort_unstable();
    let cuts = possible_cuts(&loads_by_name);

    let cheap_load = loads_by_name.iter().map(|(_, load)| *load).sum();
    let packed_loads: Vec<Duration> = packed
        .iter()
        .map(|tests| tests.iter().map(|&test| load(test, model, workers)).sum())
        .collect();
    let level = fill_level(&packed_loads, cheap_load);

    // The last shard takes whatever is left, so its range needs no end.
    let mut boundaries = Vec::new();
    let mut wanted_before = Duration::ZERO;
    for &packed_load in &packed_loads[..packed_loads.len() - 1] {
        wanted_before += level.saturating_sub(packed_load);
        if let Some(cut) = best_cut(&cuts, wanted_before, level / SLACK_FRACTION) {
            boundaries.push(cut.boundary.to_owned());
        }
    }
    boundaries.sort();
    boundaries
}

fn load(test: usize, model: &ScheduleModel<'_>, workers: usize) -> Duration {
    model.load(test, workers).max(MIN_LOAD)
}

/// The load that the shards reach if `extra` is poured over their `loads` like water, lowest first.
///
/// It is the least of the levels that come from sharing `extra` among the one lowest shard, the two
/// lowest, and so on. For loads of 1, 2 and 9 and an `extra` of 5, those are 6, 4 and 5⅔.
fn fill_level(loads: &[Duration], extra: Duration) -> Duration {
    let mut loads = loads.to_vec();
    loads.sort();
    let levels = (1..=loads.len()).map(|shards| {
        let load: Duration = loads[..shards].iter().sum();
        (load + extra) / shards as u32
    });
    levels.min().unwrap_or_default()
}

/// The cuts before the first name, between neighbouring names, and after the last one.
/// `loads_by_name` must be sorted.
fn possible_cuts<'a>(loads_by_name: &[(&'a str, Duration)]) -> Vec<Cut<'a>> {
    let mut load_before = Duration::ZERO;
    let mut cuts = vec![Cut {
        load_before,
        boundary: "",
    }];
    for (index, &(name, load)) in loads_by_name.iter().enumerate() {
        load_before += load;
        let boundary = match loads_by_name.get(index + 1) {
            Some((next_name, _)) => boundary_between(name, next_name),
            None if name < AFTER_ASCII_NAMES => Some(AFTER_ASCII_NAMES),
            None => None,
        };
        if let Some(boundary) = boundary {
            cuts.push(Cut {
                load_before,
                boundary,
            });
        }
    }
    cuts
}

/// The cut that comes closest to having the load `wanted_before` before it. All cuts within `slack`
/// of that are close enough, and among them the shortest boundary wins.
fn best_cut<'a>(
    cuts: &'a [Cut<'a>],
    wanted_before: Duration,
    slack: Duration,
) -> Option<&'a Cut<'a>> {
    cuts.iter().min_by_key(|cut| {
        let error = cut.load_before.abs_diff(wanted_before);
        (error.max(slack), cut.boundary.len(), error)
    })
}

/// The shortest prefix of `next` that sorts after `previous`. Between `io::reads` and `io::writes`,
/// that is `io::w`. Returns `None` if the names are the same, or the prefix would be too long.
fn boundary_between<'a>(previous: &str, next: &'a str) -> Option<&'a str> {
    next.char_indices()
        .take(MAX_BOUNDARY_CHARS)
        .map(|(offset, character)| &next[..offset + character.len_utf8()])
        .find(|prefix| *prefix > previous)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::shard::example_suite::{ExampleSuite, sharding};

    #[test]
    fn a_range_may_end_beyond_the_last_name_but_never_within_one() {
        let suite = ExampleSuite::new(&[
            ("a x", 200),
            ("a y", 200),
            ("b p", 9_000),
            ("b q", 6_000),
            ("b r", 6_000),
        ]);
        assert_eq!(suite.plan(sharding(2, 1)).boundaries, [AFTER_ASCII_NAMES]);
        assert_eq!(boundary_between("ab", "abc"), Some("abc"));
        assert_eq!(boundary_between("ab", "ab"), None);
    }
}
