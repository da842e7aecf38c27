//! The part of the ledger that says which tests there are: the tiers as they were recorded, and one
//! [`Row`] for each test. The measured times are in [`crate::cost`].
//!
//! One ledger serves every platform and build. A row's [`Presence`] says where the test is built
//! and where it is ignored, and [`Sites`] say where it has a marker.

mod presence;
mod sites;

use std::collections::{BTreeMap, BTreeSet};

pub use presence::{Presence, Site, TestState};
use serde::{Deserialize, Serialize};
pub use sites::Sites;

use crate::{
    config::{RunIgnored, Tier},
    id::{BuildName, MarkerName, Platform, Scope, TestId, TierName},
    util::serialization::is_default,
    workspace::Build,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    /// Every platform whose listing has been recorded.
    pub platforms: BTreeSet<Platform>,
    pub tiers: BTreeMap<TierName, RecordedTier>,
    /// Sorted by id.
    pub tests: Vec<(TestId, Row)>,
}

impl Ledger {
    /// The position of the test `id` in `tests`.
    pub fn index_of(&self, id: &TestId) -> Option<usize> {
        self.tests.binary_search_by(|(other, _)| other.cmp(id)).ok()
    }

    /// True if both ledgers have the same platforms, tiers and tests, and each test has the same
    /// marks and presence in both. The rest of a row is not compared, because it is computed from
    /// these and the definitions.
    pub fn agrees_with(&self, other: &Self) -> bool {
        if self.platforms != other.platforms
            || self.tiers != other.tiers
            || self.tests.len() != other.tests.len()
        {
            return false;
        }
        let mut pairs = self.tests.iter().zip(&other.tests);
        pairs.all(|((id, row), (other_id, other_row))| {
            id == other_id && row.marks == other_row.marks && row.presence == other_row.presence
        })
    }

    /// The platform under which to look up `platform` in the rows.
    ///
    /// That is `platform` itself if it is recorded, and otherwise the first recorded platform with
    /// the same operating system. If there is none, it is `platform` again, for which only what
    /// holds on every platform is found.
    pub fn representative<'a>(&'a self, platform: &'a Platform) -> &'a Platform {
        if self.platforms.contains(platform) {
            return platform;
        }
        self.platforms
            .iter()
            .find(|recorded| recorded.os() == platform.os())
            .unwrap_or(platform)
    }

    /// Like [`Self::representative`], but if no recorded platform has the same operating system,
    /// this is the first recorded one. Any of them is a better guess than none.
    pub fn nearest_platform<'a>(&'a self, platform: &'a Platform) -> &'a Platform {
        let representative = self.representative(platform);
        if self.platforms.contains(representative) {
            return representative;
        }
        self.platforms.first().unwrap_or(platform)
    }
}

/// The keys of a tier that decide which tests it holds, given the tests' markers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub struct RecordedTier {
    pub select: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub build: Build,
    #[serde(default, skip_serializing_if = "is_default")]
    pub run_ignored: RunIgnored,
}

impl From<&Tier> for RecordedTier {
    fn from(tier: &Tier) -> Self {
        Self {
            select: tier.select.to_string(),
            build: tier.build.clone(),
            run_ignored: tier.run_ignored,
        }
    }
}

/// What the ledger records about one test.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// Each marker that the test has on at least one platform and in at least one build, sorted.
    pub markers: Vec<MarkerName>,
    /// For each of `markers` that the test does not have everywhere, where it does have it.
    pub marked_only_on: BTreeMap<MarkerName, Sites>,
    /// The `#[mark]` attributes that cover the test, sorted.
    pub marks: Vec<Mark>,
    pub presence: Presence,
    /// The recorded platforms whose own default filter keeps the test out of every tier.
    pub filtered_on: Vec<Platform>,
}

impl Row {
    /// True if the test has `marker` on `platform` in `build`, whether from a filter, an entry or a
    /// `#[mark]`.
    pub fn has_marker(&self, marker: &MarkerName, platform: &Platform, build: &BuildName) -> bool {
        if !self.markers.contains(marker) {
            return false;
        }
        match self.marked_only_on.get(marker) {
            Some(sites) => sites.covers(Some(platform), build),
            None => true,
        }
    }

    /// True if a `#[mark]` gives the test `marker` on `platform` in `build`. Without a `platform`,
    /// it must do so on all of them.
    pub fn has_mark(
        &self,
        marker: &MarkerName,
        platform: Option<&Platform>,
        build: &BuildName,
    ) -> bool {
        self.marks
            .iter()
            .any(|mark| mark.marker == *marker && mark.only_on.covers(platform, build))
    }
}

/// A `#[mark]` in the source, which gives a marker to one test or to a module of tests.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Mark {
    pub marker: MarkerName,
    /// The path of the module that has the attribute, or `None` if the test itself has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub module: Option<String>,
    /// Where the attribute applies. That is everywhere, unless it is under `cfg_attr`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub only_on: Sites,
}

impl Mark {
    /// A mark that applies everywhere.
    pub fn new(marker: &str, module: Option<&str>) -> Self {
        Self {
            marker: marker.into(),
            module: module.map(str::to_owned),
            only_on: Sites::default(),
        }
    }

    /// True if both stand for the same attribute, even if they differ in where it applies.
    pub fn is_same_attribute(&self, other: &Self) -> bool {
        self.marker == other.marker && self.module == other.module
    }

    /// What the attribute covers, given the `test` in whose row it is recorded.
    pub fn scope(&self, test: &TestId) -> Scope {
        match &self.module {
            Some(path) => Scope::Module {
                binary: test.binary.clone(),
                path: path.as_str().into(),
            },
            None => Scope::Test(test.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    fn ledger() -> Ledger {
        let definitions = fixture::definitions(&[], &[("t", "all")]);
        let workspace = fixture::workspace(["a"]);
        fixture::inventory(&definitions, &workspace, &["a t"]).ledger
    }

    fn agrees_after(change: impl Fn(&mut Ledger)) -> bool {
        let mut changed = ledger();
        change(&mut changed);
        ledger().agrees_with(&changed)
    }

    fn agrees_after_row(change: impl Fn(&mut Row)) -> bool {
        agrees_after(|ledger| {
            let (_, row) = &mut ledger.tests[0];
            change(row);
        })
    }

    #[test]
    fn ledgers_agree_unless_more_than_markers_differs() {
        assert!(agrees_after_row(|row| row.markers.push("m".into())));

        assert!(!agrees_after_row(|row| row
            .marks
            .push(Mark::new("m", None))));
        assert!(!agrees_after_row(
            |row| row.presence.usual = TestState::Ignored
        ));
        assert!(!agrees_after(|ledger| ledger.tests.clear()));
        assert!(!agrees_after(|ledger| ledger.tiers.clear()));
        assert!(!agrees_after(|ledger| ledger.platforms.clear()));
    }
}
