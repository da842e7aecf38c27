//! The cost half of the ledger: what tiers and tests took when they were measured.

use std::{collections::BTreeMap, fmt, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    TestSet,
    definitions::{Tier, is_default},
    id::{BinaryId, Platform, TestId, TierName},
    inventory::Inventory,
    ledger::RecordedTier,
    text::{count, join},
};

/// The label of the measurements that budgets judge.
pub const DEFAULT_LABEL: &str = "default";
/// Cheaper tests get no row of their own: their times are mostly noise.
pub const COSTLY: Duration = Duration::from_millis(250);
/// The share of the machine that other work must take for a measurement to count as loaded.
const LOADED: f64 = 0.3;

/// Everything recorded under one label.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timings {
    pub tiers: BTreeMap<TierName, Measurement>,
    pub costs: Costs,
}

impl Timings {
    pub fn newest(&self) -> Option<DateTime<Utc>> {
        self.tiers.values().map(|measured| measured.date).max()
    }

    /// The measurement of `tier`, unless the tier has been redefined since.
    pub fn current(&self, tier: &Tier) -> Option<&Measurement> {
        self.tiers.get(&tier.name).filter(|measured| measured.describes(tier))
    }

    /// Settles a merge conflict: of two figures for the same thing, the newer stays.
    pub fn merged(self, other: Self) -> Self {
        let (mut older, newer) =
            if self.newest() <= other.newest() { (self, other) } else { (other, self) };
        for (name, measured) in newer.tiers {
            if older.tiers.get(&name).is_none_or(|known| known.date <= measured.date) {
                older.tiers.insert(name, measured);
            }
        }
        older.costs.tests.extend(newer.costs.tests);
        older.costs.cheap.extend(newer.costs.cheap);
        older
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Measurement {
    /// From the first test's start to the last one's end. The budget is on this.
    #[serde(rename = "seconds", with = "seconds")]
    pub run: Duration,
    pub date: DateTime<Utc>,
    pub tests: usize,
    /// What to type after `cargo tiers` to repeat it.
    pub command: String,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        rename = "build-seconds",
        with = "seconds"
    )]
    pub build: Duration,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        rename = "list-seconds",
        with = "seconds"
    )]
    pub list: Duration,
    /// The summed recorded costs of the members then, which shows later what has joined.
    #[serde(rename = "costly-seconds", with = "seconds")]
    pub costly: Duration,
    pub conditions: Conditions,
    pub definition: RecordedTier,
}

/// A report tells little of its conditions, so most are optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct Conditions {
    #[serde(skip_serializing_if = "is_default")]
    pub platform: Option<Platform>,
    #[serde(skip_serializing_if = "is_default")]
    pub cores: Option<usize>,
    pub workers: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub shards: Option<usize>,
    /// The share of the machine, from 0 to 1, that other processes used.
    #[serde(skip_serializing_if = "is_default")]
    pub load: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub nextest: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cargo_profile: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub rust_backtrace: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cache: Option<Cache>,
    pub runs: usize,
    /// From a report that was written elsewhere.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
}

impl Conditions {
    /// The workers of all shards together.
    pub fn lanes(&self) -> usize {
        self.workers.saturating_mul(self.shards.unwrap_or(1)).clamp(1, 1 << 20)
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = [
            Some(count(self.workers, "worker")),
            self.shards.map(|shards| count(shards, "shard")),
            self.cores.map(|cores| count(cores, "core")),
            self.platform.as_ref().map(Platform::to_string),
            self.load.map(|load| format!("load {:.0}%", load * 100.0)),
            (self.cache == Some(Cache::Cold)).then(|| "cold".to_owned()),
            self.imported.then(|| "imported".to_owned()),
        ];
        f.write_str(&join(known.into_iter().flatten(), ", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cache {
    Warm,
    Cold,
}

impl Measurement {
    pub fn new(
        tier: &Tier,
        run: Duration,
        date: DateTime<Utc>,
        tests: usize,
        command: String,
        conditions: Conditions,
    ) -> Self {
        let unknown = Duration::ZERO;
        Self {
            run,
            date,
            tests,
            command,
            build: unknown,
            list: unknown,
            costly: unknown,
            conditions,
            definition: tier.into(),
        }
    }

    pub fn describes(&self, tier: &Tier) -> bool {
        self.definition == tier.into()
    }

    pub fn repeat_command(&self, program: &str) -> String {
        format!("{program} {}", self.command)
    }

    pub fn was_loaded(&self) -> bool {
        self.conditions.load.is_some_and(|load| load >= LOADED)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Costs {
    pub tests: BTreeMap<TestId, Duration>,
    pub cheap: BTreeMap<BinaryId, Cheap>,
}

/// Stands in for the tests of one binary that have no cost of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cheap {
    /// How many of the binary's tests have been measured, costly ones included.
    pub measured: usize,
    pub mean: Duration,
}

impl Costs {
    /// The costs of those of `members` that have their own.
    pub fn of_members<'a>(
        &'a self,
        inventory: &'a Inventory<'_>,
        members: &'a TestSet,
    ) -> impl Iterator<Item = Duration> + 'a {
        let is_member = |id| inventory.index_of(id).is_some_and(|test| members.contains(test));
        self.tests.iter().filter(move |(id, _)| is_member(id)).map(|(_, cost)| *cost)
    }

    /// The best estimate for each test of the inventory; zero where nothing is known, or where
    /// no tier runs the test.
    pub fn per_test(&self, inventory: &Inventory<'_>) -> Vec<Duration> {
        let mut costs = vec![Duration::ZERO; inventory.len()];
        let mut run = inventory.nothing();
        inventory
            .definitions
            .tiers
            .iter()
            .for_each(|tier| run.union_with(&inventory.tier_anywhere(tier)));
        for (target, tests) in &inventory.binaries {
            let mean = self.cheap.get(&target.id).map_or(Duration::ZERO, |cheap| cheap.mean);
            tests.clone().filter(|&test| run.contains(test)).for_each(|test| costs[test] = mean);
        }
        for (id, cost) in &self.tests {
            inventory.index_of(id).into_iter().for_each(|test| costs[test] = *cost);
        }
        costs
    }

    /// At least this many of `members` have never been timed.
    pub fn unmeasured(&self, inventory: &Inventory<'_>, members: &TestSet) -> usize {
        let missing = |(target, tests): &(crate::workspace::Target, std::ops::Range<usize>)| {
            members
                .count_ones(tests.clone())
                .saturating_sub(self.cheap.get(&target.id).map_or(0, |cheap| cheap.measured))
        };
        inventory.binaries.iter().map(missing).sum()
    }

    /// Takes in the exact times of a run, rewriting as little as it can: a figure stays until it
    /// is off about twofold, or on the wrong side of a marker's `over`.
    pub fn absorb(&mut self, times: &BTreeMap<TestId, Duration>, inventory: &Inventory<'_>) {
        let thresholds: Vec<_> =
            inventory.definitions.markers.iter().filter_map(|marker| marker.over).collect();
        let floor = thresholds.iter().copied().fold(COSTLY, Duration::min);
        let has_moved = |old: Duration, new: Duration| new > old * 2 || old > new * 2;
        self.tests.retain(|id, _| inventory.index_of(id).is_some());
        self.cheap.retain(|binary, _| inventory.target_of(binary).is_some());
        let mut by_binary: BTreeMap<&BinaryId, (usize, Vec<Duration>)> = BTreeMap::new();
        for (id, &new) in times {
            let crossed =
                |old: Duration| thresholds.iter().any(|&over| (old > over) != (new > over));
            match self.tests.get(id) {
                Some(&old) if !has_moved(old, new) && !crossed(old) => {}
                _ if new >= floor => _ = self.tests.insert(id.clone(), new),
                _ => _ = self.tests.remove(id),
            }
            let (measured, cheap) = by_binary.entry(&id.binary).or_default();
            *measured += 1;
            cheap.extend((!self.tests.contains_key(id)).then_some(new));
        }
        for (binary, (measured, cheap)) in by_binary {
            let total: Duration = cheap.iter().sum();
            let mean = Duration::from_micros(
                total.as_micros() as u64 / cheap.len().max(1) as u64 / 100 * 100,
            );
            let known = self.cheap.entry(binary.clone()).or_insert(Cheap { measured, mean });
            let matters = total.abs_diff(known.mean * cheap.len() as u32) >= COSTLY;
            // A run that saw a small part of the binary says little about the rest.
            if measured > known.measured * 2
                || (measured * 2 > known.measured && matters && has_moved(known.mean, mean))
            {
                known.mean = mean;
            }
            known.measured = known.measured.max(measured);
        }
    }
}

/// The middle value; of two, the slower, since a budget should not pass on luck.
pub fn median<T>(mut values: Vec<T>, time: impl Fn(&T) -> Duration) -> Option<T> {
    values.sort_by_key(time);
    let middle = values.len() / 2;
    values.into_iter().nth(middle)
}

/// Durations as a number of seconds, to a tenth of a millisecond.
pub mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    /// Far above any real test, and low enough that no sum of them overflows.
    const MAX: f64 = 1e8;

    pub fn serialize<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64((duration.as_secs_f64() * 1e4).round() / 1e4)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        match f64::deserialize(deserializer)? {
            seconds @ 0.0..=MAX => Ok(Duration::from_micros((seconds * 1e6).round() as u64)),
            seconds => {
                Err(D::Error::custom(format!("{seconds} is not a plausible number of seconds")))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn a_cost_is_rewritten_only_when_it_doubles_halves_or_crosses_a_threshold() {
        let mut definitions = fixture::definitions(&[("slow", "")], &[("full", "all")]);
        definitions.markers[0].over = Some(Duration::from_secs(5));
        let workspace = fixture::workspace(["a"]);
        let first = [
            ("a cheap", 10),
            ("a crosses", 4_900),
            ("a doubles", 300),
            ("a fades", 300),
            ("a jitters", 300),
        ];
        let inventory = fixture::inventory(&definitions, &workspace, &first.map(|(id, _)| id));
        let mut costs = Costs::default();
        costs.absorb(&fixture::costs(&first).tests, &inventory);
        assert_eq!(costs.tests, fixture::costs(&first[1..]).tests);

        let second = [
            ("a cheap", 30),
            ("a crosses", 5_100),
            ("a doubles", 601),
            ("a fades", 100),
            ("a jitters", 200),
        ];
        costs.absorb(&fixture::costs(&second).tests, &inventory);
        let each: Vec<_> = costs.per_test(&inventory).iter().map(Duration::as_millis).collect();
        assert_eq!(each, [10, 5_100, 601, 10, 300]);
    }

    #[test]
    fn the_median_of_two_is_the_slower() {
        let of = |values: &[u64]| median(values.to_vec(), |&ms| Duration::from_millis(ms));
        assert_eq!([of(&[]), of(&[9, 1]), of(&[9, 1, 5])], [None, Some(9), Some(5)]);
    }

    #[test]
    fn a_merge_keeps_the_newer_of_each() {
        let definitions = fixture::definitions(&[], &[("x", "all"), ("y", "all")]);
        let side = |ms, days: [i64; 2]| {
            let mut timings = Timings {
                costs: fixture::costs(&[("a t".to_owned(), ms), (format!("a only{ms}"), ms)]),
                ..Timings::default()
            };
            for (tier, days) in definitions.tiers.iter().zip(days) {
                timings.tiers.extend(fixture::timings(tier, ms, 1).tiers);
                timings.tiers.get_mut(&tier.name).unwrap().date += chrono::TimeDelta::days(days);
            }
            timings
        };
        for merged in
            [side(1, [2, 0]).merged(side(2, [1, 3])), side(2, [1, 3]).merged(side(1, [2, 0]))]
        {
            assert_eq!(
                Vec::from_iter(merged.tiers.values().map(|measured| measured.run.as_millis())),
                [1, 2]
            );
            assert_eq!(merged.costs, fixture::costs(&[("a only1", 1), ("a only2", 2), ("a t", 2)]));
        }
    }

    #[test]
    fn a_binarys_mean_moves_only_for_a_real_change_in_most_of_it() {
        let (definitions, workspace) =
            (fixture::definitions(&[], &[("full", "all")]), fixture::workspace(["a"]));
        let ids: Vec<String> = (0..12).map(|n| format!("a t{n}")).collect();
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let mut costs = Costs::default();
        let mut absorb = |tests: usize, ms: u64| {
            costs.absorb(
                &fixture::costs(&Vec::from_iter(ids[..tests].iter().map(|id| (id, ms)))).tests,
                &inventory,
            );
            (costs.cheap["a"].mean.as_millis(), costs.unmeasured(&inventory, &inventory.built()))
        };
        assert_eq!(absorb(2, 1), (1, 10));
        assert_eq!(absorb(10, 5), (5, 2));
        assert_eq!(absorb(10, 20), (5, 2));
        assert_eq!(absorb(5, 200), (5, 2));
        assert_eq!(absorb(10, 100), (100, 2));
        assert_eq!(absorb(12, 190), (100, 0));
    }

    #[test]
    fn seconds_are_stored_to_a_tenth_of_a_millisecond() {
        let stored =
            seconds::serialize(&Duration::from_micros(1_234_567), serde_json::value::Serializer)
                .unwrap();
        assert_eq!(
            (stored.to_string(), seconds::deserialize(stored).unwrap()),
            ("1.2346".into(), Duration::from_micros(1_234_600))
        );
        assert!(seconds::deserialize(serde_json::json!(-1.0)).is_err());
    }
}
