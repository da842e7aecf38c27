use tiers_core::workspace::TargetKind;

use super::*;
use crate::formats::source::tests::write_crate;

const LIB: &str = r##"
    #![cfg_attr(docsrs, feature(doc_cfg))]
    #[cfg(unix)] #[path = "plain.rs"] mod sys;
    #[cfg(windows)] #[path = "sys/win.rs"] mod sys;
    mod plain;
    mod unparsed;
    mod foreign { other_crate::backend_tests!(Epoll); }
    mod local { macro_rules! make { ($name:ident) => { #[test] fn $name() {} } } make!(kept); }
    #[cfg(unix)] #[macro_use] mod on_unix { macro_rules! per_os { () => { #[test] fn t() {} } } }
    #[cfg(windows)] #[macro_use] mod on_windows { macro_rules! per_os { () => {} } }
    mod chosen { per_os!(); }
    mod indirect { macro_rules! outer { () => { per_os!(); } } outer!(); }
    mod wrapped { proptest! { #[test] fn holds(n in 0..9) {} } }
    mod marked { #[cfg(unix)] tiers_mark::mark_file!(slow); #[test] fn t() {} }
    const OPENS: &str = r#"/*"#;
    #[cfg(unix)] #[tokio::test(flavor = "multi_thread")] pub async fn gated() {}
    const CLOSES: &str = r#"*/"#;
    // #[test] fn commented_out() {}
    #[allow(dead_code)] fn lost_its_attribute() { log::info!("") }
    #[cfg(test)] mod a { #[test] fn r#match() {} }
    mod b {}
    #[cfg(all(test, feature = "db"))] #[test] fn featured() {}
    #[cfg(unix)] #[rstest] #[case([1])] fn cases() {}
    #[rstest] #[case(1)] fn shrunk() {}
    #[test] #[cfg_attr(windows, ignore)] fn sometimes() {}
    #[test] #[cfg_attr(feature = "db", tiers_mark::mark(slow))] #[ignore = "slow"] fn always() {}
"##;

const NO_CFG: CfgConditions = CfgConditions::all(DependsOn::Nothing);
const BUILT_BY_PLATFORM: CfgConditions = CfgConditions {
    built: DependsOn::Platform,
    ..NO_CFG
};
const BUILT_BY_FEATURE: CfgConditions = CfgConditions {
    built: DependsOn::Build,
    ..NO_CFG
};
const IGNORED_BY_PLATFORM: CfgConditions = CfgConditions {
    ignored: DependsOn::Platform,
    ..NO_CFG
};
const MARKED_BY_PLATFORM: CfgConditions = CfgConditions {
    marked: DependsOn::Platform,
    ..NO_CFG
};
const MARKED_BY_FEATURE: CfgConditions = CfgConditions {
    marked: DependsOn::Build,
    ..NO_CFG
};

/// A workspace whose only target is the library `app`, with this crate root.
fn workspace_with_library(crate_root: &Path) -> Workspace {
    let target = Target {
        source: crate_root.display().to_string(),
        ..Target::new("app", TargetKind::Lib, "app")
    };
    let mut workspace = Workspace::default();
    workspace.targets.insert(target.id.clone(), target);
    workspace
}

#[test]
fn hints_tell_a_gated_test_from_a_deleted_one() {
    use InSource::{MaybeGenerated, Nothing, PlainFunction, Test};

    let root = write_crate(&[
        ("lib.rs", LIB),
        ("sys/win.rs", "mod child;"),
        ("sys/child.rs", "#[test] fn t() {}"),
        ("plain.rs", ""),
        ("unparsed.rs", "fn fn"),
        ("orphan.rs", "#[test] fn t() {}"),
    ]);
    let workspace = workspace_with_library(&root.path().join("lib.rs"));
    let sources = WorkspaceSource::new(&workspace);

    let always_built = [
        ("a::r#match", Test(NO_CFG)),
        ("sometimes", Test(IGNORED_BY_PLATFORM)),
        ("always", Test(MARKED_BY_FEATURE)),
        ("marked::t", Test(MARKED_BY_PLATFORM)),
    ];
    for (name, expected) in always_built {
        let id = TestId::new(&"app".into(), name);
        assert_eq!(sources.find(&id), expected, "{name}");
        assert!(sources.is_always_built(&id), "{name}");
    }

    let not_always_built = [
        ("gated", Test(BUILT_BY_PLATFORM)),
        ("sys::child::t", Test(BUILT_BY_PLATFORM)),
        ("featured", Test(BUILT_BY_FEATURE)),
        ("wrapped::holds", Test(CfgConditions::UNKNOWN)),
        ("cases::case_1", MaybeGenerated(BUILT_BY_PLATFORM)),
        ("shrunk::case_2", MaybeGenerated(NO_CFG)),
        ("local::deleted", MaybeGenerated(NO_CFG)),
        ("chosen::t", MaybeGenerated(CfgConditions::UNKNOWN)),
        ("indirect::t", MaybeGenerated(CfgConditions::UNKNOWN)),
        ("foreign::reads", MaybeGenerated(CfgConditions::UNKNOWN)),
        ("unparsed::t", MaybeGenerated(CfgConditions::UNKNOWN)),
        ("lost_its_attribute", PlainFunction),
        ("wrapped::deleted", Nothing),
        ("commented_out", Nothing),
        ("b::r#match", Nothing),
        ("plain::t", Nothing),
        ("orphan::t", Nothing),
    ];
    for (name, expected) in not_always_built {
        let id = TestId::new(&"app".into(), name);
        assert_eq!(sources.find(&id), expected, "{name}");
        assert!(!sources.is_always_built(&id), "{name}");
    }
}
