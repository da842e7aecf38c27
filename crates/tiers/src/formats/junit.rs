//! nextest's JUnit report: the only stable source of durations.

use std::{collections::HashMap, path::Path, time::Duration};

use chrono::{DateTime, SubsecRound, Utc};
use quick_junit::{Report, TestCaseStatus, XmlString};
use tiers_core::{id::TestId, inventory::Inventory};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::files,
};

/// Far above any real run, and low enough that no sum of times overflows.
const MAX_TIME: Duration = Duration::from_secs(10_000_000);

pub struct Run {
    /// The report's name, which for our profiles is the profile's.
    pub name: String,
    pub started: DateTime<Utc>,
    pub wall: Duration,
    pub cases: Vec<Case>,
    pub failed_scripts: Vec<String>,
}

pub struct Case {
    pub id: TestId,
    /// For a flaky test, the attempt that passed.
    pub time: Duration,
    started: Option<DateTime<Utc>>,
    /// nextest's word for it, such as "test timeout".
    pub failure: Option<String>,
    pub flaky: bool,
}

impl Run {
    pub fn read(path: &Path, inventory: &Inventory<'_>) -> Result<Self> {
        let not_a_report = format!("{} is not a JUnit report of nextest's", path.display());
        let report =
            Report::deserialize_from_str(&files::read_required(path)?).context(&not_a_report)?;
        let (Some(started), Some(wall)) = (
            report.timestamp,
            report.time.filter(|wall| *wall < MAX_TIME),
        ) else {
            return Err(Error::new(
                ErrorKind::InvalidData,
                format!("{not_a_report}: it lacks the run's timestamp or time"),
            ));
        };
        let name = report
            .name
            .as_ref()
            .map(|name| name.as_str().to_owned())
            .unwrap_or_default();
        let mut run = Self {
            name,
            started: started.to_utc(),
            wall,
            cases: Vec::new(),
            failed_scripts: Vec::new(),
        };
        let unprintable = unprintable_names(inventory);
        for case in report
            .test_suites
            .iter()
            .flat_map(|suite| &suite.test_cases)
        {
            let binary = case.classname.as_ref().map_or("", XmlString::as_str);
            let (failure, flaky) = match &case.status {
                TestCaseStatus::Skipped { .. } => continue,
                TestCaseStatus::Success { flaky_runs } => (None, !flaky_runs.is_empty()),
                TestCaseStatus::NonSuccess { ty, .. } => (
                    Some(
                        ty.as_ref()
                            .map_or("test failure", XmlString::as_str)
                            .to_owned(),
                    ),
                    false,
                ),
            };
            if binary.starts_with("@setup-script:") {
                run.failed_scripts
                    .extend(failure.map(|_| binary.to_owned()));
                continue;
            }
            let id = TestId::new(&binary.into(), case.name.as_str());
            let time = case.time.filter(|time| *time < MAX_TIME).ok_or_else(|| {
                Error::new(
                    ErrorKind::InvalidData,
                    format!("{not_a_report}: `{id}` has no time"),
                )
            })?;
            let id = unprintable.get(&id).map_or(id, |real| (*real).clone());
            run.cases.push(Case {
                id,
                time,
                started: case.timestamp.map(|time| time.to_utc()),
                failure,
                flaky,
            });
        }
        Ok(run)
    }

    pub fn date(&self) -> DateTime<Utc> {
        self.started.trunc_subsecs(0)
    }

    /// The most tests that ran at once, which is all that a report says of the workers.
    pub fn peak_concurrency(&self) -> usize {
        // Times are rounded to milliseconds, so neighbours can seem to overlap.
        let slack = Duration::from_millis(2);
        let spans = self
            .cases
            .iter()
            .filter_map(|case| Some((case.started? + slack, case.time.checked_sub(slack * 2)?)));
        let mut steps: Vec<(DateTime<Utc>, isize)> = spans
            .flat_map(|(start, time)| [(start, 1), (start + time, -1)])
            .collect();
        steps.sort();
        let running = steps.iter().scan(0, |running, (_, step)| {
            *running += step;
            Some(*running)
        });
        // Tests too short to be seen overlapping still show in the sum of their times.
        let summed: Duration = self.cases.iter().map(|case| case.time).sum();
        let average = summed.div_duration_f64(self.wall.max(slack)).round() as usize;
        average.max(running.max().unwrap_or(0) as usize).max(1)
    }
}

/// JUnit drops control characters from names. This leads back from what it leaves.
fn unprintable_names<'a>(inventory: &'a Inventory<'_>) -> HashMap<TestId, &'a TestId> {
    let odd = inventory
        .ledger
        .tests
        .iter()
        .map(|(id, _)| id)
        .filter(|id| id.name.contains(char::is_control));
    let stripped = odd.map(|id| {
        (
            TestId::new(&id.binary, XmlString::new(&id.name).as_str()),
            id,
        )
    });
    stripped
        .filter(|(stripped, _)| inventory.index_of(stripped).is_none())
        .collect()
}
