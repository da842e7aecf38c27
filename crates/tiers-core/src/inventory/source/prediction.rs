//! Records what the source shows about the platforms that have not been listed.
//!
//! Say that the ledger records Linux and Windows, and is updated on Linux:
//!
//! | Edit | What is recorded for Windows |
//! |---|---|
//! | Add a test behind `#[cfg(unix)]` | Not built |
//! | Add a test behind `#[cfg(windows)]` | Runs. It gets a row, though Linux lacks it |
//! | Add `#[cfg_attr(windows, ignore)]` | Ignored |
//! | Delete a test that only Windows had | The row is removed |
//! | Add a test behind `#[cfg(has_io_uring)]` | As for Linux, since the option is unknown |
//!
//! The guard on Windows then confirms it. Only what is certain is predicted. A wrong guess would be
//! undone by each update on Windows, and made again by each one on Linux.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    Form, SourceTest, SourceTests,
    options::{Compilation, OptionValues},
    unbuilt::is_listed,
};
use crate::{
    id::{BuildName, Platform, TestId},
    inventory::{Inventory, hints::SourceHints},
    ledger::{Ledger, Presence, Row, TestState},
    workspace::{Build, CfgOption},
};

/// The ledger of `inventory`, with predictions for every recorded platform but the current one.
/// That one must have just been listed in this checkout.
pub fn predict(inventory: &Inventory<'_>, source: &SourceTests, hints: &dyn SourceHints) -> Ledger {
    let predictor = Predictor {
        inventory,
        options: OptionValues::new(inventory, source),
        platforms: inventory.ledger.platforms.iter().cloned().collect(),
        builds: inventory.definitions.builds(),
    };

    let mut rows: BTreeMap<TestId, Row> = BTreeMap::new();
    let built_here = inventory.built_tests();
    for (test, (id, row)) in inventory.ledger.tests.iter().enumerate() {
        if built_here.contains(test) || !hints.find(id).rules_out_other_platforms() {
            rows.insert(id.clone(), row.clone());
        }
    }

    for (id, functions) in source.in_targets.iter().into_group_map_by(|test| &test.id) {
        if !predictor.can_predict(&functions) {
            continue;
        }
        let old_row = rows.remove(id);
        if let Some(row) = predictor.row(&functions, old_row) {
            rows.insert(id.clone(), row);
        }
    }
    Ledger {
        platforms: inventory.ledger.platforms.clone(),
        tiers: inventory.ledger.tiers.clone(),
        tests: rows.into_iter().collect(),
    }
}

/// Its methods take one test as `functions`. There are several if each platform has its own.
struct Predictor<'a> {
    inventory: &'a Inventory<'a>,
    options: OptionValues<'a>,
    platforms: Vec<Platform>,
    builds: Vec<(BuildName, &'a Build)>,
}

impl Predictor<'_> {
    /// True if the test depends on the platform, and will be listed under the name that it has.
    fn can_predict(&self, functions: &[&SourceTest]) -> bool {
        let inventory = self.inventory;
        let id = &functions[0].id;
        let has_standard_harness = inventory
            .workspace
            .targets
            .get(&id.binary)
            .is_some_and(|target| !target.has_custom_harness);
        let has_become_a_module =
            inventory.index_of(id).is_none() && is_listed(inventory, functions[0]);
        let mut options = functions
            .iter()
            .flat_map(|test| [&test.built_if, &test.ignored_if])
            .flat_map(|cfg| cfg.leaves());

        options.any(CfgOption::is_about_platform)
            && functions
                .iter()
                .all(|test| matches!(test.form, Form::Plain | Form::WithAttributeMacro))
            && has_standard_harness
            && !has_become_a_module
            && !inventory.definitions.settings.unlisted.contains(&id.binary)
    }

    /// `None` if no platform builds the test.
    fn row(&self, functions: &[&SourceTest], old_row: Option<Row>) -> Option<Row> {
        let mut table = Vec::new();
        for platform in &self.platforms {
            let mut states = Vec::new();
            for (build_name, build) in &self.builds {
                let recorded = match &old_row {
                    Some(row) => row.presence.state_on(platform, build_name),
                    None => TestState::NotBuilt,
                };
                let predicted = self.state(functions, build_name, build, platform);
                if *platform != self.inventory.platform {
                    states.push(predicted.unwrap_or(recorded));
                } else if predicted.is_none_or(|state| state == recorded) {
                    states.push(recorded);
                } else {
                    // The listing shows that we misread this test.
                    return old_row;
                }
            }
            table.push(states);
        }

        let build_names: Vec<BuildName> =
            self.builds.iter().map(|(name, _)| name.clone()).collect();
        let presence = Presence::from_table(&table, &self.platforms, &build_names)?;
        let row = old_row.unwrap_or_else(|| self.new_row(functions[0]));
        Some(Row { presence, ..row })
    }

    fn new_row(&self, test: &SourceTest) -> Row {
        let mut marks = test.marks.clone();
        marks.retain(|mark| self.inventory.definitions.marker(&mark.marker).is_some());
        marks.sort();
        marks.dedup();
        Row {
            marks,
            ..Row::default()
        }
    }

    /// `None` if it is not certain.
    fn state(
        &self,
        functions: &[&SourceTest],
        build_name: &BuildName,
        build: &Build,
        platform: &Platform,
    ) -> Option<TestState> {
        let workspace = self.inventory.workspace;
        let target = workspace.targets.get(&functions[0].id.binary)?;
        let at = Compilation {
            package: &target.package,
            build_name,
            build,
            platform,
        };
        for test in functions {
            if !test
                .built_if
                .evaluate_partially(&|option| self.options.certain(option, at))?
            {
                continue;
            }
            if !workspace.is_certainly_built(target, build) {
                return None;
            }
            let is_ignored = test
                .ignored_if
                .evaluate_partially(&|option| self.options.certain(option, at))?;
            return Some(if is_ignored {
                TestState::Ignored
            } else {
                TestState::Runs
            });
        }
        Some(TestState::NotBuilt)
    }
}
