//! Decides what to build and what to run, in which order and on which shard.

pub mod build_targets;
pub mod doctests;
mod exclusion;
pub mod harnesses;
pub mod nextest_flags;
pub mod overrides;
pub mod pick;
pub mod priority;
pub mod programs;
pub mod request;
pub mod schedule;
pub mod shard;
pub mod tier_planner;
