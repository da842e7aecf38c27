use super::*;
use crate::plan::pick::{folder_access::PackageAccess, path_pattern::RepositoryFile};

fn references(strings: &[&str], identifiers: &[&str]) -> FileReferences {
    let mut references = FileReferences::default();
    for text in strings {
        references.add_string(text);
    }
    for name in identifiers {
        references.add_identifier(name);
    }
    references
}

/// A package in `folder` that has no other code than `code`.
fn package_of_only<'a>(code: &FileReferences, folder: &'a str) -> PackageAccess<'a> {
    PackageAccess {
        folder,
        folder_access: code.folder_access(),
    }
}

/// A file in the package at `crates/a`.
fn file_in_a(path: &str) -> RepositoryFile<'_> {
    RepositoryFile {
        path,
        package_folder: "crates/a",
    }
}

/// True if `code`, as all the code of the root package, may read that package's file `path`.
fn may_read_at_root(code: &FileReferences, path: &str) -> bool {
    let file = RepositoryFile {
        path,
        package_folder: "",
    };
    code.why_it_may_read(file, package_of_only(code, ""))
        .is_some()
}

#[test]
fn a_string_names_a_document_by_file_stem_folder_or_extension() {
    let guide = file_in_a("crates/a/docs/Getting Started.md");
    for (text, expected) in [
        ("../docs/Getting Started.md", true),
        ("getting started", true),
        ("Getting {}.md", true),
        ("docs", true),
        ("{root}/docs/{}.md", true),
        ("$CARGO_MANIFEST_DIR/docs", true),
        ("docs\\SUMMARY.md", true),
        ("wc -l docs/*.md > counts", true),
        ("../a/*.md", true),
        ("**/*.md", true),
        ("{}.md", true),
        ("md", true),
        ("../{file}", true),
        ("a", false),
        ("http/a", false),
        ("{days}d", false),
        ("g{n}", false),
        ("../a/src/lib.rs", false),
        ("book/{}.md", false),
        ("README.md", false),
        ("see the docs.", false),
        ("https://example.invalid/docs/", false),
        ("{}", false),
        ("{}/{}.{}", false),
        ("*.rs", false),
    ] {
        let code = references(&[text], &[]);
        let reason = code.why_it_may_read(guide, package_of_only(&code, "b"));
        assert_eq!(reason.is_some(), expected, "{text}");
    }
}

#[test]
fn a_changelog_needs_more_than_a_weak_sign() {
    const README: &str = "README.md";
    const CHANGELOG: &str = "CHANGELOG.md";
    for (code, expected) in [
        (references(&["{}.md"], &[]), vec![README]),
        (
            references(&["CARGO_MANIFEST_DIR"], &["read_dir"]),
            vec![README],
        ),
        (references(&["CARGO_PKG_README"], &[]), vec![README]),
        (
            references(&["md", "tests/cases"], &["WalkDir"]),
            vec![README],
        ),
        (
            references(&["md", "."], &["WalkDir"]),
            vec![README, CHANGELOG],
        ),
        (references(&["*.md"], &[]), vec![README, CHANGELOG]),
        (references(&["../CHANGELOG.md"], &[]), vec![CHANGELOG]),
        (references(&["CARGO_MANIFEST_DIR"], &[]), vec![]),
    ] {
        let mut may_read = vec![README, CHANGELOG];
        may_read.retain(|path| may_read_at_root(&code, path));
        assert_eq!(may_read, expected, "{code:?}");
    }
    assert!(may_read_at_root(&FileReferences::unknown(), CHANGELOG));
}

#[test]
fn rust_source_is_pointed_at_only_by_a_way_into_its_package() {
    let span = file_in_a("crates/a/src/span.rs");
    for (strings, identifiers, expected) in [
        (&["../a/src/span.rs"][..], &[][..], true),
        (&["{}/../a"], &[], true),
        (&["crates/a/src"], &[], true),
        (&["crates/*/src/**/*.rs"], &[], true),
        (&["span.rs"], &[], true),
        (&["../{name}/src/span.rs"], &[], true),
        (&["..", "a", "src/span.rs"], &[], true),
        (&["ls-files", ".."], &[], true),
        (&["rs", "tests/ui"], &["read_dir", "pop"], false),
        (&[".."], &["read_dir"], true),
        (&["CARGO_MANIFEST_DIR"], &["read_dir", "parent"], true),
        (&["CARGO_MANIFEST_DIR"], &["read_dir"], false),
        (&["span", "a", "src", "rs"], &[], false),
        (&["src/span.rs"], &[], false),
        (&["../a/tests"], &[], false),
    ] {
        let code = references(strings, identifiers);
        assert_eq!(
            code.points_at(span, package_of_only(&code, "crates/b")),
            expected,
            "{strings:?}"
        );
    }
}

#[test]
fn a_program_is_started_by_a_command_or_named_by_a_path() {
    let programs = BTreeSet::from(["cli"]);
    assert!(references(&[], &["Command"]).may_start(&programs));
    assert!(references(&["../target/debug/cli.exe"], &[]).may_start(&programs));
    assert!(references(&["target/debug/deps/libcli.so"], &[]).may_start(&programs));
    assert!(!references(&["cli", "debug/other", "/etc/cli"], &["Path"]).may_start(&programs));
}
