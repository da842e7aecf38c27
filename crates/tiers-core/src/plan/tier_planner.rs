//! Works out how nextest will run a tier: its start order, its schedule and its shards.

use std::{collections::BTreeMap, time::Duration};

use super::{
    overrides,
    priority::Priorities,
    schedule::{ScheduleModel, SchedulingRules, TestRequirements},
    shard,
    shard::ShardPlan,
};
use crate::{
    TestSet,
    config::{
        Tier,
        nextest::{DEFAULT_PROFILE, NextestConfig, ThreadsRequired},
    },
    cost::Costs,
    id::TierName,
    inventory::Inventory,
};

/// Plans must come out the same on every machine, so they assume the commonest CI runner.
const PLANNING_PLATFORM: &str = "x86_64-unknown-linux-gnu";

/// The limit of a test group that may use every thread. Adding to it must not overflow.
const NO_LIMIT: usize = usize::MAX / 2;

pub type ShardPlans = BTreeMap<TierName, ShardPlan>;

/// Everything that decides how a tier is run.
#[derive(Clone, Copy)]
pub struct TierPlanner<'a> {
    pub inventory: &'a Inventory<'a>,
    /// The user's part of the nextest config.
    pub nextest: &'a NextestConfig,
    /// The costs in the ledger. The committed profiles get their priorities from these.
    pub recorded_costs: &'a Costs,
}

impl TierPlanner<'_> {
    /// Priorities that start the costliest of `members` first, and leave room for every priority
    /// that the user has set in an override or a marker.
    pub fn start_order(&self, members: &TestSet) -> Priorities {
        let definitions = self.inventory.definitions;
        let mut user_priorities = Vec::new();
        for profile in definitions.user_profiles_of_ci_variants() {
            for rule in self.nextest.resolved_profile(profile).overrides {
                user_priorities.extend(rule.settings.priority());
            }
        }
        for marker in &definitions.markers {
            user_priorities.extend(marker.nextest.priority());
        }
        Priorities::costliest_first(
            self.inventory,
            members,
            self.recorded_costs,
            &user_priorities,
        )
    }

    /// A model of how nextest runs `tier`, if each test takes the time that `costs` has for it.
    pub fn schedule<'c>(&self, tier: &Tier, costs: &'c [Duration]) -> ScheduleModel<'c> {
        let priorities = self.start_order(&self.inventory.members_on_any_platform(tier));
        ScheduleModel::new(
            self.inventory,
            costs,
            self.scheduling_rules(tier),
            &priorities,
        )
    }

    /// A plan for each tier that has shards: the recorded one if it still fits the tier, and
    /// otherwise a new one.
    pub fn shard_plans(&self, recorded: &ShardPlans) -> ShardPlans {
        let mut plans = ShardPlans::new();
        for tier in &self.inventory.definitions.tiers {
            let Some(sharding) = tier.shards else {
                continue;
            };
            let plan = match recorded.get(&tier.name) {
                Some(plan) if plan.fits(tier) => plan.clone(),
                _ => {
                    let costs = self.recorded_costs.per_test(self.inventory);
                    shard::plan(self.inventory, tier, sharding, &self.schedule(tier, &costs))
                }
            };
            plans.insert(tier.name.clone(), plan);
        }
        plans
    }

    /// The threads, test group and priority that the config gives each test in `tier`.
    fn scheduling_rules(&self, tier: &Tier) -> SchedulingRules {
        let default_profile = self.nextest.resolved_profile(DEFAULT_PROFILE);
        let threads = tier
            .nextest
            .threads_required()
            .or(default_profile.settings.threads_required());
        let without_overrides = TestRequirements {
            threads: threads.map_or(1, thread_count),
            ..TestRequirements::default()
        };
        let mut tests = vec![without_overrides; self.inventory.len()];

        // Shards are for CI, where the CI variants of the profiles run.
        let user_profiles = match tier.shards {
            Some(_) => self.inventory.definitions.user_profiles_of_ci_variants(),
            None => vec![DEFAULT_PROFILE],
        };
        let platform = PLANNING_PLATFORM.into();
        let rules = overrides::in_order_of_precedence(
            self.inventory,
            self.nextest,
            &user_profiles,
            &platform,
        );
        // The rule that wins is applied last.
        for rule in rules.iter().rev() {
            let threads = rule.settings.threads_required().map(thread_count);
            let group = rule
                .settings
                .test_group()
                .map(|name| self.index_of_group(name));
            let priority = rule.settings.priority();
            for test in rule.tests.ones() {
                let test = &mut tests[test];
                test.threads = threads.unwrap_or(test.threads);
                test.group = group.unwrap_or(test.group);
                test.priority = priority.or(test.priority);
            }
        }

        let groups = self.nextest.test_groups.values();
        let group_limits = groups
            .map(|group| group.max_threads().unwrap_or(NO_LIMIT))
            .collect();
        SchedulingRules {
            tests,
            group_limits,
        }
    }

    /// `None` for `@global`, nextest's name for no group.
    fn index_of_group(&self, name: &str) -> Option<usize> {
        self.nextest
            .test_groups
            .keys()
            .position(|group| group == name)
    }
}

fn thread_count(threads: ThreadsRequired) -> usize {
    match threads {
        ThreadsRequired::Count(count) => count,
        ThreadsRequired::All => usize::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        config::{CiProfile, Sharding},
        fixture,
    };

    const TESTS: [&str; 4] = ["app db_a", "app db_b", "app plain_a", "app plain_b"];
    const TWO_SHARDS: Sharding = Sharding {
        shards: 2,
        workers: 4,
    };

    /// The seconds that four tests of one second take on four threads.
    fn wall_seconds(users_config: &str, marker_settings: &str, shards: Option<Sharding>) -> u64 {
        let mut definitions = fixture::definitions(&[("db", "test(db)")], &[("full", "all")]);
        definitions.markers[0].nextest = fixture::nextest_settings(marker_settings);
        definitions.tiers[0].shards = shards;
        definitions.settings.ci_profile = Some(CiProfile {
            name: "ci".into(),
            span: fixture::SPAN,
        });
        let workspace = fixture::workspace(["app"]);
        let inventory = fixture::inventory(&definitions, &workspace, &TESTS);
        let planner = TierPlanner {
            inventory: &inventory,
            nextest: &NextestConfig::parse(users_config).unwrap(),
            recorded_costs: &Costs::default(),
        };
        let costs = [Duration::from_secs(1); 4];
        planner
            .schedule(&definitions.tiers[0], &costs)
            .wall_time(0..4, 4)
            .as_secs()
    }

    #[test]
    fn groups_and_threads_follow_the_precedence_of_overrides() {
        let serial = "test-groups.serial.max-threads = 1\n";
        let ungrouped =
            format!("{serial}profile.default.overrides = [{{ test-group = '@global' }}]");
        let cases = [
            ("no settings", "", "", 1),
            ("a serial group", serial, "test-group = 'serial'", 2),
            (
                "a group without a limit",
                "test-groups.wide.max-threads = 'num-cpus'",
                "test-group = 'wide'",
                1,
            ),
            (
                "the user takes the tests out of the group",
                &ungrouped,
                "test-group = 'serial'",
                1,
            ),
            (
                "two tests run alone",
                "",
                "threads-required = 'num-cpus'",
                3,
            ),
            (
                "each test takes two threads",
                "profile.default.threads-required = 2",
                "",
                2,
            ),
        ];
        for (case, users_config, marker_settings, seconds) in cases {
            assert_eq!(
                wall_seconds(users_config, marker_settings, None),
                seconds,
                "{case}"
            );
        }
    }

    #[test]
    fn only_a_tier_with_shards_is_planned_with_the_ci_profile() {
        let config = "profile.ci.overrides = [{ threads-required = 4 }]";
        assert_eq!(wall_seconds(config, "", None), 1);
        assert_eq!(wall_seconds(config, "", Some(TWO_SHARDS)), 4);
    }

    #[test]
    fn a_recorded_shard_plan_is_kept_for_as_long_as_it_fits() {
        let mut definitions = fixture::definitions(&[], &[("full", "all"), ("unsharded", "all")]);
        definitions.tiers[0].shards = Some(TWO_SHARDS);
        let workspace = fixture::workspace(["app"]);
        let inventory = fixture::inventory(&definitions, &workspace, &TESTS);
        let planner = TierPlanner {
            inventory: &inventory,
            nextest: &NextestConfig::default(),
            recorded_costs: &Costs::default(),
        };
        let new = planner.shard_plans(&ShardPlans::new());
        assert_eq!(new.len(), 1);

        let mut recorded = new.clone();
        recorded.get_mut("full").unwrap().boundaries = vec!["z".into()];
        assert_eq!(planner.shard_plans(&recorded), recorded);
        recorded.get_mut("full").unwrap().sharding.workers = 1;
        assert_eq!(planner.shard_plans(&recorded), new);
    }
}
