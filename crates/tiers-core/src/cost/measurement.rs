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
        text::count,
    },
};

/// A measurement was taken under load if other processes used at least this share of the machine.
const HIGH_LOAD: f64 = 0.3;
/// Far more workers than any real run has. It limits what a damaged ledger can claim.
const MAX_TOTAL_WORKERS: usize = 1 << 20;

/// One timed run of a tier, as the ledger records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct Measurement {
    /// The time from the first test's start to the last one's end. This is what the budget limits.
    #[serde(rename = "seconds", with = "Seconds")]
    pub run: Duration,
    pub date: DateTime<Utc>,
    /// How many tests the run had.
    pub tests: usize,
    /// What to type after `cargo tiers` to repeat the measurement.
    pub command: String,
    /// The time to build the tests, or zero if it is not known.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        rename = "build-seconds",
        with = "Seconds"
    )]
    pub build: Duration,
    /// The time to list the tests, or zero if it is not known.
    #[serde(
        default,
        skip_serializing_if = "is_default",
        rename = "list-seconds",
        with = "Seconds"
    )]
    pub list: Duration,
    /// The sum of the recorded costs of the tier's tests when it was measured. The same sum today
    /// shows whether costly tests have joined or left the tier since.
    #[serde(rename = "costly-seconds", with = "Seconds")]
    pub costly_total: Duration,
    pub conditions: Conditions,
    /// How the tier was defined when it was measured.
    pub definition: RecordedTier,
}

impl Measurement {
    /// A measurement whose `build`, `list` and `costly` are zero, for the caller to set if it knows
    /// them.
    pub fn new(
        tier: &Tier,
        run: Duration,
        date: DateTime<Utc>,
        tests: usize,
        command: String,
        conditions: Conditions,
    ) -> Self {
        Self {
            run,
            date,
            tests,
            command,
            build: Duration::ZERO,
            list: Duration::ZERO,
            costly_total: Duration::ZERO,
            conditions,
            definition: tier.into(),
        }
    }

    /// True if `tier` still has the `select`, build and `run-ignored` that it was measured with.
    pub fn matches_definition_of(&self, tier: &Tier) -> bool {
        self.definition == tier.into()
    }

    pub fn was_cold(&self) -> bool {
        self.conditions.cache == Some(Cache::Cold)
    }

    pub fn was_under_load(&self) -> bool {
        self.load() >= HIGH_LOAD
    }

    /// The share of the machine that other processes used, or zero if it is not known.
    pub fn load(&self) -> f64 {
        self.conditions.load.unwrap_or_default()
    }
}

/// The conditions under which a measurement was taken. Most are optional, because an imported JUnit
/// report says little about them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case", default)]
pub struct Conditions {
    #[serde(skip_serializing_if = "is_default")]
    pub platform: Option<Platform>,
    #[serde(skip_serializing_if = "is_default")]
    pub cores: Option<usize>,
    /// The number of test threads, on each shard if there are shards.
    pub workers: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub shards: Option<usize>,
    /// The share of the machine, from 0 to 1, that other processes used.
    #[serde(skip_serializing_if = "is_default")]
    pub load: Option<f64>,
    /// nextest's version.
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
    /// The value of `RUST_BACKTRACE`.
    #[serde(skip_serializing_if = "is_default")]
    pub rust_backtrace: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cache: Option<Cache>,
    /// How many runs the measurement is the median of.
    pub runs: usize,
    /// True if the measurement comes from a JUnit report that was written elsewhere.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
}

impl Conditions {
    /// The workers of all shards together.
    pub fn total_workers(&self) -> usize {
        self.workers
            .saturating_mul(self.shards.unwrap_or(1))
            .clamp(1, MAX_TOTAL_WORKERS)
    }
}

impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&count(self.workers, "thread"))?;
        if let Some(shards) = self.shards {
            write!(f, ", {}", count(shards, "shard"))?;
        }
        if let Some(cores) = self.cores {
            write!(f, ", {}", count(cores, "core"))?;
        }
        if let Some(platform) = &self.platform {
            write!(f, ", {platform}")?;
        }
        if !self.build_flags.is_empty() {
            write!(f, ", with {}", self.build_flags.join(" "))?;
        }
        if let Some(load) = self.load {
            write!(f, ", load {:.0}%", load * 100.0)?;
        }
        if self.cache == Some(Cache::Cold) {
            f.write_str(", cold")?;
        }
        if self.imported {
            f.write_str(", imported")?;
        }
        Ok(())
    }
}

/// Whether the build could reuse earlier work. `measure --cold` builds in an empty target folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Cache {
    Warm,
    Cold,
}

/// The value with the median time. Of two in the middle it is the slower, because a budget should
/// not pass by luck.
pub fn median<T>(mut values: Vec<T>, time: impl Fn(&T) -> Duration) -> Option<T> {
    values.sort_by_key(time);
    let middle = values.len() / 2;
    values.into_iter().nth(middle)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn median_of(milliseconds: Vec<u64>) -> Option<u64> {
        median(milliseconds, |&ms| Duration::from_millis(ms))
    }

    #[test]
    fn the_median_of_two_is_the_slower() {
        assert_eq!(median_of(vec![]), None);
        assert_eq!(median_of(vec![9, 1]), Some(9));
        assert_eq!(median_of(vec![9, 1, 5]), Some(5));
    }

    #[test]
    fn a_run_is_under_load_from_three_tenths_of_the_machine() {
        let definitions = fixture::definitions(&[], &[("t", "all")]);
        let mut timings = fixture::timings(&definitions.tiers[0], 1, 1);
        let measurement = timings.tiers.get_mut("t").unwrap();
        for (load, expected) in [(None, false), (Some(0.29), false), (Some(0.3), true)] {
            measurement.conditions.load = load;
            assert_eq!(measurement.was_under_load(), expected, "{load:?}");
        }

        measurement.conditions.cache = Some(Cache::Cold);
        assert!(measurement.was_cold());
        assert_eq!(
            measurement.conditions.to_string(),
            "1 thread, load 30%, cold"
        );
    }
}
