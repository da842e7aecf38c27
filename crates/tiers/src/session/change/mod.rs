//! Gathers the facts about a change, for `pick` and `run --changed`. What the change affects is
//! then decided by [`tiers_core::plan::pick`].
//!
//! | Fact | Comes from |
//! |---|---|
//! | Which files differ from the base | git, through [`WorkTree`] |
//! | Which files each crate is made of | cargo's metadata and the source, through `sources` |
//! | What else its builds have read | cargo's [`build_folder`] |
//! | Whether a change is only to text that we generate | `generated` |
//! | Which scripts and lists may name a changed file | `texts` |

mod folders;
mod generated;
pub mod lockfile;
mod sources;
mod texts;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use folders::WorkspaceFolders;
use sources::LocalCrates;
use tiers_core::{
    plan::pick::{ChangeSet, ChangedFile, CodeUnit, Diff, SourceFile, looks_like_docs},
    util::text::count,
};

use crate::{
    error::{Error, ErrorKind, Result},
    session::project::Project,
    sys::{process, progress::progress},
    tools::{
        cargo::{CrateRoot, build_folder, build_folder::ReadersByPath},
        git::WorkTree,
    },
};

/// Everything that differs from `base`, committed or not. Any failure but an interrupt makes the
/// change unknown, so that everything runs.
pub fn since(project: &Project, base: Option<&str>) -> Result<Diff> {
    match gather(project, base) {
        Ok(change) => Ok(Diff::Known(change)),
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        Err(error) => Ok(Diff::Unknown(error.full_message())),
    }
}

fn gather(project: &Project, base: Option<&str>) -> Result<ChangeSet> {
    let (tree, crates) = process::in_parallel(
        || WorkTree::compare(&project.paths.root, base),
        || LocalCrates::find(&project.cargo, &project.paths),
    );
    let tree = tree?;
    let crates = crates?;
    require_utf8_names(&tree)?;

    let folders = WorkspaceFolders::new(&project.paths, &project.config.nextest, &tree);
    let sources = crates.read_sources(&project.paths, &tree, &folders);
    let mut changed = changed_paths(&tree, &folders);
    changed.extend(unwatched_sources(&sources, &tree, &folders));

    let mut change = ChangeSet {
        graph: crates.graph,
        ..ChangeSet::default()
    };
    for (path, source) in sources {
        change
            .sources
            .insert(folders.relative_to_root(&path), source);
    }
    if !changed.is_empty() {
        change.files = describe_changes(project, &tree, &folders, &crates.roots, &changed)?;
        change.texts = texts::read(&project.config, &tree, &folders)?;
    }
    Ok(change)
}

/// A name that is not UTF-8 reaches us with replacement characters, so we could not find its file.
fn require_utf8_names(tree: &WorkTree) -> Result<()> {
    for path in &tree.changed {
        if path.contains(char::REPLACEMENT_CHARACTER) {
            let message = format!("the name of {path} is not UTF-8");
            return Err(Error::new(ErrorKind::InvalidData, message));
        }
    }
    Ok(())
}

/// The absolute paths of what git reports as changed, without the output of builds.
fn changed_paths(tree: &WorkTree, folders: &WorkspaceFolders) -> BTreeSet<PathBuf> {
    tree.changed
        .iter()
        .map(|path| tree.top.join(path))
        .chain(changed_documents_through_symlinks(tree))
        .filter(|path| !folders.is_build_output(path))
        .collect()
}

/// The other paths at which symlinks show the changed documents, since a test may read one of
/// those.
///
/// If `tests/pages` links to `docs`, a change to `docs/intro.md` is also one to
/// `tests/pages/intro.md`.
fn changed_documents_through_symlinks(tree: &WorkTree) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for link in &tree.symlinks {
        let link = tree.top.join(link);
        let Ok(target) = link.canonicalize() else {
            // The link is broken, and what it led to may be among the deleted files.
            if has_deleted_file(tree) {
                paths.push(link);
            }
            continue;
        };
        for document in tree.changed.iter().filter(|path| looks_like_docs(path)) {
            if let Ok(below_target) = tree.top.join(document).strip_prefix(&target) {
                // `join` would add a slash if the link leads to the document itself.
                paths.push(link.components().chain(below_target.components()).collect());
            }
        }
    }
    paths
}

fn has_deleted_file(tree: &WorkTree) -> bool {
    tree.changed
        .iter()
        .any(|path| !tree.top.join(path).exists())
}

/// The source files whose changes git would not report. They count as changed every time, and this
/// tells the user so.
fn unwatched_sources(
    sources: &BTreeMap<PathBuf, SourceFile>,
    tree: &WorkTree,
    folders: &WorkspaceFolders,
) -> Vec<PathBuf> {
    let unwatched: Vec<PathBuf> = sources
        .keys()
        .filter(|path| !tree.watches(path) && path.exists() && !folders.is_build_output(path))
        .cloned()
        .collect();
    if let Some(first) = unwatched.first() {
        let message = format!(
            "a change to {} that git does not watch, such as {}",
            count(unwatched.len(), "file"),
            folders.relative_to_root(first)
        );
        progress("Assuming", message);
    }
    unwatched
}

/// Works out, for each `changed` file, which parts have changed and which earlier builds have read
/// it. A file is listed twice if both the user's text and our block in it have changed.
fn describe_changes(
    project: &Project,
    tree: &WorkTree,
    folders: &WorkspaceFolders,
    crate_roots: &[CrateRoot],
    changed: &BTreeSet<PathBuf>,
) -> Result<Vec<ChangedFile>> {
    let build_inputs = build_folder::inputs(
        project.paths.root.as_std_path(),
        project.paths.build_folder.as_std_path(),
        crate_roots,
    );
    let mut files = Vec::new();
    for file in changed {
        let path = folders.relative_to_root(file);
        let readers = readers_of(file, &build_inputs);
        let parts =
            generated::changed_parts(project.ledger_folder(), &project.config, tree, &path, file)?;
        if parts.users_text {
            files.push(ChangedFile {
                path: path.clone(),
                generated: None,
                read_by_earlier_builds: readers.clone(),
            });
        }
        if parts.generated.is_some() {
            files.push(ChangedFile {
                path,
                generated: parts.generated,
                read_by_earlier_builds: readers,
            });
        }
    }
    Ok(files)
}

/// The code whose earlier builds have read `file`, or a folder above it.
fn readers_of(file: &Path, build_inputs: &ReadersByPath) -> BTreeSet<CodeUnit> {
    file.ancestors()
        .filter_map(|path| build_inputs.get(path))
        .flatten()
        .cloned()
        .collect()
}
