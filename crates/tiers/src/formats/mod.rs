//! Readers and writers for each kind of file. Nothing here starts a process.

pub mod config;
pub mod definitions;
pub mod fence;
pub mod junit;
pub mod justfile;
pub mod ledger;
pub mod listing;
pub mod marks;
pub mod nextest_config;
pub mod source;
mod toml_error;
pub mod toml_tables;
pub mod workflow;
