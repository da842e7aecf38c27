//! The settings of a nextest profile or override, such as `retries` and `slow-timeout`.

use std::time::Duration;

use serde_json::Value;

use super::table::{Table, put_nested};

/// The settings that nextest inherits key by key. Any other is inherited whole or not at all.
const MERGED_TABLES: [&str; 2] = ["junit", "bench"];

/// Settings by their key in nextest's config.
///
/// New versions of nextest add settings, and users must be able to pass those through us. So the
/// values are kept as they are written, and the methods read the few that matter here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NextestSettings(Table);

/// The value of `threads-required`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadsRequired {
    Count(usize),
    /// `"num-cpus"` or `"num-test-threads"`: the test runs alone.
    All,
}

impl From<Table> for NextestSettings {
    fn from(table: Table) -> Self {
        Self(table)
    }
}

impl NextestSettings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_table(&self) -> &Table {
        &self.0
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// A copy that has only the keys for which `keep` returns true.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        let mut table = self.0.clone();
        table.retain(|key, _| keep(key));
        Self(table)
    }

    /// Adds the settings of `parent` that are missing here, as nextest does for a child profile.
    pub fn inherit_from(&mut self, parent: &Self) {
        for (key, inherited) in &parent.0 {
            let value = self.0.entry(key).or_insert_with(|| inherited.clone());
            if MERGED_TABLES.contains(&key.as_str())
                && let Some(table) = value.as_object_mut()
                && let Some(inherited) = inherited.as_object()
            {
                for (inner_key, inner_value) in inherited {
                    table
                        .entry(inner_key)
                        .or_insert_with(|| inner_value.clone());
                }
            }
        }
    }

    pub fn priority(&self) -> Option<i8> {
        self.0.get("priority")?.as_i64()?.try_into().ok()
    }

    pub fn test_group(&self) -> Option<&str> {
        self.0.get("test-group")?.as_str()
    }

    pub fn threads_required(&self) -> Option<ThreadsRequired> {
        match self.0.get("threads-required")?.as_u64() {
            Some(count) => Some(ThreadsRequired::Count(count as usize)),
            None => Some(ThreadsRequired::All),
        }
    }

    /// `test-threads`, written as nextest's flag of that name takes it.
    pub fn test_threads(&self) -> Option<String> {
        match self.0.get("test-threads")? {
            Value::String(word) => Some(word.clone()),
            number => Some(number.to_string()),
        }
    }

    pub fn junit_path(&self) -> Option<&str> {
        self.0.get("junit")?.get("path")?.as_str()
    }

    pub fn junit_report_name(&self) -> Option<&str> {
        self.0.get("junit")?.get("report-name")?.as_str()
    }

    /// Sets one key of the `junit` table, and keeps the others.
    pub fn set_junit(&mut self, key: &str, value: impl Into<Value>) {
        put_nested(&mut self.0, "junit", key, value);
    }

    /// The time after which nextest stops a test and counts it as passed, if `slow-timeout` has
    /// `on-timeout = "pass"`. A JUnit report does not tell such a pass from a real one.
    pub fn passing_timeout(&self) -> Option<Duration> {
        let timeout = self.0.get("slow-timeout")?;
        if timeout["on-timeout"] != "pass" {
            return None;
        }
        let period = humantime::parse_duration(timeout["period"].as_str()?).ok()?;
        let periods = u32::try_from(timeout["terminate-after"].as_u64()?).ok()?;
        period.checked_mul(periods)
    }
}
