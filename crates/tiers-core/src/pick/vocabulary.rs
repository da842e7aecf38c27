//! What a file of Rust source may read or start at run time, going by the words in it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::docs::is_changelog;

/// No path that somebody writes down is longer.
const MAX_PATH_BYTES: usize = 300;

const LISTS_FOLDERS: [&str; 8] =
    ["read_dir", "WalkDir", "walkdir", "WalkBuilder", "Walk", "glob", "globwalk", "jwalk"];
const CLIMBS: [&str; 3] = ["parent", "ancestors", "pop"];
/// The standard library's ways to run or find a program, and the crates that wrap them.
const STARTS_PROGRAMS: [&str; 11] = [
    "Command",
    "current_exe",
    "assert_cmd",
    "cmd_lib",
    "duct",
    "escargot",
    "libloading",
    "rexpect",
    "subprocess",
    "trycmd",
    "xshell",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// The string literals that could be paths, and the paths within longer ones.
    strings: BTreeSet<String>,
    lists_folders: bool,
    /// True if it asks for the folder that it runs in, which is its package's.
    knows_own_folder: bool,
    /// True if it goes up from some folder.
    climbs: bool,
    starts_programs: bool,
    /// True for a file that could not be read, and so may do anything.
    is_unknown: bool,
}

/// A file of the repository. Both paths are relative to the workspace root.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub path: &'a str,
    /// The folder of the member that it lies in. Empty for the root package, and for none.
    pub package_folder: &'a str,
}

impl Vocabulary {
    pub fn unknown() -> Self {
        Self { is_unknown: true, ..Self::default() }
    }

    pub fn add_identifier(&mut self, name: &str) {
        self.lists_folders |= LISTS_FOLDERS.contains(&name);
        self.knows_own_folder |= ["current_dir", "workspace_root"].contains(&name);
        self.climbs |= CLIMBS.contains(&name) || name == "workspace_root";
        self.starts_programs |= STARTS_PROGRAMS.contains(&name);
    }

    pub fn add_string(&mut self, text: &str) {
        let is_only_dots = text.starts_with('.') && text.chars().all(|c| "./\\".contains(c));
        self.knows_own_folder |= is_only_dots || text.ends_with("CARGO_MANIFEST_DIR");
        self.climbs |= text.split(['/', '\\']).next_back() == Some("..") || text.ends_with("../");
        // A string may be a whole command line or script.
        let words = text.split(|c: char| c.is_whitespace() || "\"'`=;|<>(),".contains(c));
        let paths = words.filter(|word| word.trim_end_matches('.').contains(['/', '.']));
        for candidate in paths.chain([text]) {
            let is_plausible = candidate.len() <= MAX_PATH_BYTES
                && !candidate.contains('\n')
                && !candidate.contains("://");
            if is_plausible {
                self.strings.insert(candidate.to_owned());
            }
        }
    }

    /// Why this code could read the document or data file `subject`: by its name, its stem, its
    /// folder or its extension. `own_folder` is that of the code's package.
    pub fn may_name(&self, subject: Subject<'_>, own_folder: &str) -> Option<String> {
        // Plenty of code lists its own fixtures, or knows the extension `md`. That is too little
        // to run a whole suite for an entry in a changelog.
        let heeds_weak_signs = !is_changelog(subject.path);
        let by_extension = heeds_weak_signs || self.lists_folders;
        let lower_case = subject.path.to_lowercase();
        let path: Vec<&str> = lower_case.split('/').collect();
        for text in &self.strings {
            let pattern = PathPattern::new(text);
            if pattern.names_loosely(&path, depth(subject.package_folder))
                || (pattern.names_by_extension(&path) && (by_extension || text.contains('*')))
                || (text == "CARGO_PKG_README" && lower_case.contains("readme"))
            {
                return Some(format!("has the string {text:?}"));
            }
        }
        self.may_come_across(subject, own_folder).filter(|_| heeds_weak_signs || self.is_unknown)
    }

    /// Whether this code points at `subject` from outside its package. This asks for more than
    /// [`Self::may_name`], since the stems and folders of Rust files are everyday words.
    pub fn points_at(&self, subject: Subject<'_>, own_folder: &str) -> bool {
        let lower_case = subject.path.to_lowercase();
        let path: Vec<&str> = lower_case.split('/').collect();
        let names_it = |text: &String| {
            let pattern = PathPattern::new(text);
            pattern.names_exactly(&path, depth(subject.package_folder))
                || (self.lists_folders && pattern.names_by_extension(&path))
        };
        self.strings.iter().any(names_it) || self.may_come_across(subject, own_folder).is_some()
    }

    pub fn has_file_name(&self, name: &str) -> bool {
        self.strings.iter().any(|text| text.rsplit(['/', '\\']).next() == Some(name))
    }

    /// Whether this code may start one of `programs`, or load it as a library.
    pub fn may_start(&self, programs: &BTreeSet<&str>) -> bool {
        let names_one = |text: &String| {
            let Some((_, file)) = text.rsplit_once('/') else { return false };
            programs.contains(file.split('.').next().unwrap_or(file))
        };
        self.is_unknown || self.starts_programs || self.strings.iter().any(names_one)
    }

    /// Why this code may reach `subject` without naming it.
    fn may_come_across(&self, subject: Subject<'_>, own_folder: &str) -> Option<String> {
        if self.is_unknown {
            return Some("could not be read".to_owned());
        }
        let is_below = own_folder.is_empty() || subject.package_folder == own_folder;
        (self.lists_folders && self.knows_own_folder && (is_below || self.climbs))
            .then(|| "lists a folder above it".to_owned())
    }
}

fn depth(folder: &str) -> usize {
    folder.split_terminator('/').count()
}

/// A string read as a path, in lower case, with `*` for whatever is filled in at run time.
struct PathPattern {
    /// Those after the last `..`, starting at the first that says anything.
    components: Vec<String>,
    climbs: bool,
}

impl PathPattern {
    fn new(text: &str) -> Self {
        let mut pattern = Self { components: Vec::new(), climbs: false };
        for component in with_wildcards(&text.to_lowercase()).split(['/', '\\']) {
            match component {
                ".." => pattern = Self { components: Vec::new(), climbs: true },
                "" | "." => {}
                _ if pattern.components.is_empty() && !is_specific(component) => {}
                _ => pattern.components.push(component.to_owned()),
            }
        }
        pattern
    }

    /// True if it names the file, its stem, or a folder that holds it.
    fn names_loosely(&self, path: &[&str], package_depth: usize) -> bool {
        let Some((file, folders)) = path.split_last() else { return false };
        let (package_folders, inner_folders) = folders.split_at(package_depth.min(folders.len()));
        let stem = file.rsplit_once('.').map_or(*file, |(stem, _)| stem);
        let mut named = self.components.iter().filter(|component| has_fixed_stem(component));
        let names_any = |component: &String, names: &[&str]| {
            names.iter().any(|name| matches_wildcards(component, name))
        };
        // A package's folder is mostly called like the package, and that name is in many strings.
        let is_path = self.climbs || self.components.len() > 1;
        let ends_at_package = named
            .clone()
            .next_back()
            .is_some_and(|last| is_path && names_any(last, package_folders));
        ends_at_package
            || named.any(|component| {
                names_any(component, &[file, stem]) || names_any(component, inner_folders)
            })
    }

    /// True for `md`, `.md`, `{}.md` and `**/*.md`, which name a kind of file and no folder.
    fn names_by_extension(&self, path: &[&str]) -> bool {
        let extension = path.last().and_then(|file| file.rsplit_once('.')).map(|(_, end)| end);
        match &self.components[..] {
            [only] => Some(only.trim_start_matches(['*', '.'])) == extension,
            _ => false,
        }
    }

    /// True if it is the file's name, or a way into the file's package that leads towards it.
    fn names_exactly(&self, path: &[&str], package_depth: usize) -> bool {
        if let ([only], false) = (&self.components[..], self.climbs) {
            return path.last() == Some(&only.as_str());
        }
        let leads_from = |start: usize| {
            let wanted = self.components.iter().take_while(|component| *component != "**");
            wanted.zip(&path[start..]).all(|(component, name)| matches_wildcards(component, name))
        };
        !self.components.is_empty() && (0..package_depth.max(1)).any(leads_from)
    }
}

/// `text` with `*` in place of each `{…}` of a format string and each `$VARIABLE`.
fn with_wildcards(text: &str) -> String {
    let mut result = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '{' => while chars.next().is_some_and(|c| c != '}') {},
            '$' => while chars.next_if(|c| c.is_alphanumeric() || *c == '_').is_some() {},
            '?' => {}
            _ => {
                result.push(c);
                continue;
            }
        }
        result.push('*');
    }
    result
}

fn is_specific(component: &str) -> bool {
    component.contains(char::is_alphanumeric)
}

/// False for `*` and `*.md`, and true for `guide.md` and `chapter*.md`.
fn has_fixed_stem(component: &str) -> bool {
    let stem = component.rsplit_once('.').map_or(component, |(stem, _)| stem);
    is_specific(stem) || (stem.is_empty() && is_specific(component))
}

fn matches_wildcards(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut between) = name.strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix))
    else {
        return false;
    };
    for part in middle.split('*') {
        match between.split_once(part) {
            Some((_, after)) => between = after,
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vocabulary(strings: &[&str], identifiers: &[&str]) -> Vocabulary {
        let mut vocabulary = Vocabulary::default();
        for text in strings {
            vocabulary.add_string(text);
        }
        for name in identifiers {
            vocabulary.add_identifier(name);
        }
        vocabulary
    }

    fn in_a(path: &str) -> Subject<'_> {
        Subject {
            path,
            package_folder: if path.starts_with("crates/a/") { "crates/a" } else { "" },
        }
    }

    #[test]
    fn a_string_names_a_document_by_file_stem_folder_or_extension() {
        let guide = in_a("crates/a/docs/Getting Started.md");
        for (text, expected) in [
            ("../docs/Getting Started.md", true),
            ("getting started", true),
            ("Getting {}.md", true),
            ("docs", true),
            ("{root}/docs/{}.md", true),
            ("$CARGO_MANIFEST_DIR/docs", true),
            ("docs\\SUMMARY.md", true),
            ("wc -l docs/*.md > counts", true),
            ("../a/*.md", true),
            ("**/*.md", true),
            ("{}.md", true),
            ("md", true),
            ("a", false),
            ("../a/src/lib.rs", false),
            ("book/{}.md", false),
            ("README.md", false),
            ("see the docs.", false),
            ("https://example.invalid/docs/", false),
            ("{}", false),
            ("{}/{}.{}", false),
            ("*.rs", false),
        ] {
            assert_eq!(vocabulary(&[text], &[]).may_name(guide, "b").is_some(), expected, "{text}");
        }
    }

    #[test]
    fn a_changelog_needs_more_than_a_weak_sign() {
        for (strings, identifiers, readme, changelog) in [
            (&["{}.md"][..], &[][..], true, false),
            (&["CARGO_MANIFEST_DIR"], &["read_dir"], true, false),
            (&["CARGO_PKG_README"], &[], true, false),
            (&["md"], &["WalkDir"], true, true),
            (&["*.md"], &[], true, true),
            (&["../CHANGELOG.md"], &[], false, true),
            (&["CARGO_MANIFEST_DIR"], &[], false, false),
        ] {
            let code = vocabulary(strings, identifiers);
            assert_eq!(code.may_name(in_a("README.md"), "").is_some(), readme, "{strings:?}");
            assert_eq!(code.may_name(in_a("CHANGELOG.md"), "").is_some(), changelog, "{strings:?}");
        }
        assert!(Vocabulary::unknown().may_name(in_a("CHANGELOG.md"), "b").is_some());
    }

    #[test]
    fn rust_source_is_pointed_at_only_by_a_way_into_its_package() {
        let span = in_a("crates/a/src/span.rs");
        for (strings, identifiers, expected) in [
            (&["../a/src/span.rs"][..], &[][..], true),
            (&["{}/../a"], &[], true),
            (&["crates/a/src"], &[], true),
            (&["crates/*/src/**/*.rs"], &[], true),
            (&["span.rs"], &[], true),
            (&["rs"], &["read_dir"], true),
            (&[".."], &["read_dir"], true),
            (&["CARGO_MANIFEST_DIR"], &["read_dir", "parent"], true),
            (&["CARGO_MANIFEST_DIR"], &["read_dir"], false),
            (&["span", "a", "src", "rs"], &[], false),
            (&["src/span.rs"], &[], false),
            (&["../a/tests"], &[], false),
        ] {
            assert_eq!(
                vocabulary(strings, identifiers).points_at(span, "crates/b"),
                expected,
                "{strings:?}"
            );
        }
    }

    #[test]
    fn a_program_is_started_by_a_command_or_named_by_a_path() {
        let programs = BTreeSet::from(["cli"]);
        assert!(vocabulary(&[], &["Command"]).may_start(&programs));
        assert!(vocabulary(&["../target/debug/cli.exe"], &[]).may_start(&programs));
        assert!(!vocabulary(&["cli", "debug/other"], &["Path"]).may_start(&programs));
    }
}
