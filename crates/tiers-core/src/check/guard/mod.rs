//! The guard's rules. Each gives findings at their default level; [`crate::finding::settle`]
//! applies the user's.

mod corrections;
mod cost;
mod coverage;
mod drift;
mod selectors;

use chrono::{DateTime, Utc};

use crate::inventory::Inventory;

pub struct Guard<'a> {
    pub inventory: &'a Inventory<'a>,
    /// How the user calls us, such as `cargo xtask`, for the commands in fixes.
    pub program: &'a str,
    pub now: DateTime<Utc>,
}

impl Guard<'_> {
    fn update_command(&self) -> String {
        format!("`{} ledger-update`", self.program)
    }
}
