//! Turns an error of the TOML parser into one of ours, which points at the place in the file.

use tiers_core::{Span, util::text::did_you_mean};

use crate::error::{Error, SourceFile};

const CONFLICT_MARKER: &str = "<<<<<<<";

/// `span` and `message` are the parser's. If the file has a merge conflict, that is reported
/// instead, as it is the likely cause.
pub fn toml_error(file: &SourceFile, span: Option<Span>, message: &str) -> Error {
    if let Some(line_break) = file.text.find(&format!("\n{CONFLICT_MARKER}")) {
        let start = line_break + 1;
        return file
            .error(
                start..start + CONFLICT_MARKER.len(),
                format!("{} holds a merge conflict", file.path),
            )
            .help("resolve it by hand; then `ledger-update` repairs the rest");
    }

    // serde's messages quote the unknown name first, and then the known ones.
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next().unwrap_or_default();
    if message.starts_with("unknown field") {
        file.error(span, format!("unknown key `{name}`"))
            .help(did_you_mean(name, quoted))
    } else if message.starts_with("unknown variant") {
        file.error(span, format!("unknown name `{name}`"))
            .help(did_you_mean(name, quoted))
    } else {
        file.error(span, message)
    }
}
