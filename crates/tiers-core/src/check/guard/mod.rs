//! The rules of the guard, `ledger-check`.
//!
//! | Module | Entry point | What it checks |
//! |---|---|---|
//! | `drift` | [`Guard::check_drift`], [`Guard::check_marks`] | The tests that nextest lists |
//! | `selectors` | [`Guard::check_selectors`] | Each marker, with its filter and entries |
//! | `coverage` | [`Guard::check_coverage`] | Which tests the tiers run |
//! | `harnesses` | [`Guard::check_harnesses`] | The binaries that nextest cannot list |
//! | `unbuilt` | [`Guard::check_unbuilt`] | The tests in the source that no listing has |
//! | `users_filters` | [`Guard::check_users_filters`] | The filters in the user's nextest config |
//! | `cost` | [`Guard::check_costs`] | The recorded times |
//!
//! Each finding is built by one small function that is named after its code: `empty-tier` comes
//! from `empty_tier`. A second form of a finding adds a suffix, as in `over_budget_forecast`. To
//! add a finding, write that function in the module for its subject, and call it from the entry
//! point in the table. [`crate::finding`] lists the other steps.
//!
//! All but `check_drift` also run after `init`, `ledger-update` and `measure`, which print what
//! remains to be done. `dead_parts` and `corrections` find the dead parts of a filter and the
//! "did you mean" for them.
//!
//! Findings that need a file or a process are made in the `tiers` crate: `stale-render` in
//! `commands/render.rs` and `commands/ledger_check/deep.rs`, and `ci-drift` for a missing workflow
//! or job in `session/checks.rs`. The rest of `ci-drift` is in [`super::ci`].
//!
//! Findings have their default level here. [`crate::finding::apply_levels`] applies the user's.

mod corrections;
mod cost;
mod coverage;
mod dead_parts;
mod drift;
mod harnesses;
mod selectors;
mod unbuilt;
mod users_filters;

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
