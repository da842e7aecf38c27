//! Reads a CI job back, to see whether it runs the tier that names it.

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
use invocation::{CommandMatcher, Coverage, Verdict};

use crate::{
    config::{CiJob, Tier},
    finding::{Code, Finding},
    inventory::Inventory,
    util::text::join,
};

pub type Variables = BTreeMap<String, String>;

#[derive(Clone, Debug, Default)]
pub struct Job {
    /// The values of each job that the matrix makes; one empty map if there is no matrix.
    pub matrix: Vec<Variables>,
    pub steps: Vec<Step>,
    pub timeout: Option<Duration>,
    /// Parts that run something we cannot see into, such as a reusable workflow.
    pub opaque: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub script: String,
    /// Those of the workflow, the job and the step.
    pub env: Variables,
    pub condition: Option<String>,
}

/// `recipes` are the recipe names that are ours rather than the user's.
pub fn drift(
    inventory: &Inventory<'_>,
    tier: &Tier,
    ci: &CiJob,
    job: &Job,
    recipes: &BTreeSet<String>,
) -> Option<Finding> {
    let Evidence {
        faults,
        doubts,
        strangers,
        ..
    } = Evidence::against(job, &CommandMatcher::new(inventory, tier, recipes))?;
    let (subject, name) = (format!("job `{}` in {}", ci.job, ci.workflow), &tier.name);
    let fix = format!(
        "have the job run `{}`",
        tier.command(&tier.matrix_profile(), &[])
    );
    let finding = if faults.is_empty() && !doubts.is_empty() {
        let message = format!("cannot tell whether {subject} runs tier `{name}`");
        Finding::new(Code::CiDrift, message, fix)
            .with_details(doubts.into_iter().collect())
            .advisory()
    } else {
        Finding::new(
            Code::CiDrift,
            format!("{subject} does not run tier `{name}`"),
            fix,
        )
        .with_details(faults.into_iter().chain(strangers).collect())
    };
    Some(finding.at(&ci.span))
}

/// The verdicts on a job's commands, by kind.
#[derive(Default)]
struct Evidence {
    faults: BTreeSet<String>,
    doubts: BTreeSet<String>,
    strangers: BTreeSet<String>,
    /// The parts that are run, by their scheme and their number.
    parts: BTreeMap<(String, usize), BTreeSet<usize>>,
}

impl Evidence {
    /// `None` if the job runs the whole tier.
    fn against(job: &Job, judge: &CommandMatcher<'_>) -> Option<Self> {
        let mut found = Self {
            doubts: job.opaque.iter().cloned().collect(),
            ..Self::default()
        };
        for step in &job.steps {
            let may_skip = step
                .condition
                .as_ref()
                .is_some_and(|own| own.contains("matrix"));
            let commands = job
                .matrix
                .iter()
                .flat_map(|own| script::commands(step, own, job.matrix.len()));
            for command in commands {
                match judge.verdict(&command) {
                    Verdict::Runs(Coverage::Whole) => return None,
                    Verdict::Runs(Coverage::Part { .. }) if may_skip => found
                        .doubts
                        .insert("a step's `if` depends on the matrix".to_owned()),
                    Verdict::Runs(Coverage::Part { scheme, index, of }) => {
                        found.parts.entry((scheme, of)).or_default().insert(index)
                    }
                    Verdict::Fault(why) => found.faults.insert(why),
                    Verdict::Doubt(why) => found.doubts.insert(why),
                    Verdict::Stranger(why) => found.strangers.insert(why),
                    Verdict::Unrelated => continue,
                };
            }
        }
        for ((_, of), seen) in &found.parts {
            let missing: Vec<usize> = (1..=*of).filter(|index| !seen.contains(index)).collect();
            if missing.is_empty() {
                return None;
            }
            found
                .faults
                .insert(format!("it misses shard {} of {of}", join(missing, ", ")));
        }
        Some(found)
    }
}
