//! nextest's filtersets: parsing the ones that users write, and writing our own.

mod parse;
mod terms;
mod write;

pub use parse::{Filter, Predicate, Term};
pub use terms::{binary, named, names, names_from, packages};
pub(crate) use terms::{ladder, regex_literal};
pub use write::{Spelling, line, quote_part, text, verbatim};
