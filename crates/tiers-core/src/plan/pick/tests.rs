use itertools::Itertools;

use super::*;
use crate::{config::Definitions, fixture, id::TierName, workspace::Workspace};

/// Package `b` depends on `a`, and `c` and `d` stand alone. `b` has a binary.
fn workspace() -> Workspace {
    fixture::workspace(["a", "b", "b::bin/cli", "c", "d"])
}

/// Tier `fast` has no `paths`, and tier `gpu` has those of package `c`.
fn definitions() -> Definitions {
    let mut definitions = fixture::definitions(&[], &[("fast", "all"), ("gpu", "all")]);
    definitions.tiers[1].paths = Some(vec![path_glob("c/**").unwrap()]);
    definitions.settings.docs_only = vec![path_glob("./notes/").unwrap(), path_glob("d").unwrap()];
    definitions
}

/// A file of Rust source that is compiled into `units`, and has no strings or identifiers of note.
fn rust_file(units: &[(&str, TargetGroup)]) -> SourceFile {
    rust_file_with(units, &[], &[])
}

fn rust_file_with(
    units: &[(&str, TargetGroup)],
    strings: &[&str],
    identifiers: &[&str],
) -> SourceFile {
    let mut references = FileReferences::default();
    for text in strings {
        references.add_string(text);
    }
    for name in identifiers {
        references.add_identifier(name);
    }
    SourceFile {
        references: Some(references),
        ..included_file(units)
    }
}

/// A file that `units` include as data.
fn included_file(units: &[(&str, TargetGroup)]) -> SourceFile {
    SourceFile {
        readers: units
            .iter()
            .map(|&(package, group)| CodeUnit::new(package, group))
            .collect(),
        references: None,
    }
}

/// A change to `file` alone, with the source of the whole [`workspace`].
fn change_to(file: ChangedFile) -> ChangeSet {
    use TargetGroup::{BuildScript, Library, Program, Tests};

    let c_build_script = rust_file_with(&[("c", BuildScript)], &[], &["Command"]);
    let c_library = rust_file_with(&[("c", Library)], &["guide/{}.md", "notes", "table"], &[]);
    let d_strings = ["../a/tests/linted.rs", "ci/check.sh"];
    let d_library = rust_file_with(&[("d", Library)], &d_strings, &["Command"]);
    let sources = [
        ("a/src/lib.rs", rust_file(&[("a", Library)])),
        ("a/tests/it.rs", rust_file(&[("a", Tests)])),
        (
            "a/tests/shared.rs",
            rust_file(&[("a", Tests), ("c", Tests)]),
        ),
        ("a/tests/linted.rs", rust_file(&[("a", Tests)])),
        ("a/tests/ui/case.rs", rust_file(&[])),
        ("a/table.csv", included_file(&[("a", Tests)])),
        ("a/Cargo.toml", included_file(&[("a", Tests)])),
        ("b/src/main.rs", rust_file(&[("b", Program)])),
        ("c/build.rs", c_build_script),
        ("c/src/lib.rs", c_library),
        ("d/src/lib.rs", d_library),
    ];

    let mut change = ChangeSet {
        files: vec![file],
        ..ChangeSet::default()
    };
    change.graph.add("b", "a", None);
    for (path, source) in sources {
        change.sources.insert(path.to_owned(), source);
    }
    change
}

fn changed(path: &str) -> ChangedFile {
    ChangedFile {
        path: path.to_owned(),
        ..ChangedFile::default()
    }
}

fn describing_package(package: &str) -> Generated {
    Generated {
        package: Some(package.to_owned()),
        ..Generated::default()
    }
}

fn describing_tier(tier: &str) -> Generated {
    Generated {
        tiers: [TierName::from(tier)].into(),
        ..Generated::default()
    }
}

/// What a change calls for, as names with spaces between them.
struct Selection {
    tiers: String,
    /// `all` if any package may be affected.
    packages: String,
}

fn select(change: ChangeSet) -> Selection {
    let diff = Diff::Known(change);
    let definitions = definitions();
    let workspace = workspace();

    let tiers = pick(&diff, &definitions, &workspace)
        .iter()
        .filter(|pick| pick.picked)
        .map(|pick| &pick.tier)
        .join(" ");
    let packages = match affected_packages(&diff, &definitions, &workspace) {
        Affected::Packages(packages) => packages.iter().join(" "),
        Affected::Everything(_) => "all".to_owned(),
    };
    Selection { tiers, packages }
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
        // `docs-only` overrides a string, but neither what a build reads nor a manifest.
        ("notes/plan.txt", "", ""),
        ("d/src/lib.rs", "fast", "d"),
        ("d/Cargo.toml", "fast gpu", "all"),
    ] {
        let selection = select(change_to(changed(path)));
        assert_eq!(selection.tiers, tiers, "{path}");
        assert_eq!(selection.packages, packages, "{path}");
    }
}

#[test]
fn earlier_builds_and_scripts_add_readers() {
    for (path, packages) in [("a/tests/it.rs", "a c"), ("README.md", "all")] {
        let read_by_c = ChangedFile {
            read_by_earlier_builds: [CodeUnit::new("c", TargetGroup::Library)].into(),
            ..changed(path)
        };
        assert_eq!(select(change_to(read_by_c)).packages, packages, "{path}");
    }

    // `d` names `ci/check.sh` and `a` includes `a/table.csv`. Nothing uses `ci/release.sh`.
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
        assert_eq!(select(change).packages, packages, "{texts:?}");
    }
}

#[test]
fn one_file_may_find_the_workspace_and_another_list_it() {
    for (finder, packages) in [("c/src/root.rs", "a c"), ("d/src/root.rs", "a")] {
        let mut change = change_to(changed("a/tests/it.rs"));
        for (path, identifier) in [(finder, "workspace_root"), ("c/src/walk.rs", "read_dir")] {
            let source = rust_file_with(&[], &[], &[identifier]);
            change.sources.insert(path.to_owned(), source);
        }
        assert_eq!(select(change).packages, packages, "{finder}");
    }
}

#[test]
fn our_own_files_count_for_what_they_describe() {
    for (described, tiers, packages) in [
        (describing_package("a"), "fast", "a"),
        (describing_package("c"), "fast gpu", "c"),
        (describing_tier("gpu"), "fast gpu", ""),
        (Generated::default(), "fast", ""),
    ] {
        let case = format!("{:?} {:?}", described.package, described.tiers);
        let selection = select(change_to(ChangedFile {
            generated: Some(described),
            ..changed("ledger/x.json")
        }));
        assert_eq!(selection.tiers, tiers, "{case}");
        assert_eq!(selection.packages, packages, "{case}");
    }
}
