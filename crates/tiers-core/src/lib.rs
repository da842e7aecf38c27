//! The rules behind `cargo tiers`: which test has which marker, what the guard reports, what a tier
//! costs and how it is sharded. Nothing here reads a file, starts a process or asks for the time.
//!
//! `docs/architecture.md` says what each module is for, and in which order to read them.
//!
//! This crate is an implementation detail of `tiers`, and its API may change in any release.

pub mod check;
pub mod config;
pub mod cost;
pub mod filterset;
pub mod finding;
pub mod id;
pub mod inventory;
pub mod ledger;
pub mod plan;
pub mod render;
pub mod report;
pub mod util;
pub mod workspace;

#[cfg(test)]
mod fixture;

/// Byte offsets into the text that something was read from.
pub type Span = std::ops::Range<usize>;

/// A set of tests, as indices into an [`inventory::Inventory`].
pub type TestSet = fixedbitset::FixedBitSet;
