//! Compares the work tree with the commit at which it left its base.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use camino::Utf8Path;

use super::{command, history};
use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::files,
};

/// The file modes by which git's index tells these kinds of entry from files.
const SYMLINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

/// The files of the repository, and which of them differ from the base. The paths that are strings
/// are relative to `top`.
pub struct WorkTree {
    /// The canonical path of the repository's top folder. The workspace may be further down.
    pub top: PathBuf,
    base_commit: String,
    /// Everything that differs from the base, committed or not, including deleted files.
    pub changed: BTreeSet<String>,
    /// The files that are tracked, or untracked and not ignored.
    pub files: BTreeSet<String>,
    /// The symlinks that are tracked.
    pub symlinks: Vec<String>,
    submodules: Vec<String>,
}

impl WorkTree {
    /// Compares the repository that holds `root` with `base`, or else with the usual base.
    pub fn compare(root: &Utf8Path, base: Option<&str>) -> Result<Self> {
        let base_commit = history::base_commit(root, base)?;
        let top = repository_top(root)?;
        let mut changed = changed_tracked_files(&top, &base_commit)?;
        let untracked = records(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        changed.extend(untracked.iter().cloned());

        let mut tree = Self {
            top,
            base_commit,
            changed: changed.into_iter().collect(),
            files: untracked.into_iter().collect(),
            symlinks: Vec::new(),
            submodules: Vec::new(),
        };
        for entry in index_entries(&tree.top)? {
            tree.add_tracked_file(entry)?;
        }
        Ok(tree)
    }

    fn add_tracked_file(&mut self, entry: IndexEntry) -> Result<()> {
        // `git diff` misses two kinds of change: one in a nested submodule, and one to a file that
        // git was told not to look at. We assume that every such file has changed.
        let file = self.top.join(&entry.path);
        let has_nested_change = entry.is_submodule && has_changed_nested_submodule(&file)?;
        if has_nested_change || (entry.is_unwatched && file.exists()) {
            self.changed.insert(entry.path.clone());
        }

        if entry.is_submodule {
            self.submodules.push(entry.path.clone());
        }
        if entry.is_symlink {
            self.symlinks.push(entry.path.clone());
        }
        self.files.insert(entry.path);
        Ok(())
    }

    /// True if a change to `file`, a canonical path, would show in [`Self::changed`]. It would not
    /// for a file that is ignored, or is outside the repository.
    pub fn watches(&self, file: &Path) -> bool {
        let path = files::relative(file, &self.top);
        if self.files.contains(&path) {
            return true;
        }
        let path = Path::new(&path);
        self.submodules
            .iter()
            .any(|folder| path.starts_with(folder))
    }

    /// `None` if the base has no such file.
    pub fn text_at_base(&self, path: &str) -> Result<Option<String>> {
        let object = format!("{}:{path}", self.base_commit);
        command::stdout(&self.top, &["cat-file", "blob", &object])
    }

    /// The files, other than Rust source, that contain at least one of `words`.
    pub fn non_rust_files_containing(&self, words: &BTreeSet<String>) -> Result<Vec<String>> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let mut arguments = vec![
            "--untracked",
            "--files-with-matches",
            "--fixed-strings",
            "-z",
        ];
        for word in words {
            arguments.extend(["-e", word]);
        }
        arguments.extend(["--", ":!*.rs"]);

        let output = command::grep(&self.top, &arguments)?
            .ok_or_else(|| Error::new(ErrorKind::Tool, "git could not search the files"))?;
        Ok(command::split_records(&output))
    }
}

/// Runs a git command that has `-z` among its `arguments`, and returns the records that it prints.
fn records(folder: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let output = command::stdout(folder, arguments)?
        .ok_or_else(|| Error::new(ErrorKind::Tool, "git could not list the changed files"))?;
    Ok(command::split_records(&output))
}

fn repository_top(root: &Utf8Path) -> Result<PathBuf> {
    let way_up = command::stdout(root.as_ref(), &["rev-parse", "--show-cdup"])?.unwrap_or_default();
    root.join(way_up.trim_end())
        .canonicalize()
        .context("cannot find the repository")
}

/// A renamed file is listed under both of its names.
fn changed_tracked_files(top: &Path, base_commit: &str) -> Result<Vec<String>> {
    let arguments = [
        "diff",
        "--name-only",
        "--no-renames",
        "--ignore-submodules=none",
        "-z",
        base_commit,
        "--",
    ];
    records(top, &arguments)
}

/// A tracked file, symlink or submodule.
struct IndexEntry {
    path: String,
    is_symlink: bool,
    is_submodule: bool,
    /// True for `assume-unchanged` and `skip-worktree`, with which git does not look at the file.
    is_unwatched: bool,
}

impl IndexEntry {
    /// Parses `TAG MODE HASH STAGE`, a tab, and the path. The tag is `S` for `skip-worktree`, and
    /// is in lower case for `assume-unchanged`.
    fn parse(record: &str) -> Option<Self> {
        let (fields, path) = record.split_once('\t')?;
        let mode = fields.split(' ').nth(1);
        Some(Self {
            path: path.to_owned(),
            is_symlink: mode == Some(SYMLINK_MODE),
            is_submodule: mode == Some(SUBMODULE_MODE),
            is_unwatched: fields.starts_with(|tag: char| tag == 'S' || tag.is_lowercase()),
        })
    }
}

fn index_entries(top: &Path) -> Result<Vec<IndexEntry>> {
    let records = records(top, &["ls-files", "--stage", "-v", "-z"])?;
    let entries = records
        .iter()
        .filter_map(|record| IndexEntry::parse(record));
    Ok(entries.collect())
}

/// True if `submodule` has submodules of its own, and there is a change in it at any depth. We have
/// to ask each level, as `--ignore-submodules=none` overrides the `ignore` setting for only one.
fn has_changed_nested_submodule(submodule: &Path) -> Result<bool> {
    if !submodule.join(".gitmodules").exists() {
        return Ok(false);
    }
    let arguments = ["status", "--porcelain", "--ignore-submodules=none", "-z"];
    if !records(submodule, &arguments)?.is_empty() {
        return Ok(true);
    }
    for entry in index_entries(submodule)? {
        if entry.is_submodule && has_changed_nested_submodule(&submodule.join(entry.path))? {
            return Ok(true);
        }
    }
    Ok(false)
}
