//! Gathers [`FileReferences`] from the identifiers and strings of a file.

use super::{FileReferences, words};

/// No path that somebody writes down is longer.
const MAX_PATH_BYTES: usize = 300;

/// Identifiers that list or walk a folder, in Rust and in scripts.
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

/// Parts of a command line that goes through the folder in which it runs.
const WALKS_OWN_FOLDER: [&str; 4] = ["ls-files", "ls-tree", "find .", "git grep"];

/// Identifiers, and parts of strings, that find the root of the workspace or of the repository.
const FINDS_WORKSPACE: [&str; 4] = [
    "workspace_root",
    "CARGO_WORKSPACE_DIR",
    "locate-project",
    "--show-toplevel",
];

/// The methods that go from a path to a folder above it.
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

impl FileReferences {
    /// The references of a file that could not be read, and so may read or start anything.
    pub fn unknown() -> Self {
        Self {
            is_unknown: true,
            ..Self::default()
        }
    }

    /// The references of a file that is not Rust.
    ///
    /// Any word of a script may be a path, as `book` is in `cd book`. In other text, only whole
    /// lines and the words that look like a path count.
    pub fn of_text(text: &str, is_script: bool) -> Self {
        let mut references = Self {
            starts_programs: is_script,
            ..Self::default()
        };
        for line in text.lines().map(str::trim) {
            if is_script {
                references.add_script_line(line);
            } else {
                references.add_paths(line);
            }
        }
        references
    }

    fn add_script_line(&mut self, line: &str) {
        let is_comment = line.starts_with('#');
        if is_comment {
            return;
        }
        self.add_string(line);
        for word in words(line) {
            self.add_string(word);
            // In `os.listdir`, the identifier is `listdir`.
            self.add_identifier(word.rsplit('.').next().unwrap_or(word));
        }
    }

    /// Takes note of an identifier in the file.
    pub fn add_identifier(&mut self, name: &str) {
        self.folder_access.lists_folders |= LISTS_FOLDERS.contains(&name);
        self.folder_access.knows_own_folder |= name == "current_dir";
        self.folder_access.leaves_package |= FINDS_WORKSPACE.contains(&name);
        self.goes_up |= GOES_UP.contains(&name);
        self.starts_programs |= STARTS_PROGRAMS.contains(&name);
    }

    /// Takes note of a string literal in the file.
    pub fn add_string(&mut self, text: &str) {
        if WALKS_OWN_FOLDER
            .iter()
            .any(|command| text.contains(command))
        {
            self.folder_access.lists_folders = true;
            self.folder_access.knows_own_folder = true;
        }
        if text == "." || text == "./" || text.ends_with("CARGO_MANIFEST_DIR") {
            self.folder_access.knows_own_folder = true;
        }
        if ends_in_parent_folder(text) || FINDS_WORKSPACE.iter().any(|word| text.contains(word)) {
            self.folder_access.leaves_package = true;
        }
        self.add_paths(text);
    }

    /// Keeps `text`, and each word of it that looks like a path, since it may be one path or a
    /// whole command line or script.
    fn add_paths(&mut self, text: &str) {
        let paths = words(text).filter(|word| looks_like_path(word));
        for candidate in paths.chain([text]) {
            if could_be_path(candidate) {
                self.strings.insert(candidate.to_owned());
            }
        }
    }
}

/// True for `..` and `{}/../`. False for `../data`, which names a particular place.
fn ends_in_parent_folder(text: &str) -> bool {
    let path = text.trim_end_matches(['/', '\\']);
    path.rsplit(['/', '\\']).next() == Some("..")
}

/// True if `word` has a slash or a dot, other than the full stop of a sentence.
fn looks_like_path(word: &str) -> bool {
    word.trim_end_matches('.').contains(['/', '.'])
}

/// False for text that is too long for a path, has several lines, or is a URL.
fn could_be_path(text: &str) -> bool {
    text.len() <= MAX_PATH_BYTES && !text.contains('\n') && !text.contains("://")
}
