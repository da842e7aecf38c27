//! Finds the files that have tests but are part of no target.
//!
//! Many such files are there on purpose, as the input of a test that compiles or parses them. Those
//! are recognised by where they are, or by the code that names them, and are left out.

use std::path::Path;

use tiers_core::{
    inventory::source::{StrayFile, StrayPlace},
    workspace::Workspace,
};

use super::{
    mentions::{self, FileNames},
    walk::Walk,
};
use crate::formats::source::outline::{Item, ItemKind};

/// A folder whose name contains one of these holds data, or the code of other projects.
const DATA_FOLDER_WORDS: [&str; 9] = [
    "corpus",
    "fixture",
    "snapshots",
    "template",
    "testdata",
    "thirdparty",
    "vendor",
    "nodemodules",
    "testcrates",
];

/// The folders of a package in which cargo looks for targets, beside `src`.
const TARGET_FOLDERS: [&str; 3] = ["tests", "benches", "examples"];

pub fn find(walk: &Walk<'_>, workspace: &Workspace) -> Vec<StrayFile> {
    let mut candidates = Vec::new();
    for path in &walk.files.rust_files {
        let may_be_reached = walk
            .unknown_folders
            .iter()
            .any(|folder| path.starts_with(folder));
        if !walk.reached.contains_key(path) && !may_be_reached {
            candidates.extend(Candidate::new(walk, workspace, path));
        }
    }
    candidates.retain(|candidate| !candidate.is_in_place_of_data());
    if candidates.is_empty() {
        return Vec::new();
    }

    let mentions = mentions::by_package(walk, workspace);
    candidates.retain(|candidate| {
        !mentions
            .iter()
            .any(|(package, mentions)| mentions.cover(&candidate.file, &candidate.names, package))
    });
    candidates
        .into_iter()
        .map(|candidate| candidate.file)
        .collect()
}

/// A stray file that may still turn out to be somebody's input.
struct Candidate {
    file: StrayFile,
    names: FileNames,
}

impl Candidate {
    /// `None` if the file has no tests, or is not where anybody would expect them to run.
    fn new(walk: &Walk<'_>, workspace: &Workspace, canonical: &Path) -> Option<Self> {
        let mut tests = Vec::new();
        add_test_names(
            walk.index.outline(canonical)?.parsed_items(),
            "",
            &mut tests,
        );
        if tests.is_empty() {
            return None;
        }

        let path = walk.files.relative(canonical);
        let members = workspace.packages.iter();
        let member = members
            .filter(|(_, package)| Path::new(&path).starts_with(&package.folder))
            .max_by_key(|(_, package)| package.folder.len());
        let member_folder = member.map_or("", |(_, package)| &package.folder);
        let in_package = path[member_folder.len()..]
            .trim_start_matches('/')
            .to_owned();

        let mut folders = canonical.ancestors();
        let crate_folder = folders.find(|folder| walk.files.manifest_folders.contains(*folder))?;
        let crate_folder = walk.files.relative(crate_folder);
        let place = if crate_folder == member_folder {
            place_in_package(walk, canonical, &in_package)?
        } else {
            StrayPlace::InOtherCrate(crate_folder)
        };
        let package = member.map(|(name, _)| name.clone());
        Some(Self {
            file: StrayFile {
                path,
                package,
                place,
                tests,
            },
            names: FileNames {
                canonical: canonical.to_owned(),
                in_package,
                first_missing_module: first_missing_module(walk, canonical),
            },
        })
    }

    /// True if its place shows that the file is data. In `src`, a module may have any name.
    fn is_in_place_of_data(&self) -> bool {
        let is_other_crate = matches!(self.file.place, StrayPlace::InOtherCrate(_));
        let has_expected_output = ["stderr", "expanded.rs"]
            .iter()
            .any(|extension| self.names.canonical.with_extension(extension).exists());
        let mut folders = self.names.in_package.split('/').rev().skip(1);
        let is_in_data_folder = folders.any(|folder| {
            let name = folder.to_lowercase().replace(['-', '_'], "");
            DATA_FOLDER_WORDS.iter().any(|word| name.contains(word))
        });
        let is_crate_in_tests = is_other_crate
            && self.file.package.is_some()
            && self.names.in_package.starts_with("tests/");
        let is_module = !is_other_crate && self.names.in_package.starts_with("src/");
        has_expected_output || is_crate_in_tests || (is_in_data_folder && !is_module)
    }
}

/// The name of the outermost folder around `file` in which no file is reached, or else of the file.
fn first_missing_module(walk: &Walk<'_>, file: &Path) -> String {
    let unreached = file
        .ancestors()
        .take_while(|path| !walk.reached.keys().any(|reached| reached.starts_with(path)));
    let name = unreached
        .last()
        .and_then(Path::file_stem)
        .unwrap_or_default();
    name.to_string_lossy().into_owned()
}

fn add_test_names(items: &[Item], prefix: &str, names: &mut Vec<String>) {
    for item in items {
        match &item.kind {
            ItemKind::Function(_) if !item.details.test_if.is_empty() => {
                names.push(format!("{prefix}{}", item.name_in_test()))
            }
            ItemKind::InlineModule { items, .. } => {
                add_test_names(items, &format!("{prefix}{}::", item.name_in_test()), names)
            }
            ItemKind::MacroCall { items, .. } => add_test_names(items, prefix, names),
            _ => {}
        }
    }
}

/// `None` for a file that is apart from all code, such as a listing for a book.
fn place_in_package(walk: &Walk<'_>, canonical: &Path, in_package: &str) -> Option<StrayPlace> {
    let (top_folder, rest) = in_package.split_once('/')?;
    let is_target_folder = TARGET_FOLDERS.contains(&top_folder);
    // How many folders lie between the package's own and the file. `tests` itself does not count,
    // since the files right in it are targets and not modules.
    let depth = rest.split('/').count() - usize::from(is_target_folder);
    let mut folders = canonical.ancestors().skip(1).take(depth);
    let is_among_modules = folders.any(|folder| {
        walk.reached
            .keys()
            .any(|file| file.parent() == Some(folder))
    });
    if is_among_modules || top_folder == "src" {
        Some(StrayPlace::AmongModules)
    } else {
        is_target_folder.then_some(StrayPlace::AmongTargets)
    }
}
