//! In which builds and on which platforms a test has each `#[mark]`.

use super::{Grid, ListedTest};
use crate::{
    id::{BuildName, Platform, TestId},
    inventory::hints::{DependsOn, InSource},
    ledger::{Ledger, Mark, Presence, Row, Sites},
};

/// The marks of one test, as one listing read them from its binary.
struct Reading<'a> {
    platform: &'a Platform,
    build: &'a BuildName,
    marks: &'a [Mark],
    is_of_this_checkout: bool,
}

impl Reading<'_> {
    fn has(&self, mark: &Mark) -> bool {
        self.marks.iter().any(|read| read.is_same_attribute(mark))
    }
}

impl Grid<'_> {
    /// `found` holds the test as each listing has it, and `presence` is where it is built by now.
    pub(super) fn marks(
        &self,
        id: &TestId,
        old: Option<&Row>,
        found: &[Option<&ListedTest>],
        presence: &Presence,
    ) -> Vec<Mark> {
        let recorded = old.map_or(&[][..], |row| &row.marks);
        let mut attributes = recorded.to_vec();
        attributes.extend(
            found
                .iter()
                .flatten()
                .flat_map(|test| test.marks.iter().flatten())
                .cloned(),
        );
        if attributes.is_empty() {
            return attributes;
        }
        attributes.sort();
        attributes.dedup_by(|a, b| a.is_same_attribute(b));

        let readings = self.readings(found);
        let mut marks = Vec::new();
        for mark in attributes {
            let history = History {
                mark: &mark,
                ledger: self.recorded,
                recorded,
                readings: &readings,
            };
            let has_unread = readings.len() < self.platforms.len() * self.builds.len();
            let spreads = has_unread && self.spreads(id, old.is_none(), &history);
            let sites = Sites::where_built(
                presence,
                &self.platforms,
                &self.builds,
                |platform, build| history.holds(platform, build, spreads),
            );
            if let Some(only_on) = sites {
                marks.push(Mark { only_on, ..mark });
            }
        }
        marks
    }

    fn readings<'a>(&'a self, found: &[Option<&'a ListedTest>]) -> Vec<Reading<'a>> {
        let mut readings = Vec::new();
        for (listing, test) in self.listings.iter().zip(found) {
            if let Some(marks) = test.and_then(|test| test.marks.as_deref()) {
                readings.push(Reading {
                    platform: &listing.platform,
                    build: &listing.build,
                    marks,
                    is_of_this_checkout: listing.is_of_this_checkout,
                });
            }
        }
        readings
    }

    /// Whether what has been read of a mark is taken to hold on the other platforms too.
    fn spreads(&self, id: &TestId, is_new: bool, history: &History<'_>) -> bool {
        if is_new {
            // As with the test itself, unless the source says otherwise.
            return match self.hints.find(id) {
                InSource::Test(conditions) => conditions.marked != DependsOn::Platform,
                _ => true,
            };
        }
        let has_changed_here = history.readings.iter().any(|reading| {
            reading.is_of_this_checkout
                && reading.has(history.mark) != history.held(reading.platform, reading.build)
        });
        has_changed_here && self.hints.find(id).conditions().marked != DependsOn::Platform
    }
}

/// What is known of one mark of one test.
struct History<'a> {
    mark: &'a Mark,
    ledger: &'a Ledger,
    recorded: &'a [Mark],
    readings: &'a [Reading<'a>],
}

impl History<'_> {
    fn held(&self, platform: &Platform, build: &BuildName) -> bool {
        let platform = self.ledger.representative(platform);
        self.recorded.iter().any(|recorded| {
            recorded.is_same_attribute(self.mark) && recorded.only_on.include(Some(platform), build)
        })
    }

    fn holds(&self, platform: &Platform, build: &BuildName, spreads: bool) -> bool {
        let of_build = || {
            self.readings
                .iter()
                .filter(|reading| reading.build == build)
        };
        if let Some(reading) = of_build().find(|reading| reading.platform == platform) {
            return reading.has(self.mark);
        }
        if !spreads {
            return self.held(platform, build);
        }
        match of_build().next() {
            Some(reading) => reading.has(self.mark),
            None => self.readings.iter().all(|reading| reading.has(self.mark)),
        }
    }
}
