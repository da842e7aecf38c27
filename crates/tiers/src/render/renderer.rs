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
    cost::Costs,
    definitions::{NextestTable, Tier, twin_of},
    expr::Expr,
    id::MarkerName,
    inventory::Inventory,
    narrow,
    priority::Priorities,
    shard::Plan,
    spell::{self, Speller, Spelling},
};

use super::{
    demands,
    profile::{Override, Profile},
};
use crate::{
    nextest::config::{UserProfile, fill_in, object},
    project::Project,
    store::Plans,
};

/// The report's name where the user has not set one.
const REPORT: &str = "junit.xml";

/// The tests of one profile, and their start order.
struct Selection<'a> {
    filter: Spelling,
    members: &'a TestSet,
    priorities: &'a Priorities,
    /// Whether the order is ours even where the user has set priorities.
    imposed: bool,
}

pub struct Renderer<'a> {
    project: &'a Project,
    inventory: &'a Inventory<'a>,
    costs: &'a Costs,
    pub speller: Speller<'a>,
    default: UserProfile,
    ci: Option<UserProfile>,
}

impl<'a> Renderer<'a> {
    pub fn new(project: &'a Project, inventory: &'a Inventory<'a>, costs: &'a Costs) -> Self {
        Self {
            project,
            inventory,
            costs,
            speller: Speller::new(inventory),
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
        let bytes = |marker| self.speller.marker(marker).leaves().iter().map(|own| own.len()).sum();
        let sizes: HashMap<&MarkerName, usize> =
            definitions.markers.iter().map(|marker| (&marker.name, bytes(marker))).collect();
        let of_tier = |tier: &Tier| {
            let once: usize = tier.select.expr.leaves().into_iter().map(|name| sizes[name]).sum();
            once * tier.profiles(self.ci.is_some()).len()
        };
        definitions.tiers.iter().map(of_tier).sum()
    }

    /// Every profile of the committed block.
    pub fn all(&self, plans: &Plans) -> Vec<Profile> {
        let tiers = self.project.definitions.tiers.iter();
        tiers.flat_map(|tier| self.of_tier(tier, plans.get(&tier.name))).collect()
    }

    /// The tier's own profile and its shards, each followed by its CI twin.
    fn of_tier(&self, tier: &Tier, plan: Option<&Plan>) -> Vec<Profile> {
        let (filter, members) =
            (self.speller.select(&tier.select), self.inventory.tier_anywhere(tier));
        let (priorities, flags) =
            (self.priorities(&members), narrow::lasting_flags(self.inventory, tier));
        let mut profiles = Vec::new();
        let mut add = |name: &str, heading: Vec<String>, filter, members: &TestSet| {
            let selection = Selection { filter, members, priorities: &priorities, imposed: false };
            let suffix = if name == tier.profile { "" } else { " --no-tests=pass" };
            let twin = self
                .ci
                .as_ref()
                .map(|_| (twin_of(name), true, vec![format!("`{name}` with your CI settings.")]));
            for (name, is_twin, mut comment) in once((name.to_owned(), false, heading)).chain(twin)
            {
                comment.push(format!("  {}{suffix}", tier.command(&name, &flags)));
                profiles
                    .push(Profile { comment, ..self.profile(tier, &name, &selection, is_twin) });
            }
        };
        let description = Some(tier.description.clone()).filter(|text| !text.is_empty());
        let heading = once(format!("Tier `{}`: {}", tier.name, tier.select)).chain(description);
        add(&tier.profile, heading.collect(), filter.clone(), &members);
        if let Some(plan) = plan {
            let shards =
                tier.shard_profiles().into_iter().zip(plan.split(self.inventory, &members));
            for (shard, (name, members)) in shards.enumerate() {
                let own = Expr::and([filter.clone(), plan.spelling(shard, &self.speller)]);
                add(&name, vec![shard_heading(tier, plan, shard)], own, &members);
            }
        }
        profiles
    }

    /// The profile for a run of ours: the tests of `filter`, of which we know `members`.
    pub fn for_run(
        &self,
        tier: &Tier,
        filter: Spelling,
        members: &TestSet,
        seed: Option<u64>,
    ) -> Profile {
        let priorities = &match seed {
            Some(seed) => Priorities::shuffled(self.inventory, members, seed),
            None => self.priorities(members),
        };
        let selection = Selection { filter, members, priorities, imposed: seed.is_some() };
        self.profile(tier, &tier.profile, &selection, false)
    }

    fn profile(
        &self,
        tier: &Tier,
        name: &str,
        selection: &Selection<'_>,
        is_twin: bool,
    ) -> Profile {
        let plain = UserProfile::default();
        let ci = self.ci.as_ref().filter(|_| is_twin).unwrap_or(&plain);
        let mut settings = own_settings(tier, name, ci, &self.default);
        settings.insert("default-filter".into(), spell::text(&selection.filter).into());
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
        let (imposed, order) =
            if selection.imposed { (order, Vec::new()) } else { (Vec::new(), order) };
        let ours: Vec<Override> = self.marker_overrides(tier).chain(order).collect();
        let users = ci.overrides.iter().chain(&self.default.overrides);
        let narrowing = users.filter_map(|rule| narrowed(rule, &selection.filter));
        let from_ci = ci.overrides.iter().filter_map(|rule| {
            with_keys(rule, |key| key != "default-filter", "From your CI profile.")
        });
        // nextest tries a profile's overrides before those of `default`, so theirs are repeated.
        let our_keys: BTreeSet<&str> =
            ours.iter().flat_map(|rule| rule.settings.keys()).map(String::as_str).collect();
        let contested = self.default.overrides.iter().filter_map(|rule| {
            with_keys(rule, |key| our_keys.contains(key), "Yours, repeated so that it wins.")
        });
        let theirs: Vec<Override> = narrowing.chain(from_ci).chain(contested).collect();
        imposed.into_iter().chain(theirs).chain(ours).collect()
    }

    fn marker_overrides(&self, tier: &Tier) -> impl Iterator<Item = Override> {
        let markers = self
            .project
            .definitions
            .markers
            .iter()
            .filter(|marker| !marker.nextest.is_empty() && !tier.select.excludes(&marker.name));
        markers.map(|marker| {
            let mut settings = marker.nextest.clone();
            settings.insert("filter".into(), spell::text(&self.speller.marker(marker)).into());
            Override { comment: Some(format!("Marker `{}`.", marker.name)), settings }
        })
    }

    fn start_order(&self, selection: &Selection<'_>) -> Vec<Override> {
        let buckets = selection.priorities.buckets(self.inventory, selection.members);
        let rest = Some((selection.priorities.rest, Expr::Const(true)))
            .filter(|(priority, _)| *priority != 0 && !buckets.is_empty());
        let rules = buckets
            .into_iter()
            .map(|(priority, names)| (priority, spell::names(names)))
            .chain(rest);
        let rule = |(at, (priority, filter)): (usize, (i8, Spelling))| Override {
            comment: (at == 0).then(|| "Costly tests start first.".to_owned()),
            settings: object(json!({ "filter": spell::text(&filter), "priority": priority })),
        };
        rules.enumerate().map(rule).collect()
    }
}

fn shard_heading(tier: &Tier, plan: &Plan, shard: usize) -> String {
    let quoted = |boundary: &String| format!("`{boundary}`");
    let from = plan.boundaries[..shard].last().map_or("the start".to_owned(), quoted);
    let to = plan.boundaries.get(shard).map_or("the end".to_owned(), quoted);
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
    let path = users.and_then(|junit| junit.get("path")).cloned().unwrap_or(REPORT.into());
    let mut junit = object(json!({ "path": path }));
    if users.is_none_or(|junit| junit.get("report-name").is_none()) {
        junit.insert("report-name".into(), name.into());
    }
    fill_in(&mut settings, &object(json!({ "junit": junit })));
    settings
}

/// Where one of `tier`'s profiles writes its report.
pub fn report_path(project: &Project, tier: &Tier, profile: &str) -> PathBuf {
    let is_twin = !tier.profiles(false).iter().any(|plain| plain == profile);
    let ci = project.ci_profile().filter(|_| is_twin).unwrap_or_default();
    let default = project.nextest.profile("default");
    let settings = own_settings(tier, profile, &ci, &default);
    let name = settings.get("junit").and_then(|junit| junit["path"].as_str()).unwrap_or(REPORT);
    project.root.join(project.nextest.store_folder()).join(profile).join(name)
}

/// A per-platform default filter would replace a profile's own. This narrows it instead.
fn narrowed(rule: &NextestTable, filter: &Spelling) -> Option<Override> {
    let both = Expr::and([filter.clone(), spell::verbatim(rule.get("default-filter")?.as_str()?)]);
    let settings =
        object(json!({ "platform": rule.get("platform")?, "default-filter": spell::text(&both) }));
    Some(Override {
        comment: Some("Narrowed by your default filter for this platform.".to_owned()),
        settings,
    })
}

/// One of the user's overrides with only some of its settings; `None` if that leaves none.
fn with_keys(rule: &NextestTable, keep: impl Fn(&str) -> bool, comment: &str) -> Option<Override> {
    let is_scope = |key: &str| key == "filter" || key == "platform";
    let settings: NextestTable = rule
        .iter()
        .filter(|(key, _)| is_scope(key) || keep(key))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    settings
        .keys()
        .any(|key| !is_scope(key))
        .then(|| Override { comment: Some(comment.to_owned()), settings })
}
