//! What has become of one test, in tiers and in words.

use super::{TestChange, tiers};
use crate::{
    config::Select,
    id::{BuildName, MarkerName, TestId, TierName},
    inventory::{Inventory, hints::InSource},
    ledger::{Ledger, Presence, RecordedTier, Row, TestState},
    util::text::join,
};

pub struct Comparison<'a> {
    now: &'a Inventory<'a>,
    before: Tiering<'a>,
    after: Tiering<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(recorded: &'a Ledger, now: &'a Inventory<'a>) -> Self {
        Self {
            now,
            before: Tiering::new(recorded, now),
            after: Tiering::new(&now.ledger, now),
        }
    }

    fn change(&self, id: &TestId, old: Option<&Row>, new: Option<&Row>) -> TestChange {
        // What the definitions make of a platform that nobody has recorded is no move.
        let recorded = old.map(|_| self.before.ledger);
        TestChange {
            test: id.clone(),
            tiers_before: old
                .map(|row| self.before.tiers(row, recorded))
                .unwrap_or_default(),
            tiers_after: new
                .map(|row| self.after.tiers(row, recorded))
                .unwrap_or_default(),
            paired_with: None,
            detail: String::new(),
            crosses_tiers: false,
        }
    }

    pub fn added(&self, id: &TestId, new: &Row) -> TestChange {
        let change = self.change(id, None, Some(new));
        let mut words = vec![format!("in {}", tiers(&change.tiers_after))];
        if !new.markers.is_empty() {
            let markers = new
                .markers
                .iter()
                .map(|marker| self.with_selectors(id, new, marker));
            words.push(format!("marked {}", join(markers, ", ")));
        }
        words.extend((new.presence != Presence::default()).then(|| new.presence.to_string()));
        if !new.filtered_on.is_empty() {
            words.push(format!(
                "left out by your default filter on {}",
                join(&new.filtered_on, ", ")
            ));
        }
        TestChange {
            detail: words.join("; "),
            ..change
        }
    }

    pub fn removed(&self, id: &TestId, old: &Row, source: InSource) -> TestChange {
        let change = self.change(id, Some(old), None);
        let cause = match source {
            InSource::Test(_) => {
                "; still in the source, but no recorded platform builds it with any tier's features"
            }
            InSource::PlainFunction => "; its function is still there, but has lost its `#[test]`",
            InSource::MaybeGenerated(_) | InSource::Nothing => "",
        };
        TestChange {
            detail: format!("was in {}{cause}", tiers(&change.tiers_before)),
            ..change
        }
    }

    pub fn renamed(
        &self,
        (old_id, old): (&TestId, &Row),
        (id, new): (&TestId, &Row),
    ) -> TestChange {
        let change = self.moved(id, old, new).unwrap_or_else(|| {
            let change = self.change(id, Some(old), Some(new));
            TestChange {
                detail: format!("still in {}", tiers(&change.tiers_after)),
                ..change
            }
        });
        TestChange {
            paired_with: Some(old_id.clone()),
            ..change
        }
    }

    /// `None` if nothing that matters differs.
    pub fn moved(&self, id: &TestId, old: &Row, new: &Row) -> Option<TestChange> {
        let change = self.change(id, Some(old), Some(new));
        // A tier that is added or dropped is a change of definitions, and moves no test.
        let lasts = |name: &&TierName| {
            [&self.before, &self.after]
                .iter()
                .all(|own| own.ledger.tiers.contains_key(*name))
        };
        let crosses_tiers = !change
            .tiers_before
            .iter()
            .filter(lasts)
            .eq(change.tiers_after.iter().filter(lasts));
        let passage = || {
            format!(
                "{} -> {}",
                tiers(&change.tiers_before),
                tiers(&change.tiers_after)
            )
        };
        let mut words = Vec::from_iter(crosses_tiers.then(passage));
        words.extend(self.marker_changes(id, old, new));
        words.extend(self.filter_changes(old, new));
        if self.differ(&old.presence, &new.presence) {
            words.push(format!("now {} (before: {})", new.presence, old.presence));
        }
        let has_same_attributes = old.marks.len() == new.marks.len()
            && old
                .marks
                .iter()
                .zip(&new.marks)
                .all(|(old, new)| old.is_same_attribute(new));
        if words.is_empty() && !has_same_attributes {
            words.push("its #[mark] attributes changed".to_owned());
        }
        (!words.is_empty()).then(|| TestChange {
            detail: words.join("; "),
            crosses_tiers,
            ..change
        })
    }

    fn marker_changes(&self, id: &TestId, old: &Row, new: &Row) -> Vec<String> {
        let mut words = Vec::new();
        for marker in &new.markers {
            if self.marker_differs(marker, old, new) {
                words.push(format!("now {}", self.with_selectors(id, new, marker)));
            }
        }
        for marker in old
            .markers
            .iter()
            .filter(|marker| !new.markers.contains(marker))
        {
            words.push(format!("no longer {marker}"));
        }
        words
    }

    /// A `#[mark]` counts on any platform, since the profiles are rendered from it. Whatever else
    /// gives a marker counts only on the recorded ones.
    fn marker_differs(&self, marker: &MarkerName, old: &Row, new: &Row) -> bool {
        if !old.markers.contains(marker) && !new.marked_only_on.contains_key(marker) {
            return true;
        }
        let builds = self.now.definitions.builds();
        self.now.ledger.platforms.iter().any(|platform| {
            let is_recorded = self.before.ledger.platforms.contains(platform);
            let representative = self.before.ledger.representative(platform);
            builds.iter().any(|(build, _)| {
                let had_mark = old.has_mark(marker, Some(representative), build);
                let has_mark = new.has_mark(marker, Some(platform), build);
                let carried = old.has_marker(marker, representative, build);
                new.presence.at(platform, build) != TestState::NotBuilt
                    && carried != new.has_marker(marker, platform, build)
                    && (is_recorded || had_mark != has_mark)
            })
        })
    }

    fn filter_changes(&self, old: &Row, new: &Row) -> Vec<String> {
        let mut words = Vec::new();
        for platform in &self.before.ledger.platforms {
            match (
                old.filtered_on.contains(platform),
                new.filtered_on.contains(platform),
            ) {
                (false, true) => {
                    words.push(format!("now left out by your default filter on {platform}"))
                }
                (true, false) => words.push(format!(
                    "no longer left out by your default filter on {platform}"
                )),
                _ => {}
            }
        }
        words
    }

    /// Whether they differ on some platform and in some build that there is now.
    fn differ(&self, old: &Presence, new: &Presence) -> bool {
        let builds = self.now.definitions.builds();
        self.now.ledger.platforms.iter().any(|platform| {
            let recorded = self.before.ledger.representative(platform);
            builds
                .iter()
                .any(|(build, _)| old.at(recorded, build) != new.at(platform, build))
        })
    }

    fn with_selectors(&self, id: &TestId, row: &Row, marker: &MarkerName) -> String {
        let known = self
            .now
            .definitions
            .marker(marker)
            .zip(self.now.index_of(id));
        let selectors = known.map(|(marker, test)| self.now.selectors(marker, test));
        let sites = row.marked_only_on.get(marker).cloned().unwrap_or_default();
        format!(
            "{marker} ({}){sites}",
            selectors.unwrap_or_default().join("; ")
        )
    }
}

/// Tier membership as one ledger records it.
struct Tiering<'a> {
    ledger: &'a Ledger,
    now: &'a Inventory<'a>,
    tiers: Vec<(&'a TierName, Select, BuildName, &'a RecordedTier)>,
}

impl<'a> Tiering<'a> {
    fn new(ledger: &'a Ledger, now: &'a Inventory<'a>) -> Self {
        let tiers = ledger.tiers.iter().filter_map(|(name, tier)| {
            let build = now
                .definitions
                .tier(name)
                .map_or_else(BuildName::default_build, |tier| tier.build_name.clone());
            Some((
                name,
                Select::parse_recorded(&tier.select).ok()?,
                build,
                tier,
            ))
        });
        Self {
            ledger,
            now,
            tiers: tiers.collect(),
        }
    }

    /// The tiers that run `row` on any platform that is known by now. With `recorded`, a platform
    /// that this ledger lacks is given the markers and the default filter of one that it has.
    fn tiers(&self, row: &Row, recorded: Option<&Ledger>) -> Vec<TierName> {
        let mut names = Vec::new();
        for (name, select, build, tier) in &self.tiers {
            let mut platforms = self.now.ledger.platforms.iter().chain([&self.now.platform]);
            let runs_somewhere = platforms.any(|platform| {
                let alike = recorded.map_or(platform, |ledger| ledger.nearest_platform(platform));
                row.presence
                    .at(self.ledger.representative(platform), build)
                    .is_run_by(tier.run_ignored)
                    && !row.filtered_on.contains(alike)
                    && select.matches(|marker| row.has_marker(marker, alike, build))
            });
            if runs_somewhere {
                names.push((*name).clone());
            }
        }
        names
    }
}
