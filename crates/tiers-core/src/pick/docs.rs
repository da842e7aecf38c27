//! Which files no test depends on: those that look like docs, unless the code names them.

use std::collections::HashMap;

pub fn looks_like_docs(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let extension = extension(&name).unwrap_or_default();
    let folders = || path.split('/').rev().skip(1);
    let is_prose = ["md", "markdown", "rst", "adoc"].contains(&extension)
        || (extension.is_empty() && name.starts_with("license"));
    let is_picture = ["png", "jpg", "jpeg", "gif", "svg"].contains(&extension)
        && folders().any(|folder| ["doc", "docs", "book"].contains(&folder));
    // Prose among sources or fixtures is likely to be input.
    let is_input = folders().any(|folder| {
        ["src", "tests", "test", "testdata", "fixtures", "examples", "benches"].contains(&folder)
    });
    (is_prose || is_picture) && !is_input
}

pub fn is_changelog(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let stem = name.split('.').next().unwrap_or(&name);
    ["changelog", "changes", "history", "news", "releases"].contains(&stem)
}

/// The files that strings in Rust source may stand for.
#[derive(Default)]
pub struct Mentions<'a> {
    docs: Named<'a>,
    /// Other files count only when a string climbs out of its folder, and so perhaps its package.
    any: Named<'a>,
}

/// What is named, and by which string.
#[derive(Default)]
struct Named<'a> {
    /// Each is one component of a path, or several in a row.
    parts: HashMap<&'a str, &'a str>,
    /// From globs that name no folder.
    extensions: HashMap<&'a str, &'a str>,
}

impl<'a> Mentions<'a> {
    pub fn in_literals(literals: impl IntoIterator<Item = &'a str>) -> Self {
        let mut mentions = Self::default();
        for literal in literals {
            let named =
                if literal.contains("../") { &mut mentions.any } else { &mut mentions.docs };
            named.add(literal);
        }
        mentions
    }

    /// A string that may stand for the file at `path`.
    pub fn naming(&self, path: &str) -> Option<&'a str> {
        let readme = self.docs.parts.get("CARGO_PKG_README").filter(|_| path.contains("README"));
        let as_doc = || readme.copied().or_else(|| self.docs.naming(path));
        self.any.naming(path).or_else(|| looks_like_docs(path).then(as_doc).flatten())
    }
}

impl<'a> Named<'a> {
    fn add(&mut self, literal: &'a str) {
        let after =
            |text: &'a str, mark: &str| text.rsplit_once(mark).map_or(text, |(_, rest)| rest);
        let tail = after(after(literal, "../"), "{}").trim_start_matches("./").trim_matches('/');
        match tail.split_once('*').map(|(before, _)| before.rsplit_once('/')) {
            None => self.parts.extend([(tail, literal)]),
            Some(Some((folder, _))) => self.parts.extend([(folder, literal)]),
            Some(None) => self.extensions.extend(extension(tail).zip(Some(literal))),
        }
    }

    fn naming(&self, path: &str) -> Option<&'a str> {
        let components: Vec<&str> = path.split('/').collect();
        let mut runs = (1..=components.len()).flat_map(|length| components.windows(length));
        let by_part = runs.find_map(|run| self.parts.get(&*run.join("/")));
        by_part.or_else(|| self.extensions.get(extension(path)?)).copied()
    }
}

fn extension(path: &str) -> Option<&str> {
    path.rsplit_once('.').map(|(_, extension)| extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_name(literal: &str, path: &str) -> bool {
        Mentions::in_literals([literal]).naming(path) == Some(literal)
    }

    #[test]
    fn a_string_names_a_doc_by_file_folder_or_glob() {
        for literal in
            ["guide.md", "../../docs/guide.md", "docs", "{}/docs/", "docs/*.md", "**/*.md"]
        {
            assert!(may_name(literal, "docs/guide.md"), "{literal}");
        }
        for literal in ["README.md", "doc", "..", "../", "/", "*", "*.rs", "book/*.md"] {
            assert!(!may_name(literal, "docs/guide.md"), "{literal}");
        }
        let readme = ["README.md", "guide.md"].map(|path| may_name("CARGO_PKG_README", path));
        assert_eq!((readme, may_name("x", "README.md")), ([true, false], false));
        assert!(may_name("../../b/data.txt", "b/data.txt") && !may_name("data.txt", "b/data.txt"));
    }
}
