//! Changes to files, and how they are made without tearing one.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use camino::Utf8Path;
use tempfile::TempPath;

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{
        files::{WRITTEN_BY_TOOLS, names_in, normalized, read_exact, with_line_ends_of},
        process, temp,
    },
};

const DRAFT_SUFFIX: &str = ".tiers-draft";

/// A change to one file. `None` stands for no file.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Relative to the workspace root.
    pub path: String,
    pub before: Option<String>,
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

    /// The edit that gives a file this text, unless it has it already. How the file was saved
    /// (line ends, byte-order mark) is no difference, and is kept.
    pub fn replace(root: &Utf8Path, path: &str, text: Option<String>) -> Result<Option<Self>> {
        let before = read_exact(root.join(path), WRITTEN_BY_TOOLS)?;
        if before.clone().map(normalized) == text {
            return Ok(None);
        }
        let model = before.as_deref().unwrap_or_default();
        let mark = if model.starts_with('\u{feff}') {
            "\u{feff}"
        } else {
            ""
        };
        let after = text.map(|text| format!("{mark}{}", with_line_ends_of(model, &text)));
        Ok(Some(Self {
            path: path.to_owned(),
            before,
            after,
        }))
    }

    pub fn diff(&self) -> Vec<String> {
        let [before, after] =
            [&self.before, &self.after].map(|text| normalized(text.clone().unwrap_or_default()));
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&before, &after);
        diff.unified_diff()
            .context_radius(1)
            .to_string()
            .lines()
            .map(str::to_owned)
            .collect()
    }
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

struct StagedEdit<'a> {
    edit: &'a Edit,
    /// The file to replace or delete.
    path: PathBuf,
    /// For a deletion, the draft is empty. It only shows that the folder can be written.
    draft: TempPath,
}

impl<'a> StagedEdit<'a> {
    fn new(root: &Utf8Path, edit: &'a Edit) -> Result<Self> {
        let mut path = root.join(&edit.path).into_std_path_buf();
        if read_exact(&path, WRITTEN_BY_TOOLS)? != edit.before {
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
        assert!(
            Edit::replace(root, "a", Some("one\n".into()))
                .unwrap()
                .is_none()
        );
        assert_eq!(edit(root, "a", "two\n").after.unwrap(), "\u{feff}two\r\n");
    }

    #[test]
    fn one_edit_that_cannot_be_made_stops_them_all() {
        let folder = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(folder.path()).unwrap();
        let edits = [edit(root, "a", "ours"), edit(root, "b", "ours")];
        fs::write(root.join("b"), "saved meanwhile").unwrap();
        assert!(
            apply(root, &edits)
                .unwrap_err()
                .full_message()
                .contains("b changed")
        );
        assert_eq!(names_in(root).unwrap(), ["b"]);
    }
}
