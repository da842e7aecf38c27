//! What every part of a report is made from.

use std::time::Duration;

use tiers_core::{
    cost::{Costs, Timings},
    inventory::Inventory,
};

use crate::{formats::ledger::LedgerContents, session::project::Project};

pub struct Inputs<'a> {
    pub project: &'a Project,
    pub contents: &'a LedgerContents,
    pub inventory: &'a Inventory<'a>,
    pub timings: &'a Timings,
    pub costs: &'a Costs,
    pub per_test: &'a [Duration],
}
