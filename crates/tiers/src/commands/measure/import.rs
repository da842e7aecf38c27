//! Measuring from reports that CI wrote.

use tiers_core::{
    TestSet,
    config::{Tier, ci_variant_of},
    cost::{Conditions, Measurement},
    inventory::Inventory,
    util::text::join,
};

use super::{Args, Attempt, Timed, acceptance};
use crate::{
    error::{Error, ErrorKind, Result},
    formats::{config::Config, junit::Run},
};

pub fn measure<'a>(
    config: &'a Config,
    program: &str,
    inventory: &Inventory<'_>,
    named: &[&'a Tier],
    args: &Args,
) -> Result<Vec<Attempt<'a>>> {
    let runs = args
        .from
        .iter()
        .map(|path| Run::read(path, inventory))
        .collect::<Result<Vec<_>>>()?;
    let cases = || runs.iter().flat_map(|run| &run.cases);
    let ran = inventory.set_of(cases().filter_map(|case| inventory.index_of(&case.id)));
    if ran.is_clear() {
        return Err(Error::new(
            ErrorKind::RejectedRun,
            "the reports hold no test that the ledger knows",
        )
        .help(format!(
            "if the ledger is behind, run `{} ledger-update`",
            program
        )));
    }
    let is_of_twin = |tier: &Tier| {
        tier.plain_profiles()
            .iter()
            .any(|profile| ci_variant_of(profile) == runs[0].name)
    };
    let twin_definitions = config
        .definitions
        .tiers
        .iter()
        .any(is_of_twin)
        .then(|| config.definitions.for_ci_variants());
    let as_twins = twin_definitions
        .as_ref()
        .map(|definitions| inventory.with_definitions(definitions));
    let as_run = as_twins.as_ref().unwrap_or(inventory);
    // A report does not say where it ran, so it is held against the platform that it fits best.
    let members = |tier: &Tier| -> TestSet {
        let platforms = [&inventory.platform]
            .into_iter()
            .chain(&inventory.ledger.platforms);
        let on_each = platforms.map(|platform| as_run.members_on(tier, platform));
        on_each
            .min_by_key(|members| members.symmetric_difference_count(&ran))
            .unwrap_or_default()
    };
    let attempt = |tier: &'a Tier| {
        check_build(config, tier, &runs)?;
        acceptance::check_whole(tier, &runs, inventory, &members(tier), true)?;
        let conditions = Conditions {
            workers: runs.iter().map(Run::peak_concurrency).max().unwrap_or(1),
            shards: Some(runs.len()).filter(|&shards| shards > 1),
            runs: 1,
            imported: true,
            ..Conditions::default()
        };
        let (wall, date) = (
            runs.iter().map(|run| run.wall).max().unwrap_or_default(),
            runs.iter().map(Run::date).min().unwrap_or_default(),
        );
        Ok(Timed {
            tier,
            measurement: Measurement::new(
                tier,
                wall,
                date,
                cases().count(),
                args.command(tier),
                conditions,
            ),
            times: cases()
                .filter(|case| inventory.index_of(&case.id).is_some())
                .map(|case| (case.id.clone(), case.time))
                .collect(),
            flaky: cases()
                .filter(|case| case.flaky)
                .map(|case| case.id.clone())
                .collect(),
        })
    };
    let tiers = if named.is_empty() {
        likely_tiers(config, &runs, |tier| {
            members(tier).symmetric_difference_count(&ran)
        })?
    } else {
        named.to_vec()
    };
    Ok(tiers.into_iter().map(attempt).collect())
}

/// Two tiers can have the same tests and different builds, and then only its name tells whose a
/// report is.
fn check_build(config: &Config, tier: &Tier, runs: &[Run]) -> Result<()> {
    let wrote_one = |other: &&Tier| runs.iter().any(|run| other.has_profile(&run.name));
    match config
        .definitions
        .tiers
        .iter()
        .filter(wrote_one)
        .find(|other| other.build != tier.build)
    {
        Some(other) => Err(Error::new(
            ErrorKind::RejectedRun,
            format!(
                "the report is of tier `{}`, whose build is not that of tier `{}`",
                other.name, tier.name
            ),
        )),
        None => Ok(()),
    }
}

/// The tier whose profile named the reports; failing that, those whose members are closest to them.
fn likely_tiers<'a>(
    config: &'a Config,
    runs: &[Run],
    distance: impl Fn(&Tier) -> usize,
) -> Result<Vec<&'a Tier>> {
    let tiers = &config.definitions.tiers;
    if let Some(tier) = tiers
        .iter()
        .find(|tier| runs.iter().all(|run| tier.has_profile(&run.name)))
    {
        return Ok(vec![tier]);
    }
    let distances: Vec<usize> = tiers.iter().map(distance).collect();
    let least = distances.iter().min();
    let closest: Vec<&Tier> = tiers
        .iter()
        .zip(&distances)
        .filter(|(_, distance)| Some(*distance) == least)
        .map(|(tier, _)| tier)
        .collect();
    if closest.iter().any(|tier| tier.build != closest[0].build) {
        let names = join(closest.iter().map(|tier| format!("`{}`", tier.name)), ", ");
        return Err(Error::new(
            ErrorKind::RejectedRun,
            format!("the report fits tiers with different builds: {names}"),
        )
        .help("name the tier that it is a run of"));
    }
    Ok(closest)
}
