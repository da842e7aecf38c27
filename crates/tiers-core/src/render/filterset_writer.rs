//! Writes tiers and markers as filtersets.
//!
//! A marker becomes the union of its `filter`, the tests that it lists, and the tests that have its
//! `#[mark]`. A tier becomes its `select`, with each marker replaced by that union. So if `slow`
//! has the filter `binary(soak)` and lists the unit test `rebuilds` of the only library, the tier
//! `not slow` is `not (binary(soak) | (kind(lib) & test(=rebuilds)))`.
//!
//! One filterset cannot always serve every platform: a `#[mark]` may be under `cfg_attr`, and the
//! user may have a default filter for one platform. So the result is a [`FilterByPlatform`].

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
};

use super::scope_filter::scope_filter;
use crate::{
    config::{DefaultFilters, Marker, Tier, nextest::PlatformSpec},
    filterset::{Filter, FilterExpr, verbatim},
    id::{BuildName, MarkerName, Platform, Scope},
    inventory::Inventory,
    util::expr::Expr,
};

/// Writes the filtersets for one inventory.
pub struct FiltersetWriter<'a> {
    inventory: &'a Inventory<'a>,
    /// The results of [`Self::listed_and_marked_tests`]. A marker may name many thousands of tests,
    /// and many profiles ask for the same marker.
    cache: RefCell<HashMap<CacheKey, FilterExpr>>,
}

#[derive(PartialEq, Eq, Hash)]
struct CacheKey {
    marker: MarkerName,
    build: BuildName,
    platform: Option<Platform>,
}

/// A filterset, and those that take its place on some platforms.
pub struct FilterByPlatform {
    pub general: FilterExpr,
    /// Each with the `platform` of its override. The first that applies is the one to use.
    pub by_platform: Vec<(PlatformSpec, FilterExpr)>,
}

/// The circumstances that decide which tests have a marker.
#[derive(Clone, Copy)]
struct Context<'a> {
    build: &'a BuildName,
    /// `None` for the platforms that have no marks of their own.
    platform: Option<&'a Platform>,
    /// What `default()` means in a marker's filter. `None` is every test.
    default_filter: Option<&'a Filter>,
}

impl<'a> Context<'a> {
    fn general(build: &'a BuildName, default_filters: &'a DefaultFilters) -> Self {
        Self {
            build,
            platform: None,
            default_filter: default_filters.general.as_ref(),
        }
    }

    fn on(self, platform: &'a Platform) -> Self {
        Self {
            platform: Some(platform),
            ..self
        }
    }
}

impl FilterByPlatform {
    /// Narrows each of the filtersets to the tests that `other` matches too.
    pub fn and(&self, other: &FilterExpr) -> Self {
        let mut by_platform = Vec::new();
        for (platform, filter) in &self.by_platform {
            by_platform.push((platform.clone(), Expr::and([filter.clone(), other.clone()])));
        }
        Self {
            general: Expr::and([self.general.clone(), other.clone()]),
            by_platform,
        }
    }
}

impl<'a> FiltersetWriter<'a> {
    pub fn new(inventory: &'a Inventory<'a>) -> Self {
        Self {
            inventory,
            cache: RefCell::default(),
        }
    }

    /// The tests of `tier`.
    ///
    /// If the user has a default filter for some platform, nextest would use it there in place of
    /// the tier's. So each such filter gets a counterpart, which narrows the tier instead. The
    /// platforms with marks of their own come before those, and are narrowed in the same way.
    pub fn tier(&self, tier: &Tier, default_filters: &DefaultFilters) -> FilterByPlatform {
        if tier.is_from_profile {
            return self.users_profile(tier);
        }
        let general = Context::general(&tier.build_name, default_filters);
        let mut by_platform = Vec::new();
        for (spec, platform) in self.platforms_with_marks(&tier.select.expr.leaves()) {
            let context = general.on(platform);
            let filter = match default_filters.platform_filter_on(platform) {
                Some(platform_filter) => self.narrowed_tier_in(tier, context, platform_filter),
                None => self.tier_in(tier, context),
            };
            by_platform.push((spec, filter));
        }
        for rule in &default_filters.by_platform {
            let filter = self.narrowed_tier_in(tier, general, &rule.filter);
            by_platform.push((rule.platform.clone(), filter));
        }
        FilterByPlatform {
            general: self.tier_in(tier, general),
            by_platform,
        }
    }

    /// The tests of a tier with `from-profile`, for which each platform's filter stands alone.
    fn users_profile(&self, tier: &Tier) -> FilterByPlatform {
        let definitions = self.inventory.definitions;
        let general = Context::general(&tier.build_name, &definitions.default_filters);
        let marker = definitions.marker(&Marker::name_for_profile(&tier.profile));
        let mut by_platform = Vec::new();
        for rule in marker.map_or(&[][..], Marker::platform_filters) {
            let filter = Expr::and([verbatim(&rule.filter.text), self.not_unlisted()]);
            by_platform.push((rule.platform.clone(), filter));
        }
        FilterByPlatform {
            general: self.tier_in(tier, general),
            by_platform,
        }
    }

    /// The tests that have `marker` in `build`. A platform only ever adds to the general ones.
    pub fn marker(&self, marker: &Marker, build: &BuildName) -> FilterByPlatform {
        let general = Context::general(build, &self.inventory.definitions.default_filters);
        let mut by_platform = Vec::new();
        for (spec, platform) in self.platforms_with_marks(&[&marker.name]) {
            by_platform.push((spec, self.marker_in(marker, general.on(platform))));
        }
        FilterByPlatform {
            general: self.marker_in(marker, general),
            by_platform,
        }
    }

    /// Exactly the tests in `scopes`. Each is tied to its binary, in a way that nextest still loads
    /// after that binary is deleted.
    pub fn scopes(&self, scopes: &BTreeSet<Scope>) -> FilterExpr {
        scope_filter(self.inventory.workspace, scopes)
    }

    /// The recorded platforms that need a filterset of their own for `markers`, each with the
    /// `platform` key of its override.
    ///
    /// A triple that the ledger does not record goes by the first recorded one with its OS. So that
    /// one is written as a condition for the whole OS, and must come after the others. With
    /// `aarch64-unknown-linux-gnu` and `x86_64-unknown-linux-gnu` recorded, the keys are
    /// `x86_64-unknown-linux-gnu` and then `cfg(target_os = "linux")`. The second has the marks of
    /// aarch64.
    fn platforms_with_marks(&self, markers: &[&MarkerName]) -> Vec<(PlatformSpec, &'a Platform)> {
        let recorded = &self.inventory.ledger.platforms;
        let mut platforms = Vec::new();
        for os in self.systems_with_marks(markers) {
            let mut with_this_os = recorded.iter().filter(|platform| platform.os() == os);
            let Some(first) = with_this_os.next() else {
                continue;
            };
            for platform in with_this_os {
                platforms.push((PlatformSpec::Target(platform.to_string()), platform));
            }
            let whole_os = first.os_condition().unwrap_or_else(|| first.to_string());
            platforms.push((PlatformSpec::Target(whole_os), first));
        }
        platforms
    }

    /// The operating systems on which some test has a `#[mark]` for one of `markers` that it does
    /// not have on every platform.
    fn systems_with_marks(&self, markers: &[&MarkerName]) -> BTreeSet<&'a str> {
        let mut systems = BTreeSet::new();
        for (_, row) in &self.inventory.ledger.tests {
            for mark in &row.marks {
                if markers.contains(&&mark.marker) {
                    systems.extend(mark.only_on.named_platforms().map(Platform::os));
                }
            }
        }
        systems
    }

    /// The tests of `tier` that also match the user's default filter for a platform. There, that
    /// filter is also what `default()` means.
    fn narrowed_tier_in(
        &self,
        tier: &Tier,
        context: Context<'_>,
        platform_filter: &Filter,
    ) -> FilterExpr {
        let context = Context {
            default_filter: Some(platform_filter),
            ..context
        };
        Expr::and([self.tier_in(tier, context), verbatim(&platform_filter.text)])
    }

    fn tier_in(&self, tier: &Tier, context: Context<'_>) -> FilterExpr {
        let definitions = self.inventory.definitions;
        let selected = tier
            .select
            .expr
            .substitute(&|name| match definitions.marker(name) {
                Some(marker) => self.marker_in(marker, context),
                None => Expr::Const(false),
            });

        Expr::and([selected, self.not_unlisted()])
    }

    /// nextest decides on whole binaries before it lists them. Leaving the `unlisted` ones out
    /// keeps it from trying to.
    fn not_unlisted(&self) -> FilterExpr {
        let unlisted = self.inventory.definitions.settings.unlisted.iter();
        !self.scopes(&unlisted.map(|binary| Scope::module(binary)).collect())
    }

    fn marker_in(&self, marker: &Marker, context: Context<'_>) -> FilterExpr {
        Expr::or([
            self.filter_of_marker(marker, context),
            self.listed_and_marked_tests(marker, context),
        ])
    }

    /// The marker's `filter` as the user wrote it, in parentheses unless it is a single term.
    fn filter_of_marker(&self, marker: &Marker, context: Context<'_>) -> FilterExpr {
        let Some(marker_filter) = &marker.filter else {
            return Expr::Const(false);
        };
        let filter = &marker_filter.filter;
        let text = filter.text_for_nextest(self.inventory.workspace, context.default_filter);
        if matches!(filter.expr, Expr::Leaf(_)) {
            Expr::Leaf(text)
        } else {
            verbatim(&text)
        }
    }

    /// The tests that `marker` lists in tiers.toml, and those that have its `#[mark]`.
    fn listed_and_marked_tests(&self, marker: &Marker, context: Context<'_>) -> FilterExpr {
        let key = CacheKey {
            marker: marker.name.clone(),
            build: context.build.clone(),
            platform: context.platform.cloned(),
        };
        let mut cache = self.cache.borrow_mut();
        let filter = cache.entry(key).or_insert_with(|| {
            let mut scopes = self.marked_scopes(&marker.name, context);
            scopes.extend(marker.entries.iter().map(|entry| entry.scope.clone()));
            self.scopes(&scopes)
        });
        filter.clone()
    }

    /// The tests and modules that have a `#[mark]` for `marker`.
    ///
    /// A mark on a module is written as that module, so that it covers tests that are added later.
    /// But if some recorded test in the module lacks the mark in this context, the tests that have
    /// it are named one by one.
    fn marked_scopes(&self, marker: &MarkerName, context: Context<'_>) -> BTreeSet<Scope> {
        // Each scope is checked once, and not again for every test in it.
        let mut is_fully_marked: HashMap<Scope, bool> = HashMap::new();
        let mut scopes = BTreeSet::new();
        for (id, row) in &self.inventory.ledger.tests {
            for mark in &row.marks {
                if mark.marker != *marker || !mark.only_on.covers(context.platform, context.build) {
                    continue;
                }
                let scope = mark.scope(id);
                let can_name_scope = *is_fully_marked
                    .entry(scope.clone())
                    .or_insert_with(|| self.all_have_mark(&scope, marker, context));
                if can_name_scope {
                    scopes.insert(scope);
                } else {
                    scopes.insert(Scope::Test(id.clone()));
                }
            }
        }
        scopes
    }

    /// True if every recorded test in `scope` has a `#[mark]` for `marker`.
    fn all_have_mark(&self, scope: &Scope, marker: &MarkerName, context: Context<'_>) -> bool {
        let tests = &self.inventory.ledger.tests[self.inventory.range_of(scope)];
        tests
            .iter()
            .all(|(_, row)| row.has_mark(marker, context.platform, context.build))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, ledger::Mark};

    fn selected_ids(inventory: &Inventory<'_>, filter: &FilterByPlatform) -> Vec<String> {
        let ids = fixture::selected(inventory, &filter.general);
        ids.iter().map(ToString::to_string).collect()
    }

    /// Gives the test `id` a mark that it has from `module`. The empty path is the whole binary.
    fn add_mark(inventory: &mut Inventory<'_>, id: &str, marker: &str, module: &str) {
        let test = inventory.index_of(&id.parse().unwrap()).unwrap();
        let (_, row) = &mut inventory.ledger.tests[test];
        row.marks.push(Mark::new(marker, Some(module)));
    }

    #[test]
    fn a_marker_takes_its_own_marks_and_a_whole_binary() {
        let definitions = fixture::definitions(&[("m", "")], &[]);
        let workspace = fixture::workspace(["a", "a::x"]);
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a t", "a::x t", "a::x u"]);
        add_mark(&mut inventory, "a t", "other", "");
        add_mark(&mut inventory, "a::x t", "m", "");
        add_mark(&mut inventory, "a::x u", "m", "");

        let writer = FiltersetWriter::new(&inventory);
        let filter = writer.marker(&definitions.markers[0], &BuildName::default_build());
        assert_eq!(selected_ids(&inventory, &filter), ["a::x t", "a::x u"]);
    }

    #[test]
    fn no_tier_reaches_an_unlisted_binary() {
        let mut definitions = fixture::definitions(&[], &[("full", "all")]);
        definitions.settings.unlisted.push("a::x".into());
        let workspace = fixture::workspace(["a", "a::x"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t", "a::x t"]);

        let writer = FiltersetWriter::new(&inventory);
        let filter = writer.tier(&definitions.tiers[0], &definitions.default_filters);
        assert_eq!(selected_ids(&inventory, &filter), ["a t"]);
    }

    #[test]
    fn a_module_is_not_named_as_a_whole_if_one_of_its_tests_lacks_the_mark() {
        let definitions = fixture::definitions(&[("m", "")], &[]);
        let workspace = fixture::workspace(["a"]);
        let mut inventory = fixture::inventory(&definitions, &workspace, &["a io::t", "a io::u"]);
        add_mark(&mut inventory, "a io::t", "m", "io");

        let writer = FiltersetWriter::new(&inventory);
        let filter = writer.marker(&definitions.markers[0], &BuildName::default_build());
        assert_eq!(selected_ids(&inventory, &filter), ["a io::t"]);
    }

    #[test]
    fn a_mark_on_one_platform_gets_a_filter_for_that_operating_system() {
        let linux = Platform::from("x86_64-unknown-linux-gnu");
        let mac = Platform::from("aarch64-apple-darwin");
        let definitions = fixture::definitions(&[("m", "")], &[]);
        let workspace = fixture::workspace(["a"]);
        let mut inventory = fixture::inventory(&definitions, &workspace, &["a io::t", "a io::u"]);
        inventory.ledger.platforms = [linux, mac.clone()].into();
        for (_, row) in &mut inventory.ledger.tests {
            row.marks.push(Mark {
                only_on: serde_json::from_value(serde_json::json!([mac])).unwrap(),
                ..Mark::new("m", Some("io"))
            });
        }

        let writer = FiltersetWriter::new(&inventory);
        let filter = writer.marker(&definitions.markers[0], &BuildName::default_build());
        assert!(selected_ids(&inventory, &filter).is_empty());
        let [(platform, on_mac)] = filter.by_platform.as_slice() else {
            panic!("expected one platform");
        };
        let macos = PlatformSpec::Target("cfg(target_os = \"macos\")".to_owned());
        assert_eq!(*platform, macos);
        assert_eq!(fixture::selected(&inventory, on_mac).len(), 2);
        assert!(crate::filterset::to_text(on_mac).contains("io::"));
        assert!(!crate::filterset::to_text(on_mac).contains("io::t"));
    }
}
