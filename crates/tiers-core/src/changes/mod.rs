//! What differs between a recorded ledger and today's inventory.

mod renames;

use std::time::Duration;

use serde::Serialize;

use crate::{
    cost::Costs,
    id::{BuildName, TestId, TierName},
    inventory::Inventory,
    ledger::{Ledger, RecordedTier, Row},
    select::Select,
    text::{join, list_or},
};

/// Each list is sorted by id.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Changes {
    pub added: Vec<Change>,
    pub removed: Vec<Change>,
    pub moved: Vec<Change>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Change {
    pub test: TestId,
    pub tiers_before: Vec<TierName>,
    pub tiers_after: Vec<TierName>,
    /// The other half of a likely rename.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired_with: Option<TestId>,
    /// The change in words.
    pub detail: String,
    /// Whether a recorded test has joined or left a tier that there was before and still is.
    #[serde(skip)]
    pub crosses_tiers: bool,
}

impl Change {
    /// The test's id, with its old one if it was renamed.
    pub fn title(&self) -> String {
        let old = self.paired_with.as_ref().map(|old| format!(" (was {old})"));
        format!("{}{}", self.test, old.unwrap_or_default())
    }

    /// Its own cost, under either name.
    pub fn cost(&self, costs: &Costs) -> Option<Duration> {
        [&self.test]
            .into_iter()
            .chain(&self.paired_with)
            .find_map(|id| costs.tests.get(id).copied())
    }

    fn passage(&self) -> String {
        if self.tiers_before == self.tiers_after {
            format!("still in {}", tiers(&self.tiers_after))
        } else {
            format!("{} -> {}", tiers(&self.tiers_before), tiers(&self.tiers_after))
        }
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.moved.is_empty()
    }

    pub fn between(recorded: &Ledger, now: &Inventory<'_>) -> Self {
        let (before, after) = (Tiering::new(recorded, now), Tiering::new(&now.ledger, now));
        let same_tiers = recorded.tiers == now.ledger.tiers;
        let mut changes = Self::default();
        let change = |id: &TestId, old: Option<&Row>, new: Option<&Row>| Change {
            test: id.clone(),
            tiers_before: old.map(|row| before.tiers(row)).unwrap_or_default(),
            tiers_after: new.map(|row| after.tiers(row)).unwrap_or_default(),
            paired_with: None,
            detail: String::new(),
            crosses_tiers: false,
        };
        for (test, (id, new)) in now.ledger.tests.iter().enumerate() {
            let old = recorded.row(id);
            if same_tiers && old == Some(new) {
                continue;
            }
            let mut change = change(id, old, Some(new));
            let Some(old) = old else {
                change.detail = describe_new(now, test, &change);
                changes.added.push(change);
                continue;
            };
            // A tier that is added or dropped is a change of definitions, and moves no test.
            let lasts = |name: &&TierName| {
                recorded.tiers.contains_key(*name) && now.ledger.tiers.contains_key(*name)
            };
            change.crosses_tiers = !change
                .tiers_before
                .iter()
                .filter(lasts)
                .eq(change.tiers_after.iter().filter(lasts));
            change.detail = describe_move(now, test, old, &change, &before);
            changes.moved.extend((!change.detail.is_empty()).then_some(change));
        }
        for (id, old) in recorded.tests.iter().filter(|(id, _)| now.index_of(id).is_none()) {
            let change = change(id, Some(old), None);
            changes.removed.push(Change {
                detail: format!("was in {}", tiers(&change.tiers_before)),
                ..change
            });
        }
        let [gone, new] = [&changes.removed, &changes.added]
            .map(|own| Vec::from_iter(own.iter().map(|change| &change.test)));
        renames::pair(&gone, &new).into_iter().for_each(|(gone, new)| changes.pair(gone, new));
        changes
    }

    fn pair(&mut self, gone: usize, new: usize) {
        let (gone, new) = (&mut self.removed[gone], &mut self.added[new]);
        gone.detail += &format!("; likely renamed to `{}`", new.test);
        new.detail += &format!(
            "; likely renamed from `{}`, which was in {}",
            gone.test,
            tiers(&gone.tiers_before)
        );
        (gone.paired_with, new.paired_with) = (Some(new.test.clone()), Some(gone.test.clone()));
    }

    /// These changes with each likely rename as one move, under its new name.
    pub fn with_renames_as_moves(mut self) -> Self {
        for mut new in self.added.extract_if(.., |change| change.paired_with.is_some()) {
            let gone = self
                .removed
                .binary_search_by(|gone| Some(&gone.test).cmp(&new.paired_with.as_ref()));
            new.tiers_before =
                gone.map(|at| self.removed[at].tiers_before.clone()).unwrap_or_default();
            new.crosses_tiers = new.tiers_before != new.tiers_after;
            new.detail = new.passage();
            self.moved.push(new);
        }
        self.removed.retain(|change| change.paired_with.is_none());
        self.moved.sort_by(|a, b| a.test.cmp(&b.test));
        self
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

fn tiers(names: &[TierName]) -> String {
    list_or(names, "no tier")
}

fn with_selector(now: &Inventory<'_>, test: usize, marker: &str) -> String {
    let selectors = now
        .definitions
        .marker(marker)
        .map(|marker| now.selectors(marker, test))
        .unwrap_or_default();
    format!("{marker} ({})", selectors.join("; "))
}

fn describe_new(now: &Inventory<'_>, test: usize, change: &Change) -> String {
    let row = now.row(test);
    let mut words = vec![format!("in {}", tiers(&change.tiers_after))];
    if !row.markers.is_empty() {
        words.push(format!(
            "marked {}",
            join(row.markers.iter().map(|marker| with_selector(now, test, marker)), ", ")
        ));
    }
    words.extend((row.presence != Default::default()).then(|| row.presence.to_string()));
    words.join("; ")
}

/// Empty if nothing moved.
fn describe_move(
    now: &Inventory<'_>,
    test: usize,
    old: &Row,
    change: &Change,
    before: &Tiering<'_>,
) -> String {
    let new = now.row(test);
    let mut words = Vec::new();
    if change.crosses_tiers {
        words.push(change.passage());
    }
    let gained = new.markers.iter().filter(|marker| !old.markers.contains(marker));
    words.extend(gained.map(|marker| format!("now {}", with_selector(now, test, marker))));
    words.extend(
        old.markers
            .iter()
            .filter(|marker| !new.markers.contains(marker))
            .map(|marker| format!("no longer {marker}")),
    );
    let builds = now.definitions.builds();
    let differs_on = |platform| {
        builds.iter().any(|(build, _)| {
            old.presence.at(before.ledger.stand_in(platform), build)
                != new.presence.at(platform, build)
        })
    };
    if now.ledger.platforms.iter().any(differs_on) {
        words.push(format!("now {} (before: {})", new.presence, old.presence));
    }
    if words.is_empty() && old.marks != new.marks {
        words.push("its #[mark] attributes changed".to_owned());
    }
    words.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fixture, ledger::State};

    /// What the guard says when the tests `before` become `after`, and `fast` comes to select `select`.
    fn drift(
        before: &[&str],
        after: &[&str],
        select: &str,
        change: impl Fn(&mut Row),
    ) -> Vec<String> {
        let workspace = fixture::workspace(["a", "b"]);
        let defined = |select| {
            fixture::definitions(&[("slow", "test(soak)")], &[("fast", select), ("full", "all")])
        };
        let (old, new) = (defined("not slow"), defined(select));
        let mut recorded = fixture::inventory(&old, &workspace, before).ledger;
        recorded.tests.iter_mut().for_each(|(_, row)| change(row));
        let now = fixture::inventory(&new, &workspace, after);
        let changes = Changes::between(&recorded, &now);
        let findings = fixture::guard(&now).drift(&changes, &recorded);
        assert_eq!(changes.is_empty(), findings.is_empty());
        findings
            .iter()
            .flat_map(|finding| {
                finding.details.iter().map(|line| format!("{} {line}", finding.code))
            })
            .collect()
    }

    #[test]
    fn renames_are_paired_by_name_then_by_likeness() {
        let found = drift(
            &["a m::kept_name", "a parses_header", "a gone"],
            &["b kept_name", "a parses_headers", "a soak"],
            "not slow",
            |_| {},
        );
        assert_eq!(
            found,
            [
                "new-test a parses_headers: in fast, full; likely renamed from `a parses_header`, which was in fast, full",
                "new-test a soak: in full; marked slow (`test(soak)`)",
                "new-test b kept_name: in fast, full; likely renamed from `a m::kept_name`, which was in fast, full",
                "missing-test a gone: was in fast, full",
                "missing-test a m::kept_name: was in fast, full; likely renamed to `b kept_name`",
                "missing-test a parses_header: was in fast, full; likely renamed to `a parses_headers`",
            ]
        );
    }

    #[test]
    fn a_move_names_its_cause() {
        let tests = ["a soak", "a t"];
        assert!(drift(&tests, &tests, "not slow", |_| {}).is_empty());
        assert_eq!(drift(&tests, &tests, "all", |_| {}), ["moved-test a soak: full -> fast, full"]);
        assert_eq!(
            drift(&tests, &tests, "not slow", |row| row.markers = vec!["old".into()]),
            [
                "moved-test a soak: fast, full -> full; now slow (`test(soak)`); no longer old",
                "moved-test a t: no longer old"
            ]
        );
        assert_eq!(
            drift(&["a t"], &["a t"], "not slow", |row| row.presence.usual = State::Ignored),
            ["moved-test a t: no tier -> fast, full; now runs (before: ignored)"]
        );
    }

    #[test]
    fn a_rename_is_one_move_from_the_tiers_of_its_old_name() {
        let tiers = [("fast", "not slow"), ("full", "all")];
        let definitions = fixture::definitions(&[("slow", "test(soak::)")], &tiers);
        let workspace = fixture::workspace(["a"]);
        let inventory = |ids| fixture::inventory(&definitions, &workspace, ids);
        let before = inventory(&["a gone", "a m::x", "a soak::y"]).ledger;
        let changes = Changes::between(&before, &inventory(&["a fresh", "a n::x", "a m::y"]));
        let Changes { added, removed, moved } = changes.with_renames_as_moves();
        let costs = fixture::costs(&[("a soak::y", 900)]);
        assert_eq!(moved[0].cost(&costs), Some(Duration::from_millis(900)));
        let line = |own: &Change| format!("{}: {} {}", own.title(), own.detail, own.crosses_tiers);
        assert_eq!(
            Vec::from_iter([added, removed, moved].iter().flatten().map(line)),
            [
                "a fresh: in fast, full false",
                "a gone: was in fast, full false",
                "a m::y (was a soak::y): full -> fast, full true",
                "a n::x (was a m::x): still in fast, full false",
            ]
        );
    }
}
