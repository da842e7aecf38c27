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

#[test]
fn hints_tell_a_gated_test_from_a_deleted_one() {
    use DependsOn::{Build, Platform};
    use InSource::{MaybeGenerated, Nothing, PlainFunction, Test};

    let root = write_crate(&[
        ("lib.rs", LIB),
        ("sys/win.rs", "mod child;"),
        ("sys/child.rs", "#[test] fn t() {}"),
        ("plain.rs", ""),
        ("unparsed.rs", "fn fn"),
        ("orphan.rs", "#[test] fn t() {}"),
    ]);
    let source = root.path().join("lib.rs").display().to_string();
    let target = Target {
        source,
        ..Target::new("app", TargetKind::Lib, "app")
    };
    let mut workspace = Workspace::default();
    workspace.targets = [(target.id.clone(), target)].into();
    let sources = Sources::new(&workspace);
    let none = CfgConditions::default();
    for (name, expected, is_always_built) in [
        ("a::r#match", Test(none), true),
        (
            "sometimes",
            Test(CfgConditions {
                ignored: Platform,
                ..none
            }),
            true,
        ),
        (
            "always",
            Test(CfgConditions {
                marked: Build,
                ..none
            }),
            true,
        ),
        (
            "marked::t",
            Test(CfgConditions {
                marked: Platform,
                ..none
            }),
            true,
        ),
        (
            "gated",
            Test(CfgConditions {
                built: Platform,
                ..none
            }),
            false,
        ),
        (
            "sys::child::t",
            Test(CfgConditions {
                built: Platform,
                ..none
            }),
            false,
        ),
        (
            "featured",
            Test(CfgConditions {
                built: Build,
                ..none
            }),
            false,
        ),
        ("wrapped::holds", Test(CfgConditions::UNKNOWN), false),
        (
            "cases::case_1",
            MaybeGenerated(CfgConditions {
                built: Platform,
                ..none
            }),
            false,
        ),
        ("shrunk::case_2", MaybeGenerated(none), false),
        ("local::deleted", MaybeGenerated(none), false),
        (
            "foreign::reads",
            MaybeGenerated(CfgConditions::UNKNOWN),
            false,
        ),
        ("unparsed::t", MaybeGenerated(CfgConditions::UNKNOWN), false),
        ("lost_its_attribute", PlainFunction, false),
        ("wrapped::deleted", Nothing, false),
        ("commented_out", Nothing, false),
        ("b::r#match", Nothing, false),
        ("plain::t", Nothing, false),
        ("orphan::t", Nothing, false),
    ] {
        let id = TestId::new(&"app".into(), name);
        assert_eq!(sources.find(&id), expected, "{name}");
        assert_eq!(sources.is_always_built(&id), is_always_built, "{name}");
    }
}
