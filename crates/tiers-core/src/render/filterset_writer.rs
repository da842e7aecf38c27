//! Markers and lists of tests as filtersets that outlive the binaries they name.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
};

use crate::{
    config::{DefaultFilters, Marker, Tier, nextest::PlatformSpec},
    filterset::{Filter, FilterExpr, ladder, regex_literal, tests_named, verbatim},
    id::{BinaryId, BuildName, MarkerName, Platform, Scope},
    inventory::Inventory,
    util::expr::Expr,
    workspace::{Target, TargetKind},
};

/// Spells markers and lists of tests for one inventory.
pub struct FiltersetWriter<'a> {
    inventory: &'a Inventory<'a>,
    /// The tests that each marker names by id or by `#[mark]`. They may be many thousands.
    named: RefCell<HashMap<MarkerAtPlace, FilterExpr>>,
}

type MarkerAtPlace = (MarkerName, BuildName, Option<Platform>);

/// A filterset, and those that take its place on some platforms.
pub struct FilterByPlatform {
    pub general: FilterExpr,
    /// Each with the `platform` of its override. The first that applies is the one to use.
    pub by_platform: Vec<(PlatformSpec, FilterExpr)>,
}

/// What a marker's members depend on.
#[derive(Clone, Copy)]
struct Place<'a> {
    build: &'a BuildName,
    /// `None` for the platforms that have no marks of their own.
    platform: Option<&'a Platform>,
    default_filter: Option<&'a Filter>,
}

impl FilterByPlatform {
    /// Only those of the tests that `other` matches too.
    pub fn and(&self, other: &FilterExpr) -> Self {
        let both = |spelling: &FilterExpr| Expr::and([spelling.clone(), other.clone()]);
        let by_platform = self
            .by_platform
            .iter()
            .map(|(platform, spelling)| (platform.clone(), both(spelling)));
        Self {
            general: both(&self.general),
            by_platform: by_platform.collect(),
        }
    }
}

impl<'a> FiltersetWriter<'a> {
    pub fn new(inventory: &'a Inventory<'a>) -> Self {
        Self {
            inventory,
            named: RefCell::default(),
        }
    }

    /// The filter of a tier. A per-platform default filter of the user's would replace it, so each
    /// of those gets a counterpart that narrows it instead.
    pub fn tier(&self, tier: &Tier, filters: &DefaultFilters) -> FilterByPlatform {
        let general = Place {
            build: &tier.build_name,
            platform: None,
            default_filter: filters.general.as_ref(),
        };
        let narrowed = |place: Place<'_>, filter: Option<&Filter>| match filter {
            Some(filter) => {
                let place = Place {
                    default_filter: Some(filter),
                    ..place
                };
                Expr::and([self.select(tier, place), verbatim(&filter.text)])
            }
            None => self.select(tier, place),
        };
        let mut by_platform = Vec::new();
        for (condition, platform) in self.platforms_with_marks(&tier.select.expr.leaves()) {
            let place = Place {
                platform: Some(platform),
                ..general
            };
            by_platform.push((
                PlatformSpec::Target(condition),
                narrowed(place, filters.platform_filter_on(platform)),
            ));
        }
        for rule in &filters.by_platform {
            by_platform.push((rule.platform.clone(), narrowed(general, Some(&rule.filter))));
        }
        FilterByPlatform {
            general: self.select(tier, general),
            by_platform,
        }
    }

    /// The tests that carry `marker` in `build`. A platform only ever adds to the general ones.
    pub fn marker(&self, marker: &Marker, build: &BuildName) -> FilterByPlatform {
        let default_filter = self.inventory.definitions.default_filters.general.as_ref();
        let general = Place {
            build,
            platform: None,
            default_filter,
        };
        let mut by_platform = Vec::new();
        for (condition, platform) in self.platforms_with_marks(&[&marker.name]) {
            let place = Place {
                platform: Some(platform),
                ..general
            };
            by_platform.push((
                PlatformSpec::Target(condition),
                self.marker_at(marker, place),
            ));
        }
        FilterByPlatform {
            general: self.marker_at(marker, general),
            by_platform,
        }
    }

    /// The platforms on which some test has a `#[mark]` for one of `markers` that others lack, each
    /// with the `platform` of its override. The one that stands in for its whole OS comes after the
    /// others with that OS.
    fn platforms_with_marks(&self, markers: &[&MarkerName]) -> Vec<(String, &'a Platform)> {
        let ledger = &self.inventory.ledger;
        let marks = ledger.tests.iter().flat_map(|(_, row)| &row.marks);
        let relevant = marks.filter(|mark| markers.contains(&&mark.marker));
        let systems: BTreeSet<&str> = relevant
            .flat_map(|mark| mark.only_on.named_platforms())
            .map(Platform::os)
            .collect();
        let mut platforms = Vec::new();
        for os in systems {
            let mut recorded = ledger
                .platforms
                .iter()
                .filter(|platform| platform.os() == os);
            let Some(representative) = recorded.next() else {
                continue;
            };
            platforms.extend(recorded.map(|platform| (platform.to_string(), platform)));
            platforms.push((
                representative
                    .os_condition()
                    .unwrap_or(representative.to_string()),
                representative,
            ));
        }
        platforms
    }

    /// nextest decides on whole binaries before it lists them, so the unlisted ones are named here.
    fn select(&self, tier: &Tier, place: Place<'_>) -> FilterExpr {
        let definitions = self.inventory.definitions;
        let selected = tier.select.expr.substitute(&|name| {
            definitions
                .marker(name)
                .map_or(Expr::Const(false), |marker| self.marker_at(marker, place))
        });
        let unlisted = definitions
            .settings
            .unlisted
            .iter()
            .map(|binary| Scope::module(binary));
        Expr::and([selected, !self.scopes(&unlisted.collect())])
    }

    fn marker_at(&self, marker: &Marker, place: Place<'_>) -> FilterExpr {
        let filter = marker.filter.iter().map(|placed| {
            let text = placed
                .filter
                .text_for_nextest(self.inventory.workspace, place.default_filter);
            if matches!(placed.filter.expr, Expr::Leaf(_)) {
                Expr::Leaf(text)
            } else {
                verbatim(&text)
            }
        });
        let key = (
            marker.name.clone(),
            place.build.clone(),
            place.platform.cloned(),
        );
        let mut cache = self.named.borrow_mut();
        let named = cache.entry(key).or_insert_with(|| {
            let mut scopes = self.marked_scopes(&marker.name, place);
            scopes.extend(marker.entries.iter().map(|entry| entry.scope.clone()));
            self.scopes(&scopes)
        });
        Expr::or(filter.chain([named.clone()]))
    }

    /// A module is named as a whole only if all its tests have the mark in this place.
    fn marked_scopes(&self, marker: &MarkerName, place: Place<'_>) -> BTreeSet<Scope> {
        let rows = &self.inventory.ledger.tests;
        let mut is_whole: HashMap<Scope, bool> = HashMap::new();
        let mut scopes = BTreeSet::new();
        for (id, row) in rows {
            for mark in &row.marks {
                if mark.marker != *marker || !mark.only_on.include(place.platform, place.build) {
                    continue;
                }
                let scope = mark.scope(id);
                let is_whole = *is_whole.entry(scope.clone()).or_insert_with(|| {
                    let inside = &rows[self.inventory.range_of(&scope)];
                    inside
                        .iter()
                        .all(|(_, row)| row.has_mark(marker, place.platform, place.build))
                });
                scopes.insert(if is_whole {
                    scope
                } else {
                    Scope::Test(id.clone())
                });
            }
        }
        scopes
    }

    /// Exactly the tests in `scopes`. Each is tied to its binary: a name alone would also take a
    /// namesake that is added later, and plain nextest would skip that one in silence.
    pub fn scopes(&self, scopes: &BTreeSet<Scope>) -> FilterExpr {
        let mut by_binary: BTreeMap<&BinaryId, (Vec<&str>, Vec<FilterExpr>)> = BTreeMap::new();
        for scope in scopes {
            let (tests, modules) = by_binary.entry(scope.binary()).or_default();
            match scope {
                Scope::Test(id) => tests.push(&id.name),
                Scope::Module { path, .. } if path.is_empty() => modules.push(Expr::Const(true)),
                Scope::Module { path, .. } => {
                    modules.push(Expr::Leaf(format!("test(/^{}::/)", regex_literal(path))))
                }
            }
        }
        // nextest tries every term on every test, so binaries of one kind share their `kind()`.
        let mut by_kind: BTreeMap<Option<TargetKind>, Vec<FilterExpr>> = BTreeMap::new();
        for (binary, (tests, modules)) in by_binary {
            let Some(target) = self.inventory.workspace.targets.get(binary) else {
                continue;
            };
            let (kind, own) = self.only(target);
            let within = Expr::or([tests_named(tests)].into_iter().chain(modules));
            by_kind
                .entry(kind)
                .or_default()
                .push(Expr::and([own, within]));
        }
        Expr::or(by_kind.into_iter().map(|(kind, binaries)| {
            let kind = kind.map(|kind| Expr::Leaf(format!("kind({})", kind.as_str())));
            Expr::and(kind.into_iter().chain([Expr::or(binaries)]))
        }))
    }

    /// The tests of `target`, among those of the kind that is returned. nextest refuses a
    /// `binary_id` term that matches no target, so the term is made to match other kinds as well.
    fn only(&self, target: &Target) -> (Option<TargetKind>, FilterExpr) {
        let any_other = |holds: &dyn Fn(&Target) -> bool| {
            let mut all = self.inventory.workspace.targets.values();
            all.any(|other| other.id != target.id && holds(other))
        };
        let is_product = |kind: TargetKind| kind.is_library() || kind == TargetKind::Bin;
        let is_elsewhere = |other: &Target| other.package != target.package;
        let anchor = match target.kind {
            own if !is_product(own) && any_other(&|other| is_product(other.kind)) => {
                "^[^:]+$|::bin\\/"
            }
            own if !any_other(&|other| other.kind == own) => return (Some(own), Expr::Const(true)),
            own if own.is_library()
                && any_other(&|other| is_elsewhere(other) && !other.kind.is_library()) =>
            {
                "::"
            }
            TargetKind::Bin
                if any_other(&|other| is_elsewhere(other) && other.kind.is_library()) =>
            {
                "^[^:]+$"
            }
            // With no such targets, the term matches every id but this one, and is negated.
            _ => {
                let others = ladder(&target.id, |literal| format!("(?:$|[^{literal}])"), ".");
                return (None, !Expr::Leaf(format!("binary_id(/^{others}/)")));
            }
        };
        let term = format!("binary_id(/^{}$|{anchor}/)", regex_literal(&target.id));
        (Some(target.kind), Expr::Leaf(term))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        filterset::to_text,
        fixture,
        fixture::{ODD, selected},
        ledger::Mark,
    };

    #[test]
    fn any_set_of_ids_is_spelled_exactly_and_survives_a_deleted_binary() {
        check_spellings(&[
            "a",
            "a-b",
            "a::x",
            "a::xy",
            "a::bin/x",
            "a::bin/y",
            "a-b::bin/x",
        ]);
        check_spellings(&["a", "ab", "b"]);
        check_spellings(&["a::bin/x", "a::bin/xy", "a::x"]);
        check_spellings(&["a::x", "a::xy", "a::y"]);
    }

    fn check_spellings(binaries: &[&str]) {
        let ids: Vec<_> = binaries
            .iter()
            .flat_map(|binary| ODD.map(|name| format!("{binary} {name}")))
            .collect();
        let definitions = fixture::definitions(&[], &[]);
        let workspace = fixture::workspace(binaries.iter().copied());
        let inventory = fixture::inventory(&definitions, &workspace, &ids);
        let mut rng = fastrand::Rng::with_seed(2);
        for gone in binaries {
            let chosen = inventory.ids(&inventory.set_of((0..ids.len()).filter(|_| rng.bool())));
            let spelling = FiltersetWriter::new(&inventory)
                .scopes(&chosen.iter().cloned().map(Scope::Test).collect());
            assert_eq!(selected(&inventory, &spelling), chosen);

            let smaller =
                fixture::workspace(binaries.iter().copied().filter(|binary| binary != gone));
            assert_eq!(
                selected(&fixture::inventory(&definitions, &smaller, &ids), &spelling),
                chosen
            );
        }
    }

    #[test]
    fn a_namesake_that_is_added_later_is_not_taken() {
        let (definitions, workspace) = (
            fixture::definitions(&[], &[]),
            fixture::workspace(["a", "a::x", "a::y"]),
        );
        let earlier = fixture::inventory(&definitions, &workspace, &["a m::t", "a::x t"]);
        let spelling = FiltersetWriter::new(&earlier)
            .scopes(&[Scope::module("a m"), Scope::Test("a::x t".parse().unwrap())].into());
        assert_eq!(
            to_text(&spelling),
            "(kind(lib) & test(/^m::/))\n| (kind(test) & binary_id(/^a::x$|^[^:]+$|::bin\\//) & test(=t))"
        );
        let later = fixture::inventory(
            &definitions,
            &workspace,
            &["a m::t", "a t", "a::x m::t", "a::x t", "a::y t"],
        );
        assert_eq!(
            selected(&later, &spelling),
            earlier.ids(&earlier.built_tests())
        );
    }

    #[test]
    fn a_marker_takes_its_own_marks_and_a_whole_binary() {
        let definitions = fixture::definitions(&[("m", "")], &[]);
        let workspace = fixture::workspace(["a", "a::x"]);
        let mut inventory =
            fixture::inventory(&definitions, &workspace, &["a t", "a::x t", "a::x u"]);
        let mark = |marker: &str| Mark::new(marker, Some(""));
        inventory.ledger.tests[0].1.marks.push(mark("other"));
        inventory.ledger.tests[1].1.marks.push(mark("m"));
        inventory.ledger.tests[2].1.marks.push(mark("m"));
        let spelling = FiltersetWriter::new(&inventory)
            .marker(&definitions.markers[0], &BuildName::default_build())
            .general;
        assert_eq!(
            crate::util::text::join(selected(&inventory, &spelling), ", "),
            "a::x t, a::x u"
        );
    }

    #[test]
    fn a_term_leans_on_another_package_where_it_can_so_that_it_outlives_its_own() {
        let leans = |binaries: &[&str]| {
            let (definitions, workspace) = (
                fixture::definitions(&[], &[]),
                fixture::workspace(binaries.iter().copied()),
            );
            let inventory = fixture::inventory(&definitions, &workspace, &["a t"]);
            FiltersetWriter::new(&inventory)
                .only(&workspace.targets[binaries[0]])
                .0
                .is_some()
        };
        assert!(leans(&["a", "b", "b::x"]) && !leans(&["a", "b", "a::x"]));
        assert!(leans(&["a::bin/x", "a::bin/y", "b"]) && !leans(&["a::bin/x", "b::bin/y", "a"]));
    }

    #[test]
    fn no_tier_reaches_an_unlisted_binary() {
        let mut definitions = fixture::definitions(&[], &[("full", "all")]);
        definitions.settings.unlisted.push("a::x".into());
        let workspace = fixture::workspace(["a", "a::x"]);
        let inventory = fixture::inventory(&definitions, &workspace, &["a t", "a::x t"]);
        let spelling = FiltersetWriter::new(&inventory)
            .tier(&definitions.tiers[0], &definitions.default_filters)
            .general;
        assert_eq!(
            crate::util::text::join(selected(&inventory, &spelling), ", "),
            "a t"
        );
    }

    #[test]
    fn a_module_is_not_named_as_a_whole_if_one_of_its_tests_lacks_the_mark() {
        let definitions = fixture::definitions(&[("m", "")], &[]);
        let workspace = fixture::workspace(["a"]);
        let mut inventory = fixture::inventory(&definitions, &workspace, &["a io::t", "a io::u"]);
        inventory.ledger.tests[0]
            .1
            .marks
            .push(Mark::new("m", Some("io")));
        let spelling = FiltersetWriter::new(&inventory)
            .marker(&definitions.markers[0], &BuildName::default_build());
        assert_eq!(
            crate::util::text::join(selected(&inventory, &spelling.general), ", "),
            "a io::t"
        );
    }
}
