//! The parts of the manual that follow from the code. Its examples run as scenarios.

#[test]
fn the_committed_schema_is_the_one_that_the_types_give() {
    let committed = include_str!("../../../docs/tiers.schema.json").replace("\r\n", "\n");
    assert!(
        committed == tiers::schema(),
        "run `cargo run -p cargo-tiers -- schema > docs/tiers.schema.json`"
    );
}
