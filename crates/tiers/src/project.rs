//! A workspace with its definitions and its nextest config: what every command starts from.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use tiers_core::{
    definitions::{Definitions, Tier},
    id::Platform,
    inventory::Inventory,
    ledger::Ledger,
    select::Select,
    text::did_you_mean,
    workspace::Workspace,
};

use crate::{
    cargo::{Cargo, Members},
    definitions::{self, IN_CONFIG, IN_XTASK},
    error::{Error, Result, SourceFile},
    files::{self, WRITTEN_BY_HAND},
    nextest::config::UserConfig,
};

/// The tier and profile name under which a marker expression runs.
pub const EXPRESSION_PROFILE: &str = "tiers-run";

/// Where and how a command was called.
pub struct Invocation {
    pub cargo: Cargo,
    /// What the user types before a command, such as `cargo xtask`.
    pub program: String,
}

pub struct Project {
    pub program: String,
    pub cargo: Cargo,
    pub root: PathBuf,
    pub target_folder: PathBuf,
    pub workspace: Workspace,
    pub metadata_json: String,
    pub source: SourceFile,
    pub definitions: Definitions,
    pub nextest: UserConfig,
}

impl Invocation {
    pub fn project(&self) -> Result<Project> {
        self.open(self.cargo.members()?)
    }

    /// As [`Self::project`], once no other command is writing. Keep the file until all is written.
    pub fn locked_project(&self) -> Result<(Project, File)> {
        let members = self.cargo.members()?;
        let lock = lock(&members)?;
        Ok((self.open(members)?, lock))
    }

    fn open(&self, members: Members) -> Result<Project> {
        let source = find_definitions(&members.root)?.ok_or_else(|| {
            Error::new(format!("this workspace has neither {IN_XTASK} nor {IN_CONFIG}"))
                .help(format!("run `{} init`", self.program))
        })?;
        self.project_from(members, source)
    }

    pub fn project_from(&self, members: Members, source: SourceFile) -> Result<Project> {
        let Members { root, target_folder, mut workspace, json } = members;
        let nextest = UserConfig::read(&root)?;
        let definitions = parse_definitions(&source, &workspace, &nextest)?;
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
    files::lock(&members.target_folder.join("tiers"))
}

pub fn find_definitions(root: &Path) -> Result<Option<SourceFile>> {
    let read = |path| {
        Ok::<_, Error>(
            files::read(&root.join(path), WRITTEN_BY_HAND)?
                .map(|text| SourceFile::new(path, &text)),
        )
    };
    match (read(IN_XTASK)?, read(IN_CONFIG)?) {
        (Some(_), Some(_)) => Err(Error::new(format!("both {IN_XTASK} and {IN_CONFIG} exist"))
            .help("keep one of them".to_owned())),
        (in_xtask, in_config) => Ok(in_xtask.or(in_config)),
    }
}

/// The definitions, checked against the user's own nextest config.
fn parse_definitions(
    source: &SourceFile,
    workspace: &Workspace,
    nextest: &UserConfig,
) -> Result<Definitions> {
    let groups: Vec<&str> = nextest.test_groups().into_iter().map(|(name, _)| name).collect();
    let definitions = definitions::parse(source, workspace, &groups)?;
    let taken = nextest.profile_names();
    let ci_profile = &definitions.settings.ci_profile;
    if let Some((name, span)) =
        ci_profile.as_ref().filter(|(name, _)| !taken.contains(&name.as_str()))
    {
        return Err(source
            .error(span.clone(), format!("your nextest config has no profile `{name}`"))
            .help(did_you_mean(name, taken)));
    }
    for tier in &definitions.tiers {
        if let Some(profile) = tier
            .profiles(ci_profile.is_some())
            .iter()
            .find(|profile| taken.contains(&profile.as_str()))
        {
            let error = source.error(
                tier.span.clone(),
                format!("your nextest config already has a profile `{profile}`"),
            );
            return Err(error.help(format!(
                "add `profile = \"tier-{}\"` to this tier, or remove your own profile",
                tier.name
            )));
        }
    }
    Ok(definitions)
}

impl Project {
    /// Swaps in definitions that are about to be written.
    pub fn redefine(&mut self, text: &str) -> Result<()> {
        self.source = SourceFile::new(&self.source.path, text);
        self.definitions = parse_definitions(&self.source, &self.workspace, &self.nextest)?;
        Ok(())
    }

    /// Where results that outlast a command are kept. Workspaces may share a target folder.
    pub fn state_folder(&self) -> PathBuf {
        let shared = self.target_folder.join("tiers");
        if self.target_folder.starts_with(&self.root) {
            return shared;
        }
        shared.join(format!(
            "{:016x}",
            xxhash_rust::xxh64::xxh64(self.root.as_os_str().as_encoded_bytes(), 0)
        ))
    }

    pub fn scratch_folder(&self) -> PathBuf {
        self.target_folder.join("tiers").join("tmp")
    }

    pub fn inventory(&self, ledger: Ledger, platform: &Platform) -> Inventory<'_> {
        let mut inventory = Inventory::new(&self.definitions, &self.workspace, ledger, platform);
        if let Some(filter) = self.nextest.platform_filter(&["default"], platform) {
            inventory.narrow_by(&filter);
        }
        inventory
    }

    /// The user's profiles whose settings reach one of ours, nearest first.
    pub fn user_profiles(&self, for_twin: bool) -> Vec<&str> {
        let ci = self.definitions.settings.ci_profile.iter().filter(|_| for_twin);
        ci.map(|(name, _)| name.as_str()).chain(["default"]).collect()
    }

    pub fn tier(&self, name: &str) -> Result<&Tier> {
        let known = || self.definitions.tiers.iter().map(|tier| &*tier.name);
        self.definitions.tier(name).ok_or_else(|| {
            Error::new(format!("no tier is called `{name}`")).help(did_you_mean(name, known()))
        })
    }

    /// A marker expression typed on the command line.
    pub fn expression(&self, text: &str) -> Result<Select> {
        let markers = self.definitions.marker_names();
        Select::parse(text, &markers).map_err(|error| {
            let names = markers
                .iter()
                .copied()
                .chain(self.definitions.tiers.iter().map(|tier| &*tier.name));
            match text.chars().all(tiers_core::select::is_name_char) {
                true => Error::new(format!("`{text}` is neither a tier nor a marker"))
                    .help(did_you_mean(text, names)),
                false => SourceFile::new("the command line", text)
                    .error(error.span, error.message)
                    .help(error.help),
            }
        })
    }

    /// The tier of this name, or else one that stands for the expression.
    pub fn tier_or_expression(&self, text: &str) -> Result<Tier> {
        match self.definitions.tier(text) {
            Some(tier) => Ok(tier.clone()),
            None => Ok(self.definitions.tier_for(EXPRESSION_PROFILE, self.expression(text)?)),
        }
    }
}
