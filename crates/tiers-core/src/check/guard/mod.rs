//! The rules of the guard, `ledger-check`.
//!
//! | Module | Entry point | What it checks |
//! |---|---|---|
//! | `drift` | [`Guard::check_drift`], [`Guard::check_marks`] | The tests that nextest lists |
//! | `selectors` | [`Guard::check_selectors`] | Each marker's filter and entries |
//! | `coverage` | [`Guard::check_coverage`] | Which tests the tiers run |
//! | `cost` | [`Guard::check_costs`] | The recorded times |
//!
//! Each finding is built by one small function that is named after its code: `empty-tier` comes
//! from `empty_tier`. A second form of a finding adds a suffix, as in `over_budget_forecast`. To
//! add a finding, add its [`Code`](crate::finding::Code), write that function in the module for
//! its subject, and call it from the module's entry point.
//!
//! Findings have their default level here. [`crate::finding::apply_levels`] applies the user's.

mod corrections;
mod cost;
mod coverage;
mod drift;
mod selectors;

use chrono::{DateTime, Utc};

use crate::inventory::Inventory;

/// What all of the guard's rules need to know.
pub struct Guard<'a> {
    pub inventory: &'a Inventory<'a>,
    /// How the user runs this tool, such as `cargo xtask`. Fixes quote commands that start with it.
    pub program: &'a str,
    /// The time against which measurements age and entries expire.
    pub now: DateTime<Utc>,
}

impl Guard<'_> {
    /// The command that updates the ledger, in backticks.
    fn update_command(&self) -> String {
        format!("`{} ledger-update`", self.program)
    }
}
