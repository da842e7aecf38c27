//! Runs what a tier holds beside nextest's tests: the unlisted harnesses and the doctests.

use std::collections::BTreeSet;

use itertools::Itertools;
use tiers_core::{
    plan::{
        doctests, harnesses,
        nextest_flags::{Flag, Role},
        request::RunRequest,
    },
    workspace::Build,
};

use super::runner::Runner;
use crate::{
    error::Result, formats::config::Config, output::CLEAN, session::project::Project,
    sys::progress::progress,
};

/// Runs them, and returns cargo's exit code. It stops at the first command that fails.
pub fn run(runner: &Runner<'_>) -> Result<u8> {
    let request = runner.scope.request;
    let mut commands = harness_commands(&runner.project.config, request);
    let with_doctests = doctests::packages(&runner.project.config.workspace, &request.tier.build);
    let has_doctests = request.tier.doctests
        && with_doctests
            .iter()
            .any(|name| request.includes_package(name));
    if commands.is_empty() && !has_doctests {
        return Ok(CLEAN);
    }
    if let Some(flag) = request.flags.iter().find(|flag| skips_cargo_test(flag)) {
        progress(
            "Skipping",
            format!(
                "what only `cargo test` can run, because of `{}`",
                flag.as_written
            ),
        );
        return Ok(CLEAN);
    }
    // This can take a full `cargo metadata`, so it waits until nothing is skipped.
    if has_doctests {
        commands.extend(doctest_commands(runner.project, request)?);
    }
    for arguments in commands {
        let exit =
            runner.run_to_end(&mut runner.nextest.command(&request.tier.build, &arguments))?;
        if exit != CLEAN {
            return Ok(exit);
        }
    }
    Ok(CLEAN)
}

/// True if `flag` names tests or targets, or asks for no run at all. cargo, too, leaves the
/// doctests out once targets are named.
fn skips_cargo_test(flag: &Flag) -> bool {
    matches!(flag.role, Role::Name | Role::Targets | Role::NoRun) && flag.name != "--all-targets"
}

/// The arguments of the cargo commands that run the unlisted harnesses of `request`.
fn harness_commands(config: &Config, request: &RunRequest) -> Vec<Vec<String>> {
    let settings = &config.definitions.settings;
    let mut unlisted = harnesses::of_tier(&config.workspace, settings, &request.tier);
    unlisted.retain(|target| request.includes_package(&target.package));
    harnesses::commands(&config.workspace, settings, &request.tier.build, &unlisted)
}

/// The arguments of each cargo command that it takes to run the doctests of `request`.
fn doctest_commands(project: &Project, request: &RunRequest) -> Result<Vec<Vec<String>>> {
    let build = &request.tier.build;
    if let Some(named_packages) = &request.packages {
        return commands_for_packages(project, build, named_packages);
    }
    let for_workspace = doctests::arguments(&project.config.workspace, build);
    Ok(Vec::from_iter(for_workspace))
}

/// Doctests take no filterset, so with `--package` each package gets a command of its own. That
/// command names the features that the package has in a build of the whole workspace.
fn commands_for_packages(
    project: &Project,
    build: &Build,
    named_packages: &BTreeSet<String>,
) -> Result<Vec<Vec<String>>> {
    let workspace = &project.config.workspace;
    let features_by_package = project.cargo.unified_features(build)?;
    let mut commands = Vec::new();
    for name in doctests::packages(workspace, build) {
        if !named_packages.contains(name) {
            continue;
        }
        let folder = project.paths.root.join(&workspace.packages[name].folder);
        let features = features_by_package
            .get(name)
            .into_iter()
            .flatten()
            .join(",");
        commands.push(vec![
            "test".to_owned(),
            "--doc".to_owned(),
            format!("--manifest-path={}", folder.join("Cargo.toml")),
            format!("--package={name}"),
            format!("--profile={}", build.profile()),
            "--no-default-features".to_owned(),
            format!("--features={features}"),
        ]);
    }
    Ok(commands)
}
