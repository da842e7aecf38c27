//! Runs tests under the observer, and turns its records into an entry for every test.

use std::collections::BTreeSet;

use tiers_core::{
    TestSet,
    check::audit::{Audit, Observation},
    config::{Definitions, effects::EffectPattern},
    id::TestId,
    inventory::Inventory,
    plan::request::RunRequest,
};

use crate::{
    error::{Context, Result},
    formats::{junit::JunitReport, ledger::LedgerContents},
    session::{project::Project, whole_run},
    tools::{
        nextest::Nextest,
        observer::{ObserverConfig, RecordCollector},
    },
};

/// Runs the selected tests under the observer.
pub struct Auditor<'a> {
    pub project: &'a Project,
    pub nextest: &'a Nextest<'a>,
    pub inventory: &'a Inventory<'a>,
    pub request: &'a RunRequest,
    pub deny_network: bool,
}

impl Auditor<'_> {
    /// Runs the tests, and returns what was observed of them, with nextest's report.
    /// `own_command` is the command line that reaches our subcommands.
    pub fn observe(
        &self,
        ledger_contents: &LedgerContents,
        own_command: &[String],
    ) -> Result<(Audit, JunitReport)> {
        let &Self {
            project,
            nextest,
            inventory,
            request,
            ..
        } = self;
        let costs = &ledger_contents.default_timings().costs;
        let planner = project.config.planner(inventory, costs);
        let mut run_config = whole_run::run_config(&project.paths, planner, request)?;

        let patterns = effect_patterns(&project.config.definitions);
        let observer_config = self.observer_config(&patterns)?;
        let session = RecordCollector::prepare(
            &project.paths,
            &observer_config,
            own_command,
            &mut run_config,
        )?;
        let report = whole_run::run(project, nextest, inventory, request, run_config)?.report;

        let mut audit = session.collect(&patterns)?;
        let expected = request.expected_tests(inventory);
        add_test_results(
            &mut audit,
            &report,
            inventory,
            &expected,
            &observer_config.opted_out,
        );
        Ok((audit, report))
    }

    fn observer_config(&self, patterns: &[&EffectPattern]) -> Result<ObserverConfig> {
        let paths = &self.project.paths;
        let mut cargo_folders = vec![paths.target_folder.clone(), paths.build_folder.clone()];
        if let Some(folder) = self.request.flags.value("--target-dir") {
            cargo_folders.push(paths.root.join(folder));
        }
        Ok(ObserverConfig {
            root: paths
                .root
                .canonicalize()
                .context("cannot find the workspace")?,
            cargo_folders: cargo_folders
                .iter()
                .filter_map(|folder| folder.canonicalize().ok())
                .collect(),
            opens: patterns.iter().any(|pattern| pattern.watches_opens()),
            deny_network: self.deny_network,
            opted_out: opted_out_tests(self.inventory),
        })
    }
}

/// Every pattern in the `effects` or `forbids` of a marker.
fn effect_patterns(definitions: &Definitions) -> Vec<&EffectPattern> {
    definitions
        .markers
        .iter()
        .flat_map(|marker| marker.effects.iter().chain(&marker.forbids))
        .collect()
}

/// The tests that have a marker with `observe = false`.
fn opted_out_tests(inventory: &Inventory<'_>) -> BTreeSet<TestId> {
    inventory
        .definitions
        .markers
        .iter()
        .filter(|marker| !marker.observe)
        .flat_map(|marker| inventory.ids(&inventory.tests_with_marker(&marker.name)))
        .collect()
}

/// Notes in `audit` whether each test passed. Every test that ran or was expected to gets an entry,
/// and one that is not in the report has not passed.
fn add_test_results(
    audit: &mut Audit,
    report: &JunitReport,
    inventory: &Inventory<'_>,
    expected: &TestSet,
    opted_out: &BTreeSet<TestId>,
) {
    for id in inventory.ids(expected) {
        observation_of(audit, id, opted_out).passed = false;
    }
    for case in &report.cases {
        observation_of(audit, case.id.clone(), opted_out).passed = true;
    }
    // A stress run reports a test many times, and one failure is enough.
    for case in report.cases.iter().filter(|case| case.failure.is_some()) {
        observation_of(audit, case.id.clone(), opted_out).passed = false;
    }
}

/// The entry for a test, which is added if the test left no record. Unless the test opted out, such
/// an entry gets a blind spot, so that it can never look like that of a test without effects.
fn observation_of<'a>(
    audit: &'a mut Audit,
    id: TestId,
    opted_out: &BTreeSet<TestId>,
) -> &'a mut Observation {
    let has_record = audit.tests.contains_key(&id);
    let is_opted_out = opted_out.contains(&id);

    let observation = audit.tests.entry(id).or_default();
    observation.opted_out = is_opted_out;
    if !has_record && !is_opted_out {
        observation
            .blind_spots
            .insert("it did not run, or a target runner replaced the observer".to_owned());
    }
    observation
}
