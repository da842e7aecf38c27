//! Fills in the parts of each row that follow from the definitions: its markers, and the platforms
//! whose default filter leaves it out.
//!
//! A test gets a marker from the marker's filter, from the tests and modules that the marker
//! lists, or from a `#[mark]`. It need not get it everywhere. A filter with `default()`, `deps()`
//! or `rdeps()` can match other tests on each platform, and a `#[mark]` can be under `cfg_attr`.

use std::collections::BTreeMap;

use super::{Inventory, MarkedTests, build_names};
use crate::{
    TestSet,
    config::Marker,
    id::{BuildName, MarkerName, Platform},
    ledger::{Row, Sites, TestState},
};

/// The tests that a marker's filter and entries select, on each recorded platform.
type SelectedByPlatform = BTreeMap<Platform, TestSet>;

impl<'a> Inventory<'a> {
    /// Sets `markers` and `marked_only_on` in every row.
    pub(super) fn assign_markers(&mut self) {
        for (_, row) in &mut self.ledger.tests {
            row.markers.clear();
            row.marked_only_on.clear();
        }

        // Going by name leaves the markers of each row sorted.
        let mut markers: Vec<&Marker> = self.definitions.markers.iter().collect();
        markers.sort_by_key(|marker| &marker.name);
        for marker in markers {
            self.assign_marker(marker);
            let entries = marker.entries.iter().map(|entry| (&entry.scope, entry));
            self.entries.insert(&marker.name, entries.collect());
        }
    }

    fn assign_marker(&mut self, marker: &'a Marker) {
        let selected = self.selected_by_platform(marker);
        let builds = build_names(self.definitions);
        let mut marked = MarkedTests {
            somewhere: self.empty_set(),
            not_everywhere: Vec::new(),
        };

        for (test, (_, row)) in self.ledger.tests.iter_mut().enumerate() {
            let Some(sites) = sites_with_marker(&marker.name, test, row, &selected, &builds) else {
                continue;
            };
            marked.somewhere.insert(test);
            row.markers.push(marker.name.clone());
            if !sites.is_everywhere() {
                marked.not_everywhere.push(test);
                row.marked_only_on.insert(marker.name.clone(), sites);
            }
        }
        self.marked_tests.insert(&marker.name, marked);
    }

    /// Evaluates `marker` for each recorded platform, or for the current one if none is recorded.
    fn selected_by_platform(&self, marker: &Marker) -> SelectedByPlatform {
        let mut platforms: Vec<&Platform> = self.ledger.platforms.iter().collect();
        if platforms.is_empty() {
            platforms.push(&self.platform);
        }

        // Most markers select the same tests on every platform, and are evaluated only once.
        let varies = can_vary_by_platform(marker);
        let mut selected = SelectedByPlatform::new();
        for platform in platforms {
            let tests = match selected.values().next() {
                Some(on_first_platform) if !varies => on_first_platform.clone(),
                _ => self.selected_on(marker, platform),
            };
            selected.insert(platform.clone(), tests);
        }
        selected
    }

    /// The tests that the filter and the entries of `marker` select on `platform`.
    fn selected_on(&self, marker: &Marker, platform: &Platform) -> TestSet {
        let mut tests = match marker.filter_on(platform) {
            Some(filter) => self.matching_on(&filter.expr, platform),
            None => self.empty_set(),
        };
        for entry in &marker.entries {
            tests.insert_range(self.range_of(&entry.scope));
        }
        tests
    }

    /// Sets `filtered_on` in every row: the platforms that build the test, but have a default
    /// filter of their own that leaves it out.
    pub(super) fn assign_platform_filters(&mut self) {
        for (_, row) in &mut self.ledger.tests {
            row.filtered_on.clear();
        }

        let builds = build_names(self.definitions);
        let default_filters = &self.definitions.default_filters;
        for platform in &self.ledger.platforms {
            let Some(filter) = default_filters.platform_filter_on(platform) else {
                continue;
            };
            let let_through = self.matching_on(&filter.expr, platform);
            for test in let_through.zeroes() {
                let (_, row) = &mut self.ledger.tests[test];
                let is_built = builds
                    .iter()
                    .any(|build| row.presence.state_on(platform, build) != TestState::NotBuilt);
                if is_built {
                    row.filtered_on.push(platform.clone());
                }
            }
        }
    }
}

/// True if the filter of `marker` may match different tests on different platforms.
fn can_vary_by_platform(marker: &Marker) -> bool {
    let Some(marker_filter) = &marker.filter else {
        return false;
    };
    marker_filter.filter.uses_default()
        || marker_filter.filter.needs_dependency_graph()
        || !marker.platform_filters().is_empty()
}

/// Where a test has `marker`, among the platforms and builds that have the test. Returns `None`
/// if it has the marker nowhere.
fn sites_with_marker(
    marker: &MarkerName,
    test: usize,
    row: &Row,
    selected: &SelectedByPlatform,
    builds: &[BuildName],
) -> Option<Sites> {
    let has_mark = row.marks.iter().any(|mark| mark.marker == *marker);
    let selecting_platforms = selected
        .values()
        .filter(|tests| tests.contains(test))
        .count();

    // Nearly every test takes one of these two fast paths: nowhere, or everywhere.
    if selecting_platforms == 0 && !has_mark {
        return None;
    }
    if selecting_platforms == selected.len() {
        return Some(Sites::default());
    }
    Sites::where_built(&row.presence, selected.keys(), builds, |platform, build| {
        selected[platform].contains(test) || row.has_mark(marker, Some(platform), build)
    })
}
