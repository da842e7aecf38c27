//! Writes into each row what follows from today's definitions.

use std::collections::BTreeMap;

use super::{Inventory, Members};
use crate::{
    TestSet,
    config::Marker,
    id::{BuildName, MarkerName, Platform},
    ledger::{Row, Sites, TestState},
};

/// The tests that a marker's filter and entries select, on each recorded platform.
type ByPlatform = BTreeMap<Platform, TestSet>;

impl<'a> Inventory<'a> {
    pub(super) fn assign_markers(&mut self) {
        for (_, row) in &mut self.ledger.tests {
            row.markers.clear();
            row.marked_only_on.clear();
        }
        let mut markers: Vec<&Marker> = self.definitions.markers.iter().collect();
        markers.sort_by_key(|marker| &marker.name);
        for marker in markers {
            self.assign(marker);
            let entries = marker.entries.iter().map(|entry| (&entry.scope, entry));
            self.entries.insert(&marker.name, entries.collect());
        }
    }

    fn assign(&mut self, marker: &'a Marker) {
        let selected = self.selected_by(marker);
        let builds: Vec<BuildName> = self
            .definitions
            .builds()
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        let mut members = Members {
            somewhere: self.empty_set(),
            partly: Vec::new(),
        };
        for (test, (_, row)) in self.ledger.tests.iter_mut().enumerate() {
            let Some(sites) = sites_of(&marker.name, test, row, &selected, &builds) else {
                continue;
            };
            members.somewhere.insert(test);
            row.markers.push(marker.name.clone());
            if !sites.is_everywhere() {
                members.partly.push(test);
                row.marked_only_on.insert(marker.name.clone(), sites);
            }
        }
        self.members.insert(&marker.name, members);
    }

    fn selected_by(&self, marker: &Marker) -> ByPlatform {
        let filter = marker.filter.as_ref().map(|placed| &placed.filter);
        let varies =
            filter.is_some_and(|filter| filter.uses_default() || filter.needs_dependency_graph());
        let mut selected = ByPlatform::new();
        let unrecorded = self.ledger.platforms.is_empty().then_some(&self.platform);
        for platform in self.ledger.platforms.iter().chain(unrecorded) {
            let set = match selected.values().next() {
                Some(same) if !varies => same.clone(),
                _ => {
                    let mut set = filter.map_or_else(
                        || self.empty_set(),
                        |filter| self.matching_on(&filter.expr, platform),
                    );
                    for entry in &marker.entries {
                        set.insert_range(self.range_of(&entry.scope));
                    }
                    set
                }
            };
            selected.insert(platform.clone(), set);
        }
        selected
    }

    pub(super) fn assign_platform_filters(&mut self) {
        for (_, row) in &mut self.ledger.tests {
            row.filtered_on.clear();
        }
        let builds = self.definitions.builds();
        for platform in self.ledger.platforms.clone() {
            let Some(filter) = self
                .definitions
                .default_filters
                .platform_filter_on(&platform)
            else {
                continue;
            };
            for test in self.matching_on(&filter.expr, &platform).zeroes() {
                let row = &mut self.ledger.tests[test].1;
                if builds
                    .iter()
                    .any(|(build, _)| row.presence.at(&platform, build) != TestState::NotBuilt)
                {
                    row.filtered_on.push(platform.clone());
                }
            }
        }
    }
}

/// Where a test carries `marker`, among the places where it is built; `None` for nowhere.
fn sites_of(
    marker: &MarkerName,
    test: usize,
    row: &Row,
    selected: &ByPlatform,
    builds: &[BuildName],
) -> Option<Sites> {
    let has_mark = row.marks.iter().any(|mark| mark.marker == *marker);
    let selecting = selected.values().filter(|set| set.contains(test)).count();
    if selecting == 0 && !has_mark {
        return None;
    }
    if selecting == selected.len() {
        return Some(Sites::default());
    }
    Sites::where_built(&row.presence, selected.keys(), builds, |platform, build| {
        selected[platform].contains(test) || row.has_mark(marker, Some(platform), build)
    })
}
