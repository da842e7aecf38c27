//! Runs git and captures what it prints. Bytes that are not UTF-8 become replacement characters.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use crate::{error::Result, sys::process};

/// These make `git grep` print matches plainly, whatever the user's settings and attributes are.
const PLAIN_GREP_FLAGS: [&str; 6] = [
    "--text",
    "--no-color",
    "--no-line-number",
    "--no-column",
    "--no-full-name",
    "--no-recurse-submodules",
];
const GREP_FOUND_MATCHES: i32 = 0;
const GREP_FOUND_NOTHING: i32 = 1;

/// Runs `git ARGUMENTS` in `folder`, and returns what it printed. `None` if it failed.
pub fn stdout(folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
    let output = process::output(git_in(folder).args(arguments).stderr(Stdio::null()))?;
    if !output.status.success() {
        return Ok(None);
    }
    Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// Runs `git grep ARGUMENTS` in `folder`, and returns what it printed. `None` if it failed. Finding
/// nothing is not a failure.
pub fn grep(folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
    let mut command = git_in(folder);
    command.arg("grep").args(PLAIN_GREP_FLAGS).args(arguments);
    let output = process::output(&mut command)?;
    match output.status.code() {
        Some(GREP_FOUND_MATCHES | GREP_FOUND_NOTHING) => {
            Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()))
        }
        _ => Ok(None),
    }
}

/// Splits the output of a command that was given `-z`, which ends each record with a NUL.
pub fn split_records(output: &str) -> Vec<String> {
    output.split_terminator('\0').map(str::to_owned).collect()
}

/// We may be running in a git hook. There, git's variables are meant for the folder in which the
/// hook started, and for the commit that is being made. We ask about the work tree, and from other
/// folders, so they must not be passed on.
fn git_in(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).env_remove("GIT_INDEX_FILE");
    if std::env::var_os("GIT_WORK_TREE").is_none() {
        command.env_remove("GIT_DIR");
    }
    command
}
