//! Calling cargo, and reading its metadata.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;
use tiers_core::{
    definitions::Build,
    id::Platform,
    workspace::{Kind, Package, Target, Workspace},
};

use crate::{
    environment::scrub_environment,
    error::{Context, Error, Result},
    process,
};

#[derive(Clone, Debug)]
pub struct Cargo {
    /// Where commands start. cargo finds its own config from here.
    pub folder: PathBuf,
    /// `--locked` and `--offline`, if given.
    pub flags: Vec<&'static str>,
}

/// What `cargo metadata --no-deps` says.
pub struct Members {
    pub root: PathBuf,
    pub target_folder: PathBuf,
    pub workspace: Workspace,
    pub json: String,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<RawPackage>,
    workspace_members: BTreeSet<String>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
    resolve: Option<Resolve>,
}

#[derive(Deserialize)]
struct RawPackage {
    id: String,
    name: String,
    manifest_path: PathBuf,
    features: BTreeMap<String, Vec<String>>,
    dependencies: Vec<Dependency>,
    targets: Vec<RawTarget>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

#[derive(Deserialize)]
struct RawTarget {
    name: String,
    kind: Vec<String>,
    src_path: String,
    test: bool,
    doctest: bool,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    dependencies: Vec<String>,
    features: BTreeSet<String>,
}

/// The platform that this program was built for.
pub fn host() -> Platform {
    target_spec::Platform::build_target()
        .map_or_else(|_| std::env::consts::OS.into(), |platform| platform.triple_str().into())
}

impl Cargo {
    pub fn command(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
    ) -> Command {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        scrub_environment(&mut command).current_dir(&self.folder).args(arguments);
        command
    }

    fn metadata(&self, extra: &[String]) -> Result<(Metadata, String)> {
        let json = process::stdout(
            self.command(["metadata", "--format-version=1"]).args(extra).args(&self.flags),
        )?;
        let json =
            json.ok_or_else(|| Error::new("`cargo metadata` failed; its own message is above"))?;
        Ok((serde_json::from_str(&json).context("cannot read cargo's metadata")?, json))
    }

    pub fn members(&self) -> Result<Members> {
        let (metadata, json) = self.metadata(&["--no-deps".into()])?;
        let mut workspace = Workspace::default();
        for raw in metadata.packages {
            let targets =
                raw.targets.into_iter().filter_map(|target| convert_target(&raw.name, target));
            workspace.targets.extend(targets.map(|target| (target.id.clone(), target)));
            let package = Package {
                folder: relative(
                    raw.manifest_path.parent().unwrap_or(Path::new("")),
                    &metadata.workspace_root,
                ),
                features: raw.features,
                direct_dependencies: raw
                    .dependencies
                    .into_iter()
                    .map(|dependency| dependency.name)
                    .collect(),
                reaches: BTreeSet::new(),
            };
            workspace.packages.insert(raw.name, package);
        }
        Ok(Members {
            root: metadata.workspace_root,
            target_folder: metadata.target_directory,
            workspace,
            json,
        })
    }

    /// Fills in [`Package::reaches`] as nextest would: with all features, for this platform, and
    /// through packages that are not members.
    pub fn resolve_reach(&self, workspace: &mut Workspace) -> Result<()> {
        let (metadata, _) =
            self.metadata(&["--all-features".into(), format!("--filter-platform={}", host())])?;
        let members = metadata.member_names();
        let edges: HashMap<&str, &[String]> =
            metadata.nodes().iter().map(|node| (&*node.id, &*node.dependencies)).collect();
        for (&id, &name) in &members {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![id]);
            while let Some(next) = pending.pop() {
                if seen.insert(next) {
                    pending
                        .extend(edges.get(next).into_iter().copied().flatten().map(String::as_str));
                }
            }
            if let Some(package) = workspace.packages.get_mut(name) {
                package.reaches = seen
                    .iter()
                    .filter_map(|id| members.get(id))
                    .map(|name| (*name).to_owned())
                    .collect();
            }
        }
        Ok(())
    }

    /// Each member's features when the workspace is built as a whole. It may name too many, never too few.
    pub fn unified_features(&self, build: &Build) -> Result<HashMap<String, BTreeSet<String>>> {
        let (metadata, _) = self.metadata(&build.feature_flags())?;
        let members = metadata.member_names();
        Ok(metadata
            .nodes()
            .iter()
            .filter_map(|node| Some(((*members.get(&*node.id)?).to_owned(), node.features.clone())))
            .collect())
    }
}

impl Metadata {
    fn member_names(&self) -> HashMap<&str, &str> {
        let members =
            self.packages.iter().filter(|package| self.workspace_members.contains(&package.id));
        members.map(|package| (&*package.id, &*package.name)).collect()
    }

    fn nodes(&self) -> &[Node] {
        self.resolve.as_ref().map_or(&[], |resolve| &resolve.nodes)
    }
}

fn convert_target(package: &str, raw: RawTarget) -> Option<Target> {
    let kind = match raw.kind.first()?.as_str() {
        "custom-build" => return None,
        // Every crate type of a library is a kind of its own here.
        name => Kind::ALL.into_iter().find(|kind| kind.as_str() == name).unwrap_or(Kind::Lib),
    };
    let target = Target::new(package, kind, &raw.name);
    Some(Target {
        tested: raw.test,
        doctested: raw.doctest,
        required_features: raw.required_features,
        source: raw.src_path,
        ..target
    })
}

/// `path` as seen from `root`, with forward slashes. A path outside of it stays whole.
pub fn relative(path: &Path, root: &Path) -> String {
    match path.strip_prefix(root) {
        Ok(inside) => tiers_core::text::join(inside.iter().map(|part| part.to_string_lossy()), "/"),
        Err(_) => path.display().to_string(),
    }
}
