use super::*;
use crate::{
    fixture,
    inventory::hints::{CfgConditions, InSource, NoHints},
};

const ALWAYS: CfgConditions = CfgConditions::all(DependsOn::Nothing);
const PLAIN: InSource = InSource::Test(ALWAYS);
const BY_FEATURE: InSource = InSource::Test(CfgConditions::all(DependsOn::Build));
const BY_PLATFORM: InSource = InSource::Test(CfgConditions::UNKNOWN);

impl SourceHints for InSource {
    fn find(&self, _: &TestId) -> InSource {
        *self
    }
}

/// A listing of the one test `app t`, made here. `site` is a platform, and perhaps a build.
fn listing(site: &str, state: TestState) -> Listing {
    let (platform, build) = site.split_once(' ').unwrap_or((site, "default"));
    let test = ListedTest {
        id: "app t".parse().unwrap(),
        ignored: state == TestState::Ignored,
        marks: Some(Vec::new()),
    };
    let tests = if state == TestState::NotBuilt {
        vec![]
    } else {
        vec![test]
    };
    Listing {
        platform: platform.into(),
        build: build.into(),
        is_of_this_checkout: true,
        tests,
    }
}

fn saved(site: &str, state: TestState) -> Listing {
    let mut listing = Listing {
        is_of_this_checkout: false,
        ..listing(site, state)
    };
    for test in &mut listing.tests {
        test.marks = None;
    }
    listing
}

fn marked(site: &str, markers: &[&str]) -> Listing {
    let mut listing = listing(site, TestState::Runs);
    listing.tests[0].marks = Some(
        markers
            .iter()
            .map(|marker| Mark::new(marker, None))
            .collect(),
    );
    listing
}

fn update(ledger: &Ledger, listings: &[Listing], hints: &dyn SourceHints) -> Ledger {
    let definitions = fixture::definitions(&[("slow", "")], &[]);
    reconcile(
        ledger,
        listings,
        &definitions,
        &fixture::workspace(["app"]),
        hints,
    )
}

/// As [`update`], with a second build called `db`.
fn update_two_builds(ledger: &Ledger, listings: &[Listing], hints: &dyn SourceHints) -> Ledger {
    let mut definitions = fixture::definitions(&[("slow", "")], &[("db", "all")]);
    definitions.tiers[0].build_name = "db".into();
    reconcile(
        ledger,
        listings,
        &definitions,
        &fixture::workspace(["app"]),
        hints,
    )
}

fn portable() -> Ledger {
    update(
        &Ledger::default(),
        &[
            saved("linux", TestState::Runs),
            saved("mac", TestState::Runs),
        ],
        &PLAIN,
    )
}

fn presence(ledger: &Ledger) -> String {
    ledger
        .tests
        .first()
        .map_or("removed".into(), |(_, row)| row.presence.to_string())
}

#[test]
fn a_row_stays_until_no_platform_builds_it() {
    let on_mac = update(
        &portable(),
        &[listing("mac", TestState::NotBuilt)],
        &BY_PLATFORM,
    );
    assert_eq!(presence(&on_mac), "runs, not built on mac");
    assert_eq!(
        update(&on_mac, &[listing("mac", TestState::NotBuilt)], &NoHints),
        on_mac
    );
    assert_eq!(
        update(&on_mac, &[listing("linux", TestState::Runs)], &BY_PLATFORM),
        on_mac
    );
    let nowhere = update(
        &on_mac,
        &[listing("linux", TestState::NotBuilt)],
        &BY_PLATFORM,
    );
    assert_eq!(presence(&nowhere), "removed");
}

#[test]
fn one_platform_removes_a_row_only_if_the_source_rules_out_the_others() {
    for (source, expected) in [
        (InSource::Nothing, "removed"),
        (InSource::PlainFunction, "removed"),
        (InSource::MaybeGenerated(ALWAYS), "removed"),
        (BY_FEATURE, "removed"),
        (
            InSource::MaybeGenerated(CfgConditions::UNKNOWN),
            "runs, not built on mac",
        ),
        (BY_PLATFORM, "runs, not built on mac"),
        (PLAIN, "runs, not built on mac"),
    ] {
        let updated = update(&portable(), &[listing("mac", TestState::NotBuilt)], &source);
        assert_eq!(presence(&updated), expected, "{source:?}");
    }
}

#[test]
fn a_second_listing_outweighs_the_source() {
    let both = [
        saved("mac", TestState::NotBuilt),
        saved("linux", TestState::Runs),
    ];
    assert_eq!(
        presence(&update(&portable(), &both, &NoHints)),
        "runs, not built on mac"
    );
}

#[test]
fn only_a_plain_ignore_that_is_listed_here_spreads() {
    for (listing, source, expected) in [
        (listing("mac", TestState::Ignored), PLAIN, "ignored"),
        (
            listing("mac", TestState::Ignored),
            BY_PLATFORM,
            "runs, ignored on mac",
        ),
        (
            listing("mac", TestState::Ignored),
            InSource::Nothing,
            "runs, ignored on mac",
        ),
        (
            saved("mac", TestState::Ignored),
            PLAIN,
            "runs, ignored on mac",
        ),
    ] {
        assert_eq!(
            presence(&update(&portable(), &[listing], &source)),
            expected,
            "{source:?}"
        );
    }
}

#[test]
fn a_test_leaves_a_build_on_every_platform_only_for_a_feature() {
    let here = [
        listing("mac", TestState::NotBuilt),
        listing("mac db", TestState::Runs),
    ];
    let everywhere = "runs, not built with the default build's flags";
    let on_mac = "runs, not built on mac with the default build's flags";
    let gated = update_two_builds(&portable(), &here, &BY_FEATURE);
    assert_eq!(presence(&gated), everywhere);
    assert_eq!(
        presence(&update_two_builds(&portable(), &here, &BY_PLATFORM)),
        on_mac
    );
    assert_eq!(
        presence(&update_two_builds(
            &portable(),
            &[saved("mac", TestState::NotBuilt)],
            &BY_FEATURE
        )),
        on_mac
    );

    let back = [
        listing("mac", TestState::Runs),
        listing("mac db", TestState::Runs),
    ];
    assert_eq!(presence(&update_two_builds(&gated, &back, &PLAIN)), "runs");
}

#[test]
fn marks_are_replaced_only_by_a_listing_that_could_read_them() {
    let recorded = update(
        &Ledger::default(),
        &[marked("linux", &["slow", "undeclared"])],
        &PLAIN,
    );
    assert_eq!(
        Vec::from_iter(recorded.tests[0].1.marks.iter().map(|mark| &*mark.marker)),
        ["slow"]
    );
    assert_eq!(
        update(&recorded, &[saved("linux", TestState::Runs)], &PLAIN),
        recorded
    );
    assert!(
        update(&recorded, &[marked("linux", &[])], &PLAIN).tests[0]
            .1
            .marks
            .is_empty()
    );
}

#[test]
fn the_guard_takes_an_unlisted_test_for_gone_unless_a_like_platform_has_noted_it() {
    let noted = update(
        &portable(),
        &[listing("aarch64-apple-darwin", TestState::NotBuilt)],
        &BY_PLATFORM,
    );
    let rows_on = |platform| {
        update(&noted, &[listing(platform, TestState::NotBuilt)], &NoHints)
            .tests
            .len()
    };
    assert_eq!(rows_on("x86_64-apple-darwin"), 1);
    assert_eq!(rows_on("x86_64-pc-windows-msvc"), 0);
}

#[test]
fn a_new_test_keeps_the_state_of_each_listing() {
    let seen = [
        saved("linux", TestState::Runs),
        saved("mac", TestState::Ignored),
    ];
    assert_eq!(
        presence(&update(&Ledger::default(), &seen, &PLAIN)),
        "runs, ignored on mac"
    );
}

/// Where the one test has its one mark, in words; `None` if it has none.
fn mark_sites(ledger: &Ledger) -> Option<String> {
    ledger.tests[0]
        .1
        .marks
        .first()
        .map(|mark| mark.only_on.to_string())
}

#[test]
fn a_mark_that_one_build_has_stays_with_that_build() {
    let seen = [marked("linux", &[]), marked("linux db", &["slow"])];
    let ledger = update_two_builds(&Ledger::default(), &seen, &BY_FEATURE);
    assert_eq!(
        mark_sites(&ledger).unwrap(),
        " only with the db build's flags"
    );
}

#[test]
fn a_mark_reaches_other_platforms_only_if_the_source_shows_that_it_must() {
    let gained = [marked("linux", &["slow"])];
    let everywhere = update(&portable(), &gained, &PLAIN);
    assert_eq!(mark_sites(&everywhere).unwrap(), "");
    let on_linux = update(&portable(), &gained, &BY_PLATFORM);
    assert_eq!(mark_sites(&on_linux).unwrap(), " only on linux");

    let without = [marked("mac", &[])];
    assert_eq!(mark_sites(&update(&everywhere, &without, &PLAIN)), None);
    assert_eq!(update(&everywhere, &without, &BY_PLATFORM), on_linux);
    // Neither platform's update undoes the other's, with or without the source.
    for listings in [&gained, &without] {
        assert_eq!(update(&on_linux, listings, &BY_PLATFORM), on_linux);
        assert_eq!(update(&on_linux, listings, &NoHints), on_linux);
    }
}
