//! Turns the output of `cargo metadata` into our workspace and dependency graph.

use std::{
    collections::{BTreeSet, HashMap},
    path::PathBuf,
};

use camino::Utf8Path;
use cargo_metadata::{DependencyKind, Edition, Node, PackageId, cargo_platform};
use tiers_core::{
    plan::pick::{CodeUnit, TargetGroup},
    workspace::{Package, Target, TargetKind, Workspace, graph::DependencyGraph},
};
use toml_edit::DocumentMut;

use super::manifest;
use crate::{
    error::{Context, Result},
    sys::{files::relative, paths::Paths},
};

/// The output of `cargo metadata`, with or without `--no-deps`.
#[derive(Clone)]
pub struct Metadata(cargo_metadata::Metadata);

/// The root file of one crate of a local package: a member, a path dependency or a patch.
pub struct CrateRoot {
    /// The package and the group of targets that the crate belongs to.
    pub unit: CodeUnit,
    /// What cargo names its files after: the target, or for a build script the package.
    pub name: String,
    pub path: PathBuf,
    pub package_folder: PathBuf,
}

impl Metadata {
    pub fn parse(json: &str) -> Result<Self> {
        let metadata = serde_json::from_str(json).context("cannot read cargo's metadata")?;
        Ok(Self(metadata))
    }

    pub fn root(&self) -> &Utf8Path {
        &self.0.workspace_root
    }

    pub fn paths(&self) -> Paths {
        let target_folder = &self.0.target_directory;
        // Older versions of cargo have no separate build folder.
        let build_folder = self.0.build_directory.as_ref().unwrap_or(target_folder);
        Paths {
            root: self.root().to_owned(),
            target_folder: target_folder.clone(),
            build_folder: build_folder.clone(),
        }
    }

    pub fn member_names(&self) -> BTreeSet<&str> {
        self.members_by_id().into_values().collect()
    }

    /// The members and their targets. This also reads the root manifest.
    pub fn workspace(&self) -> Result<Workspace> {
        let root_manifest = manifest::read(self.root())?;
        let graph = self.graph();
        let platform_specific_packages = graph.platform_specific_packages();

        let mut workspace = Workspace::default();
        workspace.aborting_profiles = manifest::aborting_profiles(&root_manifest);
        for member in self.members() {
            let name = member.name.to_string();
            for target in &member.targets {
                if let Some(target) = convert_target(&name, target) {
                    workspace.targets.insert(target.id.clone(), target);
                }
            }
            let package = Package {
                folder: relative(folder_of(member), self.root()),
                has_platform_features: platform_specific_packages.contains(name.as_str()),
                features: member.features.clone(),
                dependency_features: dependency_features(member),
                direct_dependencies: member
                    .dependencies
                    .iter()
                    .map(|dependency| dependency.name.clone())
                    .collect(),
            };
            let is_root_package = package.folder.is_empty();
            if is_root_package && uses_resolver_1(&root_manifest, member) {
                workspace.feature_flags_apply_only_to = Some(name.clone());
            }
            workspace.packages.insert(name, package);
        }
        Ok(workspace)
    }

    /// The path dependencies between members, and the resolved ones if cargo has resolved any.
    pub fn graph(&self) -> DependencyGraph {
        let mut graph = self.resolved_graph();
        let member_folders: BTreeSet<&Utf8Path> = self.members().map(folder_of).collect();
        for member in self.members() {
            for dependency in &member.dependencies {
                if let Some(folder) = dependency.path.as_deref()
                    && member_folders.contains(folder)
                {
                    add_dependency(
                        &mut graph,
                        &member.name,
                        &dependency.name,
                        dependency.kind,
                        dependency.target.as_ref(),
                    );
                }
            }
        }
        graph
    }

    /// Only the dependencies that cargo has resolved.
    pub fn resolved_graph(&self) -> DependencyGraph {
        let members = self.members_by_id();
        let mut graph = DependencyGraph::default();
        for node in self.resolved_nodes() {
            let dependent = name_in_graph(&members, &node.id);
            for dependency in &node.deps {
                let package = name_in_graph(&members, &dependency.pkg);
                for declaration in &dependency.dep_kinds {
                    add_dependency(
                        &mut graph,
                        dependent,
                        package,
                        declaration.kind,
                        declaration.target.as_ref(),
                    );
                }
            }
        }
        graph
    }

    /// The root of every target of the members. Of other local packages, only the library and the
    /// build script are included, since cargo builds nothing else of a dependency.
    pub fn crate_roots(&self) -> Vec<CrateRoot> {
        let members = self.members_by_id();
        let mut roots = Vec::new();
        for package in &self.0.packages {
            let is_local = package.source.is_none();
            if !is_local {
                continue;
            }
            let is_member = members.contains_key(&package.id);
            for target in &package.targets {
                let group = target_group(target);
                if !is_member && !group.reaches_dependents() {
                    continue;
                }
                let name = match group {
                    TargetGroup::BuildScript => package.name.to_string(),
                    _ => target.name.clone(),
                };
                roots.push(CrateRoot {
                    unit: CodeUnit::new(name_in_graph(&members, &package.id), group),
                    name,
                    path: target.src_path.clone().into(),
                    package_folder: folder_of(package).into(),
                });
            }
        }
        roots
    }

    /// True if some package has a path dependency that is not among these packages.
    pub fn lacks_a_path_dependency(&self) -> bool {
        let folders: BTreeSet<&Utf8Path> = self.0.packages.iter().map(folder_of).collect();
        self.0
            .packages
            .iter()
            .flat_map(|package| &package.dependencies)
            .filter_map(|dependency| dependency.path.as_deref())
            .any(|path| !folders.contains(path))
    }

    /// The features that cargo has resolved for each member.
    pub fn enabled_features(&self) -> HashMap<String, BTreeSet<String>> {
        let members = self.members_by_id();
        let mut features = HashMap::new();
        for node in self.resolved_nodes() {
            if let Some(&name) = members.get(&node.id) {
                features.insert(
                    name.to_owned(),
                    node.features.iter().map(ToString::to_string).collect(),
                );
            }
        }
        features
    }

    fn members(&self) -> impl Iterator<Item = &cargo_metadata::Package> {
        self.0.workspace_packages().into_iter()
    }

    fn members_by_id(&self) -> HashMap<&PackageId, &str> {
        self.members()
            .map(|member| (&member.id, member.name.as_str()))
            .collect()
    }

    /// There are none with `--no-deps`.
    fn resolved_nodes(&self) -> &[Node] {
        match &self.0.resolve {
            Some(resolve) => &resolve.nodes,
            None => &[],
        }
    }
}

/// See [`Package::dependency_features`].
fn dependency_features(package: &cargo_metadata::Package) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    for dependency in &package.dependencies {
        if dependency.optional || dependency.path.is_none() {
            continue;
        }
        let default = dependency.uses_default_features.then_some("default");
        for feature in dependency
            .features
            .iter()
            .map(String::as_str)
            .chain(default)
        {
            features.insert(format!("{}/{feature}", dependency.name));
        }
    }
    features
}

/// Where the root manifest names no resolver, the edition of the root package decides.
fn uses_resolver_1(root_manifest: &DocumentMut, root_package: &cargo_metadata::Package) -> bool {
    match manifest::resolver(root_manifest) {
        Some(resolver) => resolver == "1",
        None => root_package.edition < Edition::E2021,
    }
}

fn folder_of(package: &cargo_metadata::Package) -> &Utf8Path {
    package
        .manifest_path
        .parent()
        .unwrap_or(&package.manifest_path)
}

/// A member goes by its name in the graph, and any other package by cargo's id for it.
fn name_in_graph<'a>(members: &HashMap<&PackageId, &'a str>, id: &'a PackageId) -> &'a str {
    members.get(id).copied().unwrap_or(&id.repr)
}

fn add_dependency(
    graph: &mut DependencyGraph,
    dependent: &str,
    package: &str,
    kind: DependencyKind,
    platform: Option<&cargo_platform::Platform>,
) {
    let condition = platform.map(ToString::to_string);
    match kind {
        DependencyKind::Development => graph.add_dev(dependent, package, condition.as_deref()),
        _ => graph.add(dependent, package, condition.as_deref()),
    }
}

fn target_group(target: &cargo_metadata::Target) -> TargetGroup {
    match target_kind(target) {
        None => TargetGroup::BuildScript,
        Some(TargetKind::Lib | TargetKind::ProcMacro) => TargetGroup::Library,
        Some(TargetKind::Bin | TargetKind::Example) => TargetGroup::Program,
        Some(TargetKind::Test | TargetKind::Bench) => TargetGroup::Tests,
    }
}

/// `None` for a build script.
fn target_kind(target: &cargo_metadata::Target) -> Option<TargetKind> {
    use cargo_metadata::TargetKind as CargoKind;
    match target.kind.first()? {
        CargoKind::CustomBuild => None,
        CargoKind::ProcMacro => Some(TargetKind::ProcMacro),
        CargoKind::Bin => Some(TargetKind::Bin),
        CargoKind::Test => Some(TargetKind::Test),
        CargoKind::Bench => Some(TargetKind::Bench),
        CargoKind::Example => Some(TargetKind::Example),
        // For cargo, each crate type of a library is a kind of its own.
        _ => Some(TargetKind::Lib),
    }
}

/// `None` for a build script.
fn convert_target(package: &str, target: &cargo_metadata::Target) -> Option<Target> {
    Some(Target {
        tested: target.test,
        doctested: target.doctest,
        is_native_library: target.is_cdylib() || target.is_dylib() || target.is_staticlib(),
        required_features: target.required_features.clone(),
        source: target.src_path.to_string(),
        ..Target::new(package, target_kind(target)?, &target.name)
    })
}
