//! nextest's filtersets: parsing the ones that users write, and writing our own.

mod filter;
mod parse;
mod terms;
mod write;

pub use filter::{Filter, Predicate, Term};
pub use terms::{binary, packages, test_named, tests_named, tests_sorting_from};
pub(crate) use terms::{ladder, regex_literal};
pub use write::{FilterExpr, quote_part, to_line, to_text, verbatim};
