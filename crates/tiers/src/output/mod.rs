//! Prints what a command has to say. Results go to stdout, and errors to stderr.
//!
//! A command never prints its result. It returns an [`Outcome`], which holds the result twice: as a
//! [`Document`] for people, and as a struct for JSON. It may also hold [`Findings`].
//!
//! [`Format`] lists the ways to print an outcome, and each has a module here: `human`, `json`,
//! `github` and `markdown`.

mod document;
mod evidence;
mod findings;
mod format;
mod github;
mod human;
mod json;
mod markdown;
mod outcome;

pub use document::{Column, Document, escape};
pub use findings::Findings;
pub use format::Format;
#[cfg(any(test, fuzzing))]
pub use format::Style;
#[cfg(feature = "schema")]
pub use json::FindingJson;
pub use outcome::{CLEAN, DENIED, FAILED, Outcome, print_error};
