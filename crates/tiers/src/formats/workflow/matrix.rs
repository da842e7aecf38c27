//! Multiplies a job's matrix out.

use saphyr::Yaml;
use tiers_core::check::ci::Variables;

use super::yaml::{entries, items, variables};

/// Before exclusions. GitHub itself runs at most 256.
pub const MAX_JOBS: usize = 1_024;

/// Values that come from an expression are left unset, and so stay unknown. `None` past the limit.
pub fn jobs(matrix: Option<&Yaml<'_>>) -> Option<Vec<Variables>> {
    let within_limit = |jobs: Vec<Variables>| (jobs.len() <= MAX_JOBS).then_some(jobs);
    let mut jobs = vec![Variables::new()];
    let axes = entries(matrix).filter(|(name, _)| !["include", "exclude"].contains(name));
    for (name, values) in axes.filter(|(_, values)| values.is_sequence()) {
        let extended = jobs.iter().flat_map(|job| {
            items(Some(values)).map(move |value| {
                job.clone()
                    .into_iter()
                    .chain(variables(name, Some(value)))
                    .collect()
            })
        });
        jobs = within_limit(extended.take(MAX_JOBS + 1).collect())?;
    }
    let listed = |key| {
        let entries = items(matrix.and_then(|matrix| matrix.as_mapping_get(key)));
        within_limit(entries.map(|entry| variables("", Some(entry))).collect())
    };
    for excluded in listed("exclude")? {
        jobs.retain(|job| {
            !excluded
                .iter()
                .all(|(name, value)| job.get(name) == Some(value))
        });
    }
    let original = jobs.clone();
    for included in listed("include")? {
        let fits = |job: &Variables| {
            !job.is_empty()
                && included
                    .iter()
                    .all(|(name, value)| job.get(name).is_none_or(|own| own == value))
        };
        let fitting: Vec<usize> = (0..original.len())
            .filter(|&at| fits(&original[at]))
            .collect();
        fitting
            .iter()
            .for_each(|&at| jobs[at].extend(included.clone()));
        jobs.extend(fitting.is_empty().then_some(included));
    }
    if jobs.len() > 1 {
        jobs.retain(|job| !job.is_empty());
    }
    Some(jobs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::workflow::yaml::load;

    fn shards(matrix: &str) -> Vec<String> {
        let jobs = jobs(Some(&load(matrix).unwrap())).unwrap();
        jobs.iter()
            .map(|job| job.values().cloned().collect::<Vec<_>>().join("/"))
            .collect()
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
        assert_eq!(
            shards("{ include: [{ shard: 1 }, { shard: 2 }] }"),
            ["1", "2"]
        );
        assert_eq!(shards("{ shard: '${{ fromJSON(x) }}' }"), [""]);
    }
}
