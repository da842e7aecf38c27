//! Whether a tier's measured time fits its job's timeout.

use std::collections::BTreeMap;

use super::Job;
use crate::{
    config::{CiJob, Tier},
    cost::{COLD_LABEL, Timings},
    finding::{Code, Finding},
    util::text::format_time,
};

/// The share of a job's timeout that a measured run may take. Runners vary by more than the rest.
const HEADROOM: f64 = 0.8;

/// Judges the slowest measurement that resembles CI: one labelled `ci` or `cold`, or taken cold.
pub fn headroom(
    tier: &Tier,
    ci: &CiJob,
    job: &Job,
    labels: &BTreeMap<String, Timings>,
) -> Option<Finding> {
    let timeout = job.timeout?;
    let like_ci = labels.iter().filter_map(|(label, timings)| {
        let measured = timings.current(tier)?;
        // A run that was not split stands for all shards together.
        let shards = tier
            .shards
            .filter(|_| measured.conditions.shards.is_none())
            .map_or(1, |sharding| sharding.shards);
        let total = measured.build + measured.list + measured.run / shards as u32;
        (["ci", COLD_LABEL].contains(&label.as_str()) || measured.was_cold())
            .then_some((total, label))
    });
    let (total, label) = like_ci
        .max()
        .filter(|(total, _)| *total > timeout.mul_f64(HEADROOM))?;
    let message = format!(
        "tier `{}` took {} (label `{label}`), and job `{}` is stopped after {}",
        tier.name,
        format_time(total),
        ci.job,
        format_time(timeout)
    );
    let minutes = (total.as_secs_f64() / HEADROOM / 60.0).ceil();
    Some(
        Finding::new(
            Code::NoHeadroom,
            message,
            format!(
                "set `timeout-minutes: {minutes}` or more in {}, or add shards",
                ci.workflow
            ),
        )
        .at(&ci.span),
    )
}
