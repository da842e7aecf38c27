//! Small definitions and inventories for unit tests.

use std::time::Duration;

use crate::{
    check::guard::Guard,
    config::{
        Definitions, Entry, Marker, MarkerFilter, Select, Settings, Tier,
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

/// For definitions that come from no file.
pub const SPAN: crate::Span = 0..1;

const NOW: &str = "2030-06-15T12:00:00Z";

/// Markers as name and filter (empty for none), tiers as name and `select`.
pub fn definitions(markers: &[(&str, &str)], tiers: &[(&str, &str)]) -> Definitions {
    let marker = |&(name, filter): &(&str, &str)| Marker {
        name: name.into(),
        span: SPAN,
        description: String::new(),
        filter: (!filter.is_empty()).then(|| MarkerFilter {
            filter: Filter::parse(filter).unwrap(),
            place: Default::default(),
        }),
        entries: Vec::new(),
        over: None,
        excuses: false,
        effects: Vec::new(),
        forbids: Vec::new(),
        observe: true,
        nextest: Default::default(),
    };
    let mut definitions = Definitions {
        settings: Settings {
            max_age: Duration::from_secs(30 * 86_400),
            ..Settings::default()
        },
        markers: markers.iter().map(marker).collect(),
        ..Definitions::default()
    };
    definitions.tiers = tiers
        .iter()
        .map(|(name, select)| definitions.tier_for(name, Select::parse_recorded(select).unwrap()))
        .collect();
    definitions
}

pub fn workspace<'a>(binaries: impl IntoIterator<Item = &'a str>) -> Workspace {
    let mut workspace = Workspace::default();
    for target in binaries.into_iter().map(|id| Target::from_id(&id.into())) {
        workspace.packages.insert(
            target.package.clone(),
            Package {
                folder: target.package.clone(),
                ..Package::default()
            },
        );
        workspace.targets.insert(target.id.clone(), target);
    }
    workspace
}

pub fn inventory<'a>(
    definitions: &'a Definitions,
    workspace: &'a Workspace,
    ids: &[impl AsRef<str>],
) -> Inventory<'a> {
    let mut tests: Vec<(TestId, Row)> = ids
        .iter()
        .map(|id| (id.as_ref().parse().unwrap(), Row::default()))
        .collect();
    tests.sort_by(|a, b| a.0.cmp(&b.0));
    let tiers = definitions
        .tiers
        .iter()
        .map(|tier| (tier.name.clone(), tier.into()))
        .collect();
    Inventory::new(
        definitions,
        workspace,
        Ledger {
            platforms: ["linux".into()].into(),
            tiers,
            tests,
        },
        &"linux".into(),
    )
}

pub fn guard<'a>(inventory: &'a Inventory<'a>) -> Guard<'a> {
    Guard {
        inventory,
        program: "cargo tiers",
        now: NOW.parse().unwrap(),
    }
}

/// Exact costs, from ids and milliseconds.
pub fn costs(tests: &[(impl AsRef<str>, u64)]) -> Costs {
    let tests = tests
        .iter()
        .map(|(id, ms)| (id.as_ref().parse().unwrap(), Duration::from_millis(*ms)));
    Costs {
        tests: tests.collect(),
        ..Costs::default()
    }
}

/// One measurement of `tier` on one worker, taken on the guard's date.
pub fn timings(tier: &Tier, ms: u64, tests: usize) -> Timings {
    let conditions = Conditions {
        workers: 1,
        ..Conditions::default()
    };
    let measured = Measurement::new(
        tier,
        Duration::from_millis(ms),
        NOW.parse().unwrap(),
        tests,
        format!("measure {}", tier.name),
        conditions,
    );
    Timings {
        tiers: [(tier.name.clone(), measured)].into(),
        ..Timings::default()
    }
}

/// Test names that are hard to spell.
pub const ODD: [&str; 12] = [
    "", " a ", "a", "a,b", "a)(", "a/b\\c", "é", "e\u{301}", "日本", "#x", "'''", "a\tb",
];

/// The tests that nextest would select by `spelling`.
pub fn selected(inventory: &Inventory<'_>, spelling: &FilterExpr) -> Vec<TestId> {
    let filter = Filter::parse(&filterset::to_text(spelling)).unwrap();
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
