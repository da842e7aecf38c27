//! Reads a job out of a GitHub Actions workflow.

mod matrix;
mod yaml;

use std::time::Duration;

use saphyr::Yaml;
use tiers_core::check::ci::{Job, Step};
use yaml::{entries, field, items, variables};

use crate::error::{Context, Error, ErrorKind, Result};

pub const MAX_BYTES: u64 = 1 << 20;
/// Every step with its variables, once for each job of the matrix.
const MAX_JOB_BYTES: usize = 8 << 20;
/// GitHub's default for `timeout-minutes`.
const DEFAULT_TIMEOUT_MINUTES: f64 = 360.0;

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
    let jobs = workflow.as_mapping_get("jobs");
    let Some(job) = jobs.and_then(|jobs| jobs.as_mapping_get(name)) else {
        let job_names = entries(jobs).map(|(name, _)| name.to_owned()).collect();
        return Ok(JobLookup::Missing { job_names });
    };
    let too_large = |limit: String| {
        Error::new(
            ErrorKind::InvalidData,
            format!("job `{name}` in {path} is over the limit of {limit}"),
        )
    };
    let matrix = job
        .as_mapping_get("strategy")
        .and_then(|own| own.as_mapping_get("matrix"));
    let matrix = matrix::jobs(matrix)
        .ok_or_else(|| too_large(format!("{} in a matrix", matrix::MAX_JOBS)))?;
    let steps = steps(&workflow, job, MAX_JOB_BYTES / matrix.len().max(1)).ok_or_else(|| {
        too_large(format!(
            "{} MiB of scripts and variables",
            MAX_JOB_BYTES >> 20
        ))
    })?;
    let minutes = field(job, "timeout-minutes").map_or(Some(DEFAULT_TIMEOUT_MINUTES), |minutes| {
        minutes.parse().ok()
    });
    let timeout = minutes.and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok());
    Ok(JobLookup::Found(Job {
        matrix,
        steps,
        timeout,
        opaque: opaque(job),
    }))
}

/// The steps that run a script; `None` if they take more than `room` bytes.
fn steps(workflow: &Yaml<'_>, job: &Yaml<'_>, mut room: usize) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    for step in items(job.as_mapping_get("steps")) {
        let Some(script) = field(step, "run") else {
            continue;
        };
        let owners = [workflow, job, step].into_iter();
        let env = owners
            .flat_map(|owner| variables("", owner.as_mapping_get("env")))
            .collect();
        let conditions = [job, step]
            .into_iter()
            .filter_map(|owner| field(owner, "if"));
        let condition =
            conditions.reduce(|of_job, own| if of_job == "false" { of_job } else { own });
        let step = Step {
            script,
            env,
            condition,
        };
        let texts = step
            .env
            .iter()
            .flat_map(<[_; 2]>::from)
            .chain([&step.script])
            .chain(&step.condition);
        room = room.checked_sub(texts.map(|text| text.len() + 1).sum())?;
        steps.push(step);
    }
    Some(steps)
}

/// What the job uses that may run tests. A published action that is given no nextest command is
/// taken not to run one.
fn opaque(job: &Yaml<'_>) -> Vec<String> {
    let hides_a_run = |step: &&Yaml<'_>| {
        let inputs = variables("", step.as_mapping_get("with"));
        field(step, "uses").is_some_and(|action| action.starts_with("./"))
            || inputs.values().any(|input| input.contains("nextest run"))
    };
    let owners = [job]
        .into_iter()
        .chain(items(job.as_mapping_get("steps")).filter(hides_a_run));
    owners
        .filter_map(|owner| Some(format!("it uses `{}`", field(owner, "uses")?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_that_multiplies_past_the_limits_is_refused() {
        let of = |values: usize, script: usize| {
            let (values, script) = ("1,".repeat(values), "a".repeat(script));
            format!(
                "jobs: {{ j: {{ strategy: {{ matrix: {{ a: [{values}] }} }}, steps: [{{ run: {script} }}] }} }}"
            )
        };
        let largest = job("ci.yml", &of(256, 30_000), "j").unwrap();
        assert!(matches!(largest, JobLookup::Found(job) if job.matrix.len() == 256));
        let aliases = format!(
            "a: &a '{}'\nb: [{}]",
            "x".repeat(1_000),
            "*a,".repeat(99_000)
        );
        for (text, limit) in [
            (of(1_025, 1), "in a matrix"),
            (of(256, 40_000), "8 MiB"),
            (aliases, "alias"),
        ] {
            assert!(
                job("ci.yml", &text, "j")
                    .unwrap_err()
                    .full_message()
                    .contains(limit),
                "{limit}"
            );
        }
    }
}
