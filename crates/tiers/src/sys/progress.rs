//! Progress lines on stderr.

use std::{fmt::Display, io, io::Write};

use tiers_core::util::text::printable;

/// Prints one line, aligned with cargo's own, such as "Compiling foo".
pub fn progress(verb: &str, what: impl Display) {
    // A closed stderr is no reason to stop the command.
    let _ = writeln!(io::stderr(), "{verb:>12} {}", printable(&what.to_string()));
}
