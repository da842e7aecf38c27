//! Runs the programs that we rely on, and reads what they print. Each has a module of its own.

pub mod cargo;
pub mod git;
pub mod just;
pub mod nextest;
pub mod observer;
