//! Puts each test of a run under `tiers-watch`, and gathers what was seen.
//!
//! The observer is a nextest wrapper script: this same program, called once per test. nextest
//! then chains the user's target runner by itself, and no test inherits anything from it.

mod session;
mod wrapper;

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
pub use session::Session;
use tiers_core::{config::effects::Effect, id::TestId};
pub use wrapper::observe;

pub const VERB: &str = "__observe";
const ORDERS: &str = "orders.json";

/// What every observer of one audit needs to know.
#[derive(Serialize, Deserialize)]
pub struct ObserverConfig {
    pub root: PathBuf,
    /// cargo's own folders, in which a test may write.
    pub cargo_folders: Vec<PathBuf>,
    pub opens: bool,
    pub deny_network: bool,
    pub opted_out: BTreeSet<TestId>,
}

/// One line of a test's record. Lines are appended as things happen, since a timeout kills the
/// observer too.
#[derive(Serialize, Deserialize)]
enum Line {
    Test(TestId),
    /// The test binary has started. What came before was the user's wrapper or runner.
    Started,
    Effect(Effect),
    BlindSpot(String),
    Usage(Duration, u64),
}
