//! Which per-test nextest settings apply to which test, in the order that the profiles give them.

use serde_json::Value;
use tiers_core::{
    TestSet,
    config::{NextestTable, Tier},
    cost::Costs,
    filterset::Filter,
    id::Platform,
    inventory::Inventory,
    plan::{
        priority::Priorities,
        schedule::{SchedulingRules, TestRequirements},
    },
};

use crate::{formats::nextest_config::applies_on, session::project::Project};

/// Plans must come out the same on every machine, so they assume the commonest CI runner.
const PLANNING_PLATFORM: &str = "x86_64-unknown-linux-gnu";

pub struct Rule {
    /// Whose it is, in words.
    pub owner: String,
    pub tests: TestSet,
    pub settings: NextestTable,
}

/// The first rule that matches a test and has a key decides that key. The user's overrides, from
/// `profiles`, come first; then the markers, in the order of their definitions.
pub fn rules(
    project: &Project,
    inventory: &Inventory<'_>,
    profiles: &[&str],
    platform: &Platform,
) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (profile, mut settings) in profiles.iter().flat_map(|name| {
        project
            .nextest
            .profile(name)
            .overrides
            .into_iter()
            .map(move |rule| (name, rule))
    }) {
        let text = settings
            .get("filter")
            .and_then(Value::as_str)
            .unwrap_or("all()")
            .replace("default()", "all()");
        if let (Ok(filter), true) = (Filter::parse(&text), applies_on(&settings, platform)) {
            settings
                .retain(|key, _| !["filter", "platform", "default-filter"].contains(&key.as_str()));
            rules.push(Rule {
                owner: format!("your override on profile `{profile}`"),
                tests: inventory.matching_on(&filter.expr, platform),
                settings,
            });
        }
    }
    let markers = project
        .definitions
        .markers
        .iter()
        .filter(|marker| !marker.nextest.is_empty());
    rules.extend(markers.map(|marker| Rule {
        owner: format!("marker `{}`", marker.name),
        tests: inventory.tests_with_marker(&marker.name),
        settings: marker.nextest.clone(),
    }));
    rules
}

/// The scheduling demands of every test when run in `tier`; in its CI twin, if it has shards.
pub fn demands(project: &Project, inventory: &Inventory<'_>, tier: &Tier) -> SchedulingRules {
    let groups = project.nextest.test_groups();
    let threads = |value: &Value| {
        value
            .as_u64()
            .map_or(usize::MAX, |threads| threads as usize)
    };
    let default = project.nextest.profile("default").settings;
    let usual = [&tier.nextest, &default]
        .into_iter()
        .find_map(|settings| settings.get("threads-required"))
        .map_or(1, threads);
    let mut tests = vec![
        TestRequirements {
            threads: usual,
            ..TestRequirements::default()
        };
        inventory.len()
    ];
    for rule in rules(
        project,
        inventory,
        &project.user_profiles(tier.shards.is_some()),
        &PLANNING_PLATFORM.into(),
    )
    .iter()
    .rev()
    {
        let group = rule
            .settings
            .get("test-group")
            .map(|wanted| groups.iter().position(|(name, _)| wanted == name));
        let (needs, priority) = (
            rule.settings.get("threads-required").map(threads),
            priority_of(&rule.settings),
        );
        for test in rule.tests.ones() {
            let earlier = tests[test];
            tests[test] = TestRequirements {
                threads: needs.unwrap_or(earlier.threads),
                group: group.unwrap_or(earlier.group),
                priority: priority.or(earlier.priority),
            };
        }
    }
    SchedulingRules {
        tests,
        group_limits: groups
            .iter()
            .map(|(_, limit)| limit.unwrap_or(usize::MAX / 2))
            .collect(),
    }
}

fn priority_of(settings: &NextestTable) -> Option<i8> {
    settings.get("priority")?.as_i64()?.try_into().ok()
}

/// Our start order for `members`, fitted around every priority that the user has set.
pub fn priorities(
    project: &Project,
    inventory: &Inventory<'_>,
    members: &TestSet,
    recorded: &Costs,
) -> Priorities {
    let overrides = project
        .user_profiles(true)
        .into_iter()
        .flat_map(|name| project.nextest.profile(name).overrides);
    let markers = project
        .definitions
        .markers
        .iter()
        .filter_map(|marker| priority_of(&marker.nextest));
    let own: Vec<i8> = overrides
        .filter_map(|rule| priority_of(&rule))
        .chain(markers)
        .collect();
    Priorities::costliest_first(inventory, members, recorded, &own)
}
