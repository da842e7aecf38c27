use super::*;
use crate::{fixture, util::text::join};

/// Package `b` depends on `a`, and `c` and `d` stand alone. `b` has a binary.
fn workspace() -> Workspace {
    fixture::workspace(["a", "b", "b::bin/cli", "c", "d"])
}

fn definitions() -> Definitions {
    let mut definitions = fixture::definitions(&[], &[("fast", "all"), ("gpu", "all")]);
    definitions.tiers[1].paths = Some(vec![path_glob("c/**").unwrap()]);
    definitions.settings.docs_only = vec![path_glob("./notes/").unwrap(), path_glob("d").unwrap()];
    definitions
}

fn change_to(file: ChangedFile) -> ChangeSet {
    let mut change = ChangeSet {
        files: vec![file],
        ..ChangeSet::default()
    };
    change.graph.add("b", "a", None);
    for (path, readers, strings, identifier) in [
        (
            "a/src/lib.rs",
            vec![CodeUnit::new("a", TargetGroup::Library)],
            &[][..],
            "",
        ),
        (
            "a/tests/it.rs",
            vec![CodeUnit::new("a", TargetGroup::Tests)],
            &[],
            "",
        ),
        (
            "a/tests/shared.rs",
            vec![
                CodeUnit::new("a", TargetGroup::Tests),
                CodeUnit::new("c", TargetGroup::Tests),
            ],
            &[],
            "",
        ),
        (
            "a/tests/linted.rs",
            vec![CodeUnit::new("a", TargetGroup::Tests)],
            &[],
            "",
        ),
        ("a/tests/ui/case.rs", vec![], &[], ""),
        (
            "b/src/main.rs",
            vec![CodeUnit::new("b", TargetGroup::Program)],
            &[],
            "",
        ),
        (
            "c/build.rs",
            vec![CodeUnit::new("c", TargetGroup::BuildScript)],
            &[],
            "Command",
        ),
        (
            "c/src/lib.rs",
            vec![CodeUnit::new("c", TargetGroup::Library)],
            &["guide/{}.md", "notes", "table"],
            "",
        ),
        (
            "d/src/lib.rs",
            vec![CodeUnit::new("d", TargetGroup::Library)],
            &["../a/tests/linted.rs", "ci/check.sh"],
            "Command",
        ),
    ] {
        let mut references = FileReferences::default();
        references.add_identifier(identifier);
        for text in strings {
            references.add_string(text);
        }
        let source = SourceFile {
            readers: readers.into_iter().collect(),
            references: Some(references),
        };
        change.sources.insert(path.to_owned(), source);
    }
    for path in ["a/table.csv", "a/Cargo.toml"] {
        let included = SourceFile {
            readers: [CodeUnit::new("a", TargetGroup::Tests)].into(),
            references: None,
        };
        change.sources.insert(path.to_owned(), included);
    }
    change
}

fn changed(path: &str) -> ChangedFile {
    ChangedFile {
        path: path.to_owned(),
        ..ChangedFile::default()
    }
}

/// The tiers that are picked, and the packages that are run.
fn verdict(file: ChangedFile) -> (String, String) {
    verdict_on(change_to(file))
}

fn verdict_on(change: ChangeSet) -> (String, String) {
    let diff = Diff::Known(change);
    let picks = pick(&diff, &definitions(), &workspace());
    let tiers = join(
        picks
            .iter()
            .filter(|pick| pick.picked)
            .map(|pick| &pick.tier),
        " ",
    );
    let workspace = workspace();
    let packages = affected_packages(&diff, &definitions(), &workspace);
    (
        tiers,
        match packages {
            Affected::Packages(packages) => join(packages, " "),
            Affected::Everything(_) => "all".to_owned(),
        },
    )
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
        // `docs-only` outweighs a string, but neither what a build reads nor a manifest.
        ("notes/plan.txt", "", ""),
        ("d/src/lib.rs", "fast", "d"),
        ("d/Cargo.toml", "fast gpu", "all"),
    ] {
        assert_eq!(
            verdict(changed(path)),
            (tiers.to_owned(), packages.to_owned()),
            "{path}"
        );
    }
}

#[test]
fn earlier_builds_and_scripts_add_readers() {
    let read_by_c = |path| ChangedFile {
        read_by_earlier_builds: [CodeUnit::new("c", TargetGroup::Library)].into(),
        ..changed(path)
    };
    assert_eq!(verdict(read_by_c("a/tests/it.rs")).1, "a c");
    assert_eq!(verdict(read_by_c("README.md")).1, "all");
    for (texts, packages) in [
        (&[("ci/check.sh", "cat book/*.md")][..], "all"),
        (&[("tests/run", "wc -l book/intro.md")], "all"),
        (
            &[
                ("ci/check.sh", "sh ci/inner.sh"),
                ("ci/inner.sh", "cd book"),
            ],
            "all",
        ),
        (&[("a/table.csv", "1,book/intro.md")], "all"),
        (&[(".cargo/config.toml", "SPEC = 'book/intro.md'")], "all"),
        (&[("ci/release.sh", "cat book/intro.md")], ""),
        (&[("ci/check.sh", "# see book/intro.md")], ""),
        (&[("a/table.csv", "a book about intros")], ""),
    ] {
        let mut change = change_to(changed("book/intro.md"));
        for (path, text) in texts {
            change.texts.insert(
                (*path).to_owned(),
                FileReferences::of_text(text, is_script(path)),
            );
        }
        assert_eq!(verdict_on(change).1, packages, "{texts:?}");
    }
}

#[test]
fn one_file_may_find_the_workspace_and_another_list_it() {
    for (finder, packages) in [("c/src/root.rs", "a c"), ("d/src/root.rs", "a")] {
        let mut change = change_to(changed("a/tests/it.rs"));
        for (path, identifier) in [(finder, "workspace_root"), ("c/src/walk.rs", "read_dir")] {
            let mut references = FileReferences::default();
            references.add_identifier(identifier);
            let source = SourceFile {
                references: Some(references),
                ..SourceFile::default()
            };
            change.sources.insert(path.to_owned(), source);
        }
        assert_eq!(verdict_on(change).1, packages, "{finder}");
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
        let file = ChangedFile {
            generated: Some(generated),
            ..changed("ledger/x.json")
        };
        assert_eq!(
            verdict(file),
            (tiers.to_owned(), packages.to_owned()),
            "{package:?} {tier:?}"
        );
    }
}
