use super::*;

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

/// For a package in `folder` that has no other code than `code`.
fn alone_in<'a>(folder: &'a str, code: &FileReferences) -> Surroundings<'a> {
    Surroundings {
        folder,
        folder_access: code.folder_access(),
    }
}

fn in_a(path: &str) -> RepositoryFile<'_> {
    RepositoryFile {
        path,
        package_folder: if path.starts_with("crates/a/") {
            "crates/a"
        } else {
            ""
        },
    }
}

#[test]
fn a_string_names_a_document_by_file_stem_folder_or_extension() {
    let guide = in_a("crates/a/docs/Getting Started.md");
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
        assert_eq!(
            code.may_name(guide, alone_in("b", &code)).is_some(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_changelog_needs_more_than_a_weak_sign() {
    for (strings, identifiers, readme, changelog) in [
        (&["{}.md"][..], &[][..], true, false),
        (&["CARGO_MANIFEST_DIR"], &["read_dir"], true, false),
        (&["CARGO_PKG_README"], &[], true, false),
        (&["md", "tests/cases"], &["WalkDir"], true, false),
        (&["md", "."], &["WalkDir"], true, true),
        (&["*.md"], &[], true, true),
        (&["../CHANGELOG.md"], &[], false, true),
        (&["CARGO_MANIFEST_DIR"], &[], false, false),
    ] {
        let code = references(strings, identifiers);
        assert_eq!(
            code.may_name(in_a("README.md"), alone_in("", &code))
                .is_some(),
            readme,
            "{strings:?}"
        );
        assert_eq!(
            code.may_name(in_a("CHANGELOG.md"), alone_in("", &code))
                .is_some(),
            changelog,
            "{strings:?}"
        );
    }
    assert!(
        FileReferences::unknown()
            .may_name(in_a("CHANGELOG.md"), Surroundings::default())
            .is_some()
    );
}

#[test]
fn rust_source_is_pointed_at_only_by_a_way_into_its_package() {
    let span = in_a("crates/a/src/span.rs");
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
            code.points_at(span, alone_in("crates/b", &code)),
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
