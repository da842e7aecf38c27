//! Tiers as nextest profiles.
//!
//! Nothing here uses `inherits`: before nextest 0.9.145 it drops filters, overrides and scripts,
//! and from then on it does not. Each profile is spelled out, and means the same on every version.

use std::{
    collections::{BTreeSet, HashMap},
    iter::once,
    path::PathBuf,
};

use serde_json::json;
use tiers_core::{
    TestSet,
    config::{NextestTable, Tier, ci_variant_of},
    cost::Costs,
    filterset,
    filterset::FilterExpr,
    id::{BuildName, MarkerName},
    inventory::Inventory,
    plan::{build_targets, priority::Priorities, shard::ShardPlan},
    render::{FilterByPlatform, FiltersetWriter},
    util::expr::Expr,
};

use super::{
    demands,
    profile::{Override, Profile},
};
use crate::{
    formats::{
        ledger::Plans,
        nextest_config::{UserProfile, fill_in, object},
    },
    session::project::Project,
};

/// The report's name where the user has not set one.
const REPORT: &str = "junit.xml";

/// The tests of one profile, and their start order.
struct Selection<'a> {
    filter: FilterByPlatform,
    members: &'a TestSet,
    priorities: &'a Priorities,
    /// Whether the order is ours even where the user has set priorities.
    imposed: bool,
}

/// A whole tier, or one of its shards.
struct Part {
    name: String,
    heading: Vec<String>,
    /// Which of the tier's tests it has.
    restriction: FilterExpr,
    members: TestSet,
}

pub struct Renderer<'a> {
    project: &'a Project,
    inventory: &'a Inventory<'a>,
    costs: &'a Costs,
    pub filterset_writer: FiltersetWriter<'a>,
    default: UserProfile,
    ci: Option<UserProfile>,
}

impl<'a> Renderer<'a> {
    pub fn new(project: &'a Project, inventory: &'a Inventory<'a>, costs: &'a Costs) -> Self {
        Self {
            project,
            inventory,
            costs,
            filterset_writer: FiltersetWriter::new(inventory),
            default: project.nextest.profile("default"),
            ci: project.ci_profile(),
        }
    }

    fn priorities(&self, members: &TestSet) -> Priorities {
        demands::priorities(self.project, self.inventory, members, self.costs)
    }

    /// What the markers alone take in the committed block. It is known without writing that.
    pub fn least_bytes(&self) -> usize {
        let definitions = &self.project.definitions;
        let bytes = |marker| {
            let spelling = self
                .filterset_writer
                .marker(marker, &BuildName::default_build())
                .general;
            spelling.leaves().iter().map(|leaf| leaf.len()).sum()
        };
        let sizes: HashMap<&MarkerName, usize> = definitions
            .markers
            .iter()
            .map(|marker| (&marker.name, bytes(marker)))
            .collect();
        let of_tier = |tier: &Tier| {
            let once: usize = tier
                .select
                .expr
                .leaves()
                .into_iter()
                .map(|name| sizes[name])
                .sum();
            once * tier.profiles(self.ci.is_some()).len()
        };
        definitions.tiers.iter().map(of_tier).sum()
    }

    /// Every profile of the committed block.
    pub fn all(&self, plans: &Plans) -> Vec<Profile> {
        let tiers = self.project.definitions.tiers.iter();
        tiers
            .flat_map(|tier| self.of_tier(tier, plans.get(&tier.name)))
            .collect()
    }

    /// The tier's own profile and its shards, each followed by its CI twin.
    fn of_tier(&self, tier: &Tier, plan: Option<&ShardPlan>) -> Vec<Profile> {
        let members = self.inventory.members_on_any_platform(tier);
        let priorities = self.priorities(&members);
        let flags = build_targets::flags_for_recipes(self.inventory, tier);
        let filters = &self.project.definitions.default_filters;
        let plain_filter = self.filterset_writer.tier(tier, filters);
        let twin_filter = self
            .ci
            .as_ref()
            .map(|_| self.filterset_writer.tier(tier, &filters.for_ci_variants()));

        let mut profiles = Vec::new();
        for part in self.parts(tier, plan, members) {
            let suffix = if part.name == tier.profile {
                ""
            } else {
                " --no-tests=pass"
            };
            let mut variants = vec![(part.name.clone(), part.heading, &plain_filter, false)];
            if let Some(filter) = &twin_filter {
                let heading = vec![format!("`{}` with your CI settings.", part.name)];
                variants.push((ci_variant_of(&part.name), heading, filter, true));
            }
            for (name, mut comment, filter, is_ci_variant) in variants {
                comment.push(format!("  {}{suffix}", tier.command(&name, &flags)));
                let selection = Selection {
                    filter: filter.and(&part.restriction),
                    members: &part.members,
                    priorities: &priorities,
                    imposed: false,
                };
                profiles.push(Profile {
                    comment,
                    ..self.profile(tier, &name, &selection, is_ci_variant)
                });
            }
        }
        profiles
    }

    /// The whole tier, and then each of its shards.
    fn parts(&self, tier: &Tier, plan: Option<&ShardPlan>, members: TestSet) -> Vec<Part> {
        let description = Some(tier.description.clone()).filter(|text| !text.is_empty());
        let heading = once(format!("Tier `{}`: {}", tier.name, tier.select)).chain(description);
        let mut shards = Vec::new();
        if let Some(plan) = plan {
            let named = tier
                .shard_profiles()
                .into_iter()
                .zip(plan.split(self.inventory, &members));
            for (shard, (name, members)) in named.enumerate() {
                let heading = vec![shard_heading(tier, plan, shard)];
                shards.push(Part {
                    name,
                    heading,
                    restriction: plan.spelling(shard, &self.filterset_writer),
                    members,
                });
            }
        }
        let whole = Part {
            name: tier.profile.clone(),
            heading: heading.collect(),
            restriction: Expr::Const(true),
            members,
        };
        once(whole).chain(shards).collect()
    }

    /// The profile for a run of ours: the tests of `tier` that match `restriction`. The ledger knows
    /// `members` of them.
    pub fn for_run(
        &self,
        tier: &Tier,
        restriction: &FilterExpr,
        members: &TestSet,
        seed: Option<u64>,
    ) -> Profile {
        let priorities = &match seed {
            Some(seed) => Priorities::shuffled(self.inventory, members, seed),
            None => self.priorities(members),
        };
        let filter = self
            .filterset_writer
            .tier(tier, &self.project.definitions.default_filters)
            .and(restriction);
        let selection = Selection {
            filter,
            members,
            priorities,
            imposed: seed.is_some(),
        };
        self.profile(tier, &tier.profile, &selection, false)
    }

    fn profile(
        &self,
        tier: &Tier,
        name: &str,
        selection: &Selection<'_>,
        is_ci_variant: bool,
    ) -> Profile {
        let plain = UserProfile::default();
        let ci = self.ci.as_ref().filter(|_| is_ci_variant).unwrap_or(&plain);
        let mut settings = own_settings(tier, name, ci, &self.default);
        settings.insert(
            "default-filter".into(),
            filterset::to_text(&selection.filter.general).into(),
        );
        Profile {
            name: name.to_owned(),
            comment: Vec::new(),
            settings,
            overrides: self.overrides(tier, selection, ci),
            scripts: ci.scripts.clone(),
        }
    }

    /// For each key the first match wins, so this order is the order of precedence.
    fn overrides(&self, tier: &Tier, selection: &Selection<'_>, ci: &UserProfile) -> Vec<Override> {
        let order = self.start_order(selection);
        let (imposed, order) = if selection.imposed {
            (order, Vec::new())
        } else {
            (Vec::new(), order)
        };
        let ours: Vec<Override> = self
            .marker_overrides(tier)
            .into_iter()
            .chain(order)
            .collect();
        let narrowing = selection
            .filter
            .by_platform
            .iter()
            .map(|(platform, filter)| Override {
                comment: Some("This platform has a default filter or marks of its own.".to_owned()),
                settings: object(
                    json!({ "platform": platform, "default-filter": filterset::to_text(filter) }),
                ),
            });
        let from_ci = ci.overrides.iter().filter_map(|rule| {
            with_keys(rule, |key| key != "default-filter", "From your CI profile.")
        });
        // nextest tries a profile's overrides before those of `default`, so theirs are repeated.
        let our_keys: BTreeSet<&str> = ours
            .iter()
            .flat_map(|rule| rule.settings.keys())
            .map(String::as_str)
            .collect();
        let contested = self.default.overrides.iter().filter_map(|rule| {
            with_keys(
                rule,
                |key| our_keys.contains(key),
                "Yours, repeated so that it wins.",
            )
        });
        let theirs: Vec<Override> = narrowing.chain(from_ci).chain(contested).collect();
        imposed.into_iter().chain(theirs).chain(ours).collect()
    }

    fn marker_overrides(&self, tier: &Tier) -> Vec<Override> {
        let mut overrides = Vec::new();
        for marker in &self.project.definitions.markers {
            if marker.nextest.is_empty() || tier.select.excludes(&marker.name) {
                continue;
            }
            let spellings = self.filterset_writer.marker(marker, &tier.build_name);
            let by_platform = spellings
                .by_platform
                .iter()
                .map(|(platform, filter)| (Some(platform), filter));
            for (platform, filter) in by_platform.chain([(None, &spellings.general)]) {
                let mut settings = marker.nextest.clone();
                settings.insert("filter".into(), filterset::to_text(filter).into());
                settings.extend(platform.map(|platform| ("platform".into(), platform.clone())));
                overrides.push(Override {
                    comment: Some(format!("Marker `{}`.", marker.name)),
                    settings,
                });
            }
        }
        overrides
    }

    fn start_order(&self, selection: &Selection<'_>) -> Vec<Override> {
        let buckets = selection
            .priorities
            .buckets(self.inventory, selection.members);
        let rest = Some((selection.priorities.rest, Expr::Const(true)))
            .filter(|(priority, _)| *priority != 0 && !buckets.is_empty());
        let rules = buckets
            .into_iter()
            .map(|(priority, names)| (priority, filterset::tests_named(names)))
            .chain(rest);
        let rule = |(at, (priority, filter)): (usize, (i8, FilterExpr))| Override {
            comment: (at == 0).then(|| "Costly tests start first.".to_owned()),
            settings: object(
                json!({ "filter": filterset::to_text(&filter), "priority": priority }),
            ),
        };
        rules.enumerate().map(rule).collect()
    }
}

fn shard_heading(tier: &Tier, plan: &ShardPlan, shard: usize) -> String {
    let quoted = |boundary: &String| format!("`{boundary}`");
    let from = plan.boundaries[..shard]
        .last()
        .map_or("the start".to_owned(), quoted);
    let to = plan
        .boundaries
        .get(shard)
        .map_or("the end".to_owned(), quoted);
    let basis = if plan.measured {
        "costly tests are moved by name"
    } else {
        "unmeasured, so split by count"
    };
    format!(
        "Shard {} of tier `{}`: test names from {from} up to {to}; {basis}.",
        shard + 1,
        tier.name
    )
}

/// What the profile `name` sets itself, but for its filter. It always has a report, which feeds
/// `--last-failed` and `measure --from`; what the user says of reports stands.
fn own_settings(tier: &Tier, name: &str, ci: &UserProfile, default: &UserProfile) -> NextestTable {
    let mut settings = tier.nextest.clone();
    fill_in(&mut settings, &ci.settings);
    // Before 0.9.115, nextest's profiles do not inherit the path from `default`.
    let users = default.settings.get("junit");
    let path = users
        .and_then(|junit| junit.get("path"))
        .cloned()
        .unwrap_or(REPORT.into());
    let mut junit = object(json!({ "path": path }));
    if users.is_none_or(|junit| junit.get("report-name").is_none()) {
        junit.insert("report-name".into(), name.into());
    }
    fill_in(&mut settings, &object(json!({ "junit": junit })));
    settings
}

/// Where one of `tier`'s profiles writes its report.
pub fn report_path(project: &Project, tier: &Tier, profile: &str) -> PathBuf {
    let is_ci_variant = !tier.profiles(false).iter().any(|plain| plain == profile);
    let ci = project
        .ci_profile()
        .filter(|_| is_ci_variant)
        .unwrap_or_default();
    let default = project.nextest.profile("default");
    let settings = own_settings(tier, profile, &ci, &default);
    let name = settings
        .get("junit")
        .and_then(|junit| junit["path"].as_str())
        .unwrap_or(REPORT);
    project
        .root
        .join(project.nextest.store_folder())
        .join(profile)
        .join(name)
}

/// One of the user's overrides with only some of its settings; `None` if that leaves none.
fn with_keys(rule: &NextestTable, keep: impl Fn(&str) -> bool, comment: &str) -> Option<Override> {
    let is_scope = |key: &str| key == "filter" || key == "platform";
    let settings: NextestTable = rule
        .iter()
        .filter(|(key, _)| is_scope(key) || keep(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    settings.keys().any(|key| !is_scope(key)).then(|| Override {
        comment: Some(comment.to_owned()),
        settings,
    })
}
