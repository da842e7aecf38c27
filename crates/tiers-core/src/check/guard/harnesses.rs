//! Checks the test binaries in which nextest can run no test, because it cannot list any.

use std::collections::BTreeSet;

use super::Guard;
use crate::{
    finding::{Code, Finding},
    id::BinaryId,
    inventory::Inventory,
    plan::harnesses,
    util::text::count,
    workspace::Target,
};

impl Guard<'_> {
    /// Looks for harnesses that no tier runs, and for binaries that are `unlisted` for no reason.
    ///
    /// `only_assumed` are binaries that the definitions have as `unlisted`, but tiers.toml does
    /// not.
    pub fn check_harnesses(&self, only_assumed: &[BinaryId]) -> Vec<Finding> {
        let mut findings = Vec::new();
        findings.extend(self.unrun_harness(only_assumed));
        findings.extend(self.unrun_harness_that_is_standard(only_assumed));
        findings
    }

    fn unrun_harness(&self, only_assumed: &[BinaryId]) -> Option<Finding> {
        let inventory = self.inventory;
        let mut unrun: BTreeSet<&BinaryId> = only_assumed.iter().collect();
        let named = harnesses::unrun(inventory.workspace, inventory.definitions);
        unrun.extend(named.iter().map(|target| &target.id));
        let targets = inventory.workspace.targets.values();
        unrun.extend(
            targets
                .filter(|target| self.lists_nothing(target))
                .map(|target| &target.id),
        );
        if unrun.is_empty() {
            return None;
        }
        let binaries = count(unrun.len(), "binary");
        let message = format!("nextest cannot list or run the tests in {binaries}");
        let fix = "set `unlisted = true` on a tier, which runs the binaries that `unlisted` in \
                   `[settings]` names; `init` writes both";
        let ids = unrun.iter().map(ToString::to_string).collect();
        Some(Finding::new(Code::UnrunHarness, message, fix).with_details(ids))
    }

    /// True for a harness that nextest is asked to list, but that names no test. If its `main`
    /// ignores `--list`, it runs at every listing and never as a test.
    fn lists_nothing(&self, target: &Target) -> bool {
        let inventory = self.inventory;
        let mut tiers = inventory.definitions.tiers.iter();
        target.has_custom_harness
            && inventory.target_of(&target.id).is_none()
            && !inventory.definitions.settings.unlisted.contains(&target.id)
            && tiers.any(|tier| inventory.workspace.is_certainly_built(target, &tier.build))
    }

    fn unrun_harness_that_is_standard(&self, only_assumed: &[BinaryId]) -> Option<Finding> {
        let Inventory {
            definitions,
            workspace,
            ..
        } = self.inventory;
        let mut ids = Vec::new();
        for id in &definitions.settings.unlisted {
            let Some(target) = workspace.targets.get(id) else {
                continue;
            };
            // A binary may also be unlisted because it cannot start on every machine. Then the
            // user's default filter keeps plain nextest from it too.
            let default_filter = definitions.default_filters.general.as_ref();
            let is_filtered_out = default_filter
                .is_some_and(|filter| filter.expr.on_target(target, workspace) == Some(false));
            if !target.has_custom_harness && !is_filtered_out && !only_assumed.contains(id) {
                ids.push(id.to_string());
            }
        }
        if ids.is_empty() {
            return None;
        }
        let binaries = count(ids.len(), "binary");
        let message = format!("`unlisted` keeps nextest from {binaries} with the standard harness");
        let fix = format!(
            "remove them from `unlisted`, then run {}",
            self.update_command()
        );
        Some(Finding::new(Code::UnrunHarness, message, fix).with_details(ids))
    }
}
