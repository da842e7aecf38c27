//! Reads a string from the source as a path, and says whether it may lead to a given file.
//!
//! We know neither the folder that the path starts from nor what is filled in at run time, so a
//! string becomes a pattern of the components that say something. Case is ignored.
//!
//! | String | Components | Goes up |
//! |---|---|---|
//! | `docs/Guide.md` | `docs`, `guide.md` | No |
//! | `{root}/docs/{}.md` | `docs`, `*.md` | No |
//! | `$CARGO_MANIFEST_DIR/../base/src` | `base`, `src` | Yes |
//! | `../{name}` | `*` | Yes |

/// A component with a wildcard and no extension needs this many letters or digits in one of its
/// fixed parts to count as a name.
const MIN_FIXED_CHARACTERS: usize = 4;

/// A file of the repository. Both paths are relative to the workspace root.
#[derive(Clone, Copy)]
pub struct RepositoryFile<'a> {
    pub path: &'a str,
    /// The folder of the member that it lies in. It is empty for the root package, and for none.
    pub package_folder: &'a str,
}

/// The path of a [`RepositoryFile`], in lower case and split into components.
pub struct SplitPath {
    components: Vec<String>,
    /// How many of the components make up the folder of its package.
    package_depth: usize,
}

impl SplitPath {
    pub fn new(file: RepositoryFile<'_>) -> Self {
        let path = file.path.to_lowercase();
        Self {
            components: path.split('/').map(str::to_owned).collect(),
            package_depth: file.package_folder.split_terminator('/').count(),
        }
    }

    fn file_name(&self) -> &str {
        self.components.last().map_or("", String::as_str)
    }

    /// The folders down to its package, and the folders within the package. For
    /// `crates/a/docs/guide.md`, these are `crates`, `a` and then `docs`.
    fn folders(&self) -> (&[String], &[String]) {
        let folders = &self.components[..self.components.len() - 1];
        folders.split_at(self.package_depth.min(folders.len()))
    }
}

/// A string as a path, in lower case and with `*` for whatever is filled in at run time.
pub struct PathPattern {
    /// The components after the last `..`. If there is no `..`, they start at the first one that
    /// has a letter or a digit.
    components: Vec<String>,
    /// True if the string has a `..`.
    goes_up: bool,
}

impl PathPattern {
    pub fn new(text: &str) -> Self {
        let mut components = Vec::new();
        let mut goes_up = false;
        for component in with_wildcards(&text.to_lowercase()).split(['/', '\\']) {
            if component.is_empty() || component == "." {
                continue;
            }
            if component == ".." {
                components.clear();
                goes_up = true;
                continue;
            }
            // A wildcard at the start, as in `{root}/docs`, is just the unknown starting folder.
            let is_starting_folder = components.is_empty() && !goes_up && !is_specific(component);
            if !is_starting_folder {
                components.push(component.to_owned());
            }
        }
        Self {
            components,
            goes_up,
        }
    }

    /// True if it names the file, its stem, or a folder that holds it. For
    /// `crates/a/docs/guide.md`, each of `guide.md`, `guide`, `docs` and `../a` does.
    pub fn names_loosely(&self, path: &SplitPath) -> bool {
        let (package_folders, inner_folders) = path.folders();
        let file_name = path.file_name();
        let stem = file_name
            .rsplit_once('.')
            .map_or(file_name, |(stem, _)| stem);
        self.has_name(file_name)
            || self.has_name(stem)
            || inner_folders.iter().any(|folder| self.has_name(folder))
            || (1..=package_folders.len()).any(|depth| self.ends_at(&package_folders[..depth]))
    }

    /// True if one of its components is a name, and matches `name`.
    fn has_name(&self, name: &str) -> bool {
        self.components
            .iter()
            .any(|component| is_name(component) && matches_wildcards(component, name))
    }

    /// True if its last name is the last of `folders`, and the components before that agree too.
    /// `../a/*.md` and `crates/a` end at `crates/a`, but `http/a` and `../a/src` do not.
    fn ends_at(&self, folders: &[String]) -> bool {
        // A package's folder is mostly called like the package, and that name is in many strings.
        let is_bare_word = !self.goes_up && self.components.len() == 1;
        if is_bare_word {
            return false;
        }
        let Some(last_name) = self.components.iter().rposition(|part| is_name(part)) else {
            return false;
        };
        let backwards = self.components[..=last_name].iter().rev();
        backwards
            .zip(folders.iter().rev())
            .all(|(component, folder)| matches_wildcards(component, folder))
    }

    /// True if it names the file's extension and no folder, as `md`, `.md`, `{}.md` and `**/*.md`
    /// do for `guide.md`.
    pub fn names_by_extension(&self, path: &SplitPath) -> bool {
        let Some((_, extension)) = path.file_name().rsplit_once('.') else {
            return false;
        };
        let Some((last, folders)) = self.components.split_last() else {
            return false;
        };
        !folders.iter().any(|folder| is_specific(folder))
            && last.trim_start_matches(['*', '.']) == extension
    }

    pub fn ends_with_file_name(&self, path: &SplitPath) -> bool {
        self.components
            .last()
            .is_some_and(|last| last == path.file_name())
    }

    /// True if it is just the file's name, or a path that enters the file's package from outside
    /// and leads towards the file.
    ///
    /// For `crates/a/src/span.rs`, each of `span.rs`, `../a` and `crates/*/src/**/*.rs` is.
    /// `../a/tests` leads elsewhere, and `src/span.rs` could be in any package.
    pub fn names_exactly(&self, path: &SplitPath) -> bool {
        if self.components.is_empty() {
            return false;
        }
        if self.components.len() == 1 && !self.goes_up {
            return self.ends_with_file_name(path);
        }
        // It may start at any component of the package's folder. For the root package, it starts
        // at the root.
        let mut starts = 0..path.package_depth.max(1);
        starts.any(|start| self.leads_along(&path.components[start..]))
    }

    /// True if it agrees with `names` until either of them ends, or until a `**`.
    fn leads_along(&self, names: &[String]) -> bool {
        self.components
            .iter()
            .take_while(|component| *component != "**")
            .zip(names)
            .all(|(component, name)| matches_wildcards(component, name))
    }

    /// True for the likes of `../{}`, which may be any file outside the package.
    pub fn leads_anywhere(&self) -> bool {
        self.goes_up
            && !self.components.is_empty()
            && !self.components.iter().any(|part| is_specific(part))
    }
}

/// `text` with `*` in place of each `{…}` of a format string, each `$VARIABLE` and each `?`.
fn with_wildcards(text: &str) -> String {
    let mut result = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '{' => {
                // Skips to just after the closing brace.
                chars.find(|&c| c == '}');
                result.push('*');
            }
            '$' => {
                while chars
                    .next_if(|&c| c.is_alphanumeric() || c == '_')
                    .is_some()
                {}
                result.push('*');
            }
            '?' => result.push('*'),
            _ => result.push(c),
        }
    }
    result
}

/// True if `component` is more than wildcards and punctuation.
fn is_specific(component: &str) -> bool {
    component.contains(char::is_alphanumeric)
}

/// True if `component` says enough to single out a file or a folder.
///
/// That holds for `guide`, `chapter*` and `v*.md`. It does not for `*` and `*.md`, nor for the
/// likes of `*d`, which comes from a format such as `{days}d` and is no path.
fn is_name(component: &str) -> bool {
    if let Some((stem, _extension)) = component.rsplit_once('.')
        && !stem.is_empty()
    {
        return is_specific(stem);
    }
    if !component.contains('*') {
        return is_specific(component);
    }
    component.split('*').any(|fixed_part| {
        fixed_part.chars().filter(|c| c.is_alphanumeric()).count() >= MIN_FIXED_CHARACTERS
    })
}

/// True if `name` matches `pattern`, in which each `*` stands for any text.
fn matches_wildcards(pattern: &str, name: &str) -> bool {
    let Some((prefix, after_prefix)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, suffix) = after_prefix.rsplit_once('*').unwrap_or(("", after_prefix));
    let Some(mut unmatched) = name
        .strip_prefix(prefix)
        .and_then(|name| name.strip_suffix(suffix))
    else {
        return false;
    };

    // The fixed parts between the first and the last `*` must come in order.
    for fixed_part in middle.split('*') {
        let Some((_, after_part)) = unmatched.split_once(fixed_part) else {
            return false;
        };
        unmatched = after_part;
    }
    true
}
