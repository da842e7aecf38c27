//! Works out the jobs that a `strategy.matrix` makes.
//!
//! A job is represented by its values of the matrix variables. For this matrix:
//!
//! ```yaml
//! os: [linux, mac]
//! shard: [1, 2]
//! exclude: [{ os: mac, shard: 2 }]
//! include: [{ os: mac, slow: true }, { os: windows }]
//! ```
//!
//! 1. The axes `os` and `shard` are multiplied: linux/1, linux/2, mac/1 and mac/2.
//! 2. `exclude` removes mac/2.
//! 3. The first entry of `include` adds `slow` to mac/1. The second would change the `os` of every
//!    job, so it becomes a new job instead.

use saphyr::Yaml;
use tiers_core::check::ci::Variables;

use super::yaml;

/// The most jobs before exclusions, and the most entries in `exclude` or in `include`. GitHub
/// itself runs at most 256 jobs.
pub const MAX_JOBS: usize = 1_024;

/// The jobs that `matrix` makes, or `None` if it is over [`MAX_JOBS`].
///
/// An axis that is an expression, such as `${{ fromJSON(x) }}`, is left out. So its variable is not
/// set, and the check of the job treats it as unknown.
pub fn jobs(matrix: &Yaml<'_>) -> Option<Vec<Variables>> {
    let excluded = yaml::items(matrix, "exclude");
    let included = yaml::items(matrix, "include");
    // Each of these entries is compared with every job, and each included one may add a job.
    if excluded.len() > MAX_JOBS || included.len() > MAX_JOBS {
        return None;
    }

    let mut jobs = multiply_axes(matrix)?;
    for entry in excluded {
        let entry = yaml::variables(entry);
        jobs.retain(|job| !has_all_values(job, &entry));
    }
    add_included(&mut jobs, included);

    // A matrix without axes starts with one job that has no variables. That is no real job if
    // `include` has added others.
    if jobs.len() > 1 {
        jobs.retain(|job| !job.is_empty());
    }
    Some(jobs)
}

/// One job for each combination of the values of the axes, or `None` if there are too many.
fn multiply_axes(matrix: &Yaml<'_>) -> Option<Vec<Variables>> {
    let mut jobs = vec![Variables::new()];
    for (axis, values) in yaml::entries(matrix) {
        if axis == "include" || axis == "exclude" {
            continue;
        }
        let Some(values) = values.as_sequence() else {
            continue;
        };
        // The product grows exponentially with the number of axes.
        if jobs.len().saturating_mul(values.len()) > MAX_JOBS {
            return None;
        }

        let mut product = Vec::new();
        for job in &jobs {
            for value in values {
                let mut job = job.clone();
                yaml::insert_variables(&mut job, axis, value);
                product.push(job);
            }
        }
        jobs = product;
    }
    Some(jobs)
}

fn has_all_values(job: &Variables, entry: &Variables) -> bool {
    entry
        .iter()
        .all(|(name, value)| job.get(name) == Some(value))
}

/// Adds each entry of `include` to every job that it can extend. If there is none, the entry
/// becomes a job by itself.
fn add_included(jobs: &mut Vec<Variables>, included: &[Yaml<'_>]) {
    // An entry is compared with the jobs as the axes made them. So it may overwrite a value from an
    // earlier entry, and it never extends a job that an earlier entry has added.
    let original_jobs = jobs.clone();
    for entry in included {
        let entry = yaml::variables(entry);
        let mut has_extended_a_job = false;
        for (job, original_job) in jobs.iter_mut().zip(&original_jobs) {
            if can_extend(original_job, &entry) {
                job.extend(entry.clone());
                has_extended_a_job = true;
            }
        }
        if !has_extended_a_job {
            jobs.push(entry);
        }
    }
}

/// True if `job` has values from the axes, and `entry` would change none of them.
fn can_extend(job: &Variables, entry: &Variables) -> bool {
    let changes_no_value = entry
        .iter()
        .all(|(name, value)| job.get(name).is_none_or(|job_value| job_value == value));
    !job.is_empty() && changes_no_value
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// Each job as its values, with slashes between them.
    fn job_values(matrix: &str) -> Vec<String> {
        let jobs = jobs(&yaml::load(matrix).unwrap()).unwrap();
        jobs.iter().map(|job| job.values().join("/")).collect()
    }

    #[test]
    fn a_matrix_is_multiplied_out() {
        assert_eq!(
            job_values("{ os: [a, b], shard: [1, 2], exclude: [{ os: b, shard: 2 }] }"),
            ["a/1", "a/2", "b/1"]
        );
        assert_eq!(
            job_values("{ shard: [1], include: [{ shard: 2 }, { shard: 1, x: y }] }"),
            ["1/y", "2"]
        );
        assert_eq!(
            job_values("{ include: [{ shard: 1 }, { shard: 2 }] }"),
            ["1", "2"]
        );
        assert_eq!(job_values("{ shard: '${{ fromJSON(x) }}' }"), [""]);
    }
}
