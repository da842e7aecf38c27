//! Gathers the facts about a change, for `pick` and `run --changed`: from git, from cargo's
//! metadata, from the source, and from what earlier builds have read.

mod generated;
pub mod lockfile;
mod sources;
mod texts;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use sources::LocalCode;
use tiers_core::{
    plan::pick::{ChangeSet, ChangedFile, Diff, looks_like_docs},
    util::text::count,
};

use crate::{
    error::{Error, ErrorKind, Result},
    session::project::Project,
    sys::{files, process, progress::progress},
    tools::{cargo::build_folder, git::WorkTree},
};

/// Everything that differs from `base`, committed or not. Whatever cannot be found out makes the
/// change unknown, so that everything runs.
pub fn since(project: &Project, base: Option<&str>) -> Result<Diff> {
    match gather(project, base) {
        Ok(change) => Ok(Diff::Known(change)),
        Err(error) if error.kind == ErrorKind::Interrupted => Err(error),
        Err(error) => Ok(Diff::Unknown(error.full_message())),
    }
}

fn gather(project: &Project, base: Option<&str>) -> Result<ChangeSet> {
    let (tree, code) = process::together(
        || WorkTree::compare(&project.paths.root, base),
        || LocalCode::find(&project.cargo, &project.paths),
    );
    let tree = tree?;
    let code = code?;
    if let Some(path) = tree
        .changed
        .iter()
        .find(|path| path.contains(char::REPLACEMENT_CHARACTER))
    {
        return Err(Error::new(
            ErrorKind::InvalidData,
            format!("the name of {path} is not UTF-8"),
        ));
    }
    let places = Places::new(project, &tree);
    let sources = code.read_sources(&project.paths, &tree, &places);

    let mut changed: BTreeSet<PathBuf> = tree
        .changed
        .iter()
        .map(|path| tree.top.join(path))
        .collect();
    changed.extend(links_to_documents(&tree));
    changed.retain(|path| !places.is_build_output(path));
    let unwatched: Vec<&PathBuf> = sources
        .keys()
        .filter(|path| !tree.watches(path) && path.exists() && !places.is_build_output(path))
        .collect();
    if let Some(first) = unwatched.first() {
        let first = places.shown(first);
        progress(
            "Assuming",
            format!(
                "a change to {} that git does not watch, such as {first}",
                count(unwatched.len(), "file")
            ),
        );
    }
    changed.extend(unwatched.into_iter().cloned());

    Ok(ChangeSet {
        files: describe(project, &tree, &places, &code, &changed)?,
        sources: sources
            .into_iter()
            .map(|(path, source)| (places.shown(&path), source))
            .collect(),
        texts: if changed.is_empty() {
            BTreeMap::new()
        } else {
            texts::read(&project.config, &tree, &places)?
        },
        graph: code.graph,
    })
}

fn describe(
    project: &Project,
    tree: &WorkTree,
    places: &Places,
    code: &LocalCode,
    changed: &BTreeSet<PathBuf>,
) -> Result<Vec<ChangedFile>> {
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let inputs = build_folder::inputs(
        project.paths.root.as_std_path(),
        project.paths.build_folder.as_std_path(),
        &code.roots,
    );
    let mut files = Vec::new();
    for file in changed {
        let path = places.shown(file);
        let readers = file
            .ancestors()
            .filter_map(|input| inputs.get(input))
            .flatten();
        for generated in
            generated::changed_parts(project.ledger_folder(), &project.config, tree, &path, file)?
        {
            files.push(ChangedFile {
                path: path.clone(),
                generated,
                read_by_earlier_builds: readers.clone().cloned().collect(),
            });
        }
    }
    Ok(files)
}

/// The other paths at which symlinks show the changed documents. A test may read one of those.
fn links_to_documents(tree: &WorkTree) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for link in &tree.symlinks {
        let link = tree.top.join(link);
        let Ok(target) = link.canonicalize() else {
            // What it led to may be among the deleted files.
            if tree
                .changed
                .iter()
                .any(|path| !tree.top.join(path).exists())
            {
                paths.push(link);
            }
            continue;
        };
        for document in tree.changed.iter().filter(|path| looks_like_docs(path)) {
            if let Ok(within) = tree.top.join(document).strip_prefix(&target) {
                paths.push(link.components().chain(within.components()).collect());
            }
        }
    }
    paths
}

/// The folders that paths are told by. All are canonical.
struct Places {
    root: PathBuf,
    build_folders: Vec<PathBuf>,
}

impl Places {
    fn new(project: &Project, tree: &WorkTree) -> Self {
        let store = project
            .paths
            .root
            .join(project.config.nextest.store_folder());
        let folders = [
            &project.paths.target_folder,
            &project.paths.build_folder,
            &store,
        ];
        let root = project
            .paths
            .root
            .canonicalize()
            .unwrap_or_else(|_| tree.top.clone());
        let mut build_folders: Vec<PathBuf> = folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .collect();
        build_folders.retain(|folder| !root.starts_with(folder));
        Self {
            root,
            build_folders,
        }
    }

    fn is_build_output(&self, path: &Path) -> bool {
        self.build_folders
            .iter()
            .any(|folder| path.starts_with(folder))
    }

    /// `path` as seen from the workspace root.
    fn shown(&self, path: &Path) -> String {
        for (steps_up, folder) in self.root.ancestors().enumerate() {
            if path.starts_with(folder) {
                return "../".repeat(steps_up) + &files::relative(path, folder);
            }
        }
        path.display().to_string()
    }
}
