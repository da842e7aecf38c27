//! Turns tiers into nextest profiles.
//!
//! A tier gets one profile, and one more for each shard. If `ci-profile` is set, each of those also
//! gets a *CI variant*, which adds the settings of the user's CI profile. So a tier `full` with two
//! shards becomes `full`, `full-ci`, `full-1-of-2`, `full-1-of-2-ci`, `full-2-of-2` and
//! `full-2-of-2-ci`.
//!
//! No profile uses `inherits`. Before nextest 0.9.145, that key does not pass on default filters,
//! overrides or scripts, and from then on it does. A profile that is written out in full means the
//! same on every version.

use super::{
    filterset_writer::{FilterByPlatform, FiltersetWriter},
    junit_report::add_junit_report,
    overrides,
    rendered_profile::RenderedProfile,
    shard_filter::shard_filter,
};
use crate::{
    TestSet,
    config::{
        Tier, ci_variant_of,
        nextest::{DEFAULT_PROFILE, Profile},
    },
    filterset,
    filterset::FilterExpr,
    plan::{
        build_targets,
        priority::Priorities,
        shard::ShardPlan,
        tier_planner::{ShardPlans, TierPlanner},
    },
    util::expr::Expr,
};

pub struct ProfileRenderer<'a> {
    planner: TierPlanner<'a>,
    writer: FiltersetWriter<'a>,
    /// The user's `default` profile.
    default_profile: Profile,
    /// The user's profile that `ci-profile` names.
    ci_profile: Option<Profile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartOrder {
    /// The priorities that the user has set still win.
    CostliestFirst,
    /// This wins over the user's priorities, which would otherwise keep some tests in place.
    Shuffled { seed: u64 },
}

#[derive(Debug, PartialEq, Eq)]
pub struct BlockTooLarge;

/// A whole tier, or one of its shards.
struct TierPart {
    profile_name: String,
    comment: Vec<String>,
    /// Which of the tier's tests it has.
    restriction: FilterExpr,
    members: TestSet,
}

/// What one profile is rendered from.
struct ProfileSpec<'a> {
    tier: &'a Tier,
    name: &'a str,
    filter: FilterByPlatform,
    members: &'a TestSet,
    priorities: &'a Priorities,
    order: StartOrder,
    /// The profile whose settings it gets: the user's CI profile for a CI variant, and the profile
    /// itself for a tier with `from-profile`.
    users_profile: Option<&'a Profile>,
}

impl<'a> ProfileRenderer<'a> {
    pub fn new(planner: TierPlanner<'a>) -> Self {
        let ci_profile = planner.inventory.definitions.settings.ci_profile.as_ref();
        Self {
            planner,
            writer: FiltersetWriter::new(planner.inventory),
            default_profile: planner.nextest.resolved_profile(DEFAULT_PROFILE),
            ci_profile: ci_profile.map(|profile| planner.nextest.resolved_profile(&profile.name)),
        }
    }

    /// The text of our block in `.config/nextest.toml`, with every profile of every tier.
    ///
    /// Each profile repeats the ids that its markers list, so the text can get very long. Rendering
    /// stops as soon as it passes `max_bytes`.
    pub fn block(&self, plans: &ShardPlans, max_bytes: usize) -> Result<String, BlockTooLarge> {
        let mut text = String::new();
        for tier in &self.planner.inventory.definitions.tiers {
            if !tier.is_from_profile {
                self.write_tier(&mut text, tier, plans.get(&tier.name), max_bytes)?;
            }
        }
        Ok(text + "\n")
    }

    /// The profile for one run of ours: the tests of `tier` that match `restriction`. Only
    /// `members` are put in `order`.
    pub fn profile_for_run(
        &self,
        tier: &Tier,
        restriction: &FilterExpr,
        members: &TestSet,
        order: StartOrder,
    ) -> Profile {
        let inventory = self.planner.inventory;
        let priorities = match order {
            StartOrder::CostliestFirst => self.planner.start_order(members),
            StartOrder::Shuffled { seed } => Priorities::shuffled(inventory, members, seed),
        };
        let filter = self
            .writer
            .tier(tier, &inventory.definitions.default_filters);
        let users_profile = tier
            .is_from_profile
            .then(|| self.planner.nextest.resolved_profile(&tier.profile));
        let spec = ProfileSpec {
            tier,
            name: &tier.profile,
            filter: filter.and(restriction),
            members,
            priorities: &priorities,
            order,
            users_profile: users_profile.as_ref(),
        };
        self.render(&spec).without_comments()
    }

    fn write_tier(
        &self,
        text: &mut String,
        tier: &Tier,
        plan: Option<&ShardPlan>,
        max_bytes: usize,
    ) -> Result<(), BlockTooLarge> {
        let inventory = self.planner.inventory;
        let members = inventory.members_on_any_platform(tier);
        let priorities = self.planner.start_order(&members);
        let target_flags = build_targets::flags_for_recipes(inventory, tier);
        let default_filters = &inventory.definitions.default_filters;
        let filter = self.writer.tier(tier, default_filters);

        for part in self.parts(tier, plan, members) {
            // A shard may be empty on some platform, and that is no failure.
            let is_shard = part.profile_name != tier.profile;
            let extra_flag = if is_shard { " --no-tests=pass" } else { "" };
            let usage =
                |profile: &str| format!("  {}{extra_flag}", tier.command(profile, &target_flags));

            let spec = ProfileSpec {
                tier,
                name: &part.profile_name,
                filter: filter.and(&part.restriction),
                members: &part.members,
                priorities: &priorities,
                order: StartOrder::CostliestFirst,
                users_profile: None,
            };
            let mut comment = part.comment;
            comment.push(usage(spec.name));
            *text += &self.render(&spec).to_toml(spec.name, &comment);

            if let Some(ci_profile) = &self.ci_profile {
                let name = ci_variant_of(spec.name);
                let comment = [
                    format!("`{}` with your CI settings.", spec.name),
                    usage(&name),
                ];
                let ci_filter = self.writer.tier(tier, &default_filters.for_ci_variants());
                let ci_spec = ProfileSpec {
                    name: &name,
                    filter: ci_filter.and(&part.restriction),
                    users_profile: Some(ci_profile),
                    ..spec
                };
                *text += &self.render(&ci_spec).to_toml(&name, &comment);
            }
            if text.len() > max_bytes {
                return Err(BlockTooLarge);
            }
        }
        Ok(())
    }

    /// The whole tier, and then each of its shards.
    fn parts(&self, tier: &Tier, plan: Option<&ShardPlan>, members: TestSet) -> Vec<TierPart> {
        let mut comment = vec![format!("Tier `{}`: {}", tier.name, tier.select)];
        if !tier.description.is_empty() {
            comment.push(tier.description.clone());
        }
        let mut parts = vec![TierPart {
            profile_name: tier.profile.clone(),
            comment,
            restriction: Expr::Const(true),
            members: members.clone(),
        }];

        if let Some(plan) = plan {
            let shards = plan.split(self.planner.inventory, &members);
            for (shard, (profile_name, members)) in
                tier.shard_profiles().into_iter().zip(shards).enumerate()
            {
                parts.push(TierPart {
                    profile_name,
                    comment: vec![shard_comment(tier, plan, shard)],
                    restriction: shard_filter(plan, shard, &self.writer),
                    members,
                });
            }
        }
        parts
    }

    fn render(&self, spec: &ProfileSpec<'_>) -> RenderedProfile {
        let inventory = self.planner.inventory;
        let mut base = Profile {
            default_filter: Some(filterset::to_text(&spec.filter.general)),
            settings: spec.tier.nextest.clone(),
            ..Profile::default()
        };
        if let Some(users_profile) = spec.users_profile {
            base.settings.inherit_from(&users_profile.settings);
            base.scripts = users_profile.scripts.clone();
        }
        add_junit_report(
            &mut base.settings,
            spec.name,
            &self.default_profile.settings,
        );

        // For each key, nextest takes the first override that matches. So the order in which they
        // are added here is their order of precedence.
        let mut all = Vec::new();
        let mut ours = overrides::for_markers(inventory.definitions, spec.tier, &self.writer);
        let priorities = overrides::for_priorities(inventory, spec.members, spec.priorities);
        match spec.order {
            StartOrder::Shuffled { .. } => all.extend(priorities),
            StartOrder::CostliestFirst => ours.extend(priorities),
        }
        all.extend(overrides::platform_filters(&spec.filter));
        if let Some(users_profile) = spec.users_profile {
            all.extend(overrides::from_ci_profile(users_profile));
        }
        // Plain nextest runs the user's own profile without our overrides, and so must we.
        if spec.tier.is_from_profile {
            ours.clear();
        }
        all.extend(overrides::repeated_from_default(
            &self.default_profile,
            &ours,
        ));
        all.extend(ours);

        RenderedProfile {
            base,
            overrides: all,
        }
    }
}

fn shard_comment(tier: &Tier, plan: &ShardPlan, shard: usize) -> String {
    let start = shard
        .checked_sub(1)
        .map_or("", |previous| plan.boundaries[previous].as_str());
    let names = match (start, plan.boundaries.get(shard)) {
        (start, Some(end)) if start == end => "no range of test names".to_owned(),
        ("", None) => "all test names".to_owned(),
        ("", Some(end)) => format!("test names before `{end}`"),
        (start, None) => format!("test names from `{start}` on"),
        (start, Some(end)) => format!("test names from `{start}` up to `{end}`"),
    };
    let basis = if plan.measured {
        "slow tests are assigned one by one"
    } else {
        "not measured yet, so split by number of tests"
    };
    let number = shard + 1;
    format!("Shard {number} of tier `{}`: {names}; {basis}.", tier.name)
}
