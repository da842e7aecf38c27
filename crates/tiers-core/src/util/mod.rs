//! Small helpers that know nothing about tests or tiers.

pub mod expr;
pub mod glob;
pub mod serialization;
pub mod text;
