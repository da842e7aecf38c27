//! Writes the text of the generated blocks: nextest profiles, just recipes and the tier table.
//!
//! The text follows from the definitions, the ledger, cargo's metadata and the user's own config.
//! No build, no clock and nothing about this machine goes into it, so it is the same everywhere.

pub mod fence;
mod filterset_writer;
mod junit_report;
mod overrides;
mod profiles;
mod recipe_checks;
pub mod recipes;
mod rendered_profile;
mod scope_filter;
mod shard_filter;
pub mod table;
#[cfg(test)]
mod tests;
mod toml;

pub use filterset_writer::FiltersetWriter;
pub use junit_report::junit_report_path;
pub use profiles::{BlockTooLarge, ProfileRenderer, StartOrder};
pub use shard_filter::shard_filter;
pub use toml::empty_profile_text;
