//! What has become of one test, in tiers and in words.

use super::{Change, tiers};
use crate::{
    hints::InSource,
    id::{BuildName, MarkerName, TestId, TierName},
    inventory::Inventory,
    ledger::{Ledger, Presence, RecordedTier, Row},
    select::Select,
    text::join,
};

pub struct Comparison<'a> {
    now: &'a Inventory<'a>,
    before: Tiering<'a>,
    after: Tiering<'a>,
}

impl<'a> Comparison<'a> {
    pub fn new(recorded: &'a Ledger, now: &'a Inventory<'a>) -> Self {
        Self { now, before: Tiering::new(recorded, now), after: Tiering::new(&now.ledger, now) }
    }

    fn change(&self, id: &TestId, old: Option<&Row>, new: Option<&Row>) -> Change {
        Change {
            test: id.clone(),
            tiers_before: old.map(|row| self.before.tiers(row)).unwrap_or_default(),
            tiers_after: new.map(|row| self.after.tiers(row)).unwrap_or_default(),
            paired_with: None,
            detail: String::new(),
            crosses_tiers: false,
        }
    }

    pub fn added(&self, id: &TestId, new: &Row) -> Change {
        let change = self.change(id, None, Some(new));
        let mut words = vec![format!("in {}", tiers(&change.tiers_after))];
        if !new.markers.is_empty() {
            let markers = new.markers.iter().map(|marker| self.with_selectors(id, marker));
            words.push(format!("marked {}", join(markers, ", ")));
        }
        words.extend((new.presence != Presence::default()).then(|| new.presence.to_string()));
        Change { detail: words.join("; "), ..change }
    }

    pub fn removed(&self, id: &TestId, old: &Row, source: InSource) -> Change {
        let change = self.change(id, Some(old), None);
        let cause = match source {
            InSource::Test(_) => {
                "; still in the source, but no recorded platform builds it with any tier's features"
            }
            InSource::PlainFunction => "; its function is still there, but has lost its `#[test]`",
            InSource::MaybeGenerated(_) | InSource::Nothing => "",
        };
        Change { detail: format!("was in {}{cause}", tiers(&change.tiers_before)), ..change }
    }

    pub fn renamed(&self, (old_id, old): (&TestId, &Row), (id, new): (&TestId, &Row)) -> Change {
        let change = self.moved(id, old, new).unwrap_or_else(|| {
            let change = self.change(id, Some(old), Some(new));
            Change { detail: format!("still in {}", tiers(&change.tiers_after)), ..change }
        });
        Change { paired_with: Some(old_id.clone()), ..change }
    }

    /// `None` if nothing that matters differs.
    pub fn moved(&self, id: &TestId, old: &Row, new: &Row) -> Option<Change> {
        let change = self.change(id, Some(old), Some(new));
        // A tier that is added or dropped is a change of definitions, and moves no test.
        let lasts = |name: &&TierName| {
            [&self.before, &self.after].iter().all(|own| own.ledger.tiers.contains_key(*name))
        };
        let crosses_tiers =
            !change.tiers_before.iter().filter(lasts).eq(change.tiers_after.iter().filter(lasts));
        let passage =
            || format!("{} -> {}", tiers(&change.tiers_before), tiers(&change.tiers_after));
        let mut words = Vec::from_iter(crosses_tiers.then(passage));
        let gained = new.markers.iter().filter(|marker| !old.markers.contains(marker));
        words.extend(gained.map(|marker| format!("now {}", self.with_selectors(id, marker))));
        let lost = old.markers.iter().filter(|marker| !new.markers.contains(marker));
        words.extend(lost.map(|marker| format!("no longer {marker}")));
        if self.differ(&old.presence, &new.presence) {
            words.push(format!("now {} (before: {})", new.presence, old.presence));
        }
        if words.is_empty() && old.marks != new.marks {
            words.push("its #[mark] attributes changed".to_owned());
        }
        (!words.is_empty()).then(|| Change { detail: words.join("; "), crosses_tiers, ..change })
    }

    /// Whether they differ on some platform and in some build that there is now.
    fn differ(&self, old: &Presence, new: &Presence) -> bool {
        let builds = self.now.definitions.builds();
        self.now.ledger.platforms.iter().any(|platform| {
            let recorded = self.before.ledger.stand_in(platform);
            builds.iter().any(|(build, _)| old.at(recorded, build) != new.at(platform, build))
        })
    }

    fn with_selectors(&self, id: &TestId, marker: &MarkerName) -> String {
        let known = self.now.definitions.marker(marker).zip(self.now.index_of(id));
        let selectors = known.map(|(marker, test)| self.now.selectors(marker, test));
        format!("{marker} ({})", selectors.unwrap_or_default().join("; "))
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
            Some((name, Select::parse_recorded(&tier.select).ok()?, build, tier))
        });
        Self { ledger, now, tiers: tiers.collect() }
    }

    /// The tiers that run `row` on any platform that is known by now.
    fn tiers(&self, row: &Row) -> Vec<TierName> {
        let runs = |build, tier: &RecordedTier| {
            let platforms = self.now.ledger.platforms.iter().chain([&self.now.platform]);
            platforms
                .map(|platform| row.presence.at(self.ledger.stand_in(platform), build))
                .any(|state| state.is_run_by(tier.run_ignored))
        };
        let members = self
            .tiers
            .iter()
            .filter(|(_, select, build, tier)| select.matches(&row.markers) && runs(build, tier));
        members.map(|(name, ..)| (*name).clone()).collect()
    }
}
