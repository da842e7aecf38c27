//! Folds today's listings into the recorded rows.
//!
//! A listing speaks for one platform and one build. A new test is assumed to be on the other
//! platforms too. A change to a recorded one reaches them only if the source shows that it must.

mod marks;

use crate::{
    config::Definitions,
    id::{BuildName, Platform, TestId},
    inventory::{
        cursor::Cursor,
        hints::{DependsOn, SourceHints},
    },
    ledger::{Ledger, Mark, Presence, Row, TestState},
    workspace::Workspace,
};

/// Every test of one build on one platform.
#[derive(Clone, Debug)]
pub struct Listing {
    pub platform: Platform,
    pub build: BuildName,
    /// False for a saved listing, which may be of other source than we have here.
    pub is_of_this_checkout: bool,
    /// Sorted by id.
    pub tests: Vec<ListedTest>,
}

impl Listing {
    pub fn has(&self, test: &TestId) -> bool {
        self.tests
            .binary_search_by(|listed| listed.id.cmp(test))
            .is_ok()
    }

    /// The tests that `recorded` expects of this listing, and that it does not have.
    pub fn lacks<'a>(&'a self, recorded: &'a Ledger) -> impl Iterator<Item = &'a TestId> {
        let platform = recorded.representative(&self.platform);
        let expected = recorded
            .tests
            .iter()
            .filter(|(_, row)| row.presence.at(platform, &self.build) != TestState::NotBuilt);
        expected.map(|(id, _)| id).filter(|id| !self.has(id))
    }
}

#[derive(Clone, Debug)]
pub struct ListedTest {
    pub id: TestId,
    pub ignored: bool,
    /// `None` when the binary was not at hand, as with a saved listing.
    pub marks: Option<Vec<Mark>>,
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
        builds: definitions
            .builds()
            .into_iter()
            .map(|(name, _)| name)
            .collect(),
    };
    let mut rows = Cursor::new(&recorded.tests, |(id, _)| id);
    let mut listed = Vec::from_iter(
        listings
            .iter()
            .map(|own| Cursor::new(&own.tests, |test| &test.id)),
    );
    let (mut tests, mut found) = (Vec::with_capacity(recorded.tests.len()), Vec::new());
    while let Some(id) = listed
        .iter()
        .filter_map(Cursor::peek)
        .chain(rows.peek())
        .min()
    {
        found.splice(.., listed.iter_mut().map(|listing| listing.take(id)));
        if let Some(mut row) = grid.row(id, rows.take(id).map(|(_, row)| row), &found) {
            row.marks
                .retain(|mark| definitions.marker(&mark.marker).is_some());
            tests.push((id.clone(), row));
        }
    }
    Ledger {
        tests,
        tiers: definitions
            .tiers
            .iter()
            .map(|tier| (tier.name.clone(), tier.into()))
            .collect(),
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
        let seen = found.iter().map(|test| match test {
            Some(test) if test.ignored => TestState::Ignored,
            Some(_) => TestState::Runs,
            None => TestState::NotBuilt,
        });
        let presence = self.presence(id, old.map(|row| &row.presence), &Vec::from_iter(seen))?;
        let marks = self.marks(id, old, found, &presence);
        Some(Row {
            marks,
            presence,
            ..Row::default()
        })
    }

    /// `seen` holds the test's state in each listing.
    fn presence(
        &self,
        id: &TestId,
        old: Option<&Presence>,
        seen: &[TestState],
    ) -> Option<Presence> {
        let assumed = Presence {
            usual: seen.iter().copied().min()?,
            exceptions: Vec::new(),
        };
        if old.is_none_or(|old| *old == assumed) && seen.iter().all(|&state| state == assumed.usual)
        {
            return Some(assumed);
        }
        let was = |platform, build| {
            old.unwrap_or(&assumed)
                .at(self.recorded.representative(platform), build)
        };
        let before: Vec<Vec<TestState>> = self
            .platforms
            .iter()
            .map(|p| self.builds.iter().map(|b| was(p, b)).collect())
            .collect();
        let mut after = before.clone();
        for (listing, &state) in self.listings.iter().zip(seen) {
            let (platform, build) = self.cell_of(listing)?;
            after[platform][build] = state;
        }
        if assumed.usual == TestState::NotBuilt {
            let vanished = before != after && self.hints.find(id).rules_out_other_platforms();
            if vanished || !self.workspace.targets.contains_key(&id.binary) {
                return None;
            }
        }
        if let Some(here) = self.local_platform()
            && self.platforms.len() > 1
            && before[here] != after[here]
            && self.is_portable(id, &before[here], &after[here])
        {
            for platform in 0..self.platforms.len() {
                if before[platform] == before[here] {
                    after[platform] = after[here].clone();
                }
            }
        }
        Presence::describing(&after, &self.platforms, &self.builds)
    }

    /// The indices of the listing's platform and build.
    fn cell_of(&self, listing: &Listing) -> Option<(usize, usize)> {
        let platform = self
            .platforms
            .iter()
            .position(|platform| *platform == listing.platform)?;
        let build = self
            .builds
            .iter()
            .position(|build| *build == listing.build)?;
        Some((platform, build))
    }

    /// The index of the platform on which this very source was listed, if it was.
    fn local_platform(&self) -> Option<usize> {
        let listing = self
            .listings
            .first()
            .filter(|listing| listing.is_of_this_checkout)?;
        self.cell_of(listing).map(|(platform, _)| platform)
    }

    /// Whether the source shows that a change in one platform's builds holds on the others too.
    fn is_portable(&self, id: &TestId, from: &[TestState], to: &[TestState]) -> bool {
        let conditions = self.hints.find(id).conditions();
        from.iter().zip(to).all(|states| match states {
            (from, to) if from == to => true,
            (_, TestState::NotBuilt) => conditions.built == DependsOn::Build,
            (TestState::NotBuilt, _) => {
                conditions.built.max(conditions.ignored) != DependsOn::Platform
            }
            _ => conditions.ignored != DependsOn::Platform,
        })
    }
}

#[cfg(test)]
mod tests;
