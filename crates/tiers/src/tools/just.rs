//! Asks just whether it can read a justfile.

use std::{
    io,
    process::{Command, Stdio},
};

use camino::Utf8Path;

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{edit, edit::Edit},
};

/// Fails if just can read the justfile before `edit`, but not after it.
pub fn check_edit(root: &Utf8Path, edit: &Edit) -> Result<()> {
    let before = edit.before.as_deref().unwrap_or_default();
    let after = edit.after.as_deref().unwrap_or_default();
    let Some(complaint) = parse_error(root, &edit.path, after)? else {
        return Ok(());
    };
    let was_already_broken = parse_error(root, &edit.path, before)?.is_some();
    if was_already_broken {
        return Ok(());
    }

    let message = format!("just would reject {} with the generated recipes", edit.path);
    let help = "nothing was written; fix the error above, or remove `justfile` from `[settings]`";
    Err(Error::new(ErrorKind::InvalidData, message)
        .details(complaint.lines())
        .help(help))
}

/// The error that just prints if the file at `path` holds `text`. `None` if just can read it, or is
/// not installed. No recipe is run, and the file itself is not touched.
pub fn parse_error(root: &Utf8Path, path: &str, text: &str) -> Result<Option<String>> {
    // The draft is beside the file itself, so that its imports are found.
    let draft = edit::write_draft(root.join(path).as_ref(), text)
        .context(format_args!("cannot write {path}"))?;
    let mut command = Command::new("just");
    command
        .args(["--summary", "--color=never", "--justfile"])
        .arg(&draft)
        .stdin(Stdio::null());
    let output = match command.output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result.context("cannot start `just`")?,
    };
    if output.status.success() {
        return Ok(None);
    }

    let draft_name = draft.file_name().unwrap_or_default().to_string_lossy();
    let complaint = String::from_utf8_lossy(&output.stderr).replace(&*draft_name, path);
    Ok(Some(complaint))
}
