use itertools::Itertools;

use super::*;
use crate::{formats::source::tests::write_crate, sys::files::relative};

/// The `paths` as seen from `folder`, with spaces between them.
fn names(paths: &BTreeSet<PathBuf>, folder: &Path) -> String {
    paths.iter().map(|path| relative(path, folder)).join(" ")
}

#[test]
fn every_route_to_a_file_is_followed() {
    let root = write_crate(&[
        (
            "lib.rs",
            r#"
            mod flat;
            #[cfg_attr(windows, path = "win/imp.rs")] mod sys;
            #[path = "moved.rs"] mod shadowed;
            mod inline { mod child; #[path = "other.rs"] mod renamed; }
            cfg_if! { if #[cfg(unix)] { mod gated; } }
            include!("parts/items.rs");
            fn text() { assert_eq!(include_str!("data/a b.txt"), "mod in_a_string;"); }
            fn local() { #[path = "in_body.rs"] mod m; }
            // mod in_a_comment;
            "#,
        ),
        (
            "flat.rs",
            r#"mod nested; #[path = "beside.rs"] mod b; #[path = "lib.rs"] mod cycle;"#,
        ),
        ("flat/nested.rs", ""),
        ("beside.rs", ""),
        ("in_body.rs", ""),
        ("sys/mod.rs", ""),
        ("win/imp.rs", "mod handle;"),
        ("win/handle.rs", ""),
        ("moved.rs", ""),
        ("inline/child.rs", ""),
        ("inline/other.rs", ""),
        ("gated.rs", "fn broken("),
        ("parts/items.rs", "mod part;"),
        ("parts/part.rs", ""),
        ("data/a b.txt", ""),
        ("shadowed.rs", ""),
        ("in_a_string.rs", ""),
        ("in_a_comment.rs", ""),
    ]);
    let folder = root.path().canonicalize().unwrap();
    let files = CrateFiles::of(&SourceIndex::default(), &folder.join("lib.rs"));
    assert_eq!(
        names(&files.source, &folder),
        "beside.rs flat/nested.rs flat.rs gated.rs in_body.rs inline/child.rs inline/other.rs \
         lib.rs \
         moved.rs parts/items.rs parts/part.rs sys/mod.rs win/handle.rs win/imp.rs"
    );
    assert_eq!(
        names(&files.included, &folder),
        "data/a b.txt parts/items.rs"
    );
}
