//! The rules behind `cargo tiers`: which test carries which marker, what the guard objects to,
//! what a tier costs and how it is sharded. Nothing here reads a file, starts a process or asks
//! for the time.
//!
//! This crate is an implementation detail of `tiers`, and its API may change in any release.

pub mod audit;
pub mod changes;
pub mod ci;
pub mod cost;
pub mod definitions;
pub mod doctests;
pub mod effects;
pub mod expr;
pub mod filter;
pub mod finding;
pub mod gaps;
pub mod glob;
pub mod graph;
pub mod guard;
pub mod hints;
pub mod id;
pub mod inventory;
pub mod ledger;
pub mod narrow;
pub mod nextest_flags;
pub mod pick;
pub mod priority;
pub mod programs;
pub mod reconcile;
pub mod request;
pub mod schedule;
pub mod select;
pub mod shard;
pub mod shares;
pub mod spell;
pub mod stored;
pub mod suggest;
pub mod text;
pub mod workspace;

#[cfg(test)]
mod fixture;
mod sorted;

/// Byte offsets into the text that something was read from.
pub type Span = std::ops::Range<usize>;

/// A set of tests, as indices into an [`inventory::Inventory`].
pub type TestSet = fixedbitset::FixedBitSet;
