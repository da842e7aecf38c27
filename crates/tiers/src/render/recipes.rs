//! A `test-<tier>` recipe for each tier. They call nextest directly, so running one compiles no
//! xtask.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use tiers_core::{definitions::Tier, inventory::Inventory, narrow, text::printable};

use crate::{
    edit::Edit,
    error::Result,
    fence::{Fence, Fenced},
    files::{self, WRITTEN_BY_HAND},
    project::Project,
};

pub struct Justfile {
    file: Fenced,
    /// The user's own recipes and aliases, in this file and those that it imports.
    taken: BTreeSet<String>,
    /// The attributes of each form of a recipe, and how it passes its arguments on.
    forms: &'static [(&'static str, &'static str)],
}

/// Only a POSIX shell has `"$@"`, which keeps the arguments' quoting.
fn forms(justfile: &str) -> &'static [(&'static str, &'static str)] {
    let is_foreign = |setting: &str| {
        let mut lines =
            justfile.lines().filter_map(|line| Some(line.strip_prefix("set ")?.trim_start()));
        lines.any(|line| {
            line.starts_with(setting)
                && ["powershell", "pwsh", "cmd", "\"nu", "'nu", "fish"]
                    .iter()
                    .any(|shell| line.contains(shell))
        })
    };
    match (is_foreign("shell"), is_foreign("windows-")) {
        (true, _) => &[("", "{{args}}")],
        (_, true) => &[("[unix]\n[positional-arguments]\n", "\"$@\""), ("[windows]\n", "{{args}}")],
        _ => &[("[positional-arguments]\n", "\"$@\"")],
    }
}

impl Justfile {
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let Some(wanted) = &project.definitions.settings.justfile else { return Ok(None) };
        let path = as_spelled_on_disk(&project.root, wanted)?;
        let file = Fenced::read(&project.root, &path, Fence::HASH)?;
        let (own, mut taken) = (project.root.join(&path), BTreeSet::new());
        collect_names(
            &own,
            &file.outside().text,
            &mut taken,
            &mut own.canonicalize().into_iter().collect(),
        )?;
        Ok(Some(Self { forms: forms(&file.outside().text), file, taken }))
    }

    /// The names of the recipes that are ours.
    pub fn generated(&self, project: &Project) -> BTreeSet<String> {
        project
            .definitions
            .tiers
            .iter()
            .map(Tier::recipe)
            .filter(|name| !self.taken.contains(name))
            .collect()
    }

    pub fn edit(&self, inventory: &Inventory<'_>) -> Option<Edit> {
        let mut body = String::new();
        for tier in &inventory.definitions.tiers {
            let (name, command) = (
                tier.recipe(),
                tier.command(&tier.profile, &narrow::lasting_flags(inventory, tier)),
            );
            if self.taken.contains(&name) {
                body += &format!(
                    "\n# You have your own `{name}`. The tier's command is `{command}`.\n"
                );
                continue;
            }
            let about = if tier.description.is_empty() {
                format!("Tier `{}`", tier.name)
            } else {
                printable(&tier.description).into_owned()
            };
            for (attributes, arguments) in self.forms {
                body +=
                    &format!("\n# {about}\n{attributes}{name} *args:\n    {command} {arguments}\n");
                if tier.doctests
                    && let Some(arguments) =
                        tiers_core::doctests::arguments(inventory.workspace, &tier.build)
                {
                    body += &format!("    cargo {}\n", arguments.join(" "));
                }
            }
        }
        self.file.edit(&(body + "\n"))
    }
}

/// just takes its file's name in any case, and refuses a folder that has two.
fn as_spelled_on_disk(root: &Path, wanted: &str) -> Result<String> {
    let (folder, name) = wanted.rsplit_once('/').unwrap_or(("", wanted));
    let names = files::names_in(&root.join(folder))?;
    let found = names
        .iter()
        .find(|own| *own == name)
        .or_else(|| names.iter().find(|own| own.eq_ignore_ascii_case(name)));
    Ok(found.map_or(wanted.to_owned(), |found| {
        format!("{}{found}", &wanted[..wanted.len() - name.len()])
    }))
}

fn collect_names(
    path: &Path,
    text: &str,
    names: &mut BTreeSet<String>,
    visited: &mut BTreeSet<PathBuf>,
) -> Result<()> {
    for line in text.lines() {
        let import = line.strip_prefix("import").and_then(|rest| {
            rest.trim_start_matches(['?', ' ']).strip_prefix(['\'', '"'])?.split(['\'', '"']).next()
        });
        if let Some(imported) =
            import.and_then(|imported| path.with_file_name(imported).canonicalize().ok())
        {
            if visited.insert(imported.clone()) {
                collect_names(
                    &imported,
                    &files::read(&imported, WRITTEN_BY_HAND)?.unwrap_or_default(),
                    names,
                    visited,
                )?;
            }
            continue;
        }
        let declared =
            line.strip_prefix("alias ").or(line.strip_prefix("mod ")).map(str::trim_start);
        let rest = declared.unwrap_or(line.trim_start_matches('@'));
        let (name, after) = rest.split_at(
            rest.find(|c: char| !tiers_core::select::is_name_char(c)).unwrap_or(rest.len()),
        );
        if declared.is_some() || !after.trim_start().starts_with(":=") {
            names.insert(name.to_owned());
        }
    }
    Ok(())
}
