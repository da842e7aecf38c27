//! Works out where a test runs, where it is ignored and where it is not built.
//!
//! The recorded presence is expanded into a table of platforms by builds. The listings overwrite
//! their own cells, the change may spread to other platforms, and the table is folded up again.
//!
//! Say that a test goes behind `#[cfg(feature = "db")]`, and that both builds are listed on Linux.
//! Each cell here shows the default build and then the `db` build:
//!
//! | | Recorded | With the listings | After spreading |
//! |---|---|---|---|
//! | Linux | runs, runs | not built, runs | not built, runs |
//! | macOS | runs, runs | runs, runs | not built, runs |
//! | Windows | ignored, ignored | ignored, ignored | ignored, ignored |
//!
//! Features are the same on every platform, so the change spreads. It reaches only the platforms
//! that agreed with Linux before. Windows is known to differ, and waits for a listing of its own.

use super::{ListedTest, Listing, Reconciler};
use crate::{
    id::TestId,
    inventory::hints::{CfgConditions, DependsOn},
    ledger::{Presence, TestState},
};

/// The states of one test, as `table[platform][build]`. The indices are those of
/// [`Reconciler::platforms`] and [`Reconciler::builds`].
type StateTable = Vec<Vec<TestState>>;

/// A position in a [`StateTable`].
struct Cell {
    platform: usize,
    build: usize,
}

impl Reconciler<'_> {
    /// The new presence of one test, or `None` if its row is to be removed.
    pub(super) fn presence(
        &self,
        id: &TestId,
        old: Option<&Presence>,
        in_listings: &[Option<&ListedTest>],
    ) -> Option<Presence> {
        // A new test is assumed to be everywhere in the best state that any listing shows.
        let best_state = in_listings.iter().map(|&test| state_of(test)).min()?;
        let uniform = Presence {
            usual: best_state,
            exceptions: Vec::new(),
        };
        let old = old.unwrap_or(&uniform);

        // Nearly every test is the same everywhere and unchanged, and needs no table.
        if *old == uniform && in_listings.iter().all(|&test| state_of(test) == best_state) {
            return Some(uniform);
        }

        let before = self.table_of(old);
        let mut after = before.clone();
        for (listing, &test) in self.listings.iter().zip(in_listings) {
            let cell = self.cell_of(listing)?;
            after[cell.platform][cell.build] = state_of(test);
        }

        let is_in_no_listing = best_state == TestState::NotBuilt;
        if is_in_no_listing && self.is_gone_everywhere(id, &before, &after) {
            return None;
        }
        self.spread_local_change(id, &before, &mut after);
        Presence::from_table(&after, &self.platforms, &self.builds)
    }

    fn table_of(&self, presence: &Presence) -> StateTable {
        let mut table = StateTable::with_capacity(self.platforms.len());
        for platform in &self.platforms {
            let platform = self.recorded.representative(platform);
            let states = self
                .builds
                .iter()
                .map(|build| presence.state_on(platform, build));
            table.push(states.collect());
        }
        table
    }

    /// The cell that `listing` speaks for.
    fn cell_of(&self, listing: &Listing) -> Option<Cell> {
        let platform = self
            .platforms
            .iter()
            .position(|platform| *platform == listing.platform)?;
        let build = self
            .builds
            .iter()
            .position(|build| *build == listing.build)?;
        Some(Cell { platform, build })
    }

    /// True if a test that no listing has must be gone from the other platforms too.
    ///
    /// The source is asked only if the listings were expected to have the test. A Windows-only
    /// test is missing from every Linux listing, and that is no news.
    fn is_gone_everywhere(&self, id: &TestId, before: &StateTable, after: &StateTable) -> bool {
        let was_expected = before != after;
        (was_expected && self.hints.find(id).rules_out_other_platforms())
            || !self.workspace.targets.contains_key(&id.binary)
    }

    /// Copies a change on the local platform to each platform that agreed with it before, if the
    /// source shows that the change does not depend on the platform.
    fn spread_local_change(&self, id: &TestId, before: &StateTable, after: &mut StateTable) {
        let Some(local) = self.local_platform() else {
            return;
        };
        if self.platforms.len() == 1 || before[local] == after[local] {
            return;
        }

        let conditions = self.hints.find(id).conditions();
        let is_portable = std::iter::zip(&before[local], &after[local])
            .all(|(&from, &to)| is_portable_change(from, to, conditions));
        if !is_portable {
            return;
        }

        for platform in 0..self.platforms.len() {
            if before[platform] == before[local] {
                after[platform] = after[local].clone();
            }
        }
    }

    /// The index of the platform on which this checkout was listed. Returns `None` for saved
    /// listings, since the source that we have here may not explain them.
    fn local_platform(&self) -> Option<usize> {
        let listing = self.listings.first()?;
        if !listing.is_of_this_checkout {
            return None;
        }
        Some(self.cell_of(listing)?.platform)
    }
}

/// The state of a test in one listing, where `None` means that the listing lacks it.
fn state_of(test: Option<&ListedTest>) -> TestState {
    match test {
        Some(test) if test.ignored => TestState::Ignored,
        Some(_) => TestState::Runs,
        None => TestState::NotBuilt,
    }
}

/// True if a test with these `conditions` that goes `from` one state `to` another in some build
/// must do so on every platform.
fn is_portable_change(from: TestState, to: TestState, conditions: CfgConditions) -> bool {
    if from == to {
        true
    } else if to == TestState::NotBuilt {
        // A test that is behind no `cfg` is missing for a reason that the source does not show,
        // and that reason may be the platform.
        conditions.built == DependsOn::Build
    } else if from == TestState::NotBuilt {
        // The others would take over both that it is built and whether it is ignored.
        conditions.built != DependsOn::Platform && conditions.ignored != DependsOn::Platform
    } else {
        conditions.ignored != DependsOn::Platform
    }
}
