//! The contents of tiers.toml, after the file has been read and checked.
//!
//! Spans point into that file. `docs/definitions.md` describes each key for users.

use std::{collections::BTreeMap, time::Duration};

use chrono::NaiveDate;

use super::{
    DefaultFilters, RunIgnored, Tier,
    nextest::{DEFAULT_PROFILE, NextestSettings},
};
use crate::{
    Span,
    config::{PlatformFilter, Select, effects::EffectPattern},
    filterset::Filter,
    finding::{Code, Level},
    id::{BinaryId, BuildName, MarkerName, Platform, Scope},
    util::glob::Glob,
    workspace::Build,
};

/// Everything that tiers.toml defines, and the default filters from the user's nextest config.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub settings: Settings,
    /// The `[build]` table, whose keys a tier may replace.
    pub build: Build,
    /// The `[guard]` table: the codes for which the user has set a level.
    pub levels: BTreeMap<Code, Level>,
    /// In the order of the file. If two markers set the same nextest key for a test, the first
    /// wins.
    pub markers: Vec<Marker>,
    pub tiers: Vec<Tier>,
    /// The `[unbuilt]` table.
    pub unbuilt: Vec<UnbuiltExcuse>,
    pub default_filters: DefaultFilters,
}

/// A key of `[unbuilt]`, which allows some tests to be built by no tier.
#[derive(Clone, Debug)]
pub struct UnbuiltExcuse {
    /// A condition such as `cfg(loom)`, or else a glob of paths.
    pub key: String,
    /// `None` if the key is a condition.
    pub paths: Option<Glob>,
    pub reason: String,
    pub span: Span,
}

/// The `[settings]` table. Its paths are relative to the workspace root.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// A measurement that is older than this is stale.
    pub max_age: Duration,
    /// The ledger's folder.
    pub ledger: String,
    /// The file that gets the generated recipes.
    pub justfile: Option<String>,
    /// The Markdown file that gets the table of tiers.
    pub docs: Option<String>,
    pub ci_profile: Option<CiProfile>,
    /// True if that table shows today's number of tests, and not the number that was measured.
    pub live_counts: bool,
    /// Files that no test reads, according to the user.
    pub docs_only: Vec<Glob>,
    /// Test binaries whose harness nextest cannot list. No listing or profile may touch them.
    pub unlisted: Vec<BinaryId>,
}

/// The value of `ci-profile`: the user's profile whose settings the CI variants get.
#[derive(Clone, Debug)]
pub struct CiProfile {
    pub name: String,
    pub span: Span,
}

/// A `[markers.NAME]` table. A test gets the marker from `filter`, from one of the `entries`, or
/// from a `#[mark]` in its source.
#[derive(Clone, Debug)]
pub struct Marker {
    pub name: MarkerName,
    pub span: Span,
    pub description: String,
    pub filter: Option<LocatedFilter>,
    /// The items of `tests` and `modules`.
    pub entries: Vec<Entry>,
    /// A test that is measured above this time must have the marker.
    pub over: Option<Duration>,
    /// True if a test with this marker is allowed to be in no tier.
    pub excuses: bool,
    /// A test that the audit sees doing one of these must have a marker that lists it.
    pub effects: Vec<EffectPattern>,
    /// A test with this marker must not do any of these.
    pub forbids: Vec<EffectPattern>,
    /// False if the audit must run the tests with this marker without its observer.
    pub observe: bool,
    /// nextest settings for each test with this marker.
    pub nextest: NextestSettings,
    /// Set if tiers.toml does not declare this marker, and it stands for a profile of the user's.
    pub profile: Option<ProfileSelection>,
}

/// What a marker that stands for a profile has beside its `filter`.
#[derive(Clone, Debug)]
pub struct ProfileSelection {
    /// The default filters that replace `filter` on some platforms, as nextest tries them.
    pub by_platform: Vec<PlatformFilter>,
}

/// A filterset, and where it stands in its file.
#[derive(Clone, Debug)]
pub struct LocatedFilter {
    pub filter: Filter,
    pub place: StringLocation,
}

/// Where a string value stands in its file.
#[derive(Clone, Debug, Default)]
pub struct StringLocation {
    /// The span of the value, with its quotes.
    pub whole: Span,
    /// The offset in the file at which the string's contents start. It is `None` if they are
    /// written with escapes, because offsets in the string then differ from those in the file.
    pub contents_offset: Option<usize>,
}

impl StringLocation {
    /// The location of the string `contents`, which is written at `whole` in `file_text`.
    pub fn find(file_text: &str, whole: Span, contents: &str) -> Self {
        // The contents are not found if the file writes them with escapes.
        let offset_in_value = file_text[whole.clone()].find(contents);
        Self {
            contents_offset: offset_in_value.map(|offset| whole.start + offset),
            whole,
        }
    }
    /// Turns `inner`, a span of the string, into a span of the file. If escapes prevent that, the
    /// result is the span of the whole value.
    pub fn span_in_file(&self, inner: &Span) -> Span {
        match self.contents_offset {
            Some(offset) => offset + inner.start..offset + inner.end,
            None => self.whole.clone(),
        }
    }
}

/// One item of a marker's `tests` or `modules`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub scope: Scope,
    pub reason: Option<String>,
    /// After this day the guard reports the entry as expired.
    pub until: Option<NaiveDate>,
    pub span: Span,
}

impl Settings {
    /// True if `path` is the configured justfile. Case is ignored, because just accepts its file's
    /// name in any case, so the name on disk may differ from the configured one.
    pub fn is_justfile(&self, path: &str) -> bool {
        self.justfile
            .as_ref()
            .is_some_and(|justfile| justfile.eq_ignore_ascii_case(path))
    }
}

impl Marker {
    /// A marker whose table has no keys, and which therefore selects no test.
    pub fn new(name: &str, span: Span) -> Self {
        Self {
            name: name.into(),
            span,
            description: String::new(),
            filter: None,
            entries: Vec::new(),
            over: None,
            excuses: false,
            effects: Vec::new(),
            forbids: Vec::new(),
            observe: true,
            nextest: NextestSettings::default(),
            profile: None,
        }
    }
    /// The name of the marker that stands for the user's `profile`.
    pub fn name_for_profile(profile: &str) -> String {
        format!("profile-{profile}")
    }

    /// The marker by which a tier with `from-profile` selects its tests. Through it, the ledger
    /// records which tests the profile has, as it does for any other tier.
    pub fn of_profile(profile: &str, general: Filter, by_platform: Vec<PlatformFilter>) -> Self {
        Self {
            description: format!("Selected by your nextest profile `{profile}`"),
            filter: Some(LocatedFilter {
                filter: general,
                place: StringLocation::default(),
            }),
            profile: Some(ProfileSelection { by_platform }),
            ..Self::new(&Self::name_for_profile(profile), Span::default())
        }
    }

    /// The filters that replace `filter` on some platforms. Only a profile's marker has any.
    pub fn platform_filters(&self) -> &[PlatformFilter] {
        self.profile
            .as_ref()
            .map_or(&[], |profile| &profile.by_platform)
    }

    /// The filter that selects the marker's tests on `platform`.
    pub fn filter_on(&self, platform: &Platform) -> Option<&Filter> {
        match self
            .platform_filters()
            .iter()
            .find(|rule| rule.platform.matches(platform))
        {
            Some(rule) => Some(&rule.filter),
            None => self.filter.as_ref().map(|located| &located.filter),
        }
    }
    /// True if the marker's filter has a `default()` term.
    pub fn uses_default(&self) -> bool {
        self.filter
            .as_ref()
            .is_some_and(|located| located.filter.uses_default())
    }
}

impl Definitions {
    pub fn tier(&self, name: &str) -> Option<&Tier> {
        self.tiers.iter().find(|tier| *tier.name == *name)
    }

    /// The tier of the edit loop: `fast`, or else the first. Checked definitions have at least one
    /// tier.
    pub fn edit_loop_tier(&self) -> &Tier {
        self.tier("fast").unwrap_or(&self.tiers[0])
    }

    pub fn marker(&self, name: &str) -> Option<&Marker> {
        self.markers.iter().find(|marker| *marker.name == *name)
    }

    /// The names that a `select` may use.
    pub fn marker_names(&self) -> Vec<&str> {
        let declared = self
            .markers
            .iter()
            .filter(|marker| marker.profile.is_none());
        declared.map(|marker| &*marker.name).collect()
    }

    /// `not MARKER` for each marker that has `excuses`. Joined with `and`, these make a `select`
    /// that leaves out every excused test.
    pub fn not_excused_operands(&self) -> impl Iterator<Item = String> {
        self.markers
            .iter()
            .filter(|marker| marker.excuses)
            .map(|marker| format!("not {}", marker.name))
    }

    /// Each distinct build once, with the default build first.
    ///
    /// The default build is included even if no tier uses it. Otherwise a package that every tier
    /// excludes would drop out of the ledger, and nobody would notice.
    pub fn builds(&self) -> Vec<(BuildName, &Build)> {
        let mut builds = vec![(BuildName::default_build(), &self.build)];
        for tier in &self.tiers {
            // A build is named after the first tier that uses it.
            let is_first_use = *tier.build_name == *tier.name;
            if is_first_use {
                builds.push((tier.build_name.clone(), &tier.build));
            }
        }
        builds
    }

    /// Makes a tier for a marker expression that was typed on the command line. It has the default
    /// build and no settings.
    pub fn ad_hoc_tier(&self, name: &str, select: Select) -> Tier {
        Tier {
            name: name.into(),
            span: None,
            description: String::new(),
            select,
            profile: name.into(),
            is_from_profile: false,
            build: self.build.clone(),
            build_name: BuildName::default_build(),
            run_ignored: RunIgnored::Default,
            budget: None,
            max_tests: None,
            shards: None,
            doctests: false,
            unlisted: false,
            paths: None,
            ci: None,
            nextest: NextestSettings::default(),
        }
    }

    /// These definitions as they apply in the CI variants, which may have default filters of their
    /// own.
    pub fn for_ci_variants(&self) -> Self {
        Self {
            default_filters: self.default_filters.for_ci_variants(),
            ..self.clone()
        }
    }

    /// The user's profiles whose overrides apply in a CI variant, in order of precedence.
    pub fn user_profiles_of_ci_variants(&self) -> Vec<&str> {
        match &self.settings.ci_profile {
            Some(ci_profile) => vec![&ci_profile.name, DEFAULT_PROFILE],
            None => vec![DEFAULT_PROFILE],
        }
    }

    /// The names of the profiles that we render for `tier`.
    pub fn rendered_profiles(&self, tier: &Tier) -> Vec<String> {
        if tier.is_from_profile {
            Vec::new()
        } else if self.has_ci_variants(tier) {
            tier.profiles_with_ci_variants()
        } else {
            tier.plain_profiles()
        }
    }

    /// True if some tier runs the doctests of `package`.
    pub fn runs_doctests_of(&self, package: &str) -> bool {
        self.tiers
            .iter()
            .any(|tier| tier.doctests && !tier.build.excludes(package))
    }

    pub fn has_ci_variants(&self, tier: &Tier) -> bool {
        self.settings.ci_profile.is_some() && !tier.is_from_profile
    }

    /// True if some marker's filter has a `deps()` or `rdeps()` term.
    pub fn needs_dependency_graph(&self) -> bool {
        self.markers
            .iter()
            .filter_map(|marker| marker.filter.as_ref())
            .any(|located| located.filter.needs_dependency_graph())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn only_a_dependency_filter_asks_for_the_graph() {
        for (filter, expected) in [("package(x)", false), ("rdeps(x)", true)] {
            let definitions = fixture::definitions(&[("a", ""), ("b", filter)], &[]);
            assert_eq!(definitions.needs_dependency_graph(), expected, "{filter}");
        }

        let unsorted = fixture::definitions(&[("b", ""), ("a", "")], &[]);
        assert_eq!(unsorted.marker_names(), ["b", "a"]);
    }

    #[test]
    fn a_span_of_a_string_is_moved_into_its_file_unless_escapes_hide_it() {
        let plain = StringLocation {
            whole: 10..30,
            contents_offset: Some(11),
        };
        assert_eq!(plain.span_in_file(&(3..5)), 14..16);

        let with_escapes = StringLocation {
            whole: 10..30,
            contents_offset: None,
        };
        assert_eq!(with_escapes.span_in_file(&(3..5)), 10..30);
    }

    #[test]
    fn the_loop_tier_is_fast_or_the_first_and_excused_markers_are_known() {
        let with_fast = fixture::definitions(&[], &[("a", "all"), ("fast", "all")]);
        assert_eq!(&*with_fast.edit_loop_tier().name, "fast");

        let without_fast = fixture::definitions(&[], &[("b", "all"), ("a", "all")]);
        assert_eq!(&*without_fast.edit_loop_tier().name, "b");

        let mut definitions = fixture::definitions(&[("slow", ""), ("parked", "")], &[]);
        definitions.markers[1].excuses = true;
        assert_eq!(
            Vec::from_iter(definitions.not_excused_operands()),
            ["not parked"]
        );
    }
}
