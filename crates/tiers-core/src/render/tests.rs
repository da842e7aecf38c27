//! Tests of the rendered blocks as a whole.

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};

use super::{recipes::UserJustfile, *};
use crate::{
    config::{
        CiProfile, Definitions, PlatformFilter, Sharding,
        nextest::{NextestConfig, PlatformSpec, Profile},
    },
    cost::{Costs, Timings},
    filterset::Filter,
    fixture,
    inventory::Inventory,
    plan::tier_planner::{ShardPlans, TierPlanner},
    util::expr::Expr,
    workspace::Workspace,
};

const TESTS: [&str; 4] = [
    "app db_reads",
    "app db_writes",
    "app parses",
    "app slow_index",
];

/// Makes a property test try the same `cases` on every run, and write no file when one fails.
pub(super) fn seeded_cases(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The inputs of rendering, for a test to adjust.
struct Inputs {
    definitions: Definitions,
    workspace: Workspace,
    nextest: NextestConfig,
    costs: Costs,
}

impl Inputs {
    /// The tiers `fast` and `full`. A profile `ci` in `users_config` becomes the CI profile.
    fn new(users_config: &str) -> Self {
        let markers = [("slow", "test(slow)"), ("db", "test(db)")];
        let mut definitions =
            fixture::definitions(&markers, &[("fast", "not slow"), ("full", "all")]);
        let nextest = NextestConfig::parse(users_config).unwrap();
        if nextest.profiles.contains_key("ci") {
            definitions.settings.ci_profile = Some(CiProfile {
                name: "ci".into(),
                span: fixture::SPAN,
            });
        }
        Self {
            definitions,
            workspace: fixture::workspace(["app"]),
            nextest,
            costs: Costs::default(),
        }
    }

    fn inventory(&self) -> Inventory<'_> {
        fixture::inventory(&self.definitions, &self.workspace, &TESTS)
    }

    fn planner<'a>(&'a self, inventory: &'a Inventory<'a>) -> TierPlanner<'a> {
        TierPlanner {
            inventory,
            nextest: &self.nextest,
            recorded_costs: &self.costs,
        }
    }

    fn block(&self, max_bytes: usize) -> Result<String, BlockTooLarge> {
        let inventory = self.inventory();
        let planner = self.planner(&inventory);
        ProfileRenderer::new(planner).block(&planner.shard_plans(&ShardPlans::new()), max_bytes)
    }

    /// The generated block, read back as a config.
    fn rendered(&self) -> NextestConfig {
        NextestConfig::parse(&self.block(usize::MAX).unwrap()).unwrap()
    }

    /// The names of the tests that `filter` matches.
    fn matching(&self, filter: Option<&str>) -> Vec<String> {
        let inventory = self.inventory();
        let filter = Filter::parse(filter.unwrap()).unwrap();
        let tests = inventory.matching_on(&filter.expr, &inventory.platform);
        tests
            .ones()
            .map(|test| inventory.id(test).name.to_string())
            .collect()
    }
}

/// Each override of `profile` as its filter and its settings.
fn overrides_of(profile: &Profile) -> Vec<String> {
    let mut lines = Vec::new();
    for rule in &profile.overrides {
        let settings =
            crate::config::nextest::toml::value(&rule.settings.as_table().clone().into());
        lines.push(format!(
            "{} {settings}",
            rule.filter.as_deref().unwrap_or("-")
        ));
    }
    lines
}

#[test]
fn each_tier_and_each_shard_gets_a_profile_and_a_ci_variant() {
    let mut inputs = Inputs::new("[profile.ci]");
    inputs.definitions.tiers[1].shards = Some(Sharding {
        shards: 2,
        workers: 1,
    });
    let config = inputs.rendered();

    let cases: [(&str, &[&str]); 4] = [
        ("fast", &["db_reads", "db_writes", "parses"]),
        ("full", &["db_reads", "db_writes", "parses", "slow_index"]),
        ("full-1-of-2", &["db_reads", "db_writes"]),
        ("full-2-of-2", &["parses", "slow_index"]),
    ];
    assert_eq!(config.profiles.len(), 2 * cases.len());
    for (plain_name, tests) in cases {
        for name in [plain_name.to_owned(), format!("{plain_name}-ci")] {
            let profile = &config.profiles[&name];
            assert_eq!(
                inputs.matching(profile.default_filter.as_deref()),
                tests,
                "{name}"
            );
            assert_eq!(profile.settings.junit_report_name(), Some(&*name));
        }
    }
}

#[test]
fn the_users_overrides_come_before_ours_with_only_the_contested_keys() {
    let mut inputs = Inputs::new(
        "profile.default.overrides = [
             { filter = 'test(reads)', retries = 5, success-output = 'final' },
             { filter = 'test(writes)', success-output = 'never' },
         ]
         profile.ci.overrides = [{ filter = 'all()', retries = 9, leak-timeout = '1s' }]",
    );
    inputs.definitions.markers[0].nextest = fixture::nextest_settings("threads-required = 2");
    inputs.definitions.markers[1].nextest = fixture::nextest_settings("retries = 2");
    inputs.costs = fixture::costs(&[("app slow_index", 600)]);
    let config = inputs.rendered();

    assert_eq!(
        overrides_of(&config.profiles["full-ci"]),
        [
            "all() { leak-timeout = \"1s\", retries = 9 }",
            "test(reads) { retries = 5 }",
            "test(slow) { threads-required = 2 }",
            "test(db) { retries = 2 }",
            "test(=slow_index) { priority = 2 }",
        ]
    );
    // `fast` has no slow test, and is no CI variant.
    assert_eq!(
        overrides_of(&config.profiles["fast"]),
        ["test(reads) { retries = 5 }", "test(db) { retries = 2 }"]
    );
}

#[test]
fn costly_tests_start_after_those_that_the_user_starts_first() {
    let mut inputs =
        Inputs::new("profile.default.overrides = [{ filter = 'test(parses)', priority = 1 }]");
    inputs.costs = fixture::costs(&[("app slow_index", 600)]);
    assert_eq!(
        overrides_of(&inputs.rendered().profiles["full"]),
        [
            "test(parses) { priority = 1 }",
            "test(=slow_index) { priority = 0 }",
            "all() { priority = -2 }"
        ]
    );
}

#[test]
fn a_shuffled_run_overrides_the_users_priorities() {
    let inputs =
        Inputs::new("profile.default.overrides = [{ filter = 'test(parses)', priority = 1 }]");
    let inventory = inputs.inventory();
    let tier = &inputs.definitions.tiers[1];
    let profile = ProfileRenderer::new(inputs.planner(&inventory)).profile_for_run(
        tier,
        &Expr::Leaf("test(db)".to_owned()),
        &inventory.members(tier),
        StartOrder::Shuffled { seed: 1 },
    );
    assert_eq!(
        inputs.matching(profile.default_filter.as_deref()),
        ["db_reads", "db_writes"]
    );
    let priorities: Vec<_> = profile
        .overrides
        .iter()
        .map(|rule| rule.settings.priority())
        .collect();
    assert_eq!(priorities, [100, 99, 98, 97].map(Some));
}

#[test]
fn a_platforms_default_filter_narrows_the_tier_and_does_not_replace_it() {
    let mut inputs = Inputs::new(
        "profile.ci.overrides = [{ platform = 'cfg(unix)', default-filter = 'not test(db)' }]",
    );
    let platform = PlatformSpec::Target("cfg(unix)".into());
    let filter = Filter::parse("not test(db)").unwrap();
    inputs.definitions.default_filters.of_ci_profile = vec![PlatformFilter {
        platform: platform.clone(),
        filter,
    }];
    let config = inputs.rendered();

    assert!(config.profiles["fast"].overrides.is_empty());
    let [rule] = &config.profiles["fast-ci"].overrides[..] else {
        panic!("expected one override in {config:?}");
    };
    assert_eq!(rule.platform, Some(platform));
    assert_eq!(inputs.matching(rule.default_filter.as_deref()), ["parses"]);
}

#[test]
fn a_ci_variant_has_the_tiers_settings_over_those_of_the_ci_profile() {
    let mut inputs = Inputs::new(
        "[profile.ci]
         default-filter = 'none()'
         retries = 3
         fail-fast = false
         scripts = [{ filter = 'all()', setup = 'database' }]",
    );
    inputs.definitions.tiers[0].nextest = fixture::nextest_settings("retries = 1");
    let variant = &inputs.rendered().profiles["fast-ci"];

    let settings = variant.settings.filtered(|key| key != "junit");
    assert_eq!(
        settings,
        fixture::nextest_settings("retries = 1\nfail-fast = false")
    );
    assert_eq!(variant.scripts, inputs.nextest.profiles["ci"].scripts);
    assert_eq!(variant.default_filter.as_deref(), Some("not test(slow)"));
}

#[test]
fn reports_go_where_the_user_has_sent_them() {
    let cases = [
        ("", "fast", "target/nextest/fast/junit.xml"),
        (
            "store.dir = 'out'\nprofile.default.junit.path = 'a.xml'",
            "fast",
            "out/fast/a.xml",
        ),
        (
            "profile.ci.junit.path = 'ci.xml'",
            "fast",
            "target/nextest/fast/junit.xml",
        ),
        (
            "profile.ci.junit.path = 'ci.xml'",
            "fast-ci",
            "target/nextest/fast-ci/ci.xml",
        ),
    ];
    for (users_config, profile, expected) in cases {
        let inputs = Inputs::new(users_config);
        let tier = &inputs.definitions.tiers[0];
        let path = junit_report_path(&inputs.definitions, &inputs.nextest, tier, profile);
        assert_eq!(path, Path::new(expected), "{users_config}");
        let rendered = &inputs.rendered().profiles[profile];
        assert!(
            path.ends_with(rendered.settings.junit_path().unwrap()),
            "{users_config}"
        );
    }
    let named_by_user = Inputs::new("profile.default.junit.report-name = 'mine'").rendered();
    assert_eq!(
        named_by_user.profiles["fast"].settings.junit_report_name(),
        None
    );
}

#[test]
fn rendering_stops_at_the_size_limit() {
    let inputs = Inputs::new("");
    let size = inputs.block(usize::MAX).unwrap().len();
    assert!(inputs.block(size).is_ok());
    assert_eq!(inputs.block(size / 2), Err(BlockTooLarge));
}

#[test]
fn a_description_cannot_end_the_block_or_add_a_key() {
    let mut inputs = Inputs::new("");
    inputs.definitions.tiers[0].description = "END tiers".to_owned();
    inputs.definitions.tiers[1].description = "one\nretries = 9".to_owned();
    let block = inputs.block(usize::MAX).unwrap();
    assert!(
        !block
            .lines()
            .any(|line| fence::Fence::HASH.matches_line(line)),
        "{block}"
    );
    assert_eq!(inputs.rendered(), Inputs::new("").rendered());
}

#[test]
fn the_users_own_recipe_is_not_generated_and_the_table_does_not_point_to_it() {
    let inputs = Inputs::new("");
    let justfile = UserJustfile {
        names: ["test-fast".to_owned()].into(),
        may_set_shell: false,
    };

    let recipes = recipes::block(&inputs.inventory(), &justfile);
    assert!(
        !recipes.contains("\ntest-fast ") && recipes.contains("\ntest-full "),
        "{recipes}"
    );
    let table = table::block(&inputs.inventory(), &Timings::default(), Some(&justfile));
    assert!(
        table.contains("| fast | `cargo nextest run --workspace --profile fast` |"),
        "{table}"
    );
    assert!(table.contains("| full | `just test-full` |"), "{table}");
}

#[test]
fn a_recipe_brings_its_own_shell_if_the_user_may_have_chosen_another() {
    let inputs = Inputs::new("");
    for may_set_shell in [false, true] {
        let recipes = recipes::block(
            &inputs.inventory(),
            &UserJustfile {
                may_set_shell,
                ..UserJustfile::default()
            },
        );
        for line in ["#!/bin/sh", "[windows]"] {
            assert_eq!(recipes.contains(line), may_set_shell, "{line} in {recipes}");
        }
    }
}
