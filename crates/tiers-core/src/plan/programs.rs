//! The programs that a whole test build leaves in the target folder, for tests to run or load.
//!
//! cargo builds every example, and the binaries of each package that has integration tests. A build
//! that names its targets does neither, so a test would run whatever an earlier build left there.

use std::collections::BTreeSet;

use crate::workspace::{Build, Target, TargetKind, Workspace};

pub fn of_build<'a>(workspace: &'a Workspace, build: &Build) -> Vec<&'a Target> {
    let integration_tests = workspace.targets.values().filter(|target| {
        matches!(target.kind, TargetKind::Test | TargetKind::Bench) && target.is_in(build)
    });
    let with_binaries: BTreeSet<&str> = integration_tests
        .map(|target| target.package.as_str())
        .collect();
    let is_program = |target: &&Target| match target.kind {
        TargetKind::Bin => with_binaries.contains(target.package.as_str()),
        TargetKind::Example => true,
        _ => target.is_native_library,
    };
    workspace
        .targets
        .values()
        .filter(|target| !build.excludes(&target.package))
        .filter(is_program)
        .collect()
}

/// The arguments of the cargo command that brings those programs up to date; `None` if there are none.
pub fn cargo_arguments(workspace: &Workspace, build: &Build) -> Option<Vec<String>> {
    let programs = of_build(workspace, build);
    if programs.is_empty() {
        return None;
    }
    let build = &Build {
        cargo_profile: Some(build.profile().to_owned()),
        ..build.clone()
    };
    if !can_be_built_apart(workspace, build, &programs) {
        let command = ["test", "--no-run", "--workspace"].map(str::to_owned);
        return Some(command.into_iter().chain(build.cargo_flags()).collect());
    }
    // `--examples` also makes cargo resolve features with the dev-dependencies, as for the tests,
    // so that nothing is built twice.
    let mut targets = BTreeSet::from(["--examples".to_owned()]);
    for program in programs {
        if program.kind.is_library() {
            targets.insert("--lib".to_owned());
        } else if program.kind == TargetKind::Bin && is_safe_to_name(workspace, build, program) {
            targets.insert(format!("--bin={}", program.name));
        } else if program.kind == TargetKind::Bin {
            targets.insert("--bins".to_owned());
        }
    }
    let mut command = vec!["build".to_owned(), "--workspace".to_owned()];
    if workspace.aborting_profiles.contains(build.profile()) {
        command.push(unwinding_flag(build));
    }
    Some(
        command
            .into_iter()
            .chain(build.cargo_flags())
            .chain(targets)
            .collect(),
    )
}

/// Whether `cargo build` makes `programs` just as a whole test build would, and nothing that such a
/// build leaves out.
fn can_be_built_apart(workspace: &Workspace, build: &Build, programs: &[&Target]) -> bool {
    // In a test build, examples unwind whatever the profile says, and other programs do not. One
    // command can do only one of the two.
    if workspace.aborting_profiles.contains(build.profile()) {
        return programs
            .iter()
            .all(|program| program.kind == TargetKind::Example);
    }
    // `--lib` takes every library, and one that is not tested may not compile for this platform.
    let mut libraries = workspace
        .targets
        .values()
        .filter(|target| target.kind.is_library());
    !programs.iter().any(|program| program.kind.is_library())
        || libraries.all(|library| library.tested || build.excludes(&library.package))
}

/// cargo takes no `panic` in its profiles `test` and `bench`, so it goes into their parents.
fn unwinding_flag(build: &Build) -> String {
    let profile = match build.profile() {
        "test" => "dev",
        "bench" => "release",
        other => other,
    };
    format!("--config=profile.{profile}.panic='unwind'")
}

/// cargo fails on a binary that is named and lacks its features, but skips it under `--bins`.
fn is_safe_to_name(workspace: &Workspace, build: &Build, binary: &Target) -> bool {
    workspace
        .targets_named_like(binary, build)
        .all(|target| workspace.has_required_features(target, build))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn arguments(workspace: &Workspace) -> Option<String> {
        cargo_arguments(workspace, &Build::default()).map(|words| words[4..].join(" "))
    }

    #[test]
    fn the_programs_are_those_of_a_whole_build() {
        for (targets, expected) in [
            (&["a", "a::it", "xtask::bin/xtask"][..], None),
            (&["a", "a::example/demo"], Some("--examples")),
            (
                &["a::bin/cli", "a::it", "xtask::bin/xtask"],
                Some("--bin=cli --examples"),
            ),
        ] {
            let workspace = fixture::workspace(targets.iter().copied());
            assert_eq!(arguments(&workspace).as_deref(), expected, "{targets:?}");
        }
    }

    #[test]
    fn loadable_libraries_count_and_gated_binaries_are_not_named() {
        let mut workspace = fixture::workspace(["a", "a::bin/cli", "a::it"]);
        workspace.targets.get_mut("a").unwrap().is_native_library = true;
        workspace
            .targets
            .get_mut("a::bin/cli")
            .unwrap()
            .required_features = vec!["cli".into()];
        assert_eq!(arguments(&workspace).unwrap(), "--bins --examples --lib");
        let excluding = Build {
            exclude: vec!["a".into()],
            ..Build::default()
        };
        assert_eq!(cargo_arguments(&workspace, &excluding), None);
    }

    #[test]
    fn the_whole_is_built_where_cargo_build_would_differ() {
        let is_whole = |workspace: &Workspace| {
            cargo_arguments(workspace, &Build::default()).unwrap()[..2] == ["test", "--no-run"]
        };
        let mut workspace = fixture::workspace(["a", "a::example/demo", "web"]);
        workspace.targets.get_mut("web").unwrap().tested = false;
        assert!(!is_whole(&workspace));
        let mut aborting = workspace.clone();
        aborting.aborting_profiles.insert("test".into());
        let arguments = cargo_arguments(&aborting, &Build::default()).unwrap();
        assert_eq!(
            arguments.join(" "),
            "build --workspace --config=profile.dev.panic='unwind' --profile test --examples"
        );
        aborting
            .targets
            .extend(fixture::workspace(["a::bin/cli", "a::it"]).targets);
        assert!(is_whole(&aborting));
        workspace.targets.get_mut("a").unwrap().is_native_library = true;
        assert!(is_whole(&workspace));
    }
}
