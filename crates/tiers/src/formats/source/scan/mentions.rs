//! Finds out whether the code of a package uses a stray file in some way other than a `mod` line.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use tiers_core::{
    inventory::source::{StrayFile, StrayPlace},
    workspace::Workspace,
};

use super::walk::Walk;
use crate::formats::source::{
    CrateFiles,
    outline::{Item, ItemKind},
};

/// The names by which code may refer to a stray file, beside its path from the workspace root.
pub struct FileNames {
    pub canonical: PathBuf,
    /// Its path from the folder of its member, or else from the workspace root.
    pub in_package: String,
    /// The module that a `mod` line would have to name, for the way to this file to go on.
    pub first_missing_module: String,
}

/// The ways in which the code of one package may use a file without a plain `mod` line.
#[derive(Default)]
pub struct Mentions {
    /// What `include_str!` reads, and what a `#[path]` in a function or a macro names.
    files: BTreeSet<PathBuf>,
    strings: BTreeSet<String>,
    /// The names that are given to macros, or used by macros that declare modules.
    names_in_macros: BTreeSet<String>,
}

pub fn by_package<'a>(walk: &Walk<'a>, workspace: &'a Workspace) -> BTreeMap<&'a str, Mentions> {
    let mut by_package: BTreeMap<&str, Mentions> = BTreeMap::new();
    for (file, packages) in &walk.reached {
        let Some(outline) = walk.index.outline(file) else {
            continue;
        };
        for package in packages {
            let mentions = by_package.entry(package).or_default();
            mentions
                .strings
                .extend(outline.references.possible_paths().map(str::to_owned));

            add_names_in_macros(outline.parsed_items(), &mut mentions.names_in_macros);
        }
    }
    for target in workspace.targets.values() {
        let files = CrateFiles::of(walk.index, Path::new(&target.source));
        let mentions = by_package.entry(&target.package).or_default();
        mentions
            .files
            .extend(files.source.into_iter().chain(files.included));
    }
    by_package
}

fn add_names_in_macros(items: &[Item], names: &mut BTreeSet<String>) {
    for item in items {
        match &item.kind {
            ItemKind::InlineModule { items, .. } => add_names_in_macros(items, names),
            // Modules among the items that a macro is given have been followed already.
            ItemKind::MacroCall { items, .. } if !items.is_empty() => {
                add_names_in_macros(items, names)
            }
            ItemKind::MacroCall { input, .. } => names.extend(input.identifiers.iter().cloned()),
            ItemKind::MacroDefinition(body) if body.identifiers.contains("mod") => {
                names.extend(body.identifiers.iter().cloned());
            }
            _ => {}
        }
    }
}

impl Mentions {
    /// True if `package`, whose mentions these are, may use the file.
    pub fn cover(&self, file: &StrayFile, names: &FileNames, package: &str) -> bool {
        let path = &file.path;
        if self.files.contains(&names.canonical)
            || self.strings.iter().any(|text| leads_to(text, path))
        {
            return true;
        }
        if file.package.as_deref() != Some(package) {
            return false;
        }

        let in_package = &names.in_package;
        // A path may also be put together from its parts, as in `root.join("tests").join("ui")`.
        let is_named_in_parts = in_package
            .split('/')
            .take(2)
            .all(|part| self.strings.contains(part));
        let is_named_by_string =
            is_named_in_parts || self.strings.iter().any(|text| leads_to(text, in_package));
        let may_be_module = !matches!(file.place, StrayPlace::InOtherCrate(_))
            && self.names_in_macros.contains(&names.first_missing_module);
        is_named_by_string || may_be_module
    }
}

/// True if the string `text` is `path`, a folder above it, or a glob that starts like it. A folder
/// at the top, such as `tests`, is too general to count.
fn leads_to(text: &str, path: &str) -> bool {
    let text = text.trim_start_matches(['.', '/']);
    let (start, is_glob) = match text.split_once(['*', '?', '[', '{']) {
        Some((start, _)) => (start, true),
        None => (text, false),
    };
    let is_specific = start.trim_end_matches('/').contains('/');
    is_specific && (Path::new(path).starts_with(start) || (is_glob && path.starts_with(start)))
}
