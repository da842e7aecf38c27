//! What `cargo metadata` prints. Only the fields that we use are read.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use tiers_core::{
    plan::pick::{CodeUnit, TargetGroup},
    workspace::{Package, Target, TargetKind, Workspace, graph::DependencyGraph},
};

use super::manifest;
use crate::{
    error::{Context, Result},
    sys::files::relative,
};

/// What `cargo metadata --no-deps` says.
pub struct Members {
    pub root: PathBuf,
    pub target_folder: PathBuf,
    /// Where cargo keeps intermediate files: the target folder, unless `build.build-dir` is set.
    pub build_folder: PathBuf,
    pub workspace: Workspace,
    pub json: String,
}

#[derive(Deserialize)]
pub struct Metadata {
    packages: Vec<RawPackage>,
    workspace_members: BTreeSet<String>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
    /// Older versions of cargo have none.
    build_directory: Option<PathBuf>,
    resolve: Option<Resolve>,
}

#[derive(Deserialize)]
struct RawPackage {
    id: String,
    name: String,
    /// `None` for a package on this disk.
    source: Option<String>,
    manifest_path: PathBuf,
    #[serde(default)]
    edition: String,
    features: BTreeMap<String, Vec<String>>,
    dependencies: Vec<Dependency>,
    targets: Vec<RawTarget>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    path: Option<PathBuf>,
    #[serde(flatten)]
    how: DependencyKind,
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
    deps: Vec<NodeDependency>,
    features: BTreeSet<String>,
}

#[derive(Deserialize)]
struct NodeDependency {
    pkg: String,
    dep_kinds: Vec<DependencyKind>,
}

#[derive(Deserialize)]
struct DependencyKind {
    kind: Option<String>,
    target: Option<String>,
}

impl DependencyKind {
    fn add_to(&self, graph: &mut DependencyGraph, dependent: &str, package: &str) {
        match self.kind.as_deref() {
            Some("dev") => graph.add_dev(dependent, package, self.target.as_deref()),
            _ => graph.add(dependent, package, self.target.as_deref()),
        }
    }
}

/// The root file of one crate on this disk.
pub struct CrateRoot {
    pub reader: CodeUnit,
    /// What cargo names its files after: the target, or for a build script the package.
    pub name: String,
    pub path: PathBuf,
    pub package_folder: PathBuf,
}

impl Members {
    pub fn parse(json: String) -> Result<Self> {
        let metadata = Metadata::parse(&json)?;
        let graph = metadata.graph();
        let behind_a_platform = graph.behind_a_platform();
        let Metadata {
            packages,
            workspace_root: root,
            target_directory,
            build_directory,
            ..
        } = metadata;
        let root_manifest = manifest::read(&root)?;
        let mut workspace = Workspace::default();
        workspace.aborting_profiles = manifest::aborting_profiles(&root_manifest);
        for raw in packages {
            let targets = raw
                .targets
                .into_iter()
                .filter_map(|target| convert_target(&raw.name, target));
            workspace
                .targets
                .extend(targets.map(|target| (target.id.clone(), target)));
            let package = Package {
                folder: relative(raw.manifest_path.parent().unwrap_or(Path::new("")), &root),
                has_platform_features: behind_a_platform.contains(raw.name.as_str()),
                features: raw.features,
                direct_dependencies: raw.dependencies.into_iter().map(|own| own.name).collect(),
            };
            if package.folder.is_empty()
                && manifest::uses_first_resolver(&root_manifest, &raw.edition)
            {
                workspace.feature_flags_apply_only_to = Some(raw.name.clone());
            }
            workspace.packages.insert(raw.name, package);
        }
        let build_folder = build_directory.unwrap_or_else(|| target_directory.clone());
        Ok(Self {
            root,
            target_folder: target_directory,
            build_folder,
            workspace,
            json,
        })
    }
}

impl Metadata {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).context("cannot read cargo's metadata")
    }

    /// The path dependencies between members, and whatever else the resolve has, if there is one.
    pub fn graph(&self) -> DependencyGraph {
        let mut graph = self.resolved_graph();
        let member_folders: BTreeSet<&Path> = self
            .members()
            .filter_map(|member| member.manifest_path.parent())
            .collect();
        for member in self.members() {
            for dependency in &member.dependencies {
                if dependency
                    .path
                    .as_deref()
                    .is_some_and(|path| member_folders.contains(path))
                {
                    dependency
                        .how
                        .add_to(&mut graph, &member.name, &dependency.name);
                }
            }
        }
        graph
    }

    pub fn resolved_graph(&self) -> DependencyGraph {
        let members = self.member_names();
        let key = |id: &str| members.get(id).copied().unwrap_or(id).to_owned();
        let mut graph = DependencyGraph::default();
        for node in self.nodes() {
            for dependency in &node.deps {
                for how in &dependency.dep_kinds {
                    how.add_to(&mut graph, &key(&node.id), &key(&dependency.pkg));
                }
            }
        }
        graph
    }

    /// Every target of the members, and what is built of the other packages on this disk.
    pub fn crate_roots(&self) -> Vec<CrateRoot> {
        let mut roots = Vec::new();
        for package in self
            .packages
            .iter()
            .filter(|package| package.source.is_none())
        {
            let is_member = self.workspace_members.contains(&package.id);
            for target in &package.targets {
                let part = match target.kind.first().map(String::as_str) {
                    Some("custom-build") => TargetGroup::BuildScript,
                    Some("bin" | "example") => TargetGroup::Program,
                    Some("test" | "bench") => TargetGroup::Tests,
                    _ => TargetGroup::Library,
                };
                if is_member || part.reaches_dependents() {
                    let key = if is_member {
                        &package.name
                    } else {
                        &package.id
                    };
                    roots.push(CrateRoot {
                        reader: CodeUnit::new(key, part),
                        name: if part == TargetGroup::BuildScript {
                            &package.name
                        } else {
                            &target.name
                        }
                        .clone(),
                        path: PathBuf::from(&target.src_path),
                        package_folder: package.manifest_path.with_file_name(""),
                    });
                }
            }
        }
        roots
    }

    /// Whether some package has a path dependency that is not among these packages.
    pub fn lacks_a_path_dependency(&self) -> bool {
        let folders: BTreeSet<&Path> = self
            .packages
            .iter()
            .filter_map(|package| package.manifest_path.parent())
            .collect();
        let dependencies = self
            .packages
            .iter()
            .flat_map(|package| &package.dependencies);
        dependencies
            .filter_map(|dependency| dependency.path.as_deref())
            .any(|path| !folders.contains(path))
    }

    /// The features that are on, for each member.
    pub fn features(&self) -> HashMap<String, BTreeSet<String>> {
        let members = self.member_names();
        let of = |node: &Node| Some(((*members.get(&*node.id)?).to_owned(), node.features.clone()));
        self.nodes().iter().filter_map(of).collect()
    }

    fn members(&self) -> impl Iterator<Item = &RawPackage> {
        self.packages
            .iter()
            .filter(|package| self.workspace_members.contains(&package.id))
    }

    fn member_names(&self) -> HashMap<&str, &str> {
        self.members()
            .map(|package| (&*package.id, &*package.name))
            .collect()
    }

    fn nodes(&self) -> &[Node] {
        self.resolve.as_ref().map_or(&[], |resolve| &resolve.nodes)
    }
}

fn convert_target(package: &str, raw: RawTarget) -> Option<Target> {
    let kind = match raw.kind.first()?.as_str() {
        "custom-build" => return None,
        // Every crate type of a library is a kind of its own here.
        name => TargetKind::ALL
            .into_iter()
            .find(|kind| kind.as_str() == name)
            .unwrap_or(TargetKind::Lib),
    };
    let target = Target::new(package, kind, &raw.name);
    Some(Target {
        tested: raw.test,
        doctested: raw.doctest,
        is_native_library: raw
            .kind
            .iter()
            .any(|kind| ["cdylib", "dylib", "staticlib"].contains(&kind.as_str())),
        required_features: raw.required_features,
        source: raw.src_path,
        ..target
    })
}
