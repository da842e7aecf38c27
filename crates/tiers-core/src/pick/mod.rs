//! What a change calls for. Every doubt is settled by running more.

mod docs;
mod vocabulary;

use std::{collections::BTreeSet, path::Path};

pub use docs::Mentions;
use docs::looks_like_docs;
use serde::Serialize;
pub use vocabulary::{Subject, Vocabulary};

use crate::{
    definitions::{Definitions, Tier},
    glob::Glob,
    id::TierName,
    workspace::Workspace,
};

/// What changed since the base.
#[derive(Clone, Debug)]
pub enum Diff {
    Known(Vec<ChangedFile>),
    /// With the reason, such as a base that a shallow clone lacks.
    Unknown(String),
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// Relative to the workspace root, with forward slashes.
    pub path: String,
    /// A string in Rust source by which code may read it, from outside its own package's build.
    pub named_by: Option<String>,
}

/// An item of a tier's `paths`. A folder stands for everything in it.
pub fn path_glob(text: &str) -> Result<Glob, String> {
    text.trim_start_matches("./").trim_end_matches('/').parse()
}

enum Reach<'a> {
    Docs,
    Package(&'a str),
    /// With the reason.
    Everything(String),
}

fn reach<'a>(file: &ChangedFile, definitions: &Definitions, workspace: &'a Workspace) -> Reach<'a> {
    let path = file.path.as_str();
    let name = path.rsplit('/').next().unwrap_or(path);
    if definitions.settings.docs.as_deref() == Some(path) {
        return Reach::Everything("holds the generated table".to_owned());
    }
    if let Some(literal) = &file.named_by {
        return Reach::Everything(format!(
            "may be read by code, which has the string \"{literal}\""
        ));
    }
    if looks_like_docs(path) {
        return Reach::Docs;
    }
    if ["Cargo.toml", "Cargo.lock", "tiers.toml", "rust-toolchain", "rust-toolchain.toml"]
        .contains(&name)
        || path.starts_with('.')
    {
        return Reach::Everything("can affect every test".to_owned());
    }
    // A root package lies above everything, such as a vendored crate that only another member uses.
    let is_roots = workspace.packages.len() == 1
        || ["src/", "tests/", "benches/", "examples/", "build.rs"]
            .iter()
            .any(|own| path.starts_with(own));
    let holds = |folder: &str| {
        if folder.is_empty() { is_roots } else { Path::new(path).starts_with(folder) }
    };
    match workspace
        .packages
        .iter()
        .filter(|(_, package)| holds(&package.folder))
        .max_by_key(|(_, package)| package.folder.len())
    {
        Some((name, _)) => Reach::Package(name),
        None => Reach::Everything("is outside every package".to_owned()),
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Pick {
    pub tier: TierName,
    pub picked: bool,
    pub reason: String,
}

pub fn pick(diff: &Diff, definitions: &Definitions, workspace: &Workspace) -> Vec<Pick> {
    let reason_for = |tier: &Tier| match diff {
        Diff::Unknown(why) => Some(why.clone()),
        Diff::Known(files) => files.iter().find_map(|file| {
            let path = &file.path;
            match (reach(file, definitions, workspace), &tier.paths) {
                (_, Some(globs))
                    if globs
                        .iter()
                        .any(|glob| Path::new(path).ancestors().any(|part| glob.matches(part))) =>
                {
                    Some(format!("{path} matches its `paths`"))
                }
                (Reach::Everything(why), _) => Some(format!("{path} {why}")),
                (Reach::Package(_), None) => Some(format!("{path} changed")),
                _ => None,
            }
        }),
    };
    let pick = |tier: &Tier| {
        let reason = reason_for(tier);
        let otherwise =
            if tier.paths.is_some() { "nothing in its `paths` changed" } else { "no code changed" };
        Pick {
            tier: tier.name.clone(),
            picked: reason.is_some(),
            reason: reason.unwrap_or_else(|| otherwise.to_owned()),
        }
    };
    definitions.tiers.iter().map(pick).collect()
}

/// The changed packages and those that depend on them, or the reason why that may be all of them.
pub fn affected_packages<'a>(
    diff: &Diff,
    definitions: &Definitions,
    workspace: &'a Workspace,
) -> Result<BTreeSet<&'a str>, String> {
    let files = match diff {
        Diff::Known(files) => files,
        Diff::Unknown(why) => return Err(why.clone()),
    };
    let mut changed = BTreeSet::new();
    for file in files {
        match reach(file, definitions, workspace) {
            Reach::Docs => {}
            Reach::Package(name) => _ = changed.insert(name),
            Reach::Everything(why) => return Err(format!("{} {why}", file.path)),
        }
    }
    let affected = workspace
        .packages
        .iter()
        .filter(|(_, package)| package.reaches.iter().any(|name| changed.contains(name.as_str())));
    Ok(affected.map(|(name, _)| name.as_str()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn picked(path: &str, is_named: bool) -> String {
        let mut definitions = fixture::definitions(&[], &[("fast", "all"), ("gpu", "all")]);
        definitions.settings.docs = Some("docs/testing.md".into());
        definitions.tiers[1].paths = Some(vec![path_glob("b/").unwrap()]);
        let diff = Diff::Known(vec![ChangedFile {
            path: path.into(),
            named_by: is_named.then(String::new),
        }]);
        let picks = pick(&diff, &definitions, &fixture::workspace(["a", "b"]));
        crate::text::join(picks.iter().filter(|pick| pick.picked).map(|pick| &pick.tier), " ")
    }

    #[test]
    fn docs_pick_nothing_code_picks_by_paths_and_doubt_picks_everything() {
        assert_eq!(picked("README.md", false), "");
        assert_eq!(picked("a/src/lib.rs", false), "fast");
        assert_eq!(picked("a/tests/case.md", false), "fast");
        assert_eq!(picked("b/src/lib.rs", false), "fast gpu");
        for doubtful in [
            "Cargo.lock",
            "a/Cargo.toml",
            "ab/x.rs",
            "docs/testing.md",
            ".cargo/config.toml",
            "../shared.rs",
        ] {
            assert_eq!(picked(doubtful, false), "fast gpu", "{doubtful}");
        }
        assert_eq!(picked("README.md", true), "fast gpu");
    }

    #[test]
    fn a_change_affects_its_package_and_those_that_reach_it() {
        let mut workspace = fixture::workspace(["a", "b", "c"]);
        for (name, reaches) in [("a", &["a"][..]), ("b", &["a", "b"]), ("c", &["c"])] {
            workspace.packages.get_mut(name).unwrap().reaches =
                reaches.iter().map(|name| (*name).to_owned()).collect();
        }
        workspace.packages.insert(
            "root".into(),
            crate::workspace::Package { reaches: ["root".into()].into(), ..Default::default() },
        );
        let affected = |path: &str| {
            let diff = Diff::Known(vec![ChangedFile { path: path.into(), named_by: None }]);
            affected_packages(&diff, &fixture::definitions(&[], &[]), &workspace)
                .map(Vec::from_iter)
        };
        assert_eq!(
            [
                affected("a/x.rs"),
                affected("b/x.rs"),
                affected("LICENSE-MIT"),
                affected("docs/a.png")
            ],
            [Ok(vec!["a", "b"]), Ok(vec!["b"]), Ok(vec![]), Ok(vec![])]
        );
        assert_eq!(
            [affected("c/icon.png"), affected("c/docs/x.rs"), affected("c/license.rs")],
            [Ok(vec!["c"]), Ok(vec!["c"]), Ok(vec!["c"])]
        );
        assert_eq!(affected("src/x.rs"), Ok(vec!["root"]));
        assert_eq!(affected("x.rs"), Err("x.rs is outside every package".into()));
    }
}
