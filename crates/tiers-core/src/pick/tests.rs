use super::*;
use crate::{fixture, text::join};

/// Package `b` depends on `a`, and `c` and `d` stand alone. `b` has a binary.
fn workspace() -> Workspace {
    let mut workspace = fixture::workspace(["a", "b", "b::bin/cli", "c", "d"]);
    workspace.packages.get_mut("b").unwrap().direct_dependencies.insert("a".into());
    workspace
}

fn definitions() -> Definitions {
    let mut definitions = fixture::definitions(&[], &[("fast", "all"), ("gpu", "all")]);
    definitions.tiers[1].paths = Some(vec![path_glob("c/**").unwrap()]);
    definitions.settings.docs_only = vec![path_glob("./notes/").unwrap(), path_glob("d").unwrap()];
    definitions
}

fn reader(package: &str, part: Part) -> Reader {
    Reader { package: package.to_owned(), part }
}

fn diff(file: ChangedFile) -> Diff {
    let mut change = Change { files: vec![file], ..Change::default() };
    workspace().add_declared_dependencies(&mut change.graph);
    for (path, readers, strings, identifier) in [
        ("a/src/lib.rs", vec![reader("a", Part::Library)], &[][..], ""),
        ("a/tests/it.rs", vec![reader("a", Part::Tests)], &[], ""),
        ("a/tests/shared.rs", vec![reader("a", Part::Tests), reader("c", Part::Tests)], &[], ""),
        ("a/tests/linted.rs", vec![reader("a", Part::Tests)], &[], ""),
        ("a/tests/ui/case.rs", vec![], &[], ""),
        ("b/src/main.rs", vec![reader("b", Part::Program)], &[], ""),
        ("c/build.rs", vec![reader("c", Part::BuildScript)], &[], "Command"),
        ("c/src/lib.rs", vec![reader("c", Part::Library)], &["guide/{}.md", "notes", "table"], ""),
        (
            "d/src/lib.rs",
            vec![reader("d", Part::Library)],
            &["../a/tests/linted.rs", "ci/check.sh"],
            "Command",
        ),
    ] {
        let mut vocabulary = Vocabulary::default();
        vocabulary.add_identifier(identifier);
        for text in strings {
            vocabulary.add_string(text);
        }
        let source =
            SourceFile { readers: readers.into_iter().collect(), vocabulary: Some(vocabulary) };
        change.sources.insert(path.to_owned(), source);
    }
    for path in ["a/table.csv", "a/Cargo.toml"] {
        let included = SourceFile { readers: [reader("a", Part::Tests)].into(), vocabulary: None };
        change.sources.insert(path.to_owned(), included);
    }
    Diff::Known(change)
}

fn changed(path: &str) -> ChangedFile {
    ChangedFile { path: path.to_owned(), ..ChangedFile::default() }
}

/// The tiers that are picked, and the packages that are run.
fn verdict(file: ChangedFile) -> (String, String) {
    let diff = diff(file);
    let picks = pick(&diff, &definitions(), &workspace());
    let tiers = join(picks.iter().filter(|pick| pick.picked).map(|pick| &pick.tier), " ");
    let workspace = workspace();
    let packages = affected_packages(&diff, &definitions(), &workspace);
    (tiers, packages.map_or("all".to_owned(), |packages| join(packages, " ")))
}

#[test]
fn each_kind_of_file_calls_for_what_can_read_it() {
    for (path, tiers, packages) in [
        // `d` starts programs, and the one of `b` is built from these two.
        ("a/src/lib.rs", "fast", "a b d"),
        ("b/src/main.rs", "fast", "b d"),
        ("a/tests/it.rs", "fast", "a"),
        ("c/src/lib.rs", "fast gpu", "c"),
        ("a/tests/shared.rs", "fast gpu", "a c"),
        ("a/tests/linted.rs", "fast gpu", "a d"),
        ("a/table.csv", "fast gpu", "a c"),
        ("a/tests/ui/case.rs", "fast gpu", "all"),
        ("a/data.txt", "fast gpu", "all"),
        ("a/Cargo.toml", "fast gpu", "all"),
        ("a/tests/case.md", "fast gpu", "all"),
        ("guide/intro.md", "fast gpu", "all"),
        ("CHANGELOG.md", "", ""),
        ("a/LICENSE-MIT", "", ""),
        ("docs/chart.png", "", ""),
        // `docs-only` outweighs a string, but neither compiled source nor a manifest.
        ("notes/plan.txt", "", ""),
        ("d/src/lib.rs", "fast", "d"),
        ("d/Cargo.toml", "fast gpu", "all"),
    ] {
        assert_eq!(verdict(changed(path)), (tiers.to_owned(), packages.to_owned()), "{path}");
    }
}

#[test]
fn earlier_builds_and_scripts_add_readers() {
    let read_by_c = |path| ChangedFile {
        read_by_earlier_builds: [reader("c", Part::Library)].into(),
        ..changed(path)
    };
    assert_eq!(verdict(read_by_c("a/tests/it.rs")).1, "a c");
    assert_eq!(verdict(read_by_c("README.md")).1, "all");
    for (script, packages) in
        [("ci/check.sh", "all"), ("tests/run", "all"), ("ci/release.sh", ""), ("tests/a.toml", "")]
    {
        let file = ChangedFile { mentioned_in: vec![script.to_owned()], ..changed("README.md") };
        assert_eq!(verdict(file).1, packages, "{script}");
    }
}

#[test]
fn our_own_files_count_for_what_they_describe() {
    for (package, tier, tiers, packages) in [
        (Some("a"), None, "fast", "a"),
        (Some("c"), None, "fast gpu", "c"),
        (None, Some("gpu"), "fast gpu", ""),
        (None, None, "fast", ""),
    ] {
        let generated = Generated {
            package: package.map(str::to_owned),
            tiers: tier.map(TierName::from).into_iter().collect(),
        };
        let file = ChangedFile { generated: Some(generated), ..changed("ledger/x.json") };
        assert_eq!(verdict(file), (tiers.to_owned(), packages.to_owned()), "{package:?} {tier:?}");
    }
}
