//! Adapters for the programs that we run.

pub mod cargo;
pub mod git;
pub mod just;
pub mod nextest;
pub mod observer;
