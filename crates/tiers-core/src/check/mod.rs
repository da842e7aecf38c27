//! The rules that produce findings.

pub mod audit;
pub mod ci;
pub mod guard;
