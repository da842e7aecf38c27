//! What git knows: the files that a change touches, and the ledger as it was.

use std::{
    collections::BTreeMap,
    process::{Command, Stdio},
};

use tiers_core::pick::{ChangedFile, Diff, Mentions};

use crate::{
    error::{Error, Result},
    files,
    output::progress,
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
        "--text",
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
    let fork = |base| Some(fork_point(project, base).transpose()?.map(|commit| (base, commit)));
    let Some((found, commit)) = bases.iter().copied().find_map(fork).transpose()? else {
        return Ok(Diff::Unknown(format!("the base `{}` is not in this clone", bases[0])));
    };
    if base.is_none() {
        progress("Comparing", format!("with `{found}`"));
    }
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
    let target = format!("{}/", files::relative(&project.target_folder, &project.root));
    let paths = changed.split_terminator('\0').chain(untracked.split_terminator('\0'));
    let paths = paths.map(|path| {
        path.strip_prefix(prefix)
            .map_or_else(|| "../".repeat(prefix.matches('/').count()) + path, str::to_owned)
    });
    let mentions = Mentions::in_literals(literals.lines().map(|literal| literal.trim_matches('"')));
    let file =
        |path: String| ChangedFile { named_by: mentions.naming(&path).map(str::to_owned), path };
    Ok(Diff::Known(paths.filter(|path| !path.starts_with(&target)).map(file).collect()))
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
