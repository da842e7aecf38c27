//! What git knows: the files that a change touches, and the ledger as it was.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::{Command, Stdio},
};

use tiers_core::pick::{ChangedFile, Diff, looks_like_docs};

use crate::{
    cargo,
    error::{Error, Result},
    process,
    project::Project,
};

/// Tried in order when no base is given.
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

fn git(project: &Project, arguments: &[&str]) -> Result<Option<String>> {
    process::stdout(
        Command::new("git").current_dir(&project.root).args(arguments).stderr(Stdio::null()),
    )
}

/// `git grep`, without the settings that would change what it prints. Finding nothing is no failure.
fn grep(project: &Project, arguments: &[&str]) -> Result<Option<String>> {
    let plain = [
        "grep",
        "-I",
        "--no-color",
        "--no-line-number",
        "--no-column",
        "--no-full-name",
        "--no-recurse-submodules",
    ];
    let output = process::output(
        Command::new("git").current_dir(&project.root).args(plain).args(arguments),
    )?;
    Ok(matches!(output.status.code(), Some(0 | 1))
        .then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The commit at which HEAD left `base`; `None` if the clone does not reach that far.
fn fork_point(project: &Project, base: &str) -> Result<Option<String>> {
    Ok(git(project, &["merge-base", "--end-of-options", base, "HEAD"])?
        .map(|commit| commit.trim().to_owned()))
}

/// Everything that differs from the base, committed or not.
pub fn diff(project: &Project, base: Option<&str>) -> Result<Diff> {
    let bases = base.map_or(USUAL_BASES.to_vec(), |base| vec![base]);
    let Some(commit) =
        bases.iter().find_map(|base| fork_point(project, base).transpose()).transpose()?
    else {
        return Ok(Diff::Unknown(format!("the base `{}` is not in this clone", bases[0])));
    };
    let changed = git(
        project,
        &["diff", "--name-only", "--no-renames", "--no-relative", "-z", &commit, "--"],
    )?;
    let untracked =
        git(project, &["ls-files", "--others", "--exclude-standard", "--full-name", "-z", ":/"])?;
    let literals = grep(
        project,
        &["--untracked", "-h", "-o", "-E", r#""[[:alnum:]_./*{}-]+""#, "--", "*.rs"],
    )?;
    let (Some(changed), Some(untracked), Some(literals), Some(prefix)) =
        (changed, untracked, literals, git(project, &["rev-parse", "--show-prefix"])?)
    else {
        return Ok(Diff::Unknown("git could not say what changed".to_owned()));
    };
    let prefix = prefix.trim_end_matches('\n');
    let target = format!("{}/", cargo::relative(&project.target_folder, &project.root));
    let paths = changed.split_terminator('\0').chain(untracked.split_terminator('\0'));
    let paths = paths.map(|path| {
        path.strip_prefix(prefix)
            .map_or_else(|| "../".repeat(prefix.matches('/').count()) + path, str::to_owned)
    });
    let literals: BTreeSet<&str> =
        literals.lines().map(|literal| literal.trim_matches('"')).collect();
    let file = |path: String| ChangedFile {
        read_by_code: literals.iter().any(|literal| may_name(literal, &path)),
        path,
    };
    Ok(Diff::Known(paths.filter(|path| !path.starts_with(&target)).map(file).collect()))
}

/// Whether a string in Rust source may stand for the file at `path`. Other files than docs count
/// only when the string climbs out of its folder, and so perhaps out of its package.
fn may_name(literal: &str, path: &str) -> bool {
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

/// The text of each file under `folder` where HEAD left `base`, by path.
pub fn files_at(project: &Project, base: &str, folder: &str) -> Result<BTreeMap<String, String>> {
    let commit = fork_point(project, base)?.ok_or_else(|| {
        Error::new(format!("the base `{base}` is not in this clone"))
            .help("fetch it, with its history".to_owned())
    })?;
    let lines = grep(project, &["-z", "-e", "", &commit, "--", folder])?
        .ok_or_else(|| Error::new(format!("git could not read the ledger of `{base}`")))?;
    let mut files: BTreeMap<String, String> = BTreeMap::new();
    for (path, line) in lines
        .lines()
        .filter_map(|line| line.strip_prefix(&commit)?.strip_prefix(':')?.split_once('\0'))
    {
        files
            .entry(path.to_owned())
            .or_default()
            .extend([line.trim_start_matches('\u{feff}'), "\n"]);
    }
    Ok(files)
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
