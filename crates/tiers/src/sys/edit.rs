//! Changes to files, and how they are made without tearing one.

use std::{fs, fs::File, io::Write, path::Path};

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{
        files::{WRITTEN_BY_TOOLS, names_in, normalized, read_exact, with_line_ends_of},
        process,
        temp::Scratch,
    },
};

pub const DRAFT_SUFFIX: &str = ".tiers-draft";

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
    pub fn replace(root: &Path, path: &str, text: Option<String>) -> Result<Option<Self>> {
        let before = read_exact(&root.join(path), WRITTEN_BY_TOOLS)?;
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

/// Carries out `edits`. Every new text is on disk before the first file is replaced, so a full
/// disk or a read-only folder changes nothing, and a kill tears nothing.
pub fn apply(root: &Path, edits: &[Edit]) -> Result<()> {
    let _uninterrupted = process::hold_interrupts();
    let mut staged = Vec::new();
    for edit in edits {
        let path = root.join(&edit.path);
        if read_exact(&path, WRITTEN_BY_TOOLS)? != edit.before {
            return Err(changed_meanwhile(&edit.path));
        }
        // Writing through a symlink keeps the link.
        let path = fs::canonicalize(&path)
            .ok()
            .filter(|_| edit.after.is_some())
            .unwrap_or(path);
        let draft = stage(&path, edit.after.as_deref().unwrap_or_default())
            .context(format_args!("cannot write {}", edit.path))?;
        staged.push((edit, path, draft));
    }
    for (edit, path, draft) in staged {
        let done = if edit.after.is_some() {
            fs::rename(&draft.0, &path)
        } else {
            fs::remove_file(&path)
        };
        done.context(format_args!("cannot replace {}", edit.path))?;
    }
    Ok(())
}

/// Fails now if `path` could not be written later. It leaves no new folder behind.
pub fn check_writable(root: &Path, path: &str) -> Result<()> {
    let file = root.join(path);
    let folder = file
        .ancestors()
        .skip(1)
        .find(|folder| folder.exists())
        .unwrap_or(root);
    stage(&folder.join("probe"), "probe")
        .map(drop)
        .context(format_args!("cannot write {path}"))
}

pub fn changed_meanwhile(path: &str) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("{path} changed while this command ran"),
    )
    .help("nothing was written; run it again")
}

/// Removes the drafts that a killed command has left in `folder`.
pub fn sweep_drafts(folder: &Path) {
    for name in names_in(folder).unwrap_or_default() {
        if name.starts_with('.') && name.ends_with(DRAFT_SUFFIX) {
            let _ = fs::remove_file(folder.join(name));
        }
    }
}

/// Writes `text` to a draft beside `path`. Writers hold the lock, so a fixed name is safe.
pub fn stage(path: &Path, text: &str) -> std::io::Result<Scratch> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let draft = Scratch(path.with_file_name(format!(".{name}{DRAFT_SUFFIX}")));
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(&draft.0);
    let mut file = File::create_new(&draft.0)?;
    file.write_all(text.as_bytes())?;
    if let Ok(existing) = fs::metadata(path) {
        file.set_permissions(existing.permissions())?;
    }
    file.sync_data()?;
    Ok(draft)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(root: &Path, path: &str, text: &str) -> Edit {
        Edit::replace(root, path, Some(text.into()))
            .unwrap()
            .unwrap()
    }

    #[test]
    fn how_a_file_was_saved_is_no_difference_and_stays() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("a"), "\u{feff}one\r\n").unwrap();
        assert!(
            Edit::replace(root.path(), "a", Some("one\n".into()))
                .unwrap()
                .is_none()
        );
        assert_eq!(
            edit(root.path(), "a", "two\n").after.unwrap(),
            "\u{feff}two\r\n"
        );
    }

    #[test]
    fn one_edit_that_cannot_be_made_stops_them_all() {
        let root = tempfile::tempdir().unwrap();
        let edits = [
            edit(root.path(), "a", "ours"),
            edit(root.path(), "b", "ours"),
        ];
        fs::write(root.path().join("b"), "saved meanwhile").unwrap();
        assert!(
            apply(root.path(), &edits)
                .unwrap_err()
                .full_message()
                .contains("b changed")
        );
        assert_eq!(names_in(root.path()).unwrap(), ["b"]);
    }
}
