//! Which files no test depends on: those that look like docs, unless the code names them.

pub fn looks_like_docs(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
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

/// Whether a string in Rust source may stand for the file at `path`. Other files than docs count
/// only when the string climbs out of its folder, and so perhaps out of its package.
pub fn may_name(literal: &str, path: &str) -> bool {
    if !literal.contains("../") && !looks_like_docs(path) {
        return false;
    }
    let tail = literal
        .rsplit("../")
        .next()
        .unwrap_or(literal)
        .rsplit("{}")
        .next()
        .unwrap_or_default()
        .trim_start_matches("./")
        .trim_matches('/');
    let (folder, is_glob) = tail.split_once('*').map_or((tail, false), |(before, _)| {
        (before.rsplit_once('/').map_or("", |(folder, _)| folder), true)
    });
    let has_extension = path
        .rsplit_once('.')
        .is_some_and(|(_, extension)| tail.ends_with(&format!(".{extension}")));
    let names_it = !folder.is_empty() && format!("/{path}/").contains(&format!("/{folder}/"));
    names_it
        || (is_glob && folder.is_empty() && has_extension)
        || (literal == "CARGO_PKG_README" && path.contains("README"))
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert!(may_name("../../b/data.txt", "b/data.txt") && !may_name("data.txt", "b/data.txt"));
    }
}
