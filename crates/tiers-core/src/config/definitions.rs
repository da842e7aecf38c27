//! Markers and tiers, after tiers.toml has been read and checked. Spans point into that file.

use std::{collections::BTreeMap, time::Duration};

use chrono::NaiveDate;

use super::{
    DefaultFilters, RunIgnored, Tier,
    nextest::{DEFAULT_PROFILE, NextestSettings},
};
use crate::{
    Span,
    config::{Select, effects::EffectPattern},
    filterset::Filter,
    finding::{Code, Level},
    id::{BinaryId, BuildName, MarkerName, Scope},
    util::glob::Glob,
    workspace::Build,
};

#[derive(Clone, Debug, Default)]
pub struct Definitions {
    pub settings: Settings,
    pub build: Build,
    pub levels: BTreeMap<Code, Level>,
    /// In file order, which decides whose nextest setting wins.
    pub markers: Vec<Marker>,
    pub tiers: Vec<Tier>,
    pub default_filters: DefaultFilters,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub max_age: Duration,
    /// The ledger's folder. This and the other paths are relative to the workspace root.
    pub ledger: String,
    pub justfile: Option<String>,
    pub docs: Option<String>,
    pub ci_profile: Option<CiProfile>,
    pub live_counts: bool,
    /// Files that the user declares no test reads.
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

#[derive(Clone, Debug)]
pub struct Marker {
    pub name: MarkerName,
    pub span: Span,
    pub description: String,
    pub filter: Option<MarkerFilter>,
    pub entries: Vec<Entry>,
    pub over: Option<Duration>,
    pub excuses: bool,
    pub effects: Vec<EffectPattern>,
    pub forbids: Vec<EffectPattern>,
    pub observe: bool,
    pub nextest: NextestSettings,
}

#[derive(Clone, Debug)]
pub struct MarkerFilter {
    pub filter: Filter,
    pub place: StringLocation,
}

/// Where a string value stands in its file.
#[derive(Clone, Debug, Default)]
pub struct StringLocation {
    pub whole: Span,
    /// The offset of the text, unless escapes make it differ from what is written.
    pub text_at: Option<usize>,
}

impl StringLocation {
    /// The place in the file of `inner`, a span of the text.
    pub fn of(&self, inner: &Span) -> Span {
        self.text_at
            .map_or(self.whole.clone(), |at| at + inner.start..at + inner.end)
    }
}

/// One item of a marker's `tests` or `modules`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub scope: Scope,
    pub reason: Option<String>,
    pub until: Option<NaiveDate>,
    pub span: Span,
}

impl Settings {
    /// just takes its file's name in any case, so the one on disk may be spelled differently.
    pub fn is_justfile(&self, path: &str) -> bool {
        self.justfile
            .as_ref()
            .is_some_and(|justfile| justfile.eq_ignore_ascii_case(path))
    }
}

impl Marker {
    pub fn uses_default(&self) -> bool {
        self.filter
            .as_ref()
            .is_some_and(|placed| placed.filter.uses_default())
    }
}

impl Definitions {
    pub fn tier(&self, name: &str) -> Option<&Tier> {
        self.tiers.iter().find(|tier| *tier.name == *name)
    }

    /// The tier of the edit loop: `fast`, or else the first. There is always one.
    pub fn edit_loop_tier(&self) -> &Tier {
        self.tier("fast").unwrap_or(&self.tiers[0])
    }

    pub fn marker(&self, name: &str) -> Option<&Marker> {
        self.markers.iter().find(|marker| *marker.name == *name)
    }

    pub fn marker_names(&self) -> Vec<&str> {
        self.markers.iter().map(|marker| &*marker.name).collect()
    }

    /// The operands of a `select` that leaves out every excused test.
    pub fn unexcused(&self) -> impl Iterator<Item = String> {
        let excusing = self.markers.iter().filter(|marker| marker.excuses);
        excusing.map(|marker| format!("not {}", marker.name))
    }

    /// Each distinct build once, the default first. It is listed even if no tier uses it,
    /// or a package that every tier excludes would leave the books unseen.
    pub fn builds(&self) -> Vec<(BuildName, &Build)> {
        let own = self
            .tiers
            .iter()
            .filter(|tier| *tier.build_name == *tier.name);
        let own = own.map(|tier| (tier.build_name.clone(), &tier.build));
        std::iter::once((BuildName::default_build(), &self.build))
            .chain(own)
            .collect()
    }

    /// A tier that stands for a marker expression typed on the command line.
    pub fn tier_for(&self, name: &str, select: Select) -> Tier {
        Tier {
            name: name.into(),
            span: None,
            description: String::new(),
            select,
            profile: name.into(),
            build: self.build.clone(),
            build_name: BuildName::default_build(),
            run_ignored: RunIgnored::Default,
            budget: None,
            max_tests: None,
            shards: None,
            doctests: false,
            paths: None,
            ci: None,
            nextest: NextestSettings::default(),
        }
    }

    /// These definitions as they hold in the CI twins, which may have default filters of their own.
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
        match self.settings.ci_profile {
            Some(_) => tier.profiles_with_ci_variants(),
            None => tier.plain_profiles(),
        }
    }

    pub fn needs_dependency_graph(&self) -> bool {
        self.markers
            .iter()
            .filter_map(|marker| marker.filter.as_ref())
            .any(|placed| placed.filter.needs_dependency_graph())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    #[test]
    fn only_a_dependency_filter_asks_for_the_graph() {
        let needs = |filter| {
            fixture::definitions(&[("a", ""), ("b", filter)], &[]).needs_dependency_graph()
        };
        assert_eq!(["package(x)", "rdeps(x)"].map(needs), [false, true]);
        assert_eq!(
            fixture::definitions(&[("b", ""), ("a", "")], &[]).marker_names(),
            ["b", "a"]
        );
    }

    #[test]
    fn a_span_of_a_string_is_moved_into_its_file_unless_escapes_hide_it() {
        let places = [Some(11), None].map(|text_at| StringLocation {
            whole: 10..30,
            text_at,
        });
        assert_eq!(places.map(|place| place.of(&(3..5))), [14..16, 10..30]);
    }

    #[test]
    fn the_loop_tier_is_fast_or_the_first_and_excused_markers_are_known() {
        let of = |tiers| {
            fixture::definitions(&[], tiers)
                .edit_loop_tier()
                .name
                .to_string()
        };
        assert_eq!(
            [
                of(&[("a", "all"), ("fast", "all")]),
                of(&[("b", "all"), ("a", "all")])
            ],
            ["fast", "b"]
        );
        let mut definitions = fixture::definitions(&[("slow", ""), ("parked", "")], &[]);
        definitions.markers[1].excuses = true;
        assert_eq!(Vec::from_iter(definitions.unexcused()), ["not parked"]);
    }
}
