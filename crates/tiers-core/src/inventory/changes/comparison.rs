//! Describes what has become of one test: its tiers before and after, and the reason in words.
//!
//! Recording another platform is not, by itself, a change to any test. Say that only Linux is
//! recorded, and that marker `gui` is `rdeps(win)`, where `win` is a dependency on Windows only.
//! The first listing from Windows gives many tests that marker there, though nobody has touched
//! them. So what filters select is compared on the recorded platforms only. What a listing shows,
//! which is a test's presence and its `#[mark]`s, is compared on every platform.

use itertools::Itertools;

use super::{TestChange, tier_list, tier_membership::TierMembership};
use crate::{
    id::{BuildName, MarkerName, Platform, TestId, TierName},
    inventory::{Inventory, build_names, hints::InSource},
    ledger::{Ledger, Presence, Row, TestState},
};

/// Compares rows of the recorded ledger, called `old`, with rows of the inventory, called `new`.
pub struct Comparison<'a> {
    recorded: &'a Ledger,
    current: &'a Inventory<'a>,
    builds: Vec<BuildName>,
    recorded_tiers: TierMembership<'a>,
    current_tiers: TierMembership<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(recorded: &'a Ledger, current: &'a Inventory<'a>) -> Self {
        Self {
            recorded,
            current,
            builds: build_names(current.definitions),
            recorded_tiers: TierMembership::new(recorded, current),
            current_tiers: TierMembership::new(&current.ledger, current),
        }
    }

    /// The change for a test that the recorded ledger lacks.
    pub fn added(&self, id: &TestId, new: &Row) -> TestChange {
        let mut change = self.change_without_detail(id, None, Some(new));

        let mut details = vec![format!("in {}", tier_list(&change.tiers_after))];
        if !new.markers.is_empty() {
            let markers = new
                .markers
                .iter()
                .map(|marker| self.describe_marker(id, new, marker))
                .join(", ");
            details.push(format!("marked {markers}"));
        }
        if new.presence != Presence::default() {
            details.push(new.presence.to_string());
        }
        if !new.filtered_on.is_empty() {
            let platforms = new.filtered_on.iter().join(", ");
            details.push(format!("left out by your default filter on {platforms}"));
        }

        change.detail = details.join("; ");
        change
    }

    /// The change for a test that only the recorded ledger has.
    pub fn removed(&self, id: &TestId, old: &Row, source: InSource) -> TestChange {
        let mut change = self.change_without_detail(id, Some(old), None);
        let cause = match source {
            InSource::Test(_) => {
                "; still in the source, but no tier builds it on any recorded platform"
            }
            InSource::PlainFunction => "; its function is still there, but has lost its `#[test]`",
            InSource::MaybeGenerated(_) | InSource::Nothing => "",
        };
        change.detail = format!("was in {}{cause}", tier_list(&change.tiers_before));
        change
    }

    /// A likely rename as one change, under the new id.
    pub fn renamed(&self, old_id: &TestId, old: &Row, new_id: &TestId, new: &Row) -> TestChange {
        let mut change = match self.moved(new_id, old, new) {
            Some(change) => change,
            None => {
                let mut change = self.change_without_detail(new_id, Some(old), Some(new));
                change.detail = format!("still in {}", tier_list(&change.tiers_after));
                change
            }
        };
        change.paired_with = Some(old_id.clone());
        change
    }

    /// The change for a test that has a row on both sides, or `None` if nothing that matters
    /// differs.
    pub fn moved(&self, id: &TestId, old: &Row, new: &Row) -> Option<TestChange> {
        let mut change = self.change_without_detail(id, Some(old), Some(new));
        change.crosses_tiers = self.crosses_tiers(&change);

        let mut details = Vec::new();
        if change.crosses_tiers {
            let before = tier_list(&change.tiers_before);
            let after = tier_list(&change.tiers_after);
            details.push(format!("{before} -> {after}"));
        }
        details.extend(self.marker_changes(id, old, new));
        details.extend(self.default_filter_changes(old, new));
        if self.presence_differs(&old.presence, &new.presence) {
            details.push(format!("now {} (before: {})", new.presence, old.presence));
        }
        if details.is_empty() && !have_same_mark_attributes(old, new) {
            details.push("its #[mark] attributes changed".to_owned());
        }

        if details.is_empty() {
            return None;
        }
        change.detail = details.join("; ");
        Some(change)
    }

    /// A change with only the test and its tiers filled in.
    fn change_without_detail(
        &self,
        id: &TestId,
        old: Option<&Row>,
        new: Option<&Row>,
    ) -> TestChange {
        // A recorded test goes by the recorded platforms on both sides. See the module's header.
        let recorded = old.is_some().then_some(self.recorded);
        TestChange {
            test: id.clone(),
            tiers_before: old
                .map(|row| self.recorded_tiers.tiers_running(row, recorded))
                .unwrap_or_default(),
            tiers_after: new
                .map(|row| self.current_tiers.tiers_running(row, recorded))
                .unwrap_or_default(),
            paired_with: None,
            detail: String::new(),
            crosses_tiers: false,
        }
    }

    /// True if the test has joined or left a tier that exists on both sides. A tier that is added
    /// or dropped is a change of the definitions, and moves no test.
    fn crosses_tiers(&self, change: &TestChange) -> bool {
        let before = change
            .tiers_before
            .iter()
            .filter(|tier| self.is_on_both_sides(tier));
        let after = change
            .tiers_after
            .iter()
            .filter(|tier| self.is_on_both_sides(tier));
        !before.eq(after)
    }

    fn is_on_both_sides(&self, tier: &TierName) -> bool {
        self.recorded.tiers.contains_key(tier) && self.current.ledger.tiers.contains_key(tier)
    }

    /// Describes each marker that the test has gained, has in other places, or has lost.
    fn marker_changes(&self, id: &TestId, old: &Row, new: &Row) -> Vec<String> {
        let mut details = Vec::new();
        for marker in &new.markers {
            if self.marker_differs(marker, old, new) {
                details.push(format!(
                    "gained marker {}",
                    self.describe_marker(id, new, marker)
                ));
            }
        }
        for marker in &old.markers {
            if !new.markers.contains(marker) {
                details.push(format!("lost marker {marker}"));
            }
        }
        details
    }

    /// True if `marker`, which `new` has, is new to the test or applies in other places.
    fn marker_differs(&self, marker: &MarkerName, old: &Row, new: &Row) -> bool {
        let is_new_everywhere =
            !old.markers.contains(marker) && !new.marked_only_on.contains_key(marker);
        is_new_everywhere
            || self
                .platforms_and_builds()
                .any(|(platform, build)| self.marker_differs_at(marker, old, new, platform, build))
    }

    fn marker_differs_at(
        &self,
        marker: &MarkerName,
        old: &Row,
        new: &Row,
        platform: &Platform,
        build: &BuildName,
    ) -> bool {
        if new.presence.state_on(platform, build) == TestState::NotBuilt {
            return false;
        }
        let old_platform = self.recorded.representative(platform);
        if old.has_marker(marker, old_platform, build) == new.has_marker(marker, platform, build) {
            return false;
        }

        // A `#[mark]` counts on any platform, since the profiles are rendered from it. Whatever
        // else gives a marker counts only on the recorded ones.
        let had_mark = old.has_mark(marker, Some(old_platform), build);
        let has_mark = new.has_mark(marker, Some(platform), build);
        had_mark != has_mark || self.recorded.platforms.contains(platform)
    }

    /// Describes each recorded platform whose default filter has begun or ceased to leave the
    /// test out.
    fn default_filter_changes(&self, old: &Row, new: &Row) -> Vec<String> {
        let mut details = Vec::new();
        for platform in &self.recorded.platforms {
            let was_left_out = old.filtered_on.contains(platform);
            let is_left_out = new.filtered_on.contains(platform);
            if is_left_out && !was_left_out {
                details.push(format!("now left out by your default filter on {platform}"));
            } else if was_left_out && !is_left_out {
                details.push(format!(
                    "no longer left out by your default filter on {platform}"
                ));
            }
        }
        details
    }

    /// True if the test's state differs in some current build on some current platform.
    fn presence_differs(&self, old: &Presence, new: &Presence) -> bool {
        self.platforms_and_builds().any(|(platform, build)| {
            old.state_on(self.recorded.representative(platform), build)
                != new.state_on(platform, build)
        })
    }

    /// Each build on each platform of the current inventory.
    fn platforms_and_builds(&self) -> impl Iterator<Item = (&Platform, &BuildName)> {
        let platforms = self.current.ledger.platforms.iter();
        platforms.cartesian_product(&self.builds)
    }

    /// The marker's name, the selectors that give it to the test, and where they do if that is not
    /// everywhere. An example is ``slow (`test(soak)`)``.
    fn describe_marker(&self, id: &TestId, row: &Row, marker: &MarkerName) -> String {
        let mut selectors = String::new();
        if let Some(definition) = self.current.definitions.marker(marker)
            && let Some(test) = self.current.index_of(id)
        {
            selectors = self.current.selectors(definition, test).join("; ");
        }
        let sites = row.marked_only_on.get(marker).cloned().unwrap_or_default();
        format!("{marker} ({selectors}){sites}")
    }
}

/// True if the same `#[mark]` attributes cover both rows, on whichever platforms and builds.
fn have_same_mark_attributes(old: &Row, new: &Row) -> bool {
    old.marks.len() == new.marks.len()
        && std::iter::zip(&old.marks, &new.marks).all(|(old, new)| old.is_same_attribute(new))
}
