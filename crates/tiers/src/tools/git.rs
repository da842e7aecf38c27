//! What git knows: the files that a change touches, and the ledger as it was.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use camino::Utf8Path;

use crate::{
    error::{Context, Error, ErrorKind, Result},
    sys::{files, process, progress::progress},
};

/// Tried in order when no base is given.
const USUAL_BASES: [&str; 5] = [
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
];
const SYMLINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

/// In a hook, git's variables are meant for the folder in which the hook started, and for the
/// commit that is being made. We ask about the work tree, from other folders.
fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).env_remove("GIT_INDEX_FILE");
    if std::env::var_os("GIT_WORK_TREE").is_none() {
        command.env_remove("GIT_DIR");
    }
    command
}

/// What git printed; `None` if it failed.
fn git(folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
    let output = process::output(command(folder).args(arguments).stderr(Stdio::null()))?;
    Ok(output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The records of a git command that was given `-z`.
fn records(folder: &Path, arguments: &[&str]) -> Result<Vec<String>> {
    let output = git(folder, arguments)?
        .ok_or_else(|| Error::new(ErrorKind::Tool, "git could not say what changed"))?;
    Ok(output.split_terminator('\0').map(str::to_owned).collect())
}

/// `git grep`, without the settings that would change what it prints. Finding nothing is no failure.
fn grep(folder: &Path, arguments: &[&str]) -> Result<Option<String>> {
    let plain = [
        "grep",
        "--text",
        "--no-color",
        "--no-line-number",
        "--no-column",
        "--no-full-name",
        "--no-recurse-submodules",
    ];
    let output = process::output(command(folder).args(plain).args(arguments))?;
    Ok(matches!(output.status.code(), Some(0 | 1))
        .then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The commit at which HEAD left `base`; `None` if the clone does not reach that far.
fn fork_point(root: &Utf8Path, base: &str) -> Result<Option<String>> {
    Ok(git(
        root.as_ref(),
        &["merge-base", "--end-of-options", base, "HEAD"],
    )?
    .map(|commit| commit.trim().to_owned()))
}

/// Whether git ignores this path in the workspace. It never ignores a tracked file.
pub fn ignores(root: &Utf8Path, path: &str) -> Result<bool> {
    Ok(git(root.as_ref(), &["check-ignore", "--", path])?.is_some())
}

/// The work tree, against the commit at which it left its base. Paths start at the repository's top.
pub struct WorkTree {
    /// Canonical.
    pub top: PathBuf,
    commit: String,
    /// All that differs from that commit, committed or not.
    pub changed: BTreeSet<String>,
    /// The files that are tracked, or untracked and not ignored.
    pub files: BTreeSet<String>,
    pub symlinks: Vec<String>,
    submodules: Vec<String>,
}

impl WorkTree {
    pub fn compare(root: &Utf8Path, base: Option<&str>) -> Result<Self> {
        let commit = base_commit(root, base)?;
        let up = git(root.as_ref(), &["rev-parse", "--show-cdup"])?.unwrap_or_default();
        let top = root
            .join(up.trim_end())
            .canonicalize()
            .context("cannot find the repository")?;
        let changed = records(
            &top,
            &[
                "diff",
                "--name-only",
                "--no-renames",
                "--ignore-submodules=none",
                "-z",
                &commit,
                "--",
            ],
        )?;
        let untracked = records(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        let mut tree = Self {
            changed: changed
                .into_iter()
                .chain(untracked.iter().cloned())
                .collect(),
            files: untracked.into_iter().collect(),
            symlinks: Vec::new(),
            submodules: Vec::new(),
            top,
            commit,
        };
        tree.add_tracked_files()?;
        Ok(tree)
    }

    fn add_tracked_files(&mut self) -> Result<()> {
        for entry in index_entries(&self.top)? {
            let file = self.top.join(&entry.path);
            let is_changed_submodule = entry.is_submodule && has_changed_submodule(&file)?;
            if is_changed_submodule || (entry.is_unwatched && file.exists()) {
                self.changed.insert(entry.path.clone());
            }
            self.submodules
                .extend(entry.is_submodule.then(|| entry.path.clone()));
            self.symlinks
                .extend(entry.is_symlink.then(|| entry.path.clone()));
            self.files.insert(entry.path);
        }
        Ok(())
    }

    /// Whether a change to the file at this canonical path would show.
    pub fn watches(&self, file: &Path) -> bool {
        let path = files::relative(file, &self.top);
        self.files.contains(&path)
            || self
                .submodules
                .iter()
                .any(|folder| Path::new(&path).starts_with(folder))
    }

    pub fn text_at_base(&self, path: &str) -> Result<Option<String>> {
        git(
            &self.top,
            &["cat-file", "blob", &format!("{}:{path}", self.commit)],
        )
    }

    /// The files, other than Rust source, that hold one of `texts`.
    pub fn files_holding<'a>(
        &self,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<String>> {
        let mut arguments = vec![
            "--untracked",
            "--files-with-matches",
            "--fixed-strings",
            "-z",
        ];
        arguments.extend(texts.into_iter().flat_map(|text| ["-e", text]));
        arguments.extend(["--", ":!*.rs"]);
        let names = grep(&self.top, &arguments)?
            .ok_or_else(|| Error::new(ErrorKind::Tool, "git could not search the files"))?;
        Ok(names.split_terminator('\0').map(str::to_owned).collect())
    }
}

fn base_commit(root: &Utf8Path, base: Option<&str>) -> Result<String> {
    let bases = base.map_or(USUAL_BASES.to_vec(), |base| vec![base]);
    for candidate in &bases {
        if let Some(commit) = fork_point(root, candidate)? {
            if base.is_none() {
                progress("Comparing", format!("with `{candidate}`"));
            }
            return Ok(commit);
        }
    }
    Err(Error::new(
        ErrorKind::Usage,
        format!("the base `{}` is not in this clone", bases[0]),
    ))
}

struct IndexEntry {
    path: String,
    is_symlink: bool,
    is_submodule: bool,
    /// True for `assume-unchanged` and `skip-worktree`, with which git does not look at the file.
    is_unwatched: bool,
}

fn index_entries(top: &Path) -> Result<Vec<IndexEntry>> {
    let mut entries = Vec::new();
    // Each record is `TAG MODE HASH STAGE`, a tab, and the path.
    for record in records(top, &["ls-files", "--stage", "-v", "-z"])? {
        let Some((fields, path)) = record.split_once('\t') else {
            continue;
        };
        let mode = fields.split(' ').nth(1);
        entries.push(IndexEntry {
            path: path.to_owned(),
            is_symlink: mode == Some(SYMLINK_MODE),
            is_submodule: mode == Some(SUBMODULE_MODE),
            is_unwatched: fields.starts_with(|tag: char| tag == 'S' || tag.is_lowercase()),
        });
    }
    Ok(entries)
}

/// Whether the submodule at `folder` holds another that has changed. `--ignore-submodules=none`
/// overrides the `ignore` setting for one level only.
fn has_changed_submodule(folder: &Path) -> Result<bool> {
    if !folder.join(".gitmodules").exists() {
        return Ok(false);
    }
    if !records(
        folder,
        &["status", "--porcelain", "--ignore-submodules=none", "-z"],
    )?
    .is_empty()
    {
        return Ok(true);
    }
    for entry in index_entries(folder)? {
        if entry.is_submodule && has_changed_submodule(&folder.join(entry.path))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The text of each file under `folder` where HEAD left `base`, by path.
pub fn files_at(root: &Utf8Path, base: &str, folder: &str) -> Result<BTreeMap<String, String>> {
    let commit = fork_point(root, base)?.ok_or_else(|| {
        Error::new(
            ErrorKind::Usage,
            format!("the base `{base}` is not in this clone"),
        )
        .help("fetch it, with its history")
    })?;
    let lines =
        grep(root.as_ref(), &["-z", "-e", "", &commit, "--", folder])?.ok_or_else(|| {
            Error::new(
                ErrorKind::Tool,
                format!("git could not read the ledger of `{base}`"),
            )
        })?;
    let mut files: BTreeMap<String, String> = BTreeMap::new();
    for (path, line) in lines.lines().filter_map(|line| {
        line.strip_prefix(&commit)?
            .strip_prefix(':')?
            .split_once('\0')
    }) {
        files
            .entry(path.to_owned())
            .or_default()
            .extend([line.trim_start_matches('\u{feff}'), "\n"]);
    }
    Ok(files)
}
