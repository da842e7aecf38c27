//! Reads a job out of a GitHub Actions workflow.

use std::time::Duration;

use saphyr::{LoadableYamlNode, Scalar, Yaml};
use tiers_core::{
    ci::{Job, Step, Variables},
    text::did_you_mean,
};

use crate::error::{Context, Result};

/// GitHub's own limit.
const MAX_MATRIX_JOBS: usize = 256;
/// GitHub's default for `timeout-minutes`.
const DEFAULT_TIMEOUT_MINUTES: f64 = 360.0;

/// The job, or help towards the right name if there is no such job.
pub fn job(path: &str, text: &str, name: &str) -> Result<std::result::Result<Job, String>> {
    let documents = Yaml::load_from_str(text).context(format_args!("{path} is not valid YAML"))?;
    let workflow = documents.first().unwrap_or(&Yaml::BadValue);
    let jobs = workflow.as_mapping_get("jobs");
    let Some(job) = jobs.and_then(|jobs| jobs.as_mapping_get(name)) else {
        return Ok(Err(did_you_mean(name, entries(jobs).map(|(name, _)| name))));
    };
    let steps = || items(job.as_mapping_get("steps"));
    let step = |step: &Yaml<'_>| {
        let env = [workflow, job, step]
            .into_iter()
            .flat_map(|owner| variables("", owner.as_mapping_get("env")))
            .collect();
        let condition = [job, step]
            .into_iter()
            .filter_map(|owner| field(owner, "if"))
            .reduce(|of_job, own| if of_job == "false" { of_job } else { own });
        Some(Step { script: field(step, "run")?, env, condition })
    };
    // A published action that is given no nextest command is taken not to run one.
    let hides_a_run = |step: &&Yaml<'_>| {
        field(step, "uses").is_some_and(|action| action.starts_with("./"))
            || variables("", step.as_mapping_get("with"))
                .values()
                .any(|input| input.contains("nextest run"))
    };
    let opaque = [job]
        .into_iter()
        .chain(steps().filter(hides_a_run))
        .filter_map(|owner| field(owner, "uses"));
    let minutes = field(job, "timeout-minutes")
        .map_or(Some(DEFAULT_TIMEOUT_MINUTES), |minutes| minutes.parse().ok());
    Ok(Ok(Job {
        matrix: matrix(
            job.as_mapping_get("strategy").and_then(|strategy| strategy.as_mapping_get("matrix")),
        ),
        steps: steps().filter_map(step).collect(),
        timeout: minutes.and_then(|minutes| Duration::try_from_secs_f64(minutes * 60.0).ok()),
        opaque: opaque.map(|action| format!("it uses `{action}`")).collect(),
    }))
}

fn text(node: &Yaml<'_>) -> Option<String> {
    match node {
        Yaml::Value(Scalar::String(text)) => Some(text.to_string()),
        Yaml::Value(Scalar::Integer(number)) => Some(number.to_string()),
        Yaml::Value(Scalar::FloatingPoint(number)) => Some(number.to_string()),
        Yaml::Value(Scalar::Boolean(flag)) => Some(flag.to_string()),
        _ => None,
    }
}

fn field(node: &Yaml<'_>, key: &str) -> Option<String> {
    text(node.as_mapping_get(key)?)
}

fn items<'a, 'y>(node: Option<&'a Yaml<'y>>) -> impl Iterator<Item = &'a Yaml<'y>> {
    node.and_then(Yaml::as_sequence).into_iter().flatten()
}

fn entries<'a, 'y>(node: Option<&'a Yaml<'y>>) -> impl Iterator<Item = (&'a str, &'a Yaml<'y>)> {
    node.and_then(Yaml::as_mapping)
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.as_str()?, value)))
}

/// The scalars at and below `node`, under dotted names.
fn variables(name: &str, node: Option<&Yaml<'_>>) -> Variables {
    let nested = entries(node).flat_map(|(key, value)| {
        variables(format!("{name}.{key}").trim_start_matches('.'), Some(value))
    });
    node.and_then(text).map(|value| (name.to_owned(), value)).into_iter().chain(nested).collect()
}

/// The jobs of a matrix. Values that come from an expression are left unset, and so stay unknown.
fn matrix(node: Option<&Yaml<'_>>) -> Vec<Variables> {
    let mut jobs = vec![Variables::new()];
    for (name, values) in entries(node)
        .filter(|(name, values)| !["include", "exclude"].contains(name) && values.is_sequence())
    {
        let extended = jobs.iter().flat_map(|job| {
            items(Some(values)).map(move |value| {
                job.clone().into_iter().chain(variables(name, Some(value))).collect()
            })
        });
        jobs = extended.take(MAX_MATRIX_JOBS).collect();
    }
    let listed = |key| {
        items(node.and_then(|node| node.as_mapping_get(key)))
            .map(|entry| variables("", Some(entry)))
    };
    for excluded in listed("exclude") {
        jobs.retain(|job| !excluded.iter().all(|(name, value)| job.get(name) == Some(value)));
    }
    let original = jobs.clone();
    for included in listed("include") {
        let fits = |job: &Variables| {
            !job.is_empty()
                && included.iter().all(|(name, value)| job.get(name).is_none_or(|own| own == value))
        };
        let fitting: Vec<usize> = (0..original.len()).filter(|&at| fits(&original[at])).collect();
        fitting.iter().for_each(|&at| jobs[at].extend(included.clone()));
        jobs.extend(fitting.is_empty().then_some(included));
    }
    if jobs.len() > 1 {
        jobs.retain(|job| !job.is_empty());
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shards(matrix: &str) -> Vec<String> {
        let job =
            job("ci.yml", &format!("jobs: {{ t: {{ strategy: {{ matrix: {matrix} }} }} }}"), "t")
                .unwrap()
                .unwrap();
        job.matrix.iter().map(|job| job.values().cloned().collect::<Vec<_>>().join("/")).collect()
    }

    #[test]
    fn a_matrix_is_multiplied_out() {
        assert_eq!(
            shards("{ os: [a, b], shard: [1, 2], exclude: [{ os: b, shard: 2 }] }"),
            ["a/1", "a/2", "b/1"]
        );
        assert_eq!(
            shards("{ shard: [1], include: [{ shard: 2 }, { shard: 1, x: y }] }"),
            ["1/y", "2"]
        );
        assert_eq!(shards("{ include: [{ shard: 1 }, { shard: 2 }] }"), ["1", "2"]);
        assert_eq!(shards("{ shard: '${{ fromJSON(x) }}' }"), [""]);
    }
}
