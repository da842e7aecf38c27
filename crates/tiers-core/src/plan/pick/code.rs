//! All that may read a file while tests are built or run: the Rust source, and the scripts and
//! other files that it makes use of.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{
    ChangeSet, CodeUnit, FileReferences, TargetGroup,
    docs::{file_name, is_among_sources, is_script, looks_like_docs},
    references::{FolderAccess, Surroundings},
};
use crate::workspace::Workspace;

/// One file, as a possible reader of others.
pub struct Code<'a> {
    pub path: &'a str,
    pub references: &'a FileReferences,
    pub readers: BTreeSet<CodeUnit>,
    pub around: Surroundings<'a>,
    /// True for a file that can only pass names on, such as a list of test cases.
    pub is_data: bool,
}

pub fn all_code<'a>(change: &'a ChangeSet, workspace: &'a Workspace) -> Vec<Code<'a>> {
    let mut code = Vec::new();
    for (path, source) in &change.sources {
        let Some(references) = &source.references else {
            continue;
        };
        let mut readers = source.readers.clone();
        if readers.is_empty() {
            // A macro may bring it into any target of the package around it.
            readers.extend(
                package_around(workspace, path)
                    .map(|name| CodeUnit::new(name, TargetGroup::Library)),
            );
        }
        code.push(Code::new(workspace, path, references, readers));
    }
    add_texts_in_use(&mut code, change, workspace);
    share_habits(&mut code, change, workspace);
    code
}

impl<'a> Code<'a> {
    fn new(
        workspace: &'a Workspace,
        path: &'a str,
        references: &'a FileReferences,
        readers: BTreeSet<CodeUnit>,
    ) -> Self {
        let around = Surroundings {
            folder: package_folder(workspace, path),
            folder_access: references.folder_access(),
        };
        Self {
            path,
            references,
            readers,
            around,
            is_data: false,
        }
    }
}

/// Each text that is taken in may name further ones.
fn add_texts_in_use<'a>(code: &mut Vec<Code<'a>>, change: &'a ChangeSet, workspace: &'a Workspace) {
    let mut unused: Vec<(&String, &FileReferences)> = change.texts.iter().collect();
    loop {
        let known = code.len();
        unused.retain(|(path, references)| {
            let readers = users_of(path, code, change, workspace);
            let is_unused = readers.is_empty();
            if !is_unused {
                let mut text = Code::new(workspace, path, references, readers);
                text.is_data = !is_script(path);
                code.push(text);
            }
            is_unused
        });
        if code.len() == known {
            return;
        }
    }
}

fn users_of(
    path: &str,
    code: &[Code<'_>],
    change: &ChangeSet,
    workspace: &Workspace,
) -> BTreeSet<CodeUnit> {
    let name = file_name(path);
    // `make` and `just` find their files by themselves.
    let program = name.to_lowercase();
    let program = program
        .strip_suffix("file")
        .filter(|program| ["make", "just"].contains(program));
    let mut readers = readers_of(code.iter().filter(|code| {
        code.references.has_file_name(name)
            || program.is_some_and(|name| code.references.runs(name))
    }));
    if !looks_like_docs(path) {
        readers.extend(
            change
                .sources
                .get(path)
                .into_iter()
                .flat_map(|source| source.readers.clone()),
        );
    }
    let owner = package_around(workspace, path);
    // cargo's `[env]` and nextest's set-up scripts reach every test.
    let is_config = path.contains(".cargo/") || name == "nextest.toml";
    if is_config || (is_among_sources(path) && owner.is_none()) {
        readers.extend(
            workspace
                .packages
                .keys()
                .map(|name| CodeUnit::new(name, TargetGroup::Tests)),
        );
    } else if is_among_sources(path) {
        readers.extend(owner.map(|name| CodeUnit::new(name, TargetGroup::Tests)));
    }
    readers
}

/// Gives each file the habits of its whole package. A package that lists folders may have the root
/// of the workspace from a dependency, and one that finds the root may have a dependency list it.
fn share_habits(code: &mut [Code<'_>], change: &ChangeSet, workspace: &Workspace) {
    let mut by_package: BTreeMap<&str, FolderAccess> = BTreeMap::new();
    for file in code.iter() {
        if let Some(package) = package_around(workspace, file.path) {
            let folder_access = by_package.entry(package).or_default();
            *folder_access = folder_access.with(file.around.folder_access);
        }
    }
    let mut shared = by_package.clone();
    for (package, folder_access) in &mut shared {
        let alone = *folder_access;
        for dependency in change
            .graph
            .built_from(package)
            .iter()
            .filter_map(|name| by_package.get(name))
        {
            let leaves_package = alone.lists_folders && dependency.leaves_package;
            *folder_access = folder_access.with(FolderAccess {
                lists_folders: alone.leaves_package && dependency.lists_folders,
                knows_own_folder: leaves_package,
                leaves_package,
            });
        }
    }
    for file in code {
        if let Some(package) = package_around(workspace, file.path) {
            file.around.folder_access = shared[package];
        }
    }
}

/// The innermost member whose folder holds `path`.
pub fn package_around<'a>(workspace: &'a Workspace, path: &str) -> Option<&'a str> {
    let around = workspace
        .packages
        .iter()
        .filter(|(_, package)| Path::new(path).starts_with(&package.folder));
    around
        .max_by_key(|(_, package)| package.folder.len())
        .map(|(name, _)| name.as_str())
}

pub fn package_folder<'a>(workspace: &'a Workspace, path: &str) -> &'a str {
    package_around(workspace, path).map_or("", |name| &workspace.packages[name].folder)
}

pub fn readers_of<'c>(code: impl Iterator<Item = &'c Code<'c>>) -> BTreeSet<CodeUnit> {
    code.flat_map(|code| code.readers.iter().cloned()).collect()
}
