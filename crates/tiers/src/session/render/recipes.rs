//! A `test-<tier>` recipe for each tier. They call nextest directly, so running one compiles no
//! xtask. They are written as `just --fmt` would leave them.

use std::{collections::BTreeSet, path::Path};

use tiers_core::{
    config::Tier,
    inventory::Inventory,
    plan::{build_targets, doctests, programs},
};

use super::recipe_checks::Refusal;
use crate::{
    error::Result,
    formats::{
        fence::{Fence, Fenced, hash_comment},
        justfile::UsersJustfile,
    },
    session::project::Project,
    sys::{edit::Edit, files},
};

/// The least that just must understand in order to run the recipes.
pub const SAMPLE: &str = "[positional-arguments]\nsample:\n";

pub struct Justfile {
    file: Fenced,
    users: UsersJustfile,
}

impl Justfile {
    pub fn read(project: &Project) -> Result<Option<Self>> {
        let Some(wanted) = &project.definitions.settings.justfile else {
            return Ok(None);
        };
        let path = as_spelled_on_disk(&project.root, wanted)?;
        let file = Fenced::read(&project.root, &path, Fence::HASH)?;
        let users = UsersJustfile::read(&project.root.join(&path), &file.outside().text)?;
        Ok(Some(Self { file, users }))
    }

    /// The names of the recipes that are ours.
    pub fn generated(&self, project: &Project) -> BTreeSet<String> {
        let names = project.definitions.tiers.iter().map(Tier::recipe);
        names
            .filter(|name| !self.users.names.contains(name))
            .collect()
    }

    pub fn edit(&self, inventory: &Inventory<'_>) -> Result<Option<Edit>> {
        let mut body = String::new();
        let mut all_checks = BTreeSet::new();
        for tier in &inventory.definitions.tiers {
            let name = tier.recipe();
            let targets = build_targets::flags_for_recipes(inventory, tier);
            let command = tier.command(&tier.profile, &targets);
            if self.users.names.contains(&name) {
                body += &format!(
                    "\n# You have your own `{name}`. The tier's command is `{command}`.\n"
                );
                continue;
            }
            let doctests = doctests::arguments(inventory.workspace, &tier.build)
                .filter(|_| tier.doctests)
                .map(|arguments| format!("    cargo {}\n", arguments.join(" ")));
            let mut checks = vec![Refusal::Package];
            if !targets.is_empty()
                || !programs::of_build(inventory.workspace, &tier.build).is_empty()
            {
                checks.push(Refusal::Targets);
            }
            if doctests.is_some() {
                checks.push(Refusal::BuildFlags);
            }
            body += &self.recipe(tier, &checks, &command, &doctests.unwrap_or_default());
            all_checks.extend(checks);
        }
        body.extend(all_checks.into_iter().map(Refusal::recipe));
        self.file.edit(&(body + "\n"))
    }

    /// Only a POSIX shell has `"$@"`, which keeps the arguments' quoting. So that we need not know
    /// which shell the user has chosen, the recipe then brings its own wherever it can.
    fn recipe(&self, tier: &Tier, checks: &[Refusal], command: &str, last_line: &str) -> String {
        let comment = match tier.description.trim() {
            "" => hash_comment(&format!("Tier `{}`", tier.name)),
            description => hash_comment(description),
        };
        let mut header = format!("{} *args:", tier.recipe());
        header.extend(
            checks
                .iter()
                .map(|check| format!(" ({} args)", check.name())),
        );
        let posix_body = format!("    {command} \"$@\"\n{last_line}");
        if !self.users.may_set_shell {
            return format!("\n{comment}[positional-arguments]\n{header}\n{posix_body}");
        }
        let unix = format!(
            "\n{comment}[positional-arguments]\n[unix]\n{header}\n    #!/bin/sh -e\n{posix_body}"
        );
        let windows =
            format!("\n{comment}[windows]\n{header}\n    {command} {{{{ args }}}}\n{last_line}");
        unix + &windows
    }
}

/// just takes its file's name in any case, and refuses a folder that has two.
fn as_spelled_on_disk(root: &Path, wanted: &str) -> Result<String> {
    let (folder, name) = wanted.rsplit_once('/').unwrap_or(("", wanted));
    let names = files::names_in(&root.join(folder))?;
    let found = names
        .iter()
        .find(|found| *found == name)
        .or_else(|| names.iter().find(|found| found.eq_ignore_ascii_case(name)));
    Ok(found.map_or(wanted.to_owned(), |found| {
        format!("{}{found}", &wanted[..wanted.len() - name.len()])
    }))
}
