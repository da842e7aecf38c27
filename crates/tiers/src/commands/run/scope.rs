//! Narrows a run, and with it the build.

use std::{cell::OnceCell, collections::BTreeSet};

use tiers_core::{
    TestSet, filterset,
    filterset::FilterExpr,
    id::Scope,
    inventory::Inventory,
    plan::{build_targets, pick, programs, request::RunRequest},
    render::FiltersetWriter,
    util::{
        expr::Expr,
        text::{count, join},
    },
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
    /// Which of the tier's tests are to run.
    pub restriction: FilterExpr,
    pub targets: Vec<&'a Target>,
    /// The tests that the ledger says will run. Empty where it cannot tell.
    pub expected: TestSet,
    /// True if running no test is a pass: the tier has tests, and a change may affect none of them.
    pub may_be_empty: bool,
    /// True if `--changed` found nothing that any test depends on.
    pub is_unaffected: bool,
}

impl<'a> RunScope<'a> {
    pub fn new(inventory: &'a Inventory<'a>, request: &'a RunRequest) -> Self {
        let mut targets = build_targets::touched_targets(inventory, &request.tier);
        targets.retain(|target| request.includes_package(&target.package));
        let is_recorded = !request.changes_build && inventory.platform.os() == host_platform().os();
        Self {
            request,
            inventory,
            restriction: request.package_filter(),
            targets,
            expected: if is_recorded {
                request.expected_tests(inventory)
            } else {
                inventory.empty_set()
            },
            may_be_empty: false,
            is_unaffected: false,
        }
    }

    /// True if this is a run of every test of the tier, in its own build.
    pub fn is_whole(&self) -> bool {
        self.restriction == Expr::Const(true)
            && self.request.narrowing_flag().is_none()
            && !self.request.changes_build
    }

    pub fn keep_changed(&mut self, project: &Project, base: Option<&str>) -> Result<()> {
        if lockfile::has_changed_unseen(&project.paths, &self.request.tier)? {
            progress(
                "Changed",
                "possibly everything: the ignored Cargo.lock has other dependencies",
            );
            return Ok(());
        }
        let packages = match pick::affected_packages(
            &change::since(project, base)?,
            &project.config.definitions,
            &project.config.workspace,
        ) {
            pick::Affected::Packages(packages) => packages,
            pick::Affected::Everything(why) => {
                progress("Changed", format!("possibly everything: {why}"));
                return Ok(());
            }
        };
        if packages.is_empty() {
            progress(
                "Finished",
                "nothing changed that a test depends on, so none is run",
            );
        } else {
            progress("Changed", join(&packages, ", "));
        }
        self.is_unaffected = packages.is_empty();
        // A name that matches nothing may be a slip, so that stays a failure.
        let is_named = self.request.narrowing_flag().is_some() && !self.is_unaffected;
        self.may_be_empty = !is_named && !self.inventory.members(&self.request.tier).is_clear();
        self.targets
            .retain(|target| packages.contains(target.package.as_str()));
        for (target, tests) in &self.inventory.binaries {
            if !packages.contains(target.package.as_str()) {
                self.expected.remove_range(tests.clone());
            }
        }
        self.restriction = Expr::and([self.restriction.clone(), filterset::packages(packages)]);
        Ok(())
    }

    pub fn keep_failed(
        &mut self,
        project: &Project,
        nextest: &Nextest<'_>,
        failures: &mut Failures,
        filterset_writer: &FiltersetWriter<'_>,
    ) -> Result<()> {
        self.expected.clear();
        self.may_be_empty = false;
        failures.forget(self.request, |test| {
            !project.config.workspace.targets.contains_key(&test.binary)
        });
        self.keep_binaries_of(failures);
        // A test that has been deleted or renamed can never pass, and only a listing shows that.
        if !self.targets.is_empty()
            && let Some(listed) = self.list(project, nextest)?
        {
            let listed_binaries: BTreeSet<_> =
                self.targets.iter().map(|target| &target.id).collect();
            failures.forget(self.request, |test| {
                listed_binaries.contains(&test.binary) && !listed.listings[0].has(test)
            });
            self.keep_binaries_of(failures);
        }
        let failed = failures.of(self.request);
        progress(
            "Rerunning",
            format!(
                "from {} whose latest run failed",
                count(failed.len(), "test")
            ),
        );
        let failed = filterset_writer.scopes(&failed.into_iter().map(Scope::Test).collect());
        self.restriction = Expr::and([self.restriction.clone(), failed]);
        Ok(())
    }

    fn keep_binaries_of(&mut self, failures: &Failures) {
        let binaries: BTreeSet<_> = failures
            .of(self.request)
            .into_iter()
            .map(|test| test.binary)
            .collect();
        self.targets.retain(|target| binaries.contains(&target.id));
    }

    /// `None` if the tests do not build. The run itself then says why, with nextest's exit code.
    fn list(&self, project: &Project, nextest: &Nextest<'_>) -> Result<Option<Listings>> {
        let listed = Listings::of_tier(
            project,
            nextest,
            &self.request.tier,
            &self.narrowest_flags(project),
        );
        match listed {
            Ok(listed) => Ok(Some(listed)),
            Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// cargo's flags for the targets to build; none for all of them.
    pub fn target_flags(&self, project: &Project, under_coverage: bool) -> Vec<String> {
        // cargo would add our targets to those that the user has chosen.
        let chosen = self.request.target_flags();
        // We cannot build the programs with cargo-llvm-cov's flags, but a whole build has them.
        let needs_whole_build = under_coverage
            && !programs::of_build(&project.config.workspace, &self.request.tier.build).is_empty();
        if !chosen.is_empty() || needs_whole_build {
            chosen
        } else {
            self.narrowest_flags(project)
        }
    }

    fn narrowest_flags(&self, project: &Project) -> Vec<String> {
        let build = &self.request.tier.build;
        // A full resolve is slow, and only targets with `required-features` need it.
        let unified = OnceCell::new();
        let may_build = |target: &Target| {
            let features = unified.get_or_init(|| project.cargo.unified_features(build).ok());
            let on = features
                .as_ref()
                .and_then(|features| features.get(&target.package));
            on.is_none_or(|on| {
                target
                    .required_features
                    .iter()
                    .all(|feature| feature.contains('/') || on.contains(feature))
            })
        };
        build_targets::target_flags(&project.config.workspace, build, &self.targets, &may_build)
    }
}
