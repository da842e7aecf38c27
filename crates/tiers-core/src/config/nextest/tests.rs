use std::time::Duration;

use serde_json::json;

use super::*;
use crate::{config::nextest::toml::config_text, fixture::nextest_settings};

fn parse(text: &str) -> NextestConfig {
    NextestConfig::parse(text).unwrap()
}

const EVERY_KIND_OF_KEY: &str = r#"
nextest-version = "0.9.100"
experimental = ["setup-scripts", "wrapper-scripts"]
store.dir = "reports"
test-groups = { serial = { max-threads = 1 }, wide = { max-threads = "num-cpus" } }

[scripts.setup.second]
command = "b"
[scripts.setup.first]
command = "a"

[scripts.wrapper.text]
command = "sudo -E"
target-runner = "within-wrapper"
[scripts.wrapper.table]
command = { command-line = ["run", "a b"], relative-to = "target", env = { A = "1" } }

[profile.default]
default-filter = "not test(manual)"
some-future-setting = { nested = [1, 2.5] }
overrides = [
    { filter = "test(a)", platform = "cfg(unix)", retries = 2 },
    { platform = { host = "cfg(unix)", target = "cfg(windows)" }, default-filter = "none()" },
]
scripts = [
    { filter = "all()", setup = "first" },
    { platform = "cfg(unix)", list-wrapper = "text", run-wrapper = "table" },
]

[profile.ci]
inherits = "default"
"#;

#[test]
fn a_config_is_written_again_with_every_key() {
    let written = config_text(&parse(EVERY_KIND_OF_KEY));
    let as_table = |text| toml_edit::de::from_str::<Table>(text).unwrap();
    assert_eq!(as_table(&written), as_table(EVERY_KIND_OF_KEY));
}

#[test]
fn setup_scripts_keep_their_order_in_either_syntax() {
    for text in [
        EVERY_KIND_OF_KEY,
        "script.second.command = 'b'\nscript.first.command = 'a'",
    ] {
        let written = config_text(&parse(text));
        let scripts = parse(&written).setup_scripts;
        let names: Vec<&str> = scripts.iter().map(|script| script.name.as_str()).collect();
        assert_eq!(names, ["second", "first"], "{written}");
    }
}

#[test]
fn a_value_of_the_wrong_type_is_left_for_nextest_to_report() {
    let config = parse("[profile.default.overrides]\nretries = 2");
    assert!(config_text(&config).contains("overrides = { retries = 2 }"));
    assert_eq!(config.resolved_profile("default"), Profile::default());
}

#[test]
fn a_profile_inherits_from_its_ancestors_but_not_from_default() {
    let config = parse(
        "[profile.default]
         leak-timeout = '1s'
         [profile.base]
         inherits = 'default'
         retries = { count = 1, backoff = 'fixed' }
         fail-fast = false
         junit = { path = 'base.xml', report-name = 'base' }
         overrides = [{ filter = 'test(base)' }]
         [profile.ci]
         inherits = 'base'
         retries = { count = 3 }
         junit = { path = 'ci.xml' }
         overrides = [{ filter = 'test(ci)' }]",
    );
    let ci = config.resolved_profile("ci");
    let expected = json!({
        "retries": { "count": 3 },
        "fail-fast": false,
        "junit": { "path": "ci.xml", "report-name": "base" },
    });
    assert_eq!(Some(ci.settings.as_table()), expected.as_object());
    let filters: Vec<_> = ci
        .overrides
        .iter()
        .map(|rule| rule.filter.as_deref())
        .collect();
    assert_eq!(filters, [Some("test(ci)"), Some("test(base)")]);
}

#[test]
fn a_cycle_of_profiles_ends() {
    let config =
        parse("profile.a = { inherits = 'b', overrides = [{}] }\nprofile.b.inherits = 'a'");
    assert_eq!(config.resolved_profile("a").overrides.len(), 1);
}

#[test]
fn a_listing_gets_the_list_wrappers_and_nothing_else() {
    let config = parse(EVERY_KIND_OF_KEY);
    let expected = NextestConfig {
        wrapper_scripts: config.wrapper_scripts.clone(),
        ..parse(
            "experimental = ['wrapper-scripts']
             profile.default.scripts = [{ platform = 'cfg(unix)', list-wrapper = 'text' }]",
        )
    };
    assert_eq!(config.list_wrappers_only(), expected);
    assert_eq!(
        parse("profile.default.retries = 1").list_wrappers_only(),
        NextestConfig::default()
    );
}

#[test]
fn wrapper_scripts_are_enabled_in_the_syntax_that_the_user_chose() {
    let cases = [
        ("", "experimental = ['wrapper-scripts']"),
        (
            "experimental = ['a']",
            "experimental = ['a', 'wrapper-scripts']",
        ),
        (
            "experimental = ['wrapper-scripts']",
            "experimental = ['wrapper-scripts']",
        ),
        (
            "experimental.a = true",
            "experimental = { a = true, wrapper-scripts = true }",
        ),
    ];
    for (before, after) in cases {
        let mut config = parse(before);
        config.enable_wrapper_scripts();
        assert_eq!(config, parse(after), "from `{before}`");
    }
}

#[test]
fn only_a_timeout_that_counts_as_a_pass_is_a_passing_timeout() {
    let cases = [
        (
            "{ period = '2s', terminate-after = 3, on-timeout = 'pass' }",
            Some(6),
        ),
        ("{ period = '2s', terminate-after = 3 }", None),
        ("'2s'", None),
    ];
    for (value, seconds) in cases {
        let settings = nextest_settings(&format!("slow-timeout = {value}"));
        assert_eq!(
            settings.passing_timeout(),
            seconds.map(Duration::from_secs),
            "{value}"
        );
    }
}

#[test]
fn the_declarations_are_the_test_groups_and_the_experimental_features() {
    let declarations = "experimental = ['setup-scripts']\ntest-groups.serial.max-threads = 1\n";
    let config = parse(&format!("{declarations}profile.ci.retries = 2"));
    assert_eq!(config.profile_names(), ["ci"]);
    assert_eq!(config.declarations_only(), parse(declarations));
}
