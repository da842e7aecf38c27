//! The doctests that follow a tier with `doctests = true`.

use tiers_core::{
    plan::{doctests, nextest_flags::Role},
    util::text::join,
};

use super::runner::Launch;
use crate::{error::Result, output::CLEAN, sys::progress::progress};

/// Runs them, and gives cargo's exit code.
pub fn run(launch: &Launch<'_>) -> Result<u8> {
    let request = launch.scope.request;
    // cargo, too, leaves them out once targets are named.
    let picks_tests = |role| matches!(role, Role::Name | Role::Targets | Role::NoRun);
    if let Some(flag) = request
        .flags
        .iter()
        .find(|flag| picks_tests(flag.role) && flag.name != "--all-targets")
    {
        progress(
            "Skipping",
            format!("the doctests, because of `{}`", flag.as_written),
        );
        return Ok(CLEAN);
    }
    for arguments in commands(launch)? {
        let exit = launch.finish(&mut launch.nextest.command(&arguments))?;
        if exit != CLEAN {
            return Ok(exit);
        }
    }
    Ok(CLEAN)
}

fn commands(&Launch { project, scope, .. }: &Launch<'_>) -> Result<Vec<Vec<String>>> {
    let build = &scope.request.tier.build;
    let Some(named) = &scope.request.packages else {
        return Ok(Vec::from_iter(doctests::arguments(
            &project.config.workspace,
            build,
        )));
    };
    // Doctests take no filterset. Each package is tested alone, with the features that it has in
    // the whole workspace.
    let features = project.cargo.unified_features(build)?;
    let mut commands = Vec::new();
    for name in doctests::packages(&project.config.workspace, build)
        .into_iter()
        .filter(|name| named.contains(*name))
    {
        let manifest = project
            .paths
            .root
            .join(&project.config.workspace.packages[name].folder)
            .join("Cargo.toml");
        commands.push(vec![
            "test".to_owned(),
            "--doc".to_owned(),
            format!("--manifest-path={}", manifest),
            format!("--package={name}"),
            format!("--profile={}", build.profile()),
            "--no-default-features".to_owned(),
            format!(
                "--features={}",
                join(features.get(name).into_iter().flatten(), ",")
            ),
        ]);
    }
    Ok(commands)
}
