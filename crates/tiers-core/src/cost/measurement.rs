//! What one run of a tier took, and under which conditions.

use std::{fmt, time::Duration};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::{
    config::Tier,
    id::Platform,
    ledger::RecordedTier,
    util::{
        serialization::{Seconds, is_default},
        text::{count, join},
    },
};

/// The share of the machine that other work must take for a measurement to count as loaded.
const LOADED: f64 = 0.3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Measurement {
    /// From the first test's start to the last one's end. The budget is on this.
    #[serde(rename = "seconds", with = "Seconds")]
    pub run: Duration,
    pub date: DateTime<Utc>,
    pub tests: usize,
    /// What to type after `cargo tiers` to repeat it.
    pub command: String,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        rename = "build-seconds",
        with = "Seconds"
    )]
    pub build: Duration,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        rename = "list-seconds",
        with = "Seconds"
    )]
    pub list: Duration,
    /// The summed recorded costs of the members then, which shows later what has joined.
    #[serde(rename = "costly-seconds", with = "Seconds")]
    pub costly: Duration,
    pub conditions: Conditions,
    pub definition: RecordedTier,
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

    pub fn was_cold(&self) -> bool {
        self.conditions.cache == Some(Cache::Cold)
    }

    pub fn was_under_load(&self) -> bool {
        self.load() >= LOADED
    }

    /// Nothing, where it is not known.
    pub fn load(&self) -> f64 {
        self.conditions.load.unwrap_or_default()
    }
}

/// A report tells little of its conditions, so most are optional.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
    /// Flags that made the build differ from the tier's own. Only a labelled measurement has any.
    #[serde(skip_serializing_if = "is_default")]
    pub build_flags: Vec<String>,
    /// The options for speed, such as `opt-level=3`, that the environment gave the compiler.
    #[serde(skip_serializing_if = "is_default")]
    pub compiler_options: Vec<String>,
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
    pub fn total_workers(&self) -> usize {
        self.workers
            .saturating_mul(self.shards.unwrap_or(1))
            .clamp(1, 1 << 20)
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = [
            Some(count(self.workers, "worker")),
            self.shards.map(|shards| count(shards, "shard")),
            self.cores.map(|cores| count(cores, "core")),
            self.platform.as_ref().map(Platform::to_string),
            (!self.build_flags.is_empty()).then(|| format!("with {}", self.build_flags.join(" "))),
            self.load.map(|load| format!("load {:.0}%", load * 100.0)),
            (self.cache == Some(Cache::Cold)).then(|| "cold".to_owned()),
            self.imported.then(|| "imported".to_owned()),
        ];
        f.write_str(&join(known.into_iter().flatten(), ", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Cache {
    Warm,
    Cold,
}

/// The middle value; of two, the slower, since a budget should not pass on luck.
pub fn median<T>(mut values: Vec<T>, time: impl Fn(&T) -> Duration) -> Option<T> {
    values.sort_by_key(time);
    let middle = values.len() / 2;
    values.into_iter().nth(middle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_two_is_the_slower() {
        let of = |values: &[u64]| median(values.to_vec(), |&ms| Duration::from_millis(ms));
        assert_eq!(
            [of(&[]), of(&[9, 1]), of(&[9, 1, 5])],
            [None, Some(9), Some(5)]
        );
    }

    #[test]
    fn a_run_is_loaded_from_three_tenths_of_the_machine() {
        let tier = crate::fixture::definitions(&[], &[("t", "all")])
            .tiers
            .remove(0);
        let mut measured = crate::fixture::timings(&tier, 1, 1)
            .tiers
            .remove("t")
            .unwrap();
        let verdicts = [None, Some(0.29), Some(0.3)].map(|load| {
            measured.conditions.load = load;
            measured.was_under_load()
        });
        assert_eq!(verdicts, [false, false, true]);
        measured.conditions.cache = Some(Cache::Cold);
        assert!(measured.was_cold());
        assert_eq!(measured.conditions.to_string(), "1 worker, load 30%, cold");
    }
}
