//! Folds today's listings into the recorded rows.
//!
//! A listing speaks for one platform and one build. What it shows is assumed to hold on the other
//! platforms too, unless there is a sign that it does not.

use std::collections::BTreeSet;

use crate::{
    definitions::Definitions,
    id::{BuildName, Platform, TestId},
    ledger::{Ledger, Mark, Presence, Row, State},
    sorted::Cursor,
    workspace::Workspace,
};

/// Every test of one build on one platform.
#[derive(Clone, Debug)]
pub struct Listing {
    pub platform: Platform,
    pub build: BuildName,
    /// Sorted by id.
    pub tests: Vec<ListedTest>,
}

#[derive(Clone, Debug)]
pub struct ListedTest {
    pub id: TestId,
    pub ignored: bool,
    /// `None` when the binary was not at hand, as with a saved listing.
    pub marks: Option<Vec<Mark>>,
}

/// What the source says about a test. It can be wrong, so only an update asks, and a reviewer
/// sees the result.
pub trait SourceHints {
    fn is_defined(&self, test: &TestId) -> bool;
    fn is_ignored_conditionally(&self, test: &TestId) -> bool;
}

/// The guard's view: a test that is not listed is gone.
pub struct NoHints;

impl SourceHints for NoHints {
    fn is_defined(&self, _: &TestId) -> bool {
        false
    }

    fn is_ignored_conditionally(&self, _: &TestId) -> bool {
        true
    }
}

/// The ledger that `listings` call for. Markers are left for the inventory to assign.
pub fn reconcile(
    recorded: &Ledger,
    listings: &[Listing],
    definitions: &Definitions,
    workspace: &Workspace,
    hints: &dyn SourceHints,
) -> Ledger {
    let mut platforms = recorded.platforms.clone();
    platforms.extend(listings.iter().map(|listing| listing.platform.clone()));
    let grid = Grid {
        recorded,
        listings,
        hints,
        workspace,
        platforms: platforms.iter().cloned().collect(),
        builds: definitions.builds().into_iter().map(|(name, _)| name).collect(),
    };
    let mut rows = Cursor::new(&recorded.tests, |(id, _)| id);
    let mut listed =
        Vec::from_iter(listings.iter().map(|own| Cursor::new(&own.tests, |test| &test.id)));
    let (mut tests, mut found) = (Vec::with_capacity(recorded.tests.len()), Vec::new());
    while let Some(id) = listed.iter().filter_map(Cursor::peek).chain(rows.peek()).min() {
        found.splice(.., listed.iter_mut().map(|listing| listing.take(id)));
        if let Some(mut row) = grid.row(id, rows.take(id).map(|(_, row)| row), &found) {
            row.marks.retain(|mark| definitions.marker(&mark.marker).is_some());
            tests.push((id.clone(), row));
        }
    }
    Ledger {
        tests,
        tiers: definitions.tiers.iter().map(|tier| (tier.name.clone(), tier.into())).collect(),
        platforms,
    }
}

struct Grid<'a> {
    recorded: &'a Ledger,
    listings: &'a [Listing],
    hints: &'a dyn SourceHints,
    workspace: &'a Workspace,
    platforms: Vec<Platform>,
    builds: Vec<BuildName>,
}

impl Grid<'_> {
    /// `found` holds the test as each listing has it.
    fn row(&self, id: &TestId, old: Option<&Row>, found: &[Option<&ListedTest>]) -> Option<Row> {
        let mut read = found.iter().flatten().filter_map(|test| test.marks.as_ref()).peekable();
        let mut marks = match old {
            Some(old) if read.peek().is_none() => old.marks.clone(),
            _ => read.flatten().cloned().collect(),
        };
        marks.sort();
        marks.dedup();
        let seen = found.iter().map(|test| match test {
            Some(test) if test.ignored => State::Ignored,
            Some(_) => State::Runs,
            None => State::NotBuilt,
        });
        let presence = self.presence(id, old.map(|row| &row.presence), &Vec::from_iter(seen))?;
        Some(Row { markers: Vec::new(), marks, presence })
    }

    /// `seen` holds the test's state in each listing.
    fn presence(&self, id: &TestId, old: Option<&Presence>, seen: &[State]) -> Option<Presence> {
        let assumed = Presence { usual: seen.iter().copied().min()?, exceptions: Vec::new() };
        if old.is_none_or(|old| *old == assumed) && seen.iter().all(|&state| state == assumed.usual)
        {
            return Some(assumed);
        }
        let was =
            |platform, build| old.unwrap_or(&assumed).at(self.recorded.stand_in(platform), build);
        let before: Vec<Vec<State>> = self
            .platforms
            .iter()
            .map(|p| self.builds.iter().map(|b| was(p, b)).collect())
            .collect();
        let mut after = before.clone();
        let mut witnesses = BTreeSet::new();
        for (listing, &state) in self.listings.iter().zip(seen) {
            let p = self.platforms.iter().position(|platform| *platform == listing.platform)?;
            let b = self.builds.iter().position(|build| *build == listing.build)?;
            after[p][b] = state;
            witnesses.insert(p);
        }
        if assumed.usual == State::NotBuilt {
            let vanished = before != after && !self.hints.is_defined(id);
            if vanished || !self.workspace.targets.contains_key(&id.binary) {
                return None;
            }
        }
        // Listings that disagree prove that the test depends on the platform.
        let witness = *witnesses.first()?;
        let (from, to) = (&before[witness], after[witness].clone());
        if witnesses.iter().all(|&p| after[p] == to)
            && *from != to
            && self.is_portable(id, from, &to)
        {
            let alike = (0..after.len()).filter(|&p| before[p] == *from);
            alike.collect::<Vec<_>>().into_iter().for_each(|p| after[p].clone_from(&to));
        }
        Presence::describing(&after, &self.platforms, &self.builds)
    }

    /// Whether a change seen on one platform is likely to hold on the others.
    fn is_portable(&self, id: &TestId, from: &[State], to: &[State]) -> bool {
        let best = |states: &[State]| states.iter().copied().min();
        match (best(from), best(to)) {
            (Some(State::NotBuilt), _) | (_, Some(State::NotBuilt)) => false,
            (from, to) => from == to || !self.hints.is_ignored_conditionally(id),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture;

    struct Source {
        defined: bool,
        conditional: bool,
    }

    impl SourceHints for Source {
        fn is_defined(&self, _: &TestId) -> bool {
            self.defined
        }

        fn is_ignored_conditionally(&self, _: &TestId) -> bool {
            self.conditional
        }
    }

    const PLAIN: Source = Source { defined: true, conditional: false };

    /// Records listings of the one test `app t`.
    fn update(ledger: &Ledger, seen: &[(&str, State)], source: &Source) -> Ledger {
        let listing = |&(platform, state): &(&str, State)| {
            let test = ListedTest {
                id: "app t".parse().unwrap(),
                ignored: state == State::Ignored,
                marks: None,
            };
            let tests = if state == State::NotBuilt { vec![] } else { vec![test] };
            Listing { platform: platform.into(), build: BuildName::default_build(), tests }
        };
        let listings: Vec<_> = seen.iter().map(listing).collect();
        reconcile(
            ledger,
            &listings,
            &fixture::definitions(&[], &[]),
            &fixture::workspace(["app"]),
            source,
        )
    }

    fn portable() -> Ledger {
        update(&Ledger::default(), &[("linux", State::Runs), ("mac", State::Runs)], &PLAIN)
    }

    fn presence(ledger: &Ledger) -> String {
        ledger.tests.first().map_or("removed".into(), |(_, row)| row.presence.to_string())
    }

    #[test]
    fn a_row_stays_until_no_platform_builds_it() {
        let on_mac = update(&portable(), &[("mac", State::NotBuilt)], &PLAIN);
        assert_eq!(presence(&on_mac), "runs, not built on mac");
        let unsure = Source { defined: false, ..PLAIN };
        assert_eq!(update(&on_mac, &[("mac", State::NotBuilt)], &unsure), on_mac);
        assert_eq!(update(&on_mac, &[("linux", State::Runs)], &PLAIN), on_mac);
        assert_eq!(presence(&update(&on_mac, &[("linux", State::NotBuilt)], &PLAIN)), "removed");
    }

    #[test]
    fn a_deletion_is_recorded_from_any_platform_but_a_second_listing_outweighs_the_hint() {
        let deleted = Source { defined: false, ..PLAIN };
        assert_eq!(
            presence(&update(&portable(), &[("mac", State::NotBuilt)], &deleted)),
            "removed"
        );
        let both = [("mac", State::NotBuilt), ("linux", State::Runs)];
        assert_eq!(presence(&update(&portable(), &both, &deleted)), "runs, not built on mac");
    }

    #[test]
    fn a_plain_ignore_spreads_and_a_conditional_one_does_not() {
        let seen = [("mac", State::Ignored)];
        assert_eq!(presence(&update(&portable(), &seen, &PLAIN)), "ignored");
        let conditional = Source { conditional: true, ..PLAIN };
        assert_eq!(presence(&update(&portable(), &seen, &conditional)), "runs, ignored on mac");
    }

    #[test]
    fn marks_are_replaced_only_by_a_listing_that_could_read_them() {
        let (definitions, workspace) =
            (fixture::definitions(&[("slow", "")], &[]), fixture::workspace(["app"]));
        let mark = |marker: &str| Mark { marker: marker.into(), module: None };
        let update = |ledger: &Ledger, marks| {
            let tests = vec![ListedTest { id: "app t".parse().unwrap(), ignored: false, marks }];
            reconcile(
                ledger,
                &[Listing { platform: "linux".into(), build: BuildName::default_build(), tests }],
                &definitions,
                &workspace,
                &NoHints,
            )
        };
        let marked = update(&Ledger::default(), Some(vec![mark("slow"), mark("undeclared")]));
        assert_eq!(marked.tests[0].1.marks, [mark("slow")]);
        assert_eq!(update(&marked, None), marked);
        assert!(update(&marked, Some(vec![])).tests[0].1.marks.is_empty());
    }

    #[test]
    fn a_test_that_goes_behind_a_feature_does_so_on_every_platform() {
        let mut definitions = fixture::definitions(&[], &[("full", "all")]);
        definitions.tiers[0].build_name = "full".into();
        let test = ListedTest { id: "app t".parse().unwrap(), ignored: false, marks: None };
        let listings = [("default", vec![]), ("full", vec![test])].map(|(build, tests)| Listing {
            platform: "mac".into(),
            build: build.into(),
            tests,
        });
        let updated =
            reconcile(&portable(), &listings, &definitions, &fixture::workspace(["app"]), &NoHints);
        assert_eq!(presence(&updated), "runs, not built with the default build's flags");
    }

    #[test]
    fn the_guard_takes_an_unlisted_test_for_gone_unless_a_like_platform_has_noted_it() {
        let noted = update(&portable(), &[("aarch64-apple-darwin", State::NotBuilt)], &PLAIN);
        let guard = Source { defined: NoHints.is_defined(&noted.tests[0].0), conditional: true };
        let kept = ["x86_64-apple-darwin", "x86_64-pc-windows-msvc"]
            .map(|platform| update(&noted, &[(platform, State::NotBuilt)], &guard).tests.len());
        assert_eq!(kept, [1, 0]);
    }

    #[test]
    fn the_guard_spreads_no_change_of_state_to_other_platforms() {
        let guard = Source {
            conditional: NoHints.is_ignored_conditionally(&portable().tests[0].0),
            ..PLAIN
        };
        assert_eq!(
            presence(&update(&portable(), &[("mac", State::Ignored)], &guard)),
            "runs, ignored on mac"
        );
    }

    #[test]
    fn a_new_test_keeps_the_state_of_each_listing() {
        let seen = [("linux", State::Runs), ("mac", State::Ignored)];
        assert_eq!(presence(&update(&Ledger::default(), &seen, &PLAIN)), "runs, ignored on mac");
    }
}
