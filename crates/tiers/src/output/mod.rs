//! Prints what a command has to say. Results go to stdout, and errors to stderr.
//!
//! A command never prints its result. It returns an [`Outcome`], which holds the result twice: as a
//! [`Document`] for people, and as a struct for JSON. [`Format`] lists the ways to print it.

mod document;
mod findings;
mod format;
mod outcome;

pub use document::{Column, Document, escape};
#[cfg(feature = "schema")]
pub use findings::FindingJson;
pub use findings::Findings;
pub use format::Format;
pub use outcome::{CLEAN, DENIED, FAILED, Outcome, print_error};
