//! Checks that a tier's measured time fits the timeout of its job, with room to spare.

use std::{collections::BTreeMap, time::Duration};

use super::Job;
use crate::{
    config::{CiJob, Tier},
    cost::{COLD_LABEL, Measurement, Timings},
    finding::{Code, Finding},
    util::text::format_time,
};

/// The share of a job's timeout that a measured run may take. The rest is a margin, since CI
/// runners vary a lot in speed.
const MAX_SHARE_OF_TIMEOUT: f64 = 0.8;

/// The `no-headroom` finding, if the slowest measurement that resembles CI comes too close to the
/// timeout of `job`.
pub fn headroom(
    tier: &Tier,
    ci: &CiJob,
    job: &Job,
    timings_by_label: &BTreeMap<String, Timings>,
) -> Option<Finding> {
    let timeout = job.timeout?;
    let (time, label) = slowest_like_ci(tier, timings_by_label)?;
    if time <= timeout.mul_f64(MAX_SHARE_OF_TIMEOUT) {
        return None;
    }

    let message = format!(
        "tier `{}` took {} (label `{label}`), which is too close to the timeout of job `{}` ({})",
        tier.name,
        format_time(time),
        ci.job,
        format_time(timeout)
    );
    let minutes = (time.as_secs_f64() / MAX_SHARE_OF_TIMEOUT / 60.0).ceil();
    let fix = format!(
        "set `timeout-minutes: {minutes}` or more in {}, or add shards",
        ci.workflow
    );
    Some(Finding::new(Code::NoHeadroom, message, fix).at(&ci.span))
}

/// The longest job time, and its label, among the measurements that resemble CI: those that are
/// labelled `ci` or `cold`, or were taken cold.
fn slowest_like_ci<'a>(
    tier: &Tier,
    timings_by_label: &'a BTreeMap<String, Timings>,
) -> Option<(Duration, &'a String)> {
    let mut times = Vec::new();
    for (label, timings) in timings_by_label {
        if let Some(measured) = timings.current(tier)
            && (label == "ci" || label == COLD_LABEL || measured.was_cold())
        {
            times.push((time_of_one_job(tier, measured), label));
        }
    }
    times.into_iter().max()
}

/// Each job builds and lists everything, and then runs its shard.
fn time_of_one_job(tier: &Tier, measured: &Measurement) -> Duration {
    let mut run = measured.run;
    // A run that was not split did the work of all the shards.
    if let Some(sharding) = tier.shards
        && measured.conditions.shards.is_none()
    {
        run /= sharding.shards as u32;
    }
    measured.build + measured.list + run
}
