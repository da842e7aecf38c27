//! Reads nextest's JUnit report, which is the only stable source of the durations of tests.

use std::{collections::HashMap, path::Path, time::Duration};

use chrono::{DateTime, SubsecRound, Utc};
use quick_junit::{Report, TestCase, TestCaseStatus, XmlString};
use tiers_core::{id::TestId, inventory::Inventory};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::files,
};

/// Far above any real run, and low enough that no sum of times overflows. A time that reaches this
/// counts as missing.
const MAX_TIME: Duration = Duration::from_secs(10_000_000);
/// Times in a report are rounded to milliseconds, so a start or an end can be off by this much.
const ROUNDING_ERROR: Duration = Duration::from_millis(2);
/// nextest reports a setup script like a test, with this and its name in place of a binary id.
const SETUP_SCRIPT_PREFIX: &str = "@setup-script:";

/// One run of nextest, as its report describes it.
pub struct JunitReport {
    /// The report's name. For our profiles, that is the name of the profile.
    pub name: String,
    pub started: DateTime<Utc>,
    /// The time from the start of the run to its end.
    pub wall: Duration,
    /// The tests that ran. Skipped ones are left out.
    pub cases: Vec<Case>,
    /// The setup scripts that failed, each as `@setup-script:NAME`.
    pub failed_scripts: Vec<String>,
}

/// The result of one test.
pub struct Case {
    pub id: TestId,
    /// For a flaky test, this is the time of the attempt that passed.
    pub time: Duration,
    started: Option<DateTime<Utc>>,
    /// nextest's words for how the test failed, such as "test timeout". `None` if it passed.
    pub failure: Option<String>,
    /// True if the test passed only on a retry.
    pub flaky: bool,
}

impl JunitReport {
    /// Reads the report at `path`. `inventory` supplies the test names that XML cannot hold.
    pub fn read(path: &Path, inventory: &Inventory<'_>) -> Result<Self> {
        let not_a_report = format!("{} is not a JUnit report from nextest", path.display());
        let report =
            Report::deserialize_from_str(&files::read_required(path)?).context(&not_a_report)?;
        Self::from_report(&report, inventory)
            .map_err(|fault| Error::new(ErrorKind::InvalidData, format!("{not_a_report}: {fault}")))
    }

    /// The error says what the report lacks.
    fn from_report(report: &Report, inventory: &Inventory<'_>) -> Result<Self, String> {
        let (Some(started), Some(wall)) = (report.timestamp, plausible(report.time)) else {
            return Err("it lacks the run's timestamp or time".to_owned());
        };
        let name = report.name.as_ref().map_or("", XmlString::as_str);
        let mut run = Self {
            name: name.to_owned(),
            started: started.to_utc(),
            wall,
            cases: Vec::new(),
            failed_scripts: Vec::new(),
        };

        let real_ids = real_ids_by_reported_id(inventory);
        for suite in &report.test_suites {
            for case in &suite.test_cases {
                run.add_case(case, &real_ids)?;
            }
        }
        Ok(run)
    }

    fn add_case(
        &mut self,
        case: &TestCase,
        real_ids: &HashMap<TestId, &TestId>,
    ) -> Result<(), String> {
        if matches!(case.status, TestCaseStatus::Skipped { .. }) {
            return Ok(());
        }
        let binary = case.classname.as_ref().map_or("", XmlString::as_str);
        let failure = failure_type(&case.status);
        if binary.starts_with(SETUP_SCRIPT_PREFIX) {
            if failure.is_some() {
                self.failed_scripts.push(binary.to_owned());
            }
            return Ok(());
        }

        let mut id = TestId::new(&binary.into(), case.name.as_str());
        let Some(time) = plausible(case.time) else {
            return Err(format!("`{id}` has no time"));
        };
        if let Some(&real_id) = real_ids.get(&id) {
            id = real_id.clone();
        }
        self.cases.push(Case {
            id,
            time,
            started: case.timestamp.map(|timestamp| timestamp.to_utc()),
            failure,
            flaky: is_flaky(&case.status),
        });
        Ok(())
    }

    /// When the run started, in whole seconds.
    pub fn date(&self) -> DateTime<Utc> {
        self.started.trunc_subsecs(0)
    }

    /// The most tests that ran at once, and at least 1. A report says nothing else about the number
    /// of test threads.
    pub fn peak_concurrency(&self) -> usize {
        // Tests that are too short to be seen overlapping still show in the sum of their times.
        let total_time: Duration = self.cases.iter().map(|case| case.time).sum();
        let average = total_time.div_duration_f64(self.wall.max(ROUNDING_ERROR));
        self.most_overlapping().max(average.round() as usize).max(1)
    }

    /// The most tests whose times certainly overlap.
    ///
    /// Rounding can make a test seem to start before the one that it followed has ended. So each
    /// test is shortened at both ends by that error, and one that is too short for it is skipped.
    fn most_overlapping(&self) -> usize {
        // Each moment at which the number of running tests changes, and by how much.
        let mut changes: Vec<(DateTime<Utc>, isize)> = Vec::new();
        for case in &self.cases {
            if let Some(started) = case.started
                && let Some(certain_time) = case.time.checked_sub(ROUNDING_ERROR * 2)
            {
                let certain_start = started + ROUNDING_ERROR;
                changes.push((certain_start, 1));
                changes.push((certain_start + certain_time, -1));
            }
        }
        // At the same moment, an end sorts before a start.
        changes.sort();

        let mut running = 0;
        let mut peak = 0;
        for (_, change) in changes {
            running += change;
            peak = peak.max(running);
        }
        peak as usize
    }
}

fn plausible(time: Option<Duration>) -> Option<Duration> {
    time.filter(|time| *time < MAX_TIME)
}

fn failure_type(status: &TestCaseStatus) -> Option<String> {
    let TestCaseStatus::NonSuccess { ty, .. } = status else {
        return None;
    };
    let failure_type = ty.as_ref().map_or("test failure", XmlString::as_str);
    Some(failure_type.to_owned())
}

fn is_flaky(status: &TestCaseStatus) -> bool {
    matches!(status, TestCaseStatus::Success { flaky_runs } if !flaky_runs.is_empty())
}

/// The real ids of the tests whose names a report changes, by the ids that it gives them.
///
/// A report drops control characters, so the test `a\u{1}b` appears in it as `ab`. If the binary
/// also has a test that is really called `ab`, that name is taken to mean that test.
fn real_ids_by_reported_id<'a>(inventory: &'a Inventory<'_>) -> HashMap<TestId, &'a TestId> {
    let mut real_ids = HashMap::new();
    for (id, _) in &inventory.ledger.tests {
        if !id.name.contains(char::is_control) {
            continue;
        }
        let reported_id = TestId::new(&id.binary, XmlString::new(&id.name).as_str());
        if inventory.index_of(&reported_id).is_none() {
            real_ids.insert(reported_id, id);
        }
    }
    real_ids
}
