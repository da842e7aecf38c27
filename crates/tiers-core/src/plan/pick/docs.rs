//! Tells documents, scripts and test inputs apart by their paths alone.

const PROSE_EXTENSIONS: [&str; 4] = ["md", "markdown", "rst", "adoc"];
const PLAIN_TEXT_EXTENSIONS: [&str; 2] = ["", "txt"];
const PICTURE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "svg"];
const SCRIPT_EXTENSIONS: [&str; 11] = [
    "", "sh", "bash", "bat", "cmd", "js", "pl", "ps1", "py", "rb", "trycmd",
];
const DOCS_FOLDERS: [&str; 3] = ["doc", "docs", "book"];
const SOURCE_FOLDERS: [&str; 7] = [
    "src", "tests", "test", "testdata", "fixtures", "examples", "benches",
];
const CHANGELOG_STEMS: [&str; 5] = ["changelog", "changes", "history", "news", "releases"];

/// True for prose, a licence, a changelog, or a picture in a docs folder, unless it lies among
/// sources or fixtures. A test may still read such a file, if the source names it.
pub fn looks_like_docs(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let extension = extension(&name);

    let is_prose = PROSE_EXTENSIONS.contains(&extension);
    let is_licence_or_changelog = PLAIN_TEXT_EXTENSIONS.contains(&extension)
        && (name.starts_with("license") || is_changelog(path));
    let is_illustration = PICTURE_EXTENSIONS.contains(&extension)
        && folders(path).any(|folder| DOCS_FOLDERS.contains(&folder));
    (is_prose || is_licence_or_changelog || is_illustration) && !is_among_sources(path)
}

/// True for a file among sources or fixtures, which is likely to be input whatever it looks like.
pub fn is_among_sources(path: &str) -> bool {
    folders(path).any(|folder| SOURCE_FOLDERS.contains(&folder))
}

/// True for the likes of `CHANGELOG.md` and `NEWS`, in any folder.
pub fn is_changelog(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let stem = name.split('.').next().unwrap_or(&name);
    CHANGELOG_STEMS.contains(&stem)
}

/// True if `path` has the extension of a script, or has none.
pub fn is_script(path: &str) -> bool {
    SCRIPT_EXTENSIONS.contains(&extension(file_name(path)))
}

/// The last component of a path with forward slashes.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The names of the folders above `path`, from the innermost outwards.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').rev().skip(1)
}

/// What follows the last dot in `name`. It is empty if there is no dot.
fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}
