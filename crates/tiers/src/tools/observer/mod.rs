//! Runs each test of an audit under `tiers-watch`, and gathers what the tests did.
//!
//! The observer is a nextest wrapper script: this same program, called once per test. nextest
//! then chains the user's target runner by itself, and no test inherits anything from it.
//!
//! The audit and its observers communicate through a temporary folder:
//!
//! 1. `collector` writes the [`ObserverConfig`] to the folder, and adds the wrapper script to the
//!    nextest config of the run.
//! 2. For each attempt at a test, nextest starts `PROGRAM __observe FOLDER -- TEST_COMMAND…`.
//!    `wrapper` runs the test, and writes what it does to a new file in the folder: its record.
//! 3. After the run, `collector` reads all the records.

mod collector;
mod wrapper;

use std::{collections::BTreeSet, path::PathBuf, time::Duration};

pub use collector::RecordCollector;
use serde::{Deserialize, Serialize};
use tiers_core::{config::effects::Effect, id::TestId};
pub use wrapper::observe;

/// The hidden subcommand by which nextest starts an observer.
pub const SUBCOMMAND: &str = "__observe";

/// The file that holds the [`ObserverConfig`]. Every other file in the folder is a record.
const CONFIG_FILE: &str = "config.json";

/// What every observer of one audit needs to know.
#[derive(Serialize, Deserialize)]
pub struct ObserverConfig {
    /// The canonical path of the workspace root.
    pub root: PathBuf,
    /// cargo's own folders, in which a test may write.
    pub cargo_folders: Vec<PathBuf>,
    /// True if files that are only read are recorded too, which is costly.
    pub opens: bool,
    /// True if attempts to reach the network are made to fail.
    pub deny_network: bool,
    /// The tests that run unobserved, because they have a marker with `observe = false`.
    pub opted_out: BTreeSet<TestId>,
}

/// One line of JSON in a test's record. Lines are appended as things happen, since a timeout kills
/// the observer too.
#[derive(Serialize, Deserialize)]
enum RecordLine {
    /// The first line, which says whose record this is.
    Test(TestId),
    /// The test binary has started. What came before was done by the user's wrapper or runner.
    Started,
    Effect(Effect),
    /// A reason why the effects may be incomplete.
    BlindSpot(String),
    /// The CPU time, and the peak memory in KiB.
    Usage(Duration, u64),
}
