//! Reads a CI job back, to see whether it runs the tier that names it, and has the time to.
//!
//! `script` splits each step into commands, `invocation` gives a verdict on each command, and
//! [`drift`] adds up the verdicts. What cannot be read, such as a call to a shell script, is a
//! doubt, which leads to a warning and never to an error.

mod flags;
mod headroom;
mod invocation;
mod script;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use headroom::headroom;
use invocation::{CommandMatcher, Coverage, Split, Verdict};
use itertools::Itertools;

use crate::{
    config::{CiJob, Tier},
    finding::{Code, Finding},
    inventory::Inventory,
};

/// Values by name, from an `env` or a matrix.
pub type Variables = BTreeMap<String, String>;

/// A job of a GitHub Actions workflow.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The values of each job that the matrix makes; one empty map if there is no matrix.
    pub matrix: Vec<Variables>,
    pub steps: Vec<Step>,
    pub timeout: Option<Duration>,
    /// A description of each part that runs something we cannot read, such as a reusable workflow.
    pub opaque: Vec<String>,
}

/// A step that runs a script.
#[derive(Clone, Debug, Default)]
pub struct Step {
    pub script: String,
    /// The environment variables of the workflow, the job and the step together.
    pub env: Variables,
    /// The step's `if`.
    pub condition: Option<String>,
}

/// The `ci-drift` finding, unless `job` is certain to run the whole of `tier`.
///
/// `recipes` are the names of the just recipes that we generate, as opposed to the user's.
pub fn drift(
    inventory: &Inventory<'_>,
    tier: &Tier,
    ci: &CiJob,
    job: &Job,
    recipes: &BTreeSet<String>,
) -> Option<Finding> {
    let evidence = Evidence::gather(job, &CommandMatcher::new(inventory, tier, recipes));
    if evidence.runs_whole_tier {
        return None;
    }

    let subject = format!("job `{}` in {}", ci.job, ci.workflow);
    let command = tier.command(&tier.matrix_profile(), &[]);
    let fix = format!("change the job to run `{command}`");
    let finding = if evidence.faults.is_empty() && !evidence.doubts.is_empty() {
        let message = format!("cannot tell whether {subject} runs tier `{}`", tier.name);
        Finding::new(Code::CiDrift, message, fix)
            .with_details(evidence.doubts.into_iter().collect())
            .advisory()
    } else {
        let message = format!("{subject} does not run tier `{}`", tier.name);
        let details = evidence.faults.into_iter().chain(evidence.other_profiles);
        Finding::new(Code::CiDrift, message, fix).with_details(details.collect())
    };
    Some(finding.at(&ci.span))
}

/// The verdicts on all of a job's commands, by kind.
#[derive(Default)]
struct Evidence {
    runs_whole_tier: bool,
    /// For each way in which the job splits the tier, the numbers of the parts that it runs.
    parts_run: BTreeMap<Split, BTreeSet<usize>>,
    faults: BTreeSet<String>,
    doubts: BTreeSet<String>,
    other_profiles: BTreeSet<String>,
}

impl Evidence {
    fn gather(job: &Job, matcher: &CommandMatcher<'_>) -> Self {
        let mut evidence = Self::default();
        evidence.doubts.extend(job.opaque.iter().cloned());
        for step in &job.steps {
            for matrix_values in &job.matrix {
                for command in script::commands(step, matrix_values, job.matrix.len()) {
                    evidence.record(matcher.verdict(&command), step);
                    if evidence.runs_whole_tier {
                        return evidence;
                    }
                }
            }
        }
        evidence.add_up_parts();
        evidence
    }

    fn record(&mut self, verdict: Verdict, step: &Step) {
        match verdict {
            Verdict::Runs(Coverage::Whole) => self.runs_whole_tier = true,
            Verdict::Runs(Coverage::Part { .. }) if may_skip_some_jobs(step) => {
                let doubt = "a step's `if` depends on the matrix";
                self.doubts.insert(doubt.to_owned());
            }
            Verdict::Runs(Coverage::Part { split, number }) => {
                self.parts_run.entry(split).or_default().insert(number);
            }
            Verdict::Fault(reason) => {
                self.faults.insert(reason);
            }
            Verdict::Doubt(reason) => {
                self.doubts.insert(reason);
            }
            Verdict::OtherProfile(reason) => {
                self.other_profiles.insert(reason);
            }
            Verdict::Unrelated => {}
        }
    }

    /// All the parts of one split make the whole tier. A split with parts missing is a fault.
    fn add_up_parts(&mut self) {
        for (split, numbers) in &self.parts_run {
            let missing = (1..=split.parts)
                .filter(|number| !numbers.contains(number))
                .join(", ");
            if missing.is_empty() {
                self.runs_whole_tier = true;
            } else {
                let fault = format!("it does not run shard {missing} of {}", split.parts);
                self.faults.insert(fault);
            }
        }
    }
}

/// True if the step's `if` mentions the matrix, so that only some of its jobs may run the step.
fn may_skip_some_jobs(step: &Step) -> bool {
    step.condition
        .as_ref()
        .is_some_and(|condition| condition.contains("matrix"))
}
