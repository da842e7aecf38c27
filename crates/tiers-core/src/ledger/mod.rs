//! The membership half of the ledger: the tiers as recorded, and one row a test.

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
    pub fn index_of(&self, id: &TestId) -> Option<usize> {
        self.tests.binary_search_by(|(other, _)| other.cmp(id)).ok()
    }

    /// Whether the two agree in all that listings say. The rest follows from that.
    pub fn agrees_with(&self, other: &Self) -> bool {
        fn unmarked(ledger: &Ledger) -> impl Iterator<Item = (&TestId, &[Mark], &Presence)> {
            ledger
                .tests
                .iter()
                .map(|(id, row)| (id, &*row.marks, &row.presence))
        }
        (&self.platforms, &self.tiers) == (&other.platforms, &other.tiers)
            && unmarked(self).eq(unmarked(other))
    }

    /// The recorded platform that speaks for `platform`: itself, or else one with the same OS.
    pub fn representative<'a>(&'a self, platform: &'a Platform) -> &'a Platform {
        let same_os = || {
            self.platforms
                .iter()
                .find(|recorded| recorded.os() == platform.os())
        };
        self.platforms
            .get(platform)
            .or_else(same_os)
            .unwrap_or(platform)
    }

    /// As [`Self::representative`], but any recorded platform is a better guess than none.
    pub fn nearest_platform<'a>(&'a self, platform: &'a Platform) -> &'a Platform {
        self.platforms
            .get(self.representative(platform))
            .or(self.platforms.first())
            .unwrap_or(platform)
    }
}

/// What decides a tier's members, given their markers.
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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// Each marker that the test carries somewhere, sorted.
    pub markers: Vec<MarkerName>,
    /// Those of them that it does not carry everywhere.
    pub marked_only_on: BTreeMap<MarkerName, Sites>,
    /// The `#[mark]` attributes that cover the test, sorted.
    pub marks: Vec<Mark>,
    pub presence: Presence,
    /// The recorded platforms whose own default filter keeps the test out of every tier.
    pub filtered_on: Vec<Platform>,
}

impl Row {
    pub fn has_marker(&self, marker: &MarkerName, platform: &Platform, build: &BuildName) -> bool {
        self.markers.contains(marker)
            && self
                .marked_only_on
                .get(marker)
                .is_none_or(|sites| sites.include(Some(platform), build))
    }

    /// Whether a `#[mark]` gives the test `marker`: on `platform`, or else on all of them.
    pub fn has_mark(
        &self,
        marker: &MarkerName,
        platform: Option<&Platform>,
        build: &BuildName,
    ) -> bool {
        self.marks
            .iter()
            .any(|mark| mark.marker == *marker && mark.only_on.include(platform, build))
    }
}

/// A marker given in the source, to the test itself or to a module above it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Mark {
    pub marker: MarkerName,
    #[serde(default, skip_serializing_if = "is_default")]
    pub module: Option<String>,
    /// A mark under `cfg_attr` is not in every build.
    #[serde(default, skip_serializing_if = "is_default")]
    pub only_on: Sites,
}

impl Mark {
    pub fn new(marker: &str, module: Option<&str>) -> Self {
        Self {
            marker: marker.into(),
            module: module.map(str::to_owned),
            only_on: Sites::default(),
        }
    }

    /// Whether the two stand for one attribute, wherever each was seen.
    pub fn is_same_attribute(&self, other: &Self) -> bool {
        self.marker == other.marker && self.module == other.module
    }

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

    #[test]
    fn ledgers_agree_unless_more_than_markers_differs() {
        let (definitions, workspace) = (
            fixture::definitions(&[], &[("t", "all")]),
            fixture::workspace(["a"]),
        );
        let ledger = fixture::inventory(&definitions, &workspace, &["a t"]).ledger;
        let changes: [fn(&mut Ledger); 6] = [
            |own| own.tests[0].1.markers.push("m".into()),
            |own| own.tests[0].1.marks.push(Mark::new("m", None)),
            |own| own.tests[0].1.presence.usual = TestState::Ignored,
            |own| own.tests.clear(),
            |own| own.tiers.clear(),
            |own| own.platforms.clear(),
        ];
        let agree = changes.map(|change| {
            let mut other = ledger.clone();
            change(&mut other);
            ledger.agrees_with(&other)
        });
        assert_eq!(agree, [true, false, false, false, false, false]);
    }
}
