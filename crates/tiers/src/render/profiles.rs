//! Tiers as nextest profiles.
//!
//! Nothing here uses `inherits`: before nextest 0.9.145 it drops filters, overrides and scripts,
//! and from then on it does not. Each profile is spelled out, and means the same on every version.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tiers_core::{
    TestSet,
    cost::Costs,
    definitions::{NextestTable, Tier, twin_of},
    expr::Expr,
    inventory::Inventory,
    narrow,
    priority::Priorities,
    spell::{self, Speller, Spelling},
};

use super::{demands, toml};
use crate::{
    nextest::{
        config::{UserProfile, fill_in},
        reports,
    },
    project::Project,
    store::Plans,
};

pub struct Profile {
    pub name: String,
    comment: Vec<String>,
    pub settings: NextestTable,
    overrides: Vec<Override>,
    scripts: Vec<NextestTable>,
}

struct Override {
    comment: Option<String>,
    settings: NextestTable,
}

/// The tests of one profile, and their start order.
pub struct Selection<'a> {
    pub filter: Spelling,
    pub members: &'a TestSet,
    pub priorities: &'a Priorities,
    /// Whether the order is ours even where the user has set priorities.
    pub imposed: bool,
}

pub struct Renderer<'a> {
    project: &'a Project,
    inventory: &'a Inventory<'a>,
    costs: &'a Costs,
    pub speller: Speller<'a>,
    default: UserProfile,
}

impl<'a> Renderer<'a> {
    pub fn new(project: &'a Project, inventory: &'a Inventory<'a>, costs: &'a Costs) -> Self {
        Self {
            project,
            inventory,
            costs,
            speller: Speller::new(inventory),
            default: project.nextest.profile("default"),
        }
    }

    pub fn priorities(&self, members: &TestSet) -> Priorities {
        demands::priorities(self.project, self.inventory, members, self.costs)
    }

    /// Every profile of the committed block.
    pub fn all(&self, plans: &Plans) -> Vec<Profile> {
        let ci = self
            .project
            .definitions
            .settings
            .ci_profile
            .as_ref()
            .map(|(name, _)| self.project.nextest.profile(name));
        let mut profiles = Vec::new();
        for tier in &self.project.definitions.tiers {
            let (filter, members) =
                (self.speller.select(&tier.select), self.inventory.tier_anywhere(tier));
            let priorities = self.priorities(&members);
            let flags = narrow::lasting_flags(self.inventory, tier);
            let mut add = |name: &str,
                           heading: Vec<String>,
                           suffix: &str,
                           filter: Spelling,
                           members: &TestSet| {
                let selection =
                    Selection { filter, members, priorities: &priorities, imposed: false };
                let twin = ci.as_ref().map(|ci| {
                    (twin_of(name), Some(ci), vec![format!("`{name}` with your CI settings.")])
                });
                for (name, ci, mut comment) in
                    [(name.to_owned(), None, heading)].into_iter().chain(twin)
                {
                    comment.push(format!("  {}{suffix}", tier.command(&name, &flags)));
                    profiles.push(Profile { comment, ..self.profile(tier, &name, &selection, ci) });
                }
            };
            let heading =
                [format!("Tier `{}`: {}", tier.name, tier.select), tier.description.clone()];
            add(
                &tier.profile,
                heading.into_iter().filter(|line| !line.is_empty()).collect(),
                "",
                filter.clone(),
                &members,
            );
            let Some(plan) = plans.get(&tier.name) else { continue };
            for (shard, (name, members)) in
                tier.shard_profiles().iter().zip(plan.split(self.inventory, &members)).enumerate()
            {
                let from = shard.checked_sub(1).map_or("the start".to_owned(), |previous| {
                    format!("`{}`", plan.boundaries[previous])
                });
                let to = plan
                    .boundaries
                    .get(shard)
                    .map_or("the end".to_owned(), |boundary| format!("`{boundary}`"));
                let basis = if plan.measured {
                    "costly tests are moved by name"
                } else {
                    "unmeasured, so split by count"
                };
                let heading = vec![format!(
                    "Shard {} of tier `{}`: test names from {from} up to {to}; {basis}.",
                    shard + 1,
                    tier.name
                )];
                add(
                    name,
                    heading,
                    " --no-tests=pass",
                    Expr::and([filter.clone(), plan.spelling(shard, &self.speller)]),
                    &members,
                );
            }
        }
        profiles
    }

    pub fn profile(
        &self,
        tier: &Tier,
        name: &str,
        selection: &Selection<'_>,
        ci: Option<&UserProfile>,
    ) -> Profile {
        let plain = UserProfile::default();
        let ci = ci.unwrap_or(&plain);
        let mut settings = tier.nextest.clone();
        fill_in(&mut settings, &ci.settings);
        settings.insert("default-filter".into(), spell::text(&selection.filter).into());
        // Reports feed `--last-failed` and `measure --from`. What the user says of them stands.
        let mut junit = object(json!({ "path": reports::FILE_NAME, "report-name": name }));
        junit.retain(|key, _| {
            self.default.settings.get("junit").and_then(|own| own.get(key)).is_none()
        });
        if !junit.is_empty() {
            fill_in(&mut settings, &object(json!({ "junit": junit })));
        }

        let order = self.start_order(selection);
        let (imposed, order) =
            if selection.imposed { (order, Vec::new()) } else { (Vec::new(), order) };
        let ours: Vec<Override> = self.marker_overrides(tier).chain(order).collect();
        let narrowing = ci
            .overrides
            .iter()
            .chain(&self.default.overrides)
            .filter_map(|rule| narrowed(rule, &selection.filter));
        let from_ci = ci.overrides.iter().filter_map(|rule| {
            with_keys(rule, |key| key != "default-filter", "From your CI profile.")
        });
        // nextest tries a profile's overrides before those of `default`, so theirs are repeated on top of ours.
        let our_keys: BTreeSet<&str> =
            ours.iter().flat_map(|rule| rule.settings.keys()).map(String::as_str).collect();
        let contested = self.default.overrides.iter().filter_map(|rule| {
            with_keys(rule, |key| our_keys.contains(key), "Yours, repeated so that it wins.")
        });
        let theirs: Vec<Override> = narrowing.chain(from_ci).chain(contested).collect();
        let overrides = imposed.into_iter().chain(theirs).chain(ours).collect();
        Profile {
            name: name.to_owned(),
            comment: Vec::new(),
            settings,
            overrides,
            scripts: ci.scripts.clone(),
        }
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

pub fn object(value: Value) -> NextestTable {
    match value {
        Value::Object(table) => table,
        _ => NextestTable::new(),
    }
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

impl Profile {
    pub fn to_toml(&self) -> String {
        let mut table = toml::table(&self.settings, &self.comment);
        table.insert(
            "overrides",
            toml::tables(
                self.overrides
                    .iter()
                    .map(|rule| toml::table(&rule.settings, rule.comment.as_slice())),
            ),
        );
        table.insert(
            "scripts",
            toml::tables(self.scripts.iter().map(|rule| toml::table(rule, &[]))),
        );
        toml::profile(&self.name, table)
    }

    pub fn to_json(&self) -> Value {
        let mut table = self.settings.clone();
        table.insert(
            "overrides".into(),
            self.overrides.iter().map(|rule| rule.settings.clone()).collect(),
        );
        table.into()
    }
}
