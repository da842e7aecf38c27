//! One module for each command.
//!
//! Each has an `Args` struct for clap, and a function `run`. That function reads what it needs,
//! decides, writes through [`crate::session::writing::write`], and returns an outcome for the
//! caller to print.
//!
//! The modules in the second group below are not commands, but helpers that several of them share.

pub mod audit;
pub mod doctor;
pub mod explain;
pub mod init;
pub mod ledger_check;
pub mod ledger_update;
pub mod list;
pub mod markers;
pub mod measure;
pub mod pick;
pub mod render;
pub mod report;
pub mod run;
pub mod suggest;

pub mod options;
#[cfg(feature = "schema")]
pub mod result_schema;
mod starter;
mod users_profiles;
mod written_files;
