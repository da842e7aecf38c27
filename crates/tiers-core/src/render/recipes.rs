//! A `test-<tier>` just recipe for each tier.
//!
//! The recipes call nextest directly, so running one compiles no xtask. They are laid out as
//! `just --fmt` would leave them.

use std::collections::BTreeSet;

use super::{fence::hash_comment, recipe_checks::ArgumentCheck};
use crate::{
    config::{Definitions, Tier},
    inventory::Inventory,
    plan::{build_targets, doctests, harnesses, programs},
    workspace::Build,
};

/// A justfile that uses the newest feature that the recipes need, to try the installed just on.
pub const SAMPLE: &str = "[positional-arguments]\nsample:\n";

/// What we need to know about the user's own part of the justfile.
#[derive(Debug, Default)]
pub struct UserJustfile {
    /// Their recipes, aliases and modules, in the file and in those that it imports.
    pub names: BTreeSet<String>,
    /// False only if recipes are certain to run in just's default shell, which is `sh`.
    pub may_set_shell: bool,
}

impl UserJustfile {
    /// False if the user has a recipe of their own with that name.
    pub fn gets_recipe_for(&self, tier: &Tier) -> bool {
        !self.names.contains(&tier.recipe())
    }

    /// The names of the recipes that we generate.
    pub fn generated_recipes(&self, definitions: &Definitions) -> BTreeSet<String> {
        let tiers = definitions
            .tiers
            .iter()
            .filter(|tier| self.gets_recipe_for(tier));
        tiers.map(Tier::recipe).collect()
    }
}

/// The text of our block in the justfile.
pub fn block(inventory: &Inventory<'_>, justfile: &UserJustfile) -> String {
    let mut text = String::new();
    let mut checks_in_use = BTreeSet::new();
    for tier in &inventory.definitions.tiers {
        let recipe = Recipe::new(inventory, tier);
        if justfile.gets_recipe_for(tier) {
            text += &recipe.to_text(justfile.may_set_shell);
            checks_in_use.extend(recipe.checks);
        } else {
            let name = recipe.name;
            let command = recipe.build.shell_command(&recipe.nextest);
            text +=
                &format!("\n# You have your own `{name}`. The tier's command is `{command}`.\n");
        }
    }
    for check in checks_in_use {
        text += &check.recipe();
    }
    text + "\n"
}

struct Recipe {
    name: String,
    description: String,
    checks: Vec<ArgumentCheck>,
    build: Build,
    /// cargo's arguments for the call of nextest, to which the user's arguments are added.
    nextest: Vec<String>,
    /// cargo's arguments for each command that runs what nextest cannot.
    afterwards: Vec<Vec<String>>,
}

impl Recipe {
    fn new(inventory: &Inventory<'_>, tier: &Tier) -> Self {
        let workspace = inventory.workspace;
        let target_flags = build_targets::flags_for_recipes(inventory, tier);
        let mut checks = vec![ArgumentCheck::Package];
        if !target_flags.is_empty() || !programs::of_build(workspace, &tier.build).is_empty() {
            checks.push(ArgumentCheck::Targets);
        }

        let settings = &inventory.definitions.settings;
        let unlisted = harnesses::of_tier(workspace, settings, tier);
        let mut afterwards = harnesses::commands(workspace, settings, &tier.build, &unlisted);
        if tier.doctests {
            afterwards.extend(doctests::arguments(workspace, &tier.build));
        }
        if !afterwards.is_empty() {
            checks.push(ArgumentCheck::BuildFlags);
        }

        let description = match tier.description.trim() {
            "" => format!("Tier `{}`", tier.name),
            description => description.to_owned(),
        };
        Self {
            name: tier.recipe(),
            description,
            checks,
            build: tier.build.clone(),
            nextest: tier.run_arguments(&tier.profile, &target_flags),
            afterwards,
        }
    }

    /// `"$@"` passes the arguments on with their quoting, but only a POSIX shell has it. If the
    /// user may have chosen another shell, the recipe comes in two versions: one for Unix that
    /// names its own shell, and one for Windows that does without.
    fn to_text(&self, may_set_shell: bool) -> String {
        let comment = hash_comment(&self.description);
        let mut header = format!("{} *args:", self.name);
        for check in &self.checks {
            header += &format!(" ({} args)", check.name());
        }
        let posix_body = self.body(&self.build, "\"$@\"");
        if !may_set_shell {
            return format!("\n{comment}[positional-arguments]\n{header}\n{posix_body}");
        }
        let unix = format!(
            "\n{comment}[positional-arguments]\n[unix]\n{header}\n    #!/bin/sh -e\n{posix_body}"
        );
        format!(
            "{unix}\n{comment}[windows]\n{header}{}",
            self.for_any_shell()
        )
    }

    /// What follows the header in a recipe that needs no particular shell. just exports a parameter
    /// that starts with `$`, so a private recipe with such parameters can set the variables.
    fn for_any_shell(&self) -> String {
        let body = self.body(&Build::default(), "{{ args }}");
        if self.build.env.is_empty() {
            return format!("\n{body}");
        }
        let helper = format!("_tiers-{}", self.name);
        let mut parameters = String::new();
        for (name, value) in &self.build.env {
            parameters += &format!(" ${name}='{value}'");
        }
        format!(" ({helper} args)\n\n[windows]\n{helper} args{parameters}:\n{body}")
    }

    /// The recipe's commands, each with the variables of `build` in front.
    fn body(&self, build: &Build, arguments: &str) -> String {
        let mut body = format!("    {} {arguments}\n", build.shell_command(&self.nextest));
        for command in &self.afterwards {
            body += &format!("    {}\n", build.shell_command(command));
        }
        body
    }
}
