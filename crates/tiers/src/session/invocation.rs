//! Opens the [`Project`] that a command is about: finds the workspace, and reads its configuration.

use semver::Version;

use super::{config_check, project::Project};
use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    formats::{
        config::Config,
        definitions,
        definitions::{IN_CONFIG, IN_XTASK},
        nextest_config,
    },
    sys::{environment::host_platform, lock::WriteLock, process},
    tools::{
        cargo::{Cargo, CargoLauncher, manifest},
        nextest,
    },
};

/// Where and how a command was called.
pub struct Invocation {
    pub cargo: CargoLauncher,
    /// What the user types before a command, such as `cargo xtask`.
    pub program: String,
    /// If true, nextest is asked for its version while cargo reads the workspace, to save time.
    pub will_use_nextest: bool,
}

impl Invocation {
    /// Opens the project for a command that writes no tracked file.
    pub fn open(&self) -> Result<Project> {
        let (project, _no_lock) = self.open_and_lock_if(false)?;
        Ok(project)
    }

    /// Opens the project. If the command `will_write`, this first waits for the write lock, which
    /// the command must keep until it is done.
    pub fn open_and_lock_if(&self, will_write: bool) -> Result<(Project, Option<WriteLock>)> {
        let (nextest_version, cargo) = process::in_parallel(
            || self.early_nextest_version(),
            || self.cargo.find_workspace(),
        );
        let cargo = cargo?;
        let lock = if will_write {
            Some(WriteLock::acquire(&cargo.paths())?)
        } else {
            None
        };
        let mut project = self.open_workspace(cargo)?;
        project.nextest_version = nextest_version;
        Ok((project, lock))
    }

    /// Opens the project in a workspace that cargo has already found.
    pub fn open_workspace(&self, cargo: Cargo) -> Result<Project> {
        let Some(definitions_file) = definitions::find(cargo.members.root())? else {
            let message = format!("this workspace has neither {IN_XTASK} nor {IN_CONFIG}");
            let help = format!("run `{} init`", self.program);
            return Err(Error::new(ErrorKind::Usage, message).help(help));
        };
        self.open_with_definitions(cargo, definitions_file)
    }

    /// Opens the project with definitions that need not be on disk yet.
    pub fn open_with_definitions(
        &self,
        cargo: Cargo,
        definitions_file: SourceFile,
    ) -> Result<Project> {
        let paths = cargo.paths();
        let nextest_file = nextest_config::read_file(&paths.root)?;
        let config = Config::parse(cargo.members.workspace()?, definitions_file, nextest_file)?;
        let mut project = Project {
            paths,
            config,
            cargo,
            program: self.program.clone(),
            nextest_version: None,
        };
        complete_workspace(&mut project)?;
        config_check::check_keys(&project.cargo, &project.config)?;
        Ok(project)
    }

    /// A failure is not reported here, but when the command needs nextest, if it gets that far.
    fn early_nextest_version(&self) -> Option<Version> {
        if !self.will_use_nextest {
            return None;
        }
        nextest::installed_version(&self.cargo).ok()
    }
}

/// Adds the facts about the workspace that its metadata lacks. Those that are slow to get are added
/// only if the configuration needs them.
fn complete_workspace(project: &mut Project) -> Result<()> {
    let config = &mut project.config;
    manifest::read_target_keys(&project.paths.root, &mut config.workspace)?;

    // This also finds `rdeps(`.
    let nextest_config_uses_deps = config.nextest_file.users_source().text.contains("deps(");
    if config.definitions.needs_dependency_graph() || nextest_config_uses_deps {
        let graph = project.cargo.local_packages(None)?.graph();
        config.workspace.set_graph(graph);
    }

    if config.workspace.needs_resolved_graphs() {
        add_resolved_graphs(project)?;
    }
    Ok(())
}

/// Has cargo resolve the dependencies for this platform and for each recorded one. Every machine
/// asks about all of them, and so records the same markers.
fn add_resolved_graphs(project: &mut Project) -> Result<()> {
    let mut platforms = project.ledger_folder().recorded_platforms();
    platforms.insert(host_platform());

    let graphs = &mut project.config.workspace.resolved_graphs;
    for platform in platforms {
        let graph = project.cargo.resolve(Some(&platform))?.resolved_graph();
        graphs.insert(platform, graph);
    }
    Ok(())
}
