//! From a call on the command line to the workspace that it is about.

use std::fs::File;

use crate::{
    error::{Error, ErrorKind, Result, SourceFile},
    formats::{
        definitions,
        definitions::{IN_CONFIG, IN_XTASK},
        ledger, nextest_config,
    },
    session::{config_check, project::Project},
    sys::{process, temp},
    tools::{
        cargo,
        cargo::{Cargo, Members, manifest},
        nextest::Version,
    },
};

/// Where and how a command was called.
pub struct Invocation {
    pub cargo: Cargo,
    /// What the user types before a command, such as `cargo xtask`.
    pub program: String,
    /// Whether to ask for nextest's version early, while cargo reads the workspace.
    pub expects_nextest: bool,
}

impl Invocation {
    pub fn project(&self) -> Result<Project> {
        Ok(self.locked_project(false)?.0)
    }

    /// As [`Self::project`]. A command that `writes` first waits for the others that do, and keeps
    /// the file until it is done.
    pub fn locked_project(&self, writes: bool) -> Result<(Project, Option<File>)> {
        let version = || {
            self.expects_nextest
                .then(|| Version::installed(&self.cargo).ok())
        };
        let (version, members) = process::together(version, || self.cargo.members());
        let members = members?;
        let lock = writes.then(|| lock(&members)).transpose()?;
        Ok((
            Project {
                nextest_version: version.flatten(),
                ..self.open(members)?
            },
            lock,
        ))
    }

    pub fn open(&self, members: Members) -> Result<Project> {
        let source = definitions::find(&members.root)?.ok_or_else(|| {
            Error::new(
                ErrorKind::Usage,
                format!("this workspace has neither {IN_XTASK} nor {IN_CONFIG}"),
            )
            .help(format!("run `{} init`", self.program))
        })?;
        self.project_from(members, source)
    }

    pub fn project_from(&self, members: Members, source: SourceFile) -> Result<Project> {
        let Members {
            root,
            target_folder,
            build_folder,
            mut workspace,
            json,
        } = members;
        let nextest_file = nextest_config::read_file(&root)?;
        let nextest = nextest_config::parse(&nextest_file)?;
        let definitions = definitions::parse(&source, &workspace, &nextest_file, &nextest)?;
        let cargo = Cargo {
            folder: root.clone(),
            ..self.cargo.clone()
        };
        if definitions
            .builds()
            .iter()
            .any(|(_, build)| build.all_targets)
        {
            manifest::read_bench_keys(&root, &mut workspace)?;
        }
        if definitions.needs_dependency_graph() || nextest_file.outside().text.contains("deps(") {
            let graph = cargo.local_packages(&json, &workspace, None)?.graph();
            workspace.set_graph(graph);
        }
        let mut project = Project {
            program: self.program.clone(),
            cargo,
            root,
            target_folder,
            build_folder,
            workspace,
            metadata_json: json,
            source,
            definitions,
            nextest,
            nextest_file,
            nextest_version: None,
        };
        if project.workspace.needs_resolved_graphs() {
            // Each machine asks about the same platforms, and so records the same markers.
            let mut platforms = ledger::recorded_platforms(&project);
            platforms.insert(cargo::host());
            for platform in platforms {
                let graph = project.cargo.resolve(Some(&platform))?.resolved_graph();
                project.workspace.resolved_graphs.insert(platform, graph);
            }
        }
        config_check::check_keys(&project)?;
        Ok(project)
    }
}

pub fn lock(members: &Members) -> Result<File> {
    temp::lock(&temp::folder(&members.target_folder))
}
