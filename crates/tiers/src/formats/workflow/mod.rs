//! Reads a job out of a GitHub Actions workflow, so that the guard can check which tests it runs.
//!
//! A small workflow can stand for a great deal of data. Each way in which it can grow has a limit:
//!
//! | Limit | What it stops |
//! |---|---|
//! | [`MAX_BYTES`] | A file that is itself too large to parse quickly |
//! | `yaml::MAX_ALIASED_NODES` | Aliases of aliases, which multiply the number of nodes |
//! | `yaml::MAX_ALIASED_BYTES` | Many aliases of one long string |
//! | `matrix::MAX_JOBS` | Axes that multiply into too many jobs |
//! | `MAX_EXPANDED_BYTES` | An `env` that each step repeats, and steps that each job repeats |

mod matrix;
mod yaml;

use std::time::Duration;

use saphyr::Yaml;
use tiers_core::check::ci::{Job, Step, Variables};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::files::MIB,
};

/// The size limit for a workflow file. The caller applies it when it reads the file.
pub const MAX_BYTES: u64 = MIB;
/// The limit for all the steps with their variables, counted once for each job of the matrix.
const MAX_EXPANDED_BYTES: u64 = 8 * MIB;
/// GitHub's default for `timeout-minutes`.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(360);

#[derive(Debug)]
pub enum JobLookup {
    Found(Job),
    /// The workflow has no such job. These are the names of those that it has.
    Missing {
        job_names: Vec<String>,
    },
}

/// Looks up the job `name` in the workflow `text`. `path` is for error messages.
pub fn job(path: &str, text: &str, name: &str) -> Result<JobLookup> {
    let workflow = yaml::load(text).context(format_args!("cannot read {path} as YAML"))?;
    let jobs = workflow.as_mapping_get("jobs").unwrap_or(&Yaml::BadValue);
    let Some(job) = jobs.as_mapping_get(name) else {
        let job_names = yaml::entries(jobs).map(|(key, _)| key.to_owned()).collect();
        return Ok(JobLookup::Missing { job_names });
    };

    let Some(matrix) = matrix_jobs(job) else {
        let limit = format!("{} in a matrix", matrix::MAX_JOBS);
        return Err(over_limit(path, name, &limit));
    };
    let max_bytes_per_job = MAX_EXPANDED_BYTES as usize / matrix.len().max(1);
    let Some(steps) = script_steps(&workflow, job, max_bytes_per_job) else {
        let limit = format!("{} MiB of scripts and variables", MAX_EXPANDED_BYTES / MIB);
        return Err(over_limit(path, name, &limit));
    };

    Ok(JobLookup::Found(Job {
        matrix,
        steps,
        timeout: timeout(job),
        opaque: opaque_parts(job),
    }))
}

fn over_limit(path: &str, job_name: &str, limit: &str) -> Error {
    let message = format!("job `{job_name}` in {path} is over the limit of {limit}");
    Error::new(ErrorKind::InvalidData, message)
}

/// The variables of each job that the job's matrix makes, or `None` if there are too many.
fn matrix_jobs(job: &Yaml<'_>) -> Option<Vec<Variables>> {
    let strategy = job.as_mapping_get("strategy");
    match strategy.and_then(|strategy| strategy.as_mapping_get("matrix")) {
        Some(matrix) => matrix::jobs(matrix),
        None => Some(vec![Variables::new()]),
    }
}

/// The steps that run a script, or `None` if together they take more than `max_bytes`.
fn script_steps(workflow: &Yaml<'_>, job: &Yaml<'_>, max_bytes: usize) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    let mut total_bytes = 0;
    for step_node in yaml::items(job, "steps") {
        let Some(script) = yaml::field(step_node, "run") else {
            continue;
        };
        let mut env = yaml::variables_under(workflow, "env");
        env.extend(yaml::variables_under(job, "env"));
        env.extend(yaml::variables_under(step_node, "env"));
        let step = Step {
            script,
            env,
            condition: condition(job, step_node),
        };

        total_bytes += size_in_bytes(&step);
        if total_bytes > max_bytes {
            return None;
        }
        steps.push(step);
    }
    Some(steps)
}

/// The step's `if`, or else the job's. If the job's is `false`, no step runs, so that one wins.
fn condition(job: &Yaml<'_>, step: &Yaml<'_>) -> Option<String> {
    let job_condition = yaml::field(job, "if");
    if job_condition.as_deref() == Some("false") {
        return job_condition;
    }
    yaml::field(step, "if").or(job_condition)
}

/// Each string counts one byte more than its length, so that empty ones add up too.
fn size_in_bytes(step: &Step) -> usize {
    let strings = std::iter::once(&step.script)
        .chain(&step.condition)
        .chain(step.env.keys())
        .chain(step.env.values());
    strings.map(|string| string.len() + 1).sum()
}

/// `None` if `timeout-minutes` is not a usable number, as when it is an expression.
fn timeout(job: &Yaml<'_>) -> Option<Duration> {
    let Some(text) = yaml::field(job, "timeout-minutes") else {
        return Some(DEFAULT_TIMEOUT);
    };
    let minutes: f64 = text.parse().ok()?;
    Duration::try_from_secs_f64(minutes * 60.0).ok()
}

/// A description of each reusable workflow or action with which the job may run tests out of sight.
fn opaque_parts(job: &Yaml<'_>) -> Vec<String> {
    let mut descriptions = Vec::new();
    if let Some(workflow) = yaml::field(job, "uses") {
        descriptions.push(format!("it uses `{workflow}`"));
    }
    for step in yaml::items(job, "steps") {
        if let Some(action) = yaml::field(step, "uses")
            && may_run_tests(&action, step)
        {
            descriptions.push(format!("it uses `{action}`"));
        }
    }
    descriptions
}

/// An action from the same repository may do anything. A published one is taken to run nextest only
/// if the step gives it a nextest command as an input.
fn may_run_tests(action: &str, step: &Yaml<'_>) -> bool {
    let inputs = yaml::variables_under(step, "with");
    action.starts_with("./") || inputs.values().any(|input| input.contains("nextest run"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A workflow whose job `j` has one step, and a matrix with one axis.
    fn workflow_with(matrix_jobs: usize, script_bytes: usize) -> String {
        let values = "1,".repeat(matrix_jobs);
        let script = "a".repeat(script_bytes);
        format!(
            "jobs: {{ j: {{ strategy: {{ matrix: {{ a: [{values}] }} }}, steps: [{{ run: {script} \
             }}] }} }}"
        )
    }

    #[test]
    fn a_workflow_that_multiplies_past_the_limits_is_refused() {
        let within_limits = job("ci.yml", &workflow_with(256, 30_000), "j").unwrap();
        assert!(matches!(within_limits, JobLookup::Found(job) if job.matrix.len() == 256));

        let long_string = "x".repeat(1_000);
        let aliases = "*a,".repeat(99_000);
        for (text, limit) in [
            (workflow_with(1_025, 1), "in a matrix"),
            (workflow_with(256, 40_000), "8 MiB"),
            (format!("a: &a '{long_string}'\nb: [{aliases}]"), "alias"),
        ] {
            let message = job("ci.yml", &text, "j").unwrap_err().full_message();
            assert!(message.contains(limit), "{limit}: {message}");
        }
    }
}
