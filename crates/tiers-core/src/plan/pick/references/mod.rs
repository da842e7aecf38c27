//! What a file of Rust source, or a script, may read or start at run time, going by its words.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    docs::is_changelog,
    path_pattern::{PathPattern, RepositoryFile, SplitPath},
};

/// No path that somebody writes down is longer.
const MAX_PATH_BYTES: usize = 300;

const LISTS_FOLDERS: [&str; 11] = [
    "read_dir",
    "WalkDir",
    "walkdir",
    "WalkBuilder",
    "Walk",
    "glob",
    "globwalk",
    "jwalk",
    "listdir",
    "rglob",
    "walk",
];
/// Words of a command line that goes through the folder in which it runs.
const WALKS_OWN_FOLDER: [&str; 4] = ["ls-files", "ls-tree", "find .", "git grep"];
const FINDS_WORKSPACE: [&str; 4] = [
    "workspace_root",
    "CARGO_WORKSPACE_DIR",
    "locate-project",
    "--show-toplevel",
];
const GOES_UP: [&str; 3] = ["parent", "ancestors", "pop"];
/// The standard library's ways to run or find a program, and the crates that wrap them.
const STARTS_PROGRAMS: [&str; 12] = [
    "Command",
    "current_exe",
    "assert_cmd",
    "cmd_lib",
    "dlopen",
    "duct",
    "escargot",
    "libloading",
    "rexpect",
    "subprocess",
    "trycmd",
    "xshell",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileReferences {
    /// The string literals that could be paths, and the paths within longer ones.
    strings: BTreeSet<String>,
    folder_access: FolderAccess,
    /// True if it takes the parent of some path.
    goes_up: bool,
    starts_programs: bool,
    /// True for a file that could not be read, and so may do anything.
    is_unknown: bool,
}

/// How code gets at files without naming them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FolderAccess {
    pub lists_folders: bool,
    /// True if it asks for the folder that it runs in, which is its package's.
    pub knows_own_folder: bool,
    pub leaves_package: bool,
}

/// The package that a file of code is part of. One file may find a folder, and another list it.
#[derive(Clone, Copy, Default)]
pub struct Surroundings<'a> {
    pub folder: &'a str,
    pub folder_access: FolderAccess,
}

impl FolderAccess {
    pub fn with(self, other: Self) -> Self {
        Self {
            lists_folders: self.lists_folders || other.lists_folders,
            knows_own_folder: self.knows_own_folder || other.knows_own_folder,
            leaves_package: self.leaves_package || other.leaves_package,
        }
    }
}

impl Surroundings<'_> {
    fn can_reach(&self, subject: RepositoryFile<'_>) -> bool {
        self.folder.is_empty()
            || subject.package_folder == self.folder
            || self.folder_access.leaves_package
    }
}

impl FileReferences {
    pub fn unknown() -> Self {
        Self {
            is_unknown: true,
            ..Self::default()
        }
    }

    /// Any word of a script may be a path. Of other text, only those that look like one count.
    pub fn of_text(text: &str, is_script: bool) -> Self {
        let mut references = Self {
            starts_programs: is_script,
            ..Self::default()
        };
        for line in text.lines().map(str::trim) {
            if !is_script {
                references.add_paths(line);
            } else if !line.starts_with('#') {
                references.add_string(line);
                for word in words(line) {
                    references.add_string(word);
                    references.add_identifier(word.rsplit('.').next().unwrap_or(word));
                }
            }
        }
        references
    }

    pub fn add_identifier(&mut self, name: &str) {
        self.folder_access.lists_folders |= LISTS_FOLDERS.contains(&name);
        self.folder_access.knows_own_folder |= name == "current_dir";
        self.folder_access.leaves_package |= FINDS_WORKSPACE.contains(&name);
        self.goes_up |= GOES_UP.contains(&name);
        self.starts_programs |= STARTS_PROGRAMS.contains(&name);
    }

    pub fn add_string(&mut self, text: &str) {
        let walks = WALKS_OWN_FOLDER.iter().any(|words| text.contains(words));
        let last_component = text
            .trim_end_matches(['/', '\\'])
            .rsplit(['/', '\\'])
            .next();
        self.folder_access = self.folder_access.with(FolderAccess {
            lists_folders: walks,
            knows_own_folder: walks
                || [".", "./"].contains(&text)
                || text.ends_with("CARGO_MANIFEST_DIR"),
            leaves_package: last_component == Some("..")
                || FINDS_WORKSPACE.iter().any(|word| text.contains(word)),
        });
        self.add_paths(text);
    }

    /// `text` may be one path, or a whole command line or script.
    fn add_paths(&mut self, text: &str) {
        let paths = words(text).filter(|word| word.trim_end_matches('.').contains(['/', '.']));
        for candidate in paths.chain([text]) {
            let is_plausible = candidate.len() <= MAX_PATH_BYTES
                && !candidate.contains('\n')
                && !candidate.contains("://");
            if is_plausible {
                self.strings.insert(candidate.to_owned());
            }
        }
    }

    /// Those of this file alone.
    pub fn folder_access(&self) -> FolderAccess {
        let FolderAccess {
            lists_folders,
            knows_own_folder,
            leaves_package,
        } = self.folder_access;
        let leaves_package = leaves_package || (knows_own_folder && self.goes_up);
        FolderAccess {
            lists_folders,
            knows_own_folder: knows_own_folder || leaves_package,
            leaves_package,
        }
    }

    /// Why this code could read the document or data file `subject`: by its name, its stem, its
    /// folder or its extension.
    pub fn may_name(
        &self,
        subject: RepositoryFile<'_>,
        around: Surroundings<'_>,
    ) -> Option<String> {
        // Plenty of code lists its own fixtures, or knows the extension `md`. That is too little
        // to run a whole suite for an entry in a changelog.
        let heeds_weak_signs = !is_changelog(subject.path);
        let here = self.folder_access();
        let by_extension = heeds_weak_signs
            || (here.lists_folders && here.knows_own_folder && around.can_reach(subject));
        let path = SplitPath::new(subject);
        for text in &self.strings {
            let pattern = PathPattern::new(text);
            if pattern.names_loosely(&path)
                || (pattern.names_by_extension(&path) && (by_extension || text.contains('*')))
                || (pattern.leads_anywhere() && heeds_weak_signs)
                || (text == "CARGO_PKG_README" && subject.path.to_lowercase().contains("readme"))
            {
                return Some(format!("has the string {text:?}"));
            }
        }
        self.may_come_across(subject, around)
            .filter(|_| heeds_weak_signs || self.is_unknown)
    }

    /// Whether this code points at `subject` from outside its package. This asks for more than
    /// [`Self::may_name`], since the stems and folders of Rust files are everyday words.
    pub fn points_at(&self, subject: RepositoryFile<'_>, around: Surroundings<'_>) -> bool {
        let path = SplitPath::new(subject);
        let FolderAccess {
            lists_folders,
            leaves_package,
            ..
        } = around.folder_access;
        let by_extension = leaves_package || (lists_folders && around.can_reach(subject));
        let names_it = |text: &String| {
            let pattern = PathPattern::new(text);
            pattern.names_exactly(&path)
                || (leaves_package && pattern.ends_with_file_name(&path))
                || (by_extension && pattern.names_by_extension(&path))
        };
        self.strings.iter().any(names_it) || self.may_come_across(subject, around).is_some()
    }

    pub fn has_file_name(&self, name: &str) -> bool {
        self.strings
            .iter()
            .any(|text| text.rsplit(['/', '\\']).next() == Some(name))
    }

    /// Whether one of its strings is `path`, as seen from the workspace root or from below it.
    pub fn leads_to(&self, path: &str) -> bool {
        self.strings
            .iter()
            .any(|text| text.trim_start_matches("../") == path && text.contains('/'))
    }

    /// Whether this code may start one of `programs`, or load it as a library.
    pub fn may_start(&self, programs: &BTreeSet<&str>) -> bool {
        let names_one = |text: &String| {
            let Some((folder, file)) = text.rsplit_once('/') else {
                return false;
            };
            // Programs have everyday names, as in `/var/log`.
            let is_in_build = ["target", "debug", "release"]
                .iter()
                .any(|name| folder.contains(name));
            if folder.starts_with('/') && !is_in_build {
                return false;
            }
            let stem = file.split('.').next().unwrap_or(file);
            programs.contains(stem)
                || stem
                    .strip_prefix("lib")
                    .is_some_and(|name| programs.contains(name))
        };
        self.is_unknown || self.starts_programs || self.strings.iter().any(names_one)
    }

    /// Whether this code may have cargo build something, which can be any code of the workspace.
    pub fn may_run_cargo(&self) -> bool {
        self.runs("cargo") || self.runs("CARGO")
    }

    pub fn runs(&self, program: &str) -> bool {
        self.starts_programs
            && self
                .strings
                .iter()
                .any(|text| words(text).next() == Some(program))
    }

    /// Why this code may reach `subject` without naming it.
    fn may_come_across(
        &self,
        subject: RepositoryFile<'_>,
        around: Surroundings<'_>,
    ) -> Option<String> {
        if self.is_unknown {
            return Some("could not be read".to_owned());
        }
        let takes_part = self.folder_access.lists_folders || self.folder_access().knows_own_folder;
        let FolderAccess {
            lists_folders,
            knows_own_folder,
            ..
        } = around.folder_access;
        (takes_part && lists_folders && knows_own_folder && around.can_reach(subject))
            .then(|| "may list a folder above it".to_owned())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`=;|<>(),".contains(c))
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests;
