//! From a call on the command line to the workspace that it is about.

use std::fs::File;

use crate::{
    cargo::{Cargo, Members},
    definitions::{self, IN_CONFIG, IN_XTASK},
    error::{Error, Result, SourceFile},
    nextest::config::UserConfig,
    project::Project,
    scratch,
};

/// Where and how a command was called.
pub struct Invocation {
    pub cargo: Cargo,
    /// What the user types before a command, such as `cargo xtask`.
    pub program: String,
}

impl Invocation {
    pub fn project(&self) -> Result<Project> {
        self.open(self.cargo.members()?)
    }

    /// As [`Self::project`]. A command that `writes` first waits for the others that do, and keeps
    /// the file until it is done.
    pub fn locked_project(&self, writes: bool) -> Result<(Project, Option<File>)> {
        let members = self.cargo.members()?;
        let lock = writes.then(|| lock(&members)).transpose()?;
        Ok((self.open(members)?, lock))
    }

    pub fn open(&self, members: Members) -> Result<Project> {
        let source = definitions::find(&members.root)?.ok_or_else(|| {
            Error::new(format!("this workspace has neither {IN_XTASK} nor {IN_CONFIG}"))
                .help(format!("run `{} init`", self.program))
        })?;
        self.project_from(members, source)
    }

    pub fn project_from(&self, members: Members, source: SourceFile) -> Result<Project> {
        let Members { root, target_folder, mut workspace, json } = members;
        let nextest = UserConfig::read(&root)?;
        let definitions = definitions::parse(&source, &workspace, &nextest)?;
        let cargo = Cargo { folder: root.clone(), ..self.cargo.clone() };
        if definitions.needs_dependency_graph() || nextest.file.outside().text.contains("deps(") {
            cargo.resolve_reach(&mut workspace)?;
        }
        Ok(Project {
            program: self.program.clone(),
            cargo,
            root,
            target_folder,
            workspace,
            metadata_json: json,
            source,
            definitions,
            nextest,
        })
    }
}

pub fn lock(members: &Members) -> Result<File> {
    scratch::lock(&members.target_folder.join("tiers"))
}
