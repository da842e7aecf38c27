//! A string from the source, read as a path to some file of the repository.

/// A file of the repository. Both paths are relative to the workspace root.
#[derive(Clone, Copy)]
pub struct RepositoryFile<'a> {
    pub path: &'a str,
    /// The folder of the member that it lies in. Empty for the root package, and for none.
    pub package_folder: &'a str,
}

/// A [`RepositoryFile`] in lower case, taken apart.
pub struct SplitPath {
    components: Vec<String>,
    /// How many of them are its package's folder.
    package_depth: usize,
}

impl SplitPath {
    pub fn new(subject: RepositoryFile<'_>) -> Self {
        Self {
            components: subject
                .path
                .to_lowercase()
                .split('/')
                .map(str::to_owned)
                .collect(),
            package_depth: subject.package_folder.split_terminator('/').count(),
        }
    }

    fn file(&self) -> &str {
        self.components.last().map_or("", String::as_str)
    }

    /// The folders down to its package, and those within that.
    fn folders(&self) -> (&[String], &[String]) {
        let folders = &self.components[..self.components.len() - 1];
        folders.split_at(self.package_depth.min(folders.len()))
    }
}

/// In lower case, with `*` for whatever is filled in at run time.
pub struct PathPattern {
    /// Those after the last `..`; without one, from the first that says anything.
    components: Vec<String>,
    climbs: bool,
}

impl PathPattern {
    pub fn new(text: &str) -> Self {
        let mut pattern = Self {
            components: Vec::new(),
            climbs: false,
        };
        for component in with_wildcards(&text.to_lowercase()).split(['/', '\\']) {
            match component {
                ".." => {
                    pattern = Self {
                        components: Vec::new(),
                        climbs: true,
                    }
                }
                "" | "." => {}
                _ if pattern.components.is_empty()
                    && !pattern.climbs
                    && !is_specific(component) => {}
                _ => pattern.components.push(component.to_owned()),
            }
        }
        pattern
    }

    /// True if it names the file, its stem, or a folder that holds it.
    pub fn names_loosely(&self, path: &SplitPath) -> bool {
        let (package_folders, inner_folders) = path.folders();
        let file = path.file();
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let is_named = |name: &str| {
            self.components
                .iter()
                .any(|component| is_a_name(component) && matches_wildcards(component, name))
        };
        is_named(file)
            || is_named(stem)
            || inner_folders.iter().any(|folder| is_named(folder))
            || (1..=package_folders.len()).any(|depth| self.ends_at(&package_folders[..depth]))
    }

    /// Whether the last folder that it names is the last of `folders`. A package's folder is mostly
    /// called like the package, and that name is in many strings, so a bare word does not count.
    fn ends_at(&self, folders: &[String]) -> bool {
        let Some(last) = self
            .components
            .iter()
            .rposition(|component| is_a_name(component))
        else {
            return false;
        };
        let mut pairs = self.components[..=last]
            .iter()
            .rev()
            .zip(folders.iter().rev());
        (self.climbs || self.components.len() > 1)
            && pairs.all(|(component, folder)| matches_wildcards(component, folder))
    }

    /// True for `md`, `.md`, `{}.md` and `**/*.md`, which name a kind of file and no folder.
    pub fn names_by_extension(&self, path: &SplitPath) -> bool {
        let extension = path.file().rsplit_once('.').map(|(_, end)| end);
        match &self.components[..] {
            [folders @ .., last] if !folders.iter().any(|folder| is_specific(folder)) => {
                Some(last.trim_start_matches(['*', '.'])) == extension
            }
            _ => false,
        }
    }

    pub fn ends_with_file_name(&self, path: &SplitPath) -> bool {
        self.components
            .last()
            .is_some_and(|last| last == path.file())
    }

    /// True if it is the file's name, or a way into the file's package that leads towards it.
    pub fn names_exactly(&self, path: &SplitPath) -> bool {
        if self.components.len() == 1 && !self.climbs {
            return self.ends_with_file_name(path);
        }
        let leads_from = |start: usize| {
            let wanted = self
                .components
                .iter()
                .take_while(|component| *component != "**");
            wanted
                .zip(&path.components[start..])
                .all(|(component, name)| matches_wildcards(component, name))
        };
        !self.components.is_empty() && (0..path.package_depth.max(1)).any(leads_from)
    }

    /// True for `../{}`, which may be any file outside.
    pub fn leads_anywhere(&self) -> bool {
        self.climbs
            && !self.components.is_empty()
            && !self.components.iter().any(|part| is_specific(part))
    }
}

/// `text` with `*` in place of each `{…}` of a format string and each `$VARIABLE`.
fn with_wildcards(text: &str) -> String {
    let mut result = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '{' => while chars.next().is_some_and(|c| c != '}') {},
            '$' => {
                while chars
                    .next_if(|c| c.is_alphanumeric() || *c == '_')
                    .is_some()
                {}
            }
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

/// True for `guide`, `chapter*` and `v*.md`. False for `*` and `*.md`, and for the likes of `*d`,
/// which are formats and no paths.
fn is_a_name(component: &str) -> bool {
    let (stem, has_extension) = match component.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => (stem, true),
        _ => (component, false),
    };
    if has_extension || !stem.contains('*') {
        return is_specific(stem);
    }
    stem.split('*')
        .any(|fixed| fixed.chars().filter(|c| c.is_alphanumeric()).count() >= 4)
}

fn matches_wildcards(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut between) = name
        .strip_prefix(prefix)
        .and_then(|name| name.strip_suffix(suffix))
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
