//! nextest's filtersets: parsing the ones that users write, and writing our own.
//!
//! A user's filterset is parsed into a [`Filter`], whose terms we evaluate ourselves. One of ours
//! is put together as a [`FilterExpr`], from terms such as [`tests_named`], and written by
//! [`to_text`].

mod filter;
mod parse;
mod terms;
mod write;

pub use filter::{Filter, Predicate, Term};
pub use terms::{binary, packages, test_named, tests_named, tests_sorting_from};
pub(crate) use terms::{regex_diverging_from, regex_literal};
pub use write::{FilterExpr, quote_part, to_line, to_text, verbatim};
