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

/// Fails if just, where it is installed, reads the justfile now and would not after `edit`.
pub fn check_edit(root: &Utf8Path, edit: &Edit) -> Result<()> {
    let Some(message) = refusal(root, &edit.path, edit.after.as_deref().unwrap_or_default())?
    else {
        return Ok(());
    };
    if refusal(root, &edit.path, edit.before.as_deref().unwrap_or_default())?.is_some() {
        return Ok(());
    }
    let help =
        "nothing was written; mend what just names above, or remove `justfile` from `[settings]`";
    Err(Error::new(
        ErrorKind::InvalidData,
        format!("just would refuse {} with the generated recipes", edit.path),
    )
    .details(message.lines())
    .help(help))
}

/// What just says if it cannot read `text` as the file at `path`. It runs nothing.
pub fn refusal(root: &Utf8Path, path: &str, text: &str) -> Result<Option<String>> {
    // Beside the file itself, so that its imports are found.
    let draft = edit::write_draft(root.join(path).as_ref(), text)
        .context(format_args!("cannot write {path}"))?;
    let mut command = Command::new("just");
    command
        .args(["--summary", "--color=never", "--justfile"])
        .arg(&draft)
        .stdin(Stdio::null());
    let output = match command.output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.context("cannot start `just`")?,
    };
    let draft_name = draft.file_name().unwrap_or_default().to_string_lossy();
    let message = String::from_utf8_lossy(&output.stderr).replace(&*draft_name, path);
    Ok((!output.status.success()).then_some(message))
}
