//! Brings the recorded rows up to date with nextest's listings.
//!
//! One ledger serves every platform. A row says, for each build on each recorded platform, whether
//! the test runs, is ignored or is not built (its *presence*), and which `#[mark]`s it has. But a
//! listing shows one build on one platform, and a machine lists only its own platform. This module
//! decides what to believe of the platforms that were not listed.
//!
//! # The rules
//!
//! 1. A listing is believed for its own platform and build.
//! 2. A new test is assumed to be on the other platforms too, with the same marks. Most tests are
//!    portable, and this lets them get by with one update.
//! 3. For a recorded test, the other platforms keep what is recorded. Otherwise an update on Linux
//!    and one on macOS would keep undoing each other.
//! 4. As an exception to that, a change *spreads* to the other platforms if it was listed in this
//!    checkout, and the source shows that it cannot depend on the platform.
//! 5. A row is removed once no platform builds the test. It is removed sooner if the test has
//!    dropped out of the listings and the source shows that it is gone, or if its target is gone.
//!
//! A platform that is listed for the first time starts from what is recorded for one with the same
//! OS, if there is one. The child modules `presence` and `marks` have the details.
//!
//! # An example
//!
//! The ledger records Linux and macOS. Each line is an edit to one test, followed by an update on
//! one platform. The last two columns are what the row then says.
//!
//! | Edit | Updated on | Linux | macOS | Rule |
//! |---|---|---|---|---|
//! | Add the test | Linux | runs | runs | 2 |
//! | Add `#[ignore]` | Linux | ignored | ignored | 4 |
//! | Remove `#[ignore]` | macOS | runs | runs | 4 |
//! | Add `#[cfg_attr(target_os = "linux", ignore)]` | Linux | ignored | runs | 3 |
//! | Add `#[cfg(target_os = "linux")]` | Linux | ignored | runs | 3 |
//! | None | macOS | ignored | not built | 1 |
//! | Delete the test | Linux | no row | no row | 5 |
//!
//! After the fifth line the row is wrong about macOS, since the source is only a hint and its
//! `cfg`s are never evaluated. The guard fails on macOS until the update of the sixth line.

mod marks;
mod presence;

use std::{iter::Peekable, slice};

use super::{build_names, hints::SourceHints};
use crate::{
    config::Definitions,
    id::{BuildName, Platform, TestId},
    ledger::{Ledger, Mark, Row, TestState},
    workspace::Workspace,
};

/// Every test of one build on one platform.
#[derive(Clone, Debug)]
pub struct Listing {
    pub platform: Platform,
    pub build: BuildName,
    /// False for a saved listing, which may have been made from other source than we have here.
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

    /// The tests that `recorded` expects in this listing, but that are missing from it.
    pub fn missing_tests<'a>(&'a self, recorded: &'a Ledger) -> impl Iterator<Item = &'a TestId> {
        let platform = recorded.representative(&self.platform);
        let expected = recorded
            .tests
            .iter()
            .filter(|(_, row)| row.presence.state_on(platform, &self.build) != TestState::NotBuilt);
        expected.map(|(id, _)| id).filter(|id| !self.has(id))
    }
}

/// One test of a [`Listing`].
#[derive(Clone, Debug)]
pub struct ListedTest {
    pub id: TestId,
    pub ignored: bool,
    /// The `#[mark]`s that were read from the test binary. `None` if the binary was not at hand,
    /// as with a saved listing.
    pub marks: Option<Vec<Mark>>,
}

/// The ledger that results from applying `listings` to `recorded`.
///
/// Its rows have presence and marks only. The inventory assigns their markers.
pub fn reconcile(
    recorded: &Ledger,
    listings: &[Listing],
    definitions: &Definitions,
    workspace: &Workspace,
    hints: &dyn SourceHints,
) -> Ledger {
    let mut platforms = recorded.platforms.clone();
    platforms.extend(listings.iter().map(|listing| listing.platform.clone()));
    let reconciler = Reconciler {
        recorded,
        listings,
        definitions,
        workspace,
        hints,
        platforms: platforms.iter().cloned().collect(),
        builds: build_names(definitions),
    };
    Ledger {
        tests: reconciler.rows(),
        tiers: definitions
            .tiers
            .iter()
            .map(|tier| (tier.name.clone(), tier.into()))
            .collect(),
        platforms,
    }
}

/// All that is needed to work out the new row of any test.
///
/// Its methods take one test as `in_listings`, which has an item for each of `listings`: the test
/// as that listing has it, or `None` if the listing lacks it.
struct Reconciler<'a> {
    recorded: &'a Ledger,
    listings: &'a [Listing],
    definitions: &'a Definitions,
    workspace: &'a Workspace,
    hints: &'a dyn SourceHints,
    /// The platforms of the new ledger: those that are recorded, and those of the listings.
    platforms: Vec<Platform>,
    builds: Vec<BuildName>,
}

/// What is left of a sorted list while [`Reconciler::rows`] goes through it.
type Remaining<'a, T> = Peekable<slice::Iter<'a, T>>;

impl Reconciler<'_> {
    /// The new rows. The ledger and the listings are all sorted by id, so one pass through them,
    /// side by side, meets each test once.
    fn rows(&self) -> Vec<(TestId, Row)> {
        let mut old_rows = self.recorded.tests.iter().peekable();
        let mut listings: Vec<Remaining<'_, ListedTest>> = self
            .listings
            .iter()
            .map(|listing| listing.tests.iter().peekable())
            .collect();

        let mut rows = Vec::with_capacity(self.recorded.tests.len());
        let mut in_listings = Vec::new();
        while let Some(id) = lowest_next_id(&mut old_rows, &mut listings) {
            let old_row = old_rows.next_if(|(next, _)| next == id).map(|(_, row)| row);
            in_listings.clear();
            for tests in &mut listings {
                in_listings.push(tests.next_if(|test| test.id == *id));
            }
            if let Some(row) = self.row(id, old_row, &in_listings) {
                rows.push((id.clone(), row));
            }
        }
        rows
    }

    /// The new row of one test, or `None` if it is to be removed.
    fn row(
        &self,
        id: &TestId,
        old_row: Option<&Row>,
        in_listings: &[Option<&ListedTest>],
    ) -> Option<Row> {
        let presence = self.presence(id, old_row.map(|row| &row.presence), in_listings)?;
        let mut marks = self.marks(id, old_row, in_listings, &presence);
        marks.retain(|mark| self.definitions.marker(&mark.marker).is_some());
        Some(Row {
            marks,
            presence,
            ..Row::default()
        })
    }
}

fn lowest_next_id<'a>(
    old_rows: &mut Remaining<'a, (TestId, Row)>,
    listings: &mut [Remaining<'a, ListedTest>],
) -> Option<&'a TestId> {
    let next_recorded = old_rows.peek().map(|&(id, _)| id);
    let next_listed = listings
        .iter_mut()
        .filter_map(|tests| tests.peek().map(|&test| &test.id));
    next_listed.chain(next_recorded).min()
}

#[cfg(test)]
mod tests;
