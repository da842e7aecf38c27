//! Small definitions and inventories for unit tests.

use std::time::Duration;

use crate::{
    check::guard::Guard,
    config::{
        Definitions, Entry, LocatedFilter, Marker, Select, Tier,
        nextest::{NextestSettings, Table},
    },
    cost::{Conditions, Costs, Measurement, Timings},
    filterset,
    filterset::{Filter, FilterExpr},
    id::{Scope, TestId},
    inventory::Inventory,
    ledger::{Ledger, Row},
    workspace::{Package, Target, Workspace},
};

/// The span of everything in these definitions, which come from no file.
pub const SPAN: crate::Span = 0..1;

const NOW: &str = "2030-06-15T12:00:00Z";
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Definitions with these markers and tiers. A marker is a name and a filter, which may be empty
/// for none. A tier is a name and a `select`.
pub fn definitions(markers: &[(&str, &str)], tiers: &[(&str, &str)]) -> Definitions {
    let mut definitions = Definitions::default();
    definitions.settings.max_age = MAX_AGE;
    for (name, filter) in markers {
        definitions.markers.push(marker(name, filter));
    }
    for (name, select) in tiers {
        let tier = definitions.ad_hoc_tier(name, Select::parse_recorded(select).unwrap());
        definitions.tiers.push(tier);
    }
    definitions
}

fn marker(name: &str, filter: &str) -> Marker {
    let filter = if filter.is_empty() {
        None
    } else {
        Some(LocatedFilter {
            filter: Filter::parse(filter).unwrap(),
            place: Default::default(),
        })
    };
    Marker {
        filter,
        ..Marker::new(name, SPAN)
    }
}

/// A workspace with a target for each binary id. Each package is in a folder of its own name.
pub fn workspace<'a>(binaries: impl IntoIterator<Item = &'a str>) -> Workspace {
    let mut workspace = Workspace::default();
    for id in binaries {
        let target = Target::from_id(&id.into());
        let package = Package {
            folder: target.package.clone(),
            ..Package::default()
        };
        workspace.packages.insert(target.package.clone(), package);
        workspace.targets.insert(target.id.clone(), target);
    }
    workspace
}

/// An inventory of the tests with these ids, on the platform `linux`. None of them is ignored.
pub fn inventory<'a>(
    definitions: &'a Definitions,
    workspace: &'a Workspace,
    ids: &[impl AsRef<str>],
) -> Inventory<'a> {
    let mut tests: Vec<(TestId, Row)> = ids
        .iter()
        .map(|id| (id.as_ref().parse().unwrap(), Row::default()))
        .collect();
    tests.sort_by(|(left, _), (right, _)| left.cmp(right));
    let tiers = definitions
        .tiers
        .iter()
        .map(|tier| (tier.name.clone(), tier.into()))
        .collect();
    let ledger = Ledger {
        platforms: ["linux".into()].into(),
        tiers,
        tests,
    };
    Inventory::new(definitions, workspace, ledger, &"linux".into())
}

/// A guard whose clock stands at [`NOW`].
pub fn guard<'a>(inventory: &'a Inventory<'a>) -> Guard<'a> {
    Guard {
        inventory,
        program: "cargo tiers",
        now: NOW.parse().unwrap(),
    }
}

/// Costs from test ids and milliseconds. Each test has a cost of its own, however cheap it is.
pub fn costs(tests: &[(impl AsRef<str>, u64)]) -> Costs {
    let tests = tests
        .iter()
        .map(|(id, ms)| (id.as_ref().parse().unwrap(), Duration::from_millis(*ms)));
    Costs {
        tests: tests.collect(),
        ..Costs::default()
    }
}

/// One measurement of `tier`, in which one worker took `ms` milliseconds for `tests` tests. It is
/// dated [`NOW`].
pub fn timings(tier: &Tier, ms: u64, tests: usize) -> Timings {
    let conditions = Conditions {
        workers: 1,
        ..Conditions::default()
    };
    let measurement = Measurement::new(
        tier,
        Duration::from_millis(ms),
        NOW.parse().unwrap(),
        tests,
        format!("measure {}", tier.name),
        conditions,
    );
    Timings {
        tiers: [(tier.name.clone(), measurement)].into(),
        ..Timings::default()
    }
}

/// Test names that are hard to write in a filterset.
pub const ODD_TEST_NAMES: [&str; 12] = [
    "", " a ", "a", "a,b", "a)(", "a/b\\c", "é", "e\u{301}", "日本", "#x", "'''", "a\tb",
];

/// The tests that nextest would select by `expr`. Panics if nextest would refuse it.
pub fn selected(inventory: &Inventory<'_>, expr: &FilterExpr) -> Vec<TestId> {
    let filter = Filter::parse(&filterset::to_text(expr)).unwrap();
    assert_eq!(
        filter.text_for_nextest(inventory.workspace, None),
        filter.text,
        "nextest would refuse a term"
    );
    inventory.ids(&inventory.matching(&filter.expr))
}

/// An item of a marker's `tests`.
pub fn entry(id: &str) -> Entry {
    Entry {
        scope: Scope::Test(id.parse().unwrap()),
        reason: None,
        until: None,
        span: SPAN,
    }
}

/// Settings from the lines of a TOML table.
pub fn nextest_settings(text: &str) -> NextestSettings {
    toml_edit::de::from_str::<Table>(text).unwrap().into()
}
