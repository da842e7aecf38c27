//! Which files look like documents. A test may still read one, if the source names it.

pub fn looks_like_docs(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let extension = extension(&name);
    let is_prose = ["md", "markdown", "rst", "adoc"].contains(&extension)
        || (["", "txt"].contains(&extension)
            && (name.starts_with("license") || is_changelog(path)));
    let is_picture = ["png", "jpg", "jpeg", "gif", "svg"].contains(&extension)
        && folders(path).any(|folder| ["doc", "docs", "book"].contains(&folder));
    (is_prose || is_picture) && !is_among_sources(path)
}

/// True for a file among sources or fixtures, which is likely to be input whatever it looks like.
pub fn is_among_sources(path: &str) -> bool {
    let input = [
        "src", "tests", "test", "testdata", "fixtures", "examples", "benches",
    ];
    folders(path).any(|folder| input.contains(&folder))
}

pub fn is_changelog(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let stem = name.split('.').next().unwrap_or(&name);
    ["changelog", "changes", "history", "news", "releases"].contains(&stem)
}

pub fn is_script(path: &str) -> bool {
    [
        "", "sh", "bash", "bat", "cmd", "js", "pl", "ps1", "py", "rb", "trycmd",
    ]
    .contains(&extension(file_name(path)))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').rev().skip(1)
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}
