//! Finds the commit at which HEAD left a base, and reads files as they were in that commit.

use std::collections::BTreeMap;

use camino::Utf8Path;

use super::command;
use crate::{
    error::{Error, ErrorKind, Result},
    sys::progress::progress,
};

/// These are tried in order when no base is given.
const USUAL_BASES: [&str; 5] = [
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The commit at which HEAD left `base`, or else the first of the usual bases that this clone has.
pub fn base_commit(root: &Utf8Path, base: Option<&str>) -> Result<String> {
    if let Some(base) = base {
        return merge_base(root, base)?.ok_or_else(|| missing_base_error(base));
    }
    for base in USUAL_BASES {
        if let Some(commit) = merge_base(root, base)? {
            progress("Comparing", format!("with `{base}`"));
            return Ok(commit);
        }
    }
    Err(missing_base_error(USUAL_BASES[0]))
}

/// The text of each file under `folder`, in the commit at which HEAD left `base`. The keys are
/// paths relative to `root`. Empty files are left out.
pub fn files_at_base(
    root: &Utf8Path,
    base: &str,
    folder: &str,
) -> Result<BTreeMap<String, String>> {
    let Some(commit) = merge_base(root, base)? else {
        return Err(missing_base_error(base).help(
            "fetch it with its history; on GitHub, set `fetch-depth: 0` for actions/checkout",
        ));
    };
    // The empty pattern matches every line, so one command prints all the files.
    let arguments = ["-z", "-e", "", &commit, "--", folder];
    let Some(output) = command::grep(root.as_ref(), &arguments)? else {
        let message = format!("git could not read the ledger of `{base}`");
        return Err(Error::new(ErrorKind::Tool, message));
    };

    let mut files: BTreeMap<String, String> = BTreeMap::new();
    for grep_line in output.lines() {
        if let Some((path, line)) = split_grep_line(grep_line, &commit) {
            let text = files.entry(path.to_owned()).or_default();
            text.push_str(line.trim_start_matches(BYTE_ORDER_MARK));
            text.push('\n');
        }
    }
    Ok(files)
}

/// Splits `COMMIT:PATH\0LINE` into the path and the line.
fn split_grep_line<'a>(grep_line: &'a str, commit: &str) -> Option<(&'a str, &'a str)> {
    let path_and_line = grep_line.strip_prefix(commit)?.strip_prefix(':')?;
    path_and_line.split_once('\0')
}

/// The commit at which HEAD left `base`. `None` if the clone lacks `base`, or is too shallow.
fn merge_base(root: &Utf8Path, base: &str) -> Result<Option<String>> {
    let arguments = ["merge-base", "--end-of-options", base, "HEAD"];
    let output = command::stdout(root.as_ref(), &arguments)?;
    Ok(output.map(|commit| commit.trim().to_owned()))
}

fn missing_base_error(base: &str) -> Error {
    let message = format!("the base `{base}` is not in this clone");
    Error::new(ErrorKind::Usage, message)
}
