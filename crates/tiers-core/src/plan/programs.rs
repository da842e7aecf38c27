//! Finds the *programs* of a build: the examples, binaries and native libraries that a whole test
//! build leaves in the target folder, for tests to run or load.
//!
//! cargo builds every example, and the binaries of each package that has integration tests. A build
//! that names its targets does neither, so a test would run whatever an earlier build left there.

use std::collections::BTreeSet;

use crate::workspace::{Build, Target, TargetKind, Workspace};

/// The programs that cargo makes for `build` when no targets are named.
pub fn of_build<'a>(workspace: &'a Workspace, build: &Build) -> Vec<&'a Target> {
    let mut with_integration_tests = BTreeSet::new();
    for target in workspace.targets.values() {
        if matches!(target.kind, TargetKind::Test | TargetKind::Bench) && target.is_in(build) {
            with_integration_tests.insert(&target.package);
        }
    }

    let mut programs = Vec::new();
    for target in workspace.targets.values() {
        let is_program = match target.kind {
            TargetKind::Bin => with_integration_tests.contains(&target.package),
            TargetKind::Example => true,
            _ => target.is_native_library,
        };
        if is_program && !build.excludes(&target.package) {
            programs.push(target);
        }
    }
    programs
}

/// The arguments of the cargo command that brings the programs of `build` up to date. Returns
/// `None` if there are no programs.
pub fn cargo_arguments(workspace: &Workspace, build: &Build) -> Option<Vec<String>> {
    let programs = of_build(workspace, build);
    if programs.is_empty() {
        return None;
    }
    // The profile is always named, because `cargo build` would default to `dev` and not `test`.
    let build = &Build {
        cargo_profile: Some(build.profile().to_owned()),
        ..build.clone()
    };

    if !can_be_built_apart(workspace, build, &programs) {
        let mut arguments = Vec::from(["test", "--no-run", "--workspace"].map(str::to_owned));
        arguments.extend(build.cargo_flags());
        return Some(arguments);
    }

    let mut arguments = vec!["build".to_owned(), "--workspace".to_owned()];
    if aborts_on_panic(workspace, build) {
        arguments.push(unwinding_flag(build));
    }
    arguments.extend(build.cargo_flags());
    arguments.extend(target_flags(workspace, build, &programs));
    Some(arguments)
}

/// The flags that make `cargo build` select `programs`.
fn target_flags(workspace: &Workspace, build: &Build, programs: &[&Target]) -> BTreeSet<String> {
    // `--examples` is passed even if there are none. It makes cargo resolve features with the
    // dev-dependencies, as for the tests, so that nothing is built twice.
    let mut flags = BTreeSet::from(["--examples".to_owned()]);
    for program in programs {
        let flag = match program.kind {
            kind if kind.is_library() => "--lib".to_owned(),
            TargetKind::Bin if is_safe_to_name(workspace, build, program) => {
                format!("--bin={}", program.name)
            }
            TargetKind::Bin => "--bins".to_owned(),
            _ => continue,
        };
        flags.insert(flag);
    }
    flags
}

/// True if `cargo build` makes `programs` just as a whole test build would, and makes nothing that
/// such a build leaves out.
fn can_be_built_apart(workspace: &Workspace, build: &Build, programs: &[&Target]) -> bool {
    // In a test build, examples unwind whatever the profile says, and other programs do not. One
    // command can do only one of the two.
    if aborts_on_panic(workspace, build) {
        return programs
            .iter()
            .all(|program| program.kind == TargetKind::Example);
    }

    let needs_lib_flag = programs.iter().any(|program| program.kind.is_library());
    if !needs_lib_flag {
        return true;
    }
    // `--lib` takes every library, and one that is not tested may not compile for this platform.
    workspace
        .targets
        .values()
        .filter(|target| target.kind.is_library() && !build.excludes(&target.package))
        .all(|library| library.tested)
}

fn aborts_on_panic(workspace: &Workspace, build: &Build) -> bool {
    workspace.aborting_profiles.contains(build.profile())
}

/// The flag that makes the profile of `build` unwind on panic. cargo takes no `panic` key in its
/// profiles `test` and `bench`, so for those it is set in the profile that they inherit from.
fn unwinding_flag(build: &Build) -> String {
    let profile = match build.profile() {
        "test" => "dev",
        "bench" => "release",
        other => other,
    };
    format!("--config=profile.{profile}.panic='unwind'")
}

/// True if every binary that `--bin=NAME` selects has its required features. cargo fails on a
/// binary that is named and lacks them, but skips it under `--bins`.
fn is_safe_to_name(workspace: &Workspace, build: &Build, binary: &Target) -> bool {
    workspace
        .targets_named_like(binary, build)
        .all(|target| workspace.has_required_features(target, build))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    const WHOLE_BUILD: &str = "test --no-run --workspace --profile test";

    fn command(workspace: &Workspace) -> Option<String> {
        cargo_arguments(workspace, &Build::default()).map(|words| words.join(" "))
    }

    fn build_of(target_flags: &str) -> String {
        format!("build --workspace --profile test {target_flags}")
    }

    #[test]
    fn the_programs_are_those_of_a_whole_build() {
        let cases: [(&[&str], Option<&str>); 3] = [
            (&["a", "a::it", "xtask::bin/xtask"], None),
            (&["a", "a::example/demo"], Some("--examples")),
            (
                &["a::bin/cli", "a::it", "xtask::bin/xtask"],
                Some("--bin=cli --examples"),
            ),
        ];
        for (targets, flags) in cases {
            let workspace = fixture::workspace(targets.iter().copied());
            assert_eq!(command(&workspace), flags.map(build_of), "{targets:?}");
        }
    }

    #[test]
    fn loadable_libraries_count_and_gated_binaries_are_not_named() {
        let mut workspace = fixture::workspace(["a", "a::bin/cli", "a::it"]);
        workspace.targets.get_mut("a").unwrap().is_native_library = true;
        let binary = workspace.targets.get_mut("a::bin/cli").unwrap();
        binary.required_features = vec!["cli".into()];
        assert_eq!(
            command(&workspace).unwrap(),
            build_of("--bins --examples --lib")
        );

        let excluding = Build {
            exclude: vec!["a".into()],
            ..Build::default()
        };
        assert_eq!(cargo_arguments(&workspace, &excluding), None);
    }

    #[test]
    fn the_whole_is_built_where_cargo_build_would_differ() {
        let mut workspace = fixture::workspace(["a", "a::example/demo", "web"]);
        workspace.targets.get_mut("web").unwrap().tested = false;
        assert_eq!(command(&workspace).unwrap(), build_of("--examples"));

        // Under `panic = "abort"`, examples can be built apart, but not together with a binary.
        let mut aborting = workspace.clone();
        aborting.aborting_profiles.insert("test".into());
        assert_eq!(
            command(&aborting).unwrap(),
            "build --workspace --config=profile.dev.panic='unwind' --profile test --examples"
        );
        let with_binary = fixture::workspace(["a::bin/cli", "a::it"]);
        aborting.targets.extend(with_binary.targets);
        assert_eq!(command(&aborting).unwrap(), WHOLE_BUILD);

        // `--lib` would also build `web`, which is not tested.
        workspace.targets.get_mut("a").unwrap().is_native_library = true;
        assert_eq!(command(&workspace).unwrap(), WHOLE_BUILD);
    }
}
