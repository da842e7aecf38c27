//! The parts of the manual that follow from the code. Its examples run as scenarios.

use std::collections::BTreeSet;

#[test]
fn the_committed_schema_is_the_one_that_the_types_give() {
    let committed = include_str!("../../../docs/tiers.schema.json").replace("\r\n", "\n");
    assert!(
        committed == tiers::schema(),
        "run `cargo run -p cargo-tiers -- schema > docs/tiers.schema.json`"
    );
}

#[test]
fn the_architecture_page_names_each_module_and_no_other() {
    let page = include_str!("../../../docs/architecture.md");
    for (name, root) in [
        ("tiers-core", include_str!("../../tiers-core/src/lib.rs")),
        ("tiers", include_str!("../../tiers/src/lib.rs")),
    ] {
        let table = page
            .lines()
            .skip_while(|line| !line.starts_with(&format!("| In `{name}`")));
        let cells = table.skip(2).map_while(|row| row.split('|').nth(1));
        let named: BTreeSet<&str> = cells
            .flat_map(|cell| cell.split('`').skip(1).step_by(2))
            .collect();
        let modules = root
            .lines()
            .filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
        assert_eq!(
            named,
            modules.filter(|module| *module != "fixture").collect(),
            "{name}"
        );
    }
}
