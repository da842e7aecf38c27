//! Works out which of a tier's tests are to run, and which targets must be built for them.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap},
};

use itertools::Itertools;
use tiers_core::{
    TestSet, filterset,
    filterset::FilterExpr,
    id::Scope,
    inventory::Inventory,
    plan::{build_targets, pick, pick::Affected, programs, request::RunRequest},
    render::FiltersetWriter,
    util::{expr::Expr, text::count},
    workspace::Target,
};

use crate::{
    error::{ErrorKind, Result},
    session::{change, change::lockfile, failures::Failures, listings::Listings, project::Project},
    sys::{environment::host_platform, progress::progress},
    tools::nextest::Nextest,
};

/// The tests to run, and the targets that may hold them.
pub struct RunScope<'a> {
    pub request: &'a RunRequest,
    inventory: &'a Inventory<'a>,
    /// Only those of the tier's tests that match this filterset are run.
    pub restriction: FilterExpr,
    /// The targets that may hold a test that is to run.
    pub targets: Vec<&'a Target>,
    /// The tests that the ledger says will run. It is empty if the ledger cannot tell.
    pub expected: TestSet,
    /// True if running no test is a pass. That is so with `--changed` if the tier has tests, since
    /// a change may affect none of them.
    pub may_be_empty: bool,
    /// True if `--changed` found no change that any test depends on.
    pub nothing_is_affected: bool,
}

impl<'a> RunScope<'a> {
    /// The scope of the whole tier, or of its tests in the packages that `--package` names.
    pub fn new(inventory: &'a Inventory<'a>, request: &'a RunRequest) -> Self {
        let mut targets = build_targets::touched_targets(inventory, &request.tier);
        targets.retain(|target| request.includes_package(&target.package));

        let ledger_describes_this_build =
            !request.changes_build && inventory.platform.os() == host_platform().os();
        let expected = if ledger_describes_this_build {
            request.expected_tests(inventory)
        } else {
            inventory.empty_set()
        };
        Self {
            request,
            inventory,
            restriction: request.package_filter(),
            targets,
            expected,
            may_be_empty: false,
            nothing_is_affected: false,
        }
    }

    /// True if this is a run of every test of the tier, in the tier's own build.
    pub fn is_whole_tier(&self) -> bool {
        self.restriction == Expr::Const(true)
            && self.request.narrowing_flag().is_none()
            && !self.request.changes_build
    }

    /// For `--changed`: keeps the packages that the changes since `base` can affect. If they may
    /// affect everything, the scope stays as it is.
    pub fn keep_changed(&mut self, project: &Project, base: Option<&str>) -> Result<()> {
        if lockfile::has_changed_while_ignored(&project.paths, &self.request.tier)? {
            progress(
                "Changed",
                "possibly everything: the dependencies in the ignored Cargo.lock have changed",
            );
            return Ok(());
        }

        let change = change::since(project, base)?;
        let config = &project.config;
        match pick::affected_packages(&change, &config.definitions, &config.workspace) {
            Affected::Packages(packages) => self.keep_affected_packages(packages),
            Affected::Everything(reason) => {
                progress("Changed", format!("possibly everything: {reason}"));
            }
        }
        Ok(())
    }

    fn keep_affected_packages(&mut self, packages: BTreeSet<&str>) {
        self.nothing_is_affected = packages.is_empty();
        if self.nothing_is_affected {
            progress(
                "Finished",
                "nothing changed that a test depends on, so no tests run",
            );
        } else {
            progress("Changed", packages.iter().join(", "));
        }

        // A name or filter that matches nothing in the affected packages may be a typo, so that
        // stays a failure.
        let may_hide_a_typo = self.request.narrowing_flag().is_some() && !self.nothing_is_affected;
        let tier_has_tests = !self.inventory.members(&self.request.tier).is_clear();
        self.may_be_empty = tier_has_tests && !may_hide_a_typo;

        self.targets
            .retain(|target| packages.contains(target.package.as_str()));
        for (target, tests) in &self.inventory.binaries {
            if !packages.contains(target.package.as_str()) {
                self.expected.remove_range(tests.clone());
            }
        }
        self.restrict_to(filterset::packages(packages));
    }

    /// For `--last-failed`: keeps the tests whose latest run failed. It also removes the tests that
    /// no longer exist from `failures`, since they can never pass.
    pub fn keep_failed(
        &mut self,
        project: &Project,
        nextest: &Nextest<'_>,
        failures: &mut Failures,
    ) -> Result<()> {
        self.expected.clear();
        self.may_be_empty = false;

        // cargo's metadata shows which binaries are gone, but only a listing shows which tests are.
        failures.forget(self.request, |test| {
            !project.config.workspace.targets.contains_key(&test.binary)
        });
        self.keep_targets_with_failures(failures);
        if !self.targets.is_empty()
            && let Some(listings) = self.list_targets(project, nextest)?
        {
            self.forget_unlisted_tests(failures, &listings);
            self.keep_targets_with_failures(failures);
        }

        let failed = failures.failed_tests(self.request);
        let tests = count(failed.len(), "test");
        progress("Selecting", format!("from {tests} that failed last time"));
        let scopes = failed.into_iter().map(Scope::Test).collect();
        self.restrict_to(FiltersetWriter::new(self.inventory).scopes(&scopes));
        Ok(())
    }

    fn restrict_to(&mut self, filter: FilterExpr) {
        self.restriction = Expr::and([self.restriction.clone(), filter]);
    }

    fn keep_targets_with_failures(&mut self, failures: &Failures) {
        let binaries: BTreeSet<_> = failures
            .failed_tests(self.request)
            .into_iter()
            .map(|test| test.binary)
            .collect();
        self.targets.retain(|target| binaries.contains(&target.id));
    }

    /// Forgets the failed tests that were deleted or renamed. `listings` holds one listing, of the
    /// targets in this scope, and so says nothing about the tests of other targets.
    fn forget_unlisted_tests(&self, failures: &mut Failures, listings: &Listings) {
        let listing = &listings.listings[0];
        let listed_binaries: BTreeSet<_> = self.targets.iter().map(|target| &target.id).collect();
        failures.forget(self.request, |test| {
            listed_binaries.contains(&test.binary) && !listing.has(test)
        });
    }

    /// Lists the targets in this scope. It returns `None` if they do not build, and leaves it to
    /// the run itself to say why, with nextest's exit code.
    fn list_targets(&self, project: &Project, nextest: &Nextest<'_>) -> Result<Option<Listings>> {
        let target_flags = self.narrowest_target_flags(project);
        match Listings::of_tier(project, nextest, &self.request.tier, &target_flags) {
            Ok(listings) => Ok(Some(listings)),
            Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// cargo's flags for the targets to build. An empty list builds all of them.
    pub fn target_flags(&self, project: &Project, under_coverage: bool) -> Vec<String> {
        // If the user has chosen targets, cargo would build ours as well as those.
        let chosen_by_user = self.request.target_flags();
        if !chosen_by_user.is_empty() {
            return chosen_by_user;
        }
        // We cannot build the programs with cargo-llvm-cov's flags, but a whole build has them.
        let build = &self.request.tier.build;
        if under_coverage && !programs::of_build(&project.config.workspace, build).is_empty() {
            return Vec::new();
        }
        self.narrowest_target_flags(project)
    }

    /// The flags that build the targets in this scope, and as few others as possible.
    fn narrowest_target_flags(&self, project: &Project) -> Vec<String> {
        let build = &self.request.tier.build;
        // A full resolve is slow, and only targets with `required-features` need it. If it fails,
        // no package's features are known.
        let features_by_package =
            LazyCell::new(|| project.cargo.unified_features(build).unwrap_or_default());
        build_targets::target_flags(&project.config.workspace, build, &self.targets, &|target| {
            may_have_required_features(target, &features_by_package)
        })
    }
}

/// False only if `target` requires a feature that is known to be off. Nothing is known about the
/// features of a dependency, such as `serde/derive`.
fn may_have_required_features(
    target: &Target,
    features_by_package: &HashMap<String, BTreeSet<String>>,
) -> bool {
    let Some(enabled) = features_by_package.get(&target.package) else {
        return true;
    };
    target
        .required_features
        .iter()
        .all(|feature| feature.contains('/') || enabled.contains(feature))
}
