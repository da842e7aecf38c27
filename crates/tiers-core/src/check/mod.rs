//! The rules that produce findings.
//!
//! - [`guard`] checks the tests, the definitions and the ledger against each other.
//! - [`audit`] checks what tests were observed to do against their markers.
//! - [`ci`] checks that a CI job runs the tier that names it.

pub mod audit;
pub mod ci;
pub mod guard;
