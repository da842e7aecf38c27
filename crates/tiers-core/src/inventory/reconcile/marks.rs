//! Works out in which builds and on which platforms a test has each `#[mark]`.
//!
//! Marks are read from the test binary, so a listing that has them settles its own platform and
//! build. Everywhere else a mark stays as it is recorded, unless it spreads: then the other
//! platforms take over what the listings show.
//!
//! Say that Linux and macOS are recorded, that a test has no marks, and that it is edited:
//!
//! | Edit | Updated on | Linux | macOS |
//! |---|---|---|---|
//! | Add `#[mark(slow)]` | Linux | slow | slow, since the change spreads |
//! | Make it `#[cfg_attr(target_os = "linux", mark(slow))]` | Linux | slow | slow, as recorded |
//! | None | macOS | slow, as recorded | no mark |
//!
//! In the last line the mark changes on macOS, but that does not spread to Linux, because the
//! source has it under the `cfg` of a platform.

use super::{ListedTest, Reconciler};
use crate::{
    id::{BuildName, Platform, TestId},
    inventory::hints::{DependsOn, InSource},
    ledger::{Ledger, Mark, Presence, Row, Sites},
};

impl Reconciler<'_> {
    /// The new marks of one test, each with the places where it applies. `presence` is the test's
    /// new presence: a mark is kept only where the test is built.
    pub(super) fn marks(
        &self,
        id: &TestId,
        old_row: Option<&Row>,
        in_listings: &[Option<&ListedTest>],
        presence: &Presence,
    ) -> Vec<Mark> {
        let attributes = distinct_attributes(old_row, in_listings);
        if attributes.is_empty() {
            return Vec::new();
        }

        let listed = self.listed_marks(in_listings);
        let mut marks = Vec::new();
        for mark in attributes {
            let evidence = MarkEvidence {
                mark: &mark,
                recorded: self.recorded,
                old_row,
                listed: &listed,
            };
            if let Some(only_on) = self.sites_with_mark(id, &evidence, presence) {
                marks.push(Mark { only_on, ..mark });
            }
        }
        marks
    }

    /// The test's marks in each listing that has the test and could read its binary.
    fn listed_marks<'a>(&'a self, in_listings: &[Option<&'a ListedTest>]) -> Vec<ListedMarks<'a>> {
        let mut listed = Vec::new();
        for (listing, test) in self.listings.iter().zip(in_listings) {
            if let Some(test) = test
                && let Some(marks) = &test.marks
            {
                listed.push(ListedMarks {
                    platform: &listing.platform,
                    build: &listing.build,
                    marks,
                    is_of_this_checkout: listing.is_of_this_checkout,
                });
            }
        }
        listed
    }

    /// Where the test has one mark, or `None` if it has it nowhere.
    fn sites_with_mark(
        &self,
        id: &TestId,
        evidence: &MarkEvidence<'_>,
        presence: &Presence,
    ) -> Option<Sites> {
        // If the listings cover everything, there is no need to read the source.
        let has_unlisted_sites = evidence.listed.len() < self.platforms.len() * self.builds.len();
        let spreads = has_unlisted_sites && self.mark_spreads(id, evidence);

        Sites::where_built(
            presence,
            &self.platforms,
            &self.builds,
            |platform, build| match evidence.listing_of(platform, build) {
                Some(listed) => listed.has(evidence.mark),
                None if spreads => evidence.is_implied_by_listings(build),
                None => evidence.is_recorded_at(platform, build),
            },
        )
    }

    /// True if what the listings show of a mark is taken to hold on the other platforms too.
    fn mark_spreads(&self, id: &TestId, evidence: &MarkEvidence<'_>) -> bool {
        if evidence.old_row.is_none() {
            // A new test is assumed to be portable, and so are its marks, unless the source shows
            // that they depend on the platform.
            return match self.hints.find(id) {
                InSource::Test(conditions) => conditions.marked != DependsOn::Platform,
                InSource::MaybeGenerated(_) | InSource::PlainFunction | InSource::Nothing => true,
            };
        }
        // For a recorded test it is the other way round: the source must show that they do not.
        evidence.has_changed_in_this_checkout()
            && self.hints.find(id).conditions().marked != DependsOn::Platform
    }
}

/// Each `#[mark]` attribute that the old row or any listing has for the test, once and in order.
fn distinct_attributes(old_row: Option<&Row>, in_listings: &[Option<&ListedTest>]) -> Vec<Mark> {
    let mut attributes = old_row.map(|row| row.marks.clone()).unwrap_or_default();
    for test in in_listings.iter().flatten() {
        if let Some(marks) = &test.marks {
            attributes.extend_from_slice(marks);
        }
    }
    attributes.sort();
    attributes.dedup_by(|a, b| a.is_same_attribute(b));
    attributes
}

/// The marks of one test, as one listing read them from its binary.
struct ListedMarks<'a> {
    platform: &'a Platform,
    build: &'a BuildName,
    marks: &'a [Mark],
    is_of_this_checkout: bool,
}

impl ListedMarks<'_> {
    fn has(&self, mark: &Mark) -> bool {
        self.marks
            .iter()
            .any(|listed| listed.is_same_attribute(mark))
    }
}

/// What the recorded ledger and the listings say about one mark of one test.
struct MarkEvidence<'a> {
    mark: &'a Mark,
    recorded: &'a Ledger,
    /// The test's row in `recorded`, or `None` for a new test.
    old_row: Option<&'a Row>,
    listed: &'a [ListedMarks<'a>],
}

impl MarkEvidence<'_> {
    fn listing_of(&self, platform: &Platform, build: &BuildName) -> Option<&ListedMarks<'_>> {
        self.listed
            .iter()
            .find(|listed| listed.platform == platform && listed.build == build)
    }

    /// True if the old row has the mark in `build` on `platform`.
    fn is_recorded_at(&self, platform: &Platform, build: &BuildName) -> bool {
        let Some(old_row) = self.old_row else {
            return false;
        };
        let platform = self.recorded.representative(platform);
        old_row.marks.iter().any(|old| {
            old.is_same_attribute(self.mark) && old.only_on.covers(Some(platform), build)
        })
    }

    /// True if a listing of this checkout disagrees with the old row about the mark.
    fn has_changed_in_this_checkout(&self) -> bool {
        self.listed.iter().any(|listed| {
            listed.is_of_this_checkout
                && listed.has(self.mark) != self.is_recorded_at(listed.platform, listed.build)
        })
    }

    /// True if the listings suggest that `build` has the mark on a platform that was not listed.
    ///
    /// The same build on another platform is the best guide. Without one, the mark is assumed only
    /// if every listing has it.
    fn is_implied_by_listings(&self, build: &BuildName) -> bool {
        match self.listed.iter().find(|listed| listed.build == build) {
            Some(same_build) => same_build.has(self.mark),
            None => self.listed.iter().all(|listed| listed.has(self.mark)),
        }
    }
}
