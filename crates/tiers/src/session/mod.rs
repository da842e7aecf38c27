//! The steps that several commands share. They combine the formats and the tools.

pub mod change;
pub mod checks;
pub mod config_check;
pub mod failures;
pub mod generated;
pub mod harnesses;
pub mod invocation;
pub mod listings;
pub mod project;
pub mod recent;
pub mod source;
pub mod stale_build;
pub mod whole_run;
pub mod writing;
