//! Collects what every part of a report is made from.

use std::time::Duration;

use tiers_core::{
    cost::{Costs, Timings},
    inventory::Inventory,
    plan::tier_planner::TierPlanner,
    report::breakdown::CostBreakdown,
    util::text::did_you_mean,
};

use crate::{
    error::{Error, ErrorKind, Result},
    formats::ledger::LedgerContents,
    session::{project::Project, recent},
};

pub struct Inputs<'a> {
    pub project: &'a Project,
    pub ledger_contents: &'a LedgerContents,
    /// The recorded tests.
    pub inventory: Inventory<'a>,
    /// What is recorded under the report's label.
    pub timings: &'a Timings,
    /// The costs in `timings`, with the exact times of the last measurement if we still have them.
    pub costs: Costs,
    /// What follows from `costs` for each test, by its index in `inventory`.
    pub test_costs: Vec<Duration>,
}

impl<'a> Inputs<'a> {
    /// Fails if the ledger has nothing under `label`, or has no tests.
    pub fn new(
        project: &'a Project,
        ledger_contents: &'a LedgerContents,
        label: &str,
    ) -> Result<Self> {
        let Some(timings) = ledger_contents.timings.get(label) else {
            let message = format!("nothing is recorded under the label `{label}`");
            let labels = ledger_contents.timings.keys().map(String::as_str);
            return Err(Error::new(ErrorKind::Usage, message).help(did_you_mean(label, labels)));
        };
        let inventory = project.config.recorded_inventory(&ledger_contents.ledger);
        if inventory.is_empty() {
            return Err(Error::new(ErrorKind::Usage, "the ledger has no tests")
                .help(format!("run `{} ledger-update`", project.program)));
        }

        let costs = recent::best_costs(&project.paths, label, timings);
        let test_costs = costs.per_test(&inventory);
        Ok(Self {
            project,
            ledger_contents,
            inventory,
            timings,
            costs,
            test_costs,
        })
    }

    pub fn breakdown(&self) -> CostBreakdown<'_> {
        CostBreakdown::new(&self.inventory, &self.test_costs)
    }

    /// The planner of the start order and the shards. Whatever the report's label is, it uses the
    /// default costs, as the generated profiles do.
    pub fn planner(&self) -> TierPlanner<'_> {
        let default_costs = &self.ledger_contents.default_timings().costs;
        self.project.config.planner(&self.inventory, default_costs)
    }
}
