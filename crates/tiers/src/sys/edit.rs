//! Describes changes to files, and makes them so that no file is ever left half written.
//!
//! A *draft* is a hidden temporary file with the new text. It stands in the same folder as the file
//! that it is for, so that one rename replaces that file.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use camino::Utf8Path;
use tempfile::TempPath;

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{
        files::{
            BYTE_ORDER_MARK, MAX_GENERATED_BYTES, names_in, normalized, read_verbatim,
            with_line_ends_of,
        },
        process, temp,
    },
};

const DRAFT_SUFFIX: &str = ".tiers-draft";
/// After this time, we settle for a diff that is longer than it needs to be.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// A change to one file.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Relative to the workspace root.
    pub path: String,
    /// The file's exact text when the edit was planned, or `None` if there was no such file.
    pub before: Option<String>,
    /// The exact text to write, or `None` to delete the file.
    pub after: Option<String>,
}

impl Edit {
    /// The edit that makes a new file.
    pub fn create(path: &str, text: String) -> Self {
        Self {
            path: path.to_owned(),
            before: None,
            after: Some(text),
        }
    }

    /// The edit that gives a file this text, or deletes the file if `text` is `None`. There is no
    /// edit if the file is like that already.
    ///
    /// The file's line ends and byte-order mark do not count as a difference, and are kept.
    pub fn replace(root: &Utf8Path, path: &str, text: Option<String>) -> Result<Option<Self>> {
        let before = read_verbatim(root.join(path), MAX_GENERATED_BYTES)?;
        if before.clone().map(normalized) == text {
            return Ok(None);
        }

        let old_text = before.as_deref().unwrap_or_default();
        let after = text.map(|text| saved_like(old_text, &text));
        Ok(Some(Self {
            path: path.to_owned(),
            before,
            after,
        }))
    }

    /// The lines of a unified diff of this edit.
    pub fn diff(&self) -> Vec<String> {
        let before = normalized(self.before.clone().unwrap_or_default());
        let after = normalized(self.after.clone().unwrap_or_default());
        let diff = similar::TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(&before, &after);
        let unified = diff.unified_diff().context_radius(1).to_string();
        unified.lines().map(str::to_owned).collect()
    }
}

/// `text` with the line ends of `model`, and with a byte-order mark if `model` has one.
fn saved_like(model: &str, text: &str) -> String {
    let mut saved = with_line_ends_of(model, text);
    if model.starts_with(BYTE_ORDER_MARK) {
        saved.insert(0, BYTE_ORDER_MARK);
    }
    saved
}

/// Carries out `edits`, in two steps. First, each new text is written to a draft beside its file.
/// Only then are the drafts renamed. So a full disk or a read-only folder changes nothing, and a
/// kill leaves no file half written.
pub fn apply(root: &Utf8Path, edits: &[Edit]) -> Result<()> {
    let _uninterrupted = process::hold_interrupts();
    let mut staged = Vec::new();
    for edit in edits {
        staged.push(StagedEdit::new(root, edit)?);
    }

    for StagedEdit { edit, path, draft } in staged {
        let replaced = match edit.after {
            Some(_) => draft.persist(&path).map_err(io::Error::from),
            None => fs::remove_file(&path),
        };
        replaced.context(format_args!("cannot replace {}", edit.path))?;
    }
    Ok(())
}

/// An edit whose draft has been written.
struct StagedEdit<'a> {
    edit: &'a Edit,
    /// The file to replace or delete.
    path: PathBuf,
    /// For a deletion, the draft is empty. It only shows that the folder can be written.
    draft: TempPath,
}

impl<'a> StagedEdit<'a> {
    /// Fails if the file has changed since `edit` was planned.
    fn new(root: &Utf8Path, edit: &'a Edit) -> Result<Self> {
        let mut path = root.join(&edit.path).into_std_path_buf();
        if read_verbatim(&path, MAX_GENERATED_BYTES)? != edit.before {
            return Err(changed_meanwhile(&edit.path));
        }
        // Replacing the target of a symlink keeps the link.
        if edit.after.is_some()
            && let Ok(target) = fs::canonicalize(&path)
        {
            path = target;
        }
        let draft = write_draft(&path, edit.after.as_deref().unwrap_or_default())
            .context(format_args!("cannot write {}", edit.path))?;
        Ok(Self { edit, path, draft })
    }
}

/// Fails now if `path` could not be written later. It leaves no new folder behind.
pub fn check_writable(root: &Utf8Path, path: &str) -> Result<()> {
    let file = root.join(path);
    let existing_folder = file
        .ancestors()
        .skip(1)
        .find(|folder| folder.exists())
        .unwrap_or(root);
    write_draft(existing_folder.join("probe").as_ref(), "probe")
        .context(format_args!("cannot write {path}"))?;
    Ok(())
}

/// The error for a file that somebody else has changed since we read it.
pub fn changed_meanwhile(path: &str) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("{path} changed while this command ran"),
    )
    .help("nothing was written; run it again")
}

pub fn is_draft(file_name: &str) -> bool {
    file_name.starts_with('.') && file_name.ends_with(DRAFT_SUFFIX)
}

/// Removes the drafts that a killed command has left in `folder`.
pub fn remove_drafts(folder: &Path) {
    for name in names_in(folder).unwrap_or_default() {
        if is_draft(&name) {
            let _ = fs::remove_file(folder.join(name));
        }
    }
}

/// Writes `text` to a draft beside `path`, with the permissions that `path` has now.
pub fn write_draft(path: &Path, text: &str) -> io::Result<TempPath> {
    let draft = temp::create_file(path.parent().unwrap_or(path), DRAFT_SUFFIX, text)?;
    if let Ok(existing) = fs::metadata(path) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().sync_data()?;
    Ok(draft.into_temp_path())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(root: &Utf8Path, path: &str, text: &str) -> Edit {
        Edit::replace(root, path, Some(text.into()))
            .unwrap()
            .unwrap()
    }

    #[test]
    fn how_a_file_was_saved_is_no_difference_and_stays() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        fs::write(root.join("a"), "\u{feff}one\r\n").unwrap();

        let to_same_text = Edit::replace(root, "a", Some("one\n".into())).unwrap();
        assert!(to_same_text.is_none());
        assert_eq!(edit(root, "a", "two\n").after.unwrap(), "\u{feff}two\r\n");
    }

    #[test]
    fn one_edit_that_cannot_be_made_stops_them_all() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        let edits = [edit(root, "a", "ours"), edit(root, "b", "ours")];
        fs::write(root.join("b"), "saved meanwhile").unwrap();

        let message = apply(root, &edits).unwrap_err().full_message();
        assert!(message.contains("b changed"), "{message}");
        assert_eq!(names_in(root).unwrap(), ["b"]);
    }
}
